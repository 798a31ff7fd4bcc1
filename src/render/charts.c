/* Axes, legends and stacked areas. */
#include "widgets.h"

bool pg_ruler_label(pg_frame *frame, pg_ruler *ruler, float at, const char *text) {
    const pg_style style =
        pg_text_style(frame, ruler->strong ? PG_BODY : PG_TINY, ruler->vertical ? PG_RIGHT : PG_CENTRE);
    const pg_rect strip = ruler->strip;
    const float width = pg_draw_list_measure(frame->draw_list, style, text),
                along = at - (ruler->vertical ? strip.y : strip.x);
    /* A strip cut to whole pixels may be a little lower than the text, whose digits still fit. */
    if (along < -1 || along > (ruler->vertical ? strip.h : strip.w) + 1 || width > strip.w ||
        style.size * 0.8f > strip.h || ruler->count == PG_COUNT(ruler->taken))
        return false;
    const pg_rect box =
        pg_keep_inside(ruler->vertical ? (pg_rect){strip.x, at - style.size / 2, strip.w, style.size}
                                       : (pg_rect){at - width / 2, strip.y, width, strip.h},
                       strip);
    for (uint32_t other = 0; other < ruler->count; other++)
        if (pg_overlap(pg_inset(box, -8 * frame->u, -4 * frame->u), ruler->taken[other]))
            return false;
    ruler->taken[ruler->count++] = box;
    pg_draw_list_text(frame->draw_list, box, style, text);
    return true;
}

float pg_round_up(float value) {
    const float decade = powf(10, floorf(log10f(value))), digit = value / decade;
    return decade * (digit < 1.001f ? 1.0f : digit < 2.001f ? 2.0f : digit < 5.001f ? 5.0f : 10.0f);
}

static int32_t decades_of(pg_scale scale) {
    return (int32_t)lrintf(log10f(scale.high / scale.low));
}

void pg_value_axis(pg_frame *frame, pg_rect *plot, pg_scale scale, const char *unit) {
    const float u = frame->u;
    /* Its width depends on the unit alone, so the plot keeps still as the scale changes. */
    const float width = pg_draw_list_measure(frame->draw_list, pg_text_style(frame, PG_TINY, PG_LEFT),
                                             pg_format("000 M%s", unit).text);
    pg_ruler ruler = {.strip = pg_inset(pg_cut_left(plot, width + 2 * u), 0, -6 * u), .vertical = true};
    pg_cut_left(plot, 6 * u);
    const float room = fmaxf(floorf(plot->h / (26 * u)), 1), step = pg_round_up(scale.high / fminf(room, 6));
    const int32_t stride = scale.low > 0 ? (int32_t)ceilf((float)decades_of(scale) / room) : 1;
    const int32_t count = scale.low > 0 ? decades_of(scale) : (int32_t)(scale.high / step + 0.01f);
    for (int32_t tick = count; tick >= 0; tick -= stride) {
        const float value = scale.low > 0 ? scale.high / powf(10, (float)(count - tick)) : step * (float)tick;
        const float y = pg_bottom(*plot) - plot->h * pg_scale_place(scale, value);
        if (value > 0 && value < 0.99f && (*unit == '\0' || *unit == 'B'))
            continue; /* there is no part of a packet or a byte */
        if (pg_ruler_label(frame, &ruler, y, pg_round_label(value, value > 0 ? unit : "").text))
            pg_draw_list_rect(frame->draw_list, (pg_rect){plot->x, y, plot->w, u * 0.7f},
                              frame->palette->grid);
    }
}

typedef struct time_step {
    double seconds, unit;
    const char *name;
} time_step;

static time_step time_step_for(double least) {
    static const time_step steps[] = {
        {0.001, 0.001, "ms"}, {0.002, 0.001, "ms"}, {0.005, 0.001, "ms"}, {0.01, 0.001, "ms"},
        {0.02, 0.001, "ms"},  {0.05, 0.001, "ms"},  {0.1, 1, "s"},        {0.2, 1, "s"},
        {0.5, 1, "s"},        {1, 1, "s"},          {2, 1, "s"},          {5, 1, "s"},
        {10, 1, "s"},         {15, 1, "s"},         {30, 1, "s"},         {60, 60, "min"},
        {120, 60, "min"},     {300, 60, "min"},     {600, 60, "min"},     {1800, 60, "min"},
        {3600, 3600, "h"},    {10800, 3600, "h"},   {21600, 3600, "h"},   {43200, 3600, "h"}};
    for (size_t at = 0; at < PG_COUNT(steps); at++)
        if (steps[at].seconds >= least)
            return steps[at];
    return (time_step){pg_round_up((float)fmax(least / 86400, 1)) * 86400.0, 86400, "d"};
}

/* With the timeline's own times. */
static void label_stretch(pg_frame *frame, pg_ruler *ruler, pg_span span, time_step step) {
    const pg_rect strip = ruler->strip;
    const int64_t apart = PG_MAX(llround(step.seconds * PG_SECOND), 1),
                  from = span.from - frame->data->status.pass_start, length = span.to - span.from;
    for (int64_t after = (apart - from % apart) % apart; after <= length; after += apart) {
        const float place = (float)after / (float)length;
        const pg_label label = apart < PG_SECOND ? pg_format("%.10g s", (double)(from + after) / PG_SECOND)
                                                 : pg_clock_label(from + after);
        pg_ruler_label(frame, ruler,
                       ruler->vertical ? pg_bottom(strip) - place * strip.h : strip.x + place * strip.w,
                       label.text);
    }
}

void pg_time_axis(pg_frame *frame, pg_rect strip, bool vertical, pg_span span) {
    const double length = (double)(span.to - span.from) / PG_SECOND;
    const double room = fmax((vertical ? strip.h / 56 : strip.w / 76) / frame->u, 1);
    const time_step step = time_step_for(length / room);
    const bool ended = frame->model->ended, from_start = ended && span.from == 0;
    pg_ruler ruler = {.strip = strip, .vertical = vertical};
    if (ended && span.coverage && frame->data->selection.choices >> PG_CHOICE_STRETCH & 1 &&
        span.to - frame->data->status.pass_start < PG_LONGEST_CLOCK) {
        label_stretch(frame, &ruler, span, step);
        return;
    }
    for (uint32_t tick = 0; tick * step.seconds <= length * 1.0001; tick++) {
        const double seconds = tick * step.seconds;
        const float place = (float)(from_start ? seconds / length : 1 - seconds / length);
        const pg_label label = !from_start && tick == 0 ? pg_format("%s", ended ? "end" : "now")
                                                        : pg_format("%s%g %s", from_start ? "" : "−",
                                                                    seconds / step.unit, step.name);
        pg_ruler_label(frame, &ruler,
                       vertical ? pg_bottom(strip) - place * strip.h : strip.x + place * strip.w, label.text);
    }
}

static pg_rect legend_box(const pg_frame *frame, pg_rect place) {
    place = pg_snap(pg_around(pg_centre(place), place.w, 24 * frame->u));
    place.y += rintf(2 * frame->u);
    return place;
}

void pg_legend(pg_frame *frame, pg_rect *line, pg_scale scale, const char *unit, bool afterglow) {
    const float u = frame->u;
    if (line->w < 110 * u)
        return;
    pg_rect labels = legend_box(frame, pg_cut_right(line, 300 * u));
    const pg_rect strip = pg_cut_top(&labels, 8 * u);
    pg_cut_top(&labels, 3 * u);
    for (uint32_t stop = 0; stop + 1 < PG_RAMP_STOPS; stop++) {
        const pg_color *colors = &frame->palette->ramps[PG_RAMP_HEAT][stop];
        const float width = strip.w / (PG_RAMP_STOPS - 1);
        pg_draw_list_gradient(frame->draw_list,
                              (pg_rect){strip.x + width * (float)stop, strip.y, width, strip.h}, colors[0],
                              colors[1]);
    }
    pg_ruler ruler = {.strip = labels};
    const float span = log10f(scale.high / scale.low);
    const int32_t decades = (int32_t)(span + 1e-3f);
    for (int32_t turn = 0; turn <= decades; turn++) {
        const int32_t decade = turn == 0 ? decades : turn - 1; /* both ends come first */
        const float x = strip.x + (strip.w - u) * (float)decade / span;
        pg_draw_list_rect(frame->draw_list, (pg_rect){x, pg_bottom(strip), u, 2 * u}, frame->palette->faint);
        pg_ruler_label(frame, &ruler, x,
                       pg_round_label(scale.low * powf(10, (float)decade), turn == 0 ? unit : "").text);
    }
    pg_cut_right(line, 12 * u);
    if (afterglow)
        pg_legend_entry(frame, line, frame->palette->afterglow, "earlier");
}

void pg_legend_entry(pg_frame *frame, pg_rect *line, pg_color color, const char *name) {
    if (line->w < 44 * frame->u)
        return;
    pg_rect label = legend_box(frame, pg_take_right(frame, line, 44 * frame->u));
    pg_draw_list_rect(frame->draw_list, pg_cut_top(&label, 8 * frame->u), color);
    pg_cut_top(&label, 3 * frame->u);
    pg_write(frame, label, PG_TINY, PG_CENTRE, name);
}

static bool is_counted(pg_span span, uint32_t step) {
    const pg_time_range window = pg_span_window(span, step);
    return !span.coverage || pg_coverage_within(span.coverage, window.from, window.to) > 0;
}

void pg_plot_stack(pg_frame *frame, pg_rect plot, pg_span span, float high,
                   const float (*values)[PG_MOST_STEPS], const pg_color *colors, uint32_t count) {
    if (span.count == 0 || plot.h <= 0)
        return;
    /* A point in the middle of each step, and one more at either end. A step with no counted time has a
     * neighbour's values, so that the line runs level up to its hatching. */
    uint32_t shown[PG_MOST_STEPS];
    for (uint32_t step = 0; step < span.count; step++)
        shown[step] = is_counted(span, step)                                ? step
                      : step > 0 && is_counted(span, step - 1)              ? step - 1
                      : step + 1 < span.count && is_counted(span, step + 1) ? step + 1
                                                                            : step;
    const uint32_t points = span.count + 2;
    const bool hangs = high < 0;
    pg_point tops[PG_MOST_STEPS + 2], bottoms[PG_MOST_STEPS + 2];
    for (uint32_t at = 0; at < points; at++) {
        const double steps = at == 0 ? 0 : at + 1 == points ? span.count + 1 : at - 0.5;
        const double place = (((double)span.first + steps) * (double)span.step - (double)span.from) /
                             (double)(span.to - span.from);
        tops[at].x = plot.x + plot.w * (float)PG_CLAMP(place, 0, 1);
    }
    /* From the top down, so that a thin layer's line does not hide that of the layer which carries it. */
    for (uint32_t row = count; row-- > 0;) {
        for (uint32_t at = 0; at < points; at++) {
            const uint32_t step = shown[PG_CLAMP(at, 1, span.count) - 1];
            tops[at].y = hangs ? plot.y : pg_bottom(plot);
            for (uint32_t layer = 0; layer <= row; layer++) {
                bottoms[at] = tops[at];
                tops[at].y =
                    PG_CLAMP(tops[at].y - plot.h * values[layer][step] / high, plot.y, pg_bottom(plot));
            }
        }
        const pg_color edge = pg_alpha(colors[row], 0.7f), base = pg_alpha(colors[row], 0.28f);
        if (hangs)
            pg_draw_list_area(frame->draw_list, bottoms, tops, points, base, edge);
        else
            pg_draw_list_area(frame->draw_list, tops, bottoms, points, edge, base);
        /* A line only where the layer has some depth, or the last layer would colour every edge. */
        for (uint32_t at = 0; at + 1 < points; at++)
            if (fmaxf(fabsf(bottoms[at].y - tops[at].y), fabsf(bottoms[at + 1].y - tops[at + 1].y)) >
                (row ? 0.75f * frame->u : 0))
                pg_draw_list_line(frame->draw_list, tops + at, 2, 1.3f * frame->u, colors[row]);
    }
}
