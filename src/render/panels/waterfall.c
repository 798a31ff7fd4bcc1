/* Port against time, newest at the top. */
#include "../panels.h"
#include "../waterfall_rows.h"

#define LANES_SHARE 0.42f /* of the width */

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
        pg_history_subtitle(frame, rect.w > 900 * u ? "newest at the top" : "").text);
    pg_rect plot = card.body;
    const pg_rect above = pg_cut_top(&plot, 36 * u), below = pg_cut_bottom(&plot, 18 * u),
                  left = pg_cut_left(&plot, 54 * u);
    const pg_rect both = plot, beside = pg_take_left(frame, &plot, plot.w * LANES_SHARE);
    if (plot.w < 4 * u || plot.h < 1)
        return;
    const uint32_t columns = PG_CLAMP((uint32_t)(plot.w / (2.5f * u)), 1u, (uint32_t)PG_WATERFALL_COLUMNS);
    const pg_waterfall_rows rows =
        pg_draw_waterfall_rows(frame, plot, pg_span_of(frame, PG_COUNTER_HISTORY, PG_WATERFALL_ROWS),
                               (pg_waterfall_shape){.left = viewport.x,
                                                    .width = viewport.w,
                                                    .columns = columns,
                                                    .kind = PG_PICK_PORTS,
                                                    .transports = pg_transport_bits(view->transports),
                                                    .sides = pg_side_bits(view->sides)});
    const pg_top_list lanes = pg_waterfall_lanes(frame, rows.span, beside.w);
    pg_draw_waterfall_lanes(frame, beside,
                            &(pg_lane_desc){&lanes, rows.span, rows.scale, rows.row_height, above.h});
    pg_label_waterfall_rows(frame, &rows, both, left, &card.heading, "ports");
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
