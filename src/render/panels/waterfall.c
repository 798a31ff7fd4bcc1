/* Port against time, newest at the top. */
#include "../panels.h"
#include "../waterfall_cache.h"

#define LANES_SHARE 0.42f /* of the width */

/* From a decade or more below one packet a row, so that a scan is bright enough to follow. */
static pg_scale scale_for(const pg_frame *frame, pg_span span) {
    const float one =
        (frame->view->unit == PG_UNIT_BITS ? 500.0f : 1.0f) * (float)PG_SECOND / (float)span.step;
    const float low = powf(10, floorf(log10f(one) - 0.99f));
    return (pg_scale){
        low,
        powf(10, ceilf(log10f(fmaxf(pg_waterfall_cache_highest(frame->waterfall), low * 1000)) - 1e-4f))};
}

static float rows_in_plot(const pg_frame *frame, pg_span span) {
    return fmaxf((float)(span.to - span.from) / (float)span.step,
                 frame->model->ended ? (float)span.count : 0);
}

/* The newest finished row is always at the top, so the picture moves by whole rows and does not shimmer. */
static void draw_rows(pg_frame *frame, pg_rect plot, pg_span span, uint32_t columns, pg_scale scale) {
    const float rows = rows_in_plot(frame, span);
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

/* Where the lanes' ports are in the full range. */
static void mark_lanes(pg_frame *frame, pg_rect plot, pg_rect viewport, const pg_top_list *lanes) {
    const float u = frame->u;
    pg_ruler ruler = {.strip = {plot.x, plot.y - 22 * u, plot.w, 15 * u}};
    for (const pg_top *top = lanes->list; top < lanes->list + lanes->count; top++) {
        const float x = x_of(plot, viewport, top->port + 0.5);
        if (x < plot.x || x > pg_right(plot))
            continue;
        pg_ruler_label(frame, &ruler, x, pg_format("%u", top->port).text);
        pg_draw_list_rect(frame->draw_list, (pg_rect){x - u, plot.y - 6 * u, 2 * u, 5 * u},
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
    const pg_rect both = plot, beside = pg_take_left(frame, &plot, plot.w * LANES_SHARE);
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
    const pg_top_list lanes = pg_waterfall_lanes(frame, beside.w);
    pg_draw_waterfall_lanes(
        frame, beside, &(pg_lane_desc){&lanes, span, scale, plot.h / rows_in_plot(frame, span), above.h});
    pg_hatch_uncounted(frame, both, true, span_of_rows(frame, span));
    pg_legend(frame, &card.heading, scale, pg_rate_unit(frame), false);
    if (mark_merged_rows(frame, both, span_of_rows(frame, span)))
        pg_write_next(frame, &card.heading,
                      pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->warning),
                      "marked rows average their quieter ports", 14);
    if (pg_waterfall_cache_unread(frame->waterfall) > 2)
        pg_write_next(frame, &card.heading,
                      pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->warning),
                      "reading history…", 0);
    pg_time_axis(frame, (pg_rect){left.x, left.y, left.w - 6 * u, left.h}, true, span);
    pg_write(frame, (pg_rect){plot.x - 50 * u, below.y + 3 * u, 40 * u, below.h}, PG_TINY, PG_RIGHT, "port");
    draw_port_axis(frame, plot, viewport, (pg_rect){below.x, below.y + 3 * u, below.w, below.h});
    mark_lanes(frame, plot, viewport, &lanes);
    const float x = x_of(plot, viewport, view->cursor.first),
                width = fmaxf(x_of(plot, viewport, view->cursor.last + 1) - x, 2 * u);
    if (view->cursor.kind == PG_PICK_PORTS && x >= plot.x - 1 && x < pg_right(plot)) {
        const pg_rect column = {x - u, plot.y, fminf(width, pg_right(plot) - x) + 2 * u, plot.h};
        frame->anchor = frame->anchor.w > 0 ? frame->anchor : column;
        pg_draw_list_outline(frame->draw_list, column, u, pg_alpha(frame->palette->text, 0.6f));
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
