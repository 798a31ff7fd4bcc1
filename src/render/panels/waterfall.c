/* Port against time, newest at the top. */
#include <stdlib.h>

#include "../panels.h"
#include "../waterfall_cache.h"

enum { MOST_NAMES = 12 };

/* From a decade or more below one packet a row, so that a scan is bright enough to follow. */
static pg_scale scale_for(const pg_frame *frame, pg_span span) {
    const float one =
        (frame->view->unit == PG_UNIT_BITS ? 500.0f : 1.0f) * (float)PG_SECOND / (float)span.step;
    const float low = powf(10, floorf(log10f(one) - 0.99f));
    return (pg_scale){
        low,
        powf(10, ceilf(log10f(fmaxf(pg_waterfall_cache_highest(frame->waterfall), low * 1000)) - 1e-4f))};
}

static void draw_rows(pg_frame *frame, pg_rect plot, pg_span span, uint32_t columns, pg_scale scale) {
    /* The newest finished row is always at the top, so the picture moves by whole rows and does not shimmer.
     */
    const float rows =
        fmaxf((float)(span.to - span.from) / (float)span.step, frame->model->ended ? (float)span.count : 0);
    const float shown = fminf(rows, (float)span.count);
    frame->request.waterfall = pg_waterfall_cache_picture(frame->waterfall, scale);
    pg_draw_list_heatmap(
        frame->draw_list, pg_cut_top(&plot, plot.h * shown / rows),
        &(pg_heatmap){.columns = columns, .rows = span.count, .viewport = {0, 0, (float)columns, shown}});
    pg_draw_list_rect(frame->draw_list, plot, frame->palette->well);
}

/* A line down the plot's left edge, beside rows that show quieter ports as the mean of their neighbours.
 * Returns whether there are any. */
static bool mark_merged_rows(pg_frame *frame, pg_rect plot, pg_span span) {
    const pg_history_item *history = frame->model->history;
    const float row = plot.h * (float)span.step / (float)(span.to - span.from);
    bool any = false;
    uint32_t at, end;
    for (pg_span_buckets(frame->model, span, &at, &end); at < end; at++) {
        uint32_t first, last;
        if (!history[at].info.merged)
            continue;
        pg_span_steps(span, history[at].info, &first, &last);
        while (at + 1 < end && history[at + 1].info.merged)
            at++;
        pg_span_steps(span, history[at].info, &(uint32_t){0}, &last);
        const float top = fminf(row * (float)(span.count - last), plot.h),
                    bottom = fminf(row * (float)(span.count - first), plot.h);
        pg_draw_list_rect(frame->draw_list,
                          (pg_rect){plot.x - 4 * frame->u, plot.y + top, 2 * frame->u, bottom - top},
                          frame->palette->warning);
        any = true;
    }
    return any;
}

/* As the rows are drawn: the last one ends at the top. */
static pg_span span_of_rows(const pg_frame *frame, pg_span span) {
    const int64_t top = (span.first + span.count) * span.step;
    span.from = frame->model->ended ? span.first * span.step : top - (span.to - span.from);
    span.to = top;
    return span;
}

static float x_of(pg_rect plot, pg_rect viewport, double port) {
    return plot.x + plot.w * (float)((pg_port_place(port) - viewport.x) / viewport.w);
}

static void draw_port_axis(pg_frame *frame, pg_rect plot, pg_rect viewport, pg_rect below) {
    pg_ruler ruler = {.strip = {plot.x, below.y, plot.w, below.h}};
    for (pg_port_class port_class = PG_CLASS_USER; port_class < PG_CLASSES; port_class++) {
        const float x = x_of(plot, viewport, pg_port_class_start(port_class));
        if (pg_ruler_label(frame, &ruler, x, pg_format("%u", pg_port_class_start(port_class)).text))
            pg_draw_list_rect(frame->draw_list, (pg_rect){x, plot.y, frame->u * 0.8f, plot.h + 3 * frame->u},
                              pg_alpha(frame->palette->faint, 0.55f));
    }
    for (uint32_t port = pg_port_at(viewport.x), step; port <= pg_port_at(pg_right(viewport));
         port = (port / step + 1) * step) {
        for (step = 1; step < PG_PORTS &&
                       x_of(plot, viewport, port + step) - x_of(plot, viewport, port) < 52 * frame->u;)
            step *= 2;
        const float x = x_of(plot, viewport, port + 0.5);
        if (pg_ruler_label(frame, &ruler, x, pg_format("%u", port).text))
            pg_draw_list_rect(frame->draw_list, (pg_rect){x, pg_bottom(plot), frame->u, 3 * frame->u},
                              frame->palette->faint);
    }
}

typedef struct name {
    pg_label text;
    float x, left, width; /* of its column, and of its words with their margins */
} name;

static int by_column(const void *a, const void *b) {
    return (((const name *)a)->x > ((const name *)b)->x) - (((const name *)a)->x < ((const name *)b)->x);
}

/* The ports in sight that stand out, as many as fill two thirds of the width, from left to right. */
static uint32_t choose_names(pg_frame *frame, pg_rect plot, pg_rect viewport, name *names) {
    const pg_top *tops = frame->model->tops[frame->view->sides].list;
    const uint32_t found = frame->model->tops[frame->view->sides].count;
    const uint64_t crowd = found == PG_MOST_TOPS ? tops[found - 1].total.packets : 0;
    float room = plot.w * 2 / 3;
    uint32_t count = 0;
    for (uint32_t at = 0; at < found && count < MOST_NAMES; at++) {
        const char *service = pg_service_among(frame->view->transports, tops[at].port);
        name each = {.text = pg_format("%u%s%s", tops[at].port, service ? " " : "", service ? service : ""),
                     .x = x_of(plot, viewport, tops[at].port + 0.5)};
        each.width =
            pg_draw_list_measure(frame->draw_list, pg_text_style(frame, PG_BODY, PG_LEFT), each.text.text) +
            14 * frame->u;
        bool named = false; /* a column has one name, though two services may share one */
        for (const name *other = names; other < names + count; other++)
            named |= other->x == each.x || (!service && fabsf(other->x - each.x) < 20 * frame->u);
        if (named || tops[at].total.packets == crowd || each.x < plot.x || each.x > pg_right(plot) ||
            each.width > room)
            continue;
        room -= each.width;
        names[count++] = each;
    }
    qsort(names, count, sizeof *names, by_column);
    return count;
}

/* Halfway between pushing every name right of those before it, and left of those after it. */
static void spread_names(name *names, uint32_t count, pg_rect strip) {
    float edge = strip.x;
    for (name *each = names; each < names + count; each++) {
        each->left = fmaxf(each->x - each->width / 2, edge);
        edge = each->left + each->width;
    }
    edge = pg_right(strip);
    for (name *each = names + count; each-- > names;) {
        edge = fminf(each->x + each->width / 2, edge) - each->width;
        each->left = (each->left + edge) / 2;
    }
    edge = strip.x;
    for (name *each = names; each < names + count; each++)
        edge = (each->left = fmaxf(each->left, edge)) + each->width;
    edge = pg_right(strip);
    for (name *each = names + count; each-- > names;)
        edge = each->left = fminf(each->left, edge - each->width);
}

/* Above the plot, each with a line to its column. */
static void name_ports(pg_frame *frame, pg_rect plot, pg_rect viewport, pg_rect above) {
    const float u = frame->u, bottom = plot.y - 15 * u;
    name names[MOST_NAMES];
    const uint32_t count = choose_names(frame, plot, viewport, names);
    spread_names(names, count, above);
    for (const name *each = names; each < names + count; each++) {
        const float from = PG_CLAMP(each->x, each->left + 14 * u, each->left + each->width - 14 * u);
        pg_write(frame, (pg_rect){each->left, bottom - 17 * u, each->width, 17 * u}, PG_BODY, PG_CENTRE,
                 each->text.text);
        pg_draw_list_line(frame->draw_list, (pg_point[]){{from, bottom}, {each->x, plot.y - 4 * u}}, 2, u,
                          frame->palette->faint);
        pg_draw_list_rect(frame->draw_list, (pg_rect){each->x - u, plot.y - 5 * u, 2 * u, 4 * u},
                          frame->palette->accent);
    }
}

void pg_draw_waterfall(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const pg_view *view = frame->view;
    const pg_rect viewport = pg_viewport_of(view);
    pg_card card = pg_card_draw(
        frame, rect, pg_format("%s over time", pg_ports_title(view->transports, view->sides).text).text,
        rect.w > 900 * u ? "newest at the top" : NULL);
    pg_rect plot = card.body;
    const pg_rect above = pg_cut_top(&plot, 36 * u), below = pg_cut_bottom(&plot, 18 * u),
                  left = pg_cut_left(&plot, 54 * u);
    if (plot.w < 4 * u || plot.h < 1)
        return;
    const uint32_t columns = PG_CLAMP((uint32_t)(plot.w / (2.5f * u)), 1u, (uint32_t)PG_WATERFALL_COLUMNS);
    const pg_span span = pg_span_of(frame, PG_COUNTER_HISTORY, PG_WATERFALL_ROWS);
    const pg_waterfall_shape shape = {span.step,
                                      viewport.x,
                                      viewport.w,
                                      columns,
                                      pg_transport_bits(view->transports),
                                      pg_side_bits(view->sides),
                                      view->unit};
    const bool whole = pg_waterfall_cache_refresh(frame->waterfall, frame, span, shape);
    const pg_scale scale = scale_for(frame, span);
    frame->lively |= !whole;
    draw_rows(frame, plot, span, columns, scale);
    pg_hatch_uncounted(frame, plot, true, span_of_rows(frame, span));
    pg_legend(frame, &card.heading, scale, pg_rate_unit(frame), false);
    if (mark_merged_rows(frame, plot, span_of_rows(frame, span)))
        pg_write_next(frame, &card.heading,
                      pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->warning),
                      "marked rows average their quieter ports", 14);
    if (pg_waterfall_cache_unread(frame->waterfall) > 2)
        pg_write_next(frame, &card.heading,
                      pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->warning),
                      "reading history…", 0);
    pg_time_axis(frame, (pg_rect){left.x, left.y, left.w - 6 * u, left.h}, true, span);
    pg_write(frame, (pg_rect){below.x, below.y + 3 * u, left.w - 10 * u, below.h}, PG_TINY, PG_RIGHT, "port");
    draw_port_axis(frame, plot, viewport, (pg_rect){below.x, below.y + 3 * u, below.w, below.h});
    name_ports(frame, plot, viewport, above);
    const float x = x_of(plot, viewport, view->cursor.first),
                width = fmaxf(x_of(plot, viewport, view->cursor.last + 1) - x, 2 * u);
    if (view->cursor.kind == PG_PICK_PORTS && x >= plot.x - 1 && x < pg_right(plot)) {
        frame->anchor = (pg_rect){x - u, plot.y, fminf(width, pg_right(plot) - x) + 2 * u, plot.h};
        pg_draw_list_outline(frame->draw_list, frame->anchor, u, pg_alpha(frame->palette->text, 0.6f));
    }
    pg_frame_hit(
        frame,
        (pg_hit){.rect = plot,
                 .chart = PG_CHART_WATERFALL,
                 .viewport = viewport,
                 .zooms = true,
                 .columns = columns,
                 .target = {.kind = PG_PICK_PORTS, .sides = view->sides, .transports = view->transports}});
}
