/* Beside the waterfall's full range, a wide lane for each of the busiest ports. */
#include <stdlib.h>

#include "../panels.h"
#include "portglow/packet/services.h"

#define LEAST_LANE 52.0f
#define WIDEST_LANE 150.0f
#define LEAST_SHARE 0.16f /* of a lane's width, so that one packet shows */

static int by_port(const void *first, const void *second) {
    const pg_top *one = first, *other = second;
    return (int)(one->port * PG_TRANSPORTS + one->transport) -
           (int)(other->port * PG_TRANSPORTS + other->transport);
}

/* An ended input's are the busiest of all time, which may be longer than history. */
static void drop_empty_lanes(const pg_frame *frame, pg_span span, pg_top_list *lanes) {
    float rates[PG_MOST_CHARTED][PG_MOST_STEPS];
    uint32_t kept = 0;
    pg_port_series_read(frame, span, lanes, rates);
    for (uint32_t at = 0; at < lanes->count; at++) {
        uint32_t step = 0;
        while (step < span.count && !(rates[at][step] > 0))
            step++;
        if (step < span.count)
            lanes->list[kept++] = lanes->list[at];
    }
    lanes->count = kept;
}

pg_top_list pg_waterfall_lanes(const pg_frame *frame, pg_span span, float width) {
    pg_top_list lanes = frame->model->busy;
    lanes.count =
        PG_MIN(lanes.count, PG_MIN((uint32_t)(width / (LEAST_LANE * frame->u)), (uint32_t)PG_MOST_CHARTED));
    qsort(lanes.list, lanes.count, sizeof *lanes.list, by_port);
    if (frame->model->ended && span.to > PG_HISTORY_SPAN)
        drop_empty_lanes(frame, span, &lanes);
    return lanes;
}

static void draw_rows(pg_frame *frame, pg_rect lane, const pg_lane_desc *desc, const float *rates) {
    const uint32_t count = desc->span.count;
    float peak = 0;
    for (uint32_t step = 0; step < count; step++)
        peak = fmaxf(peak, rates[step]);
    for (uint32_t step = 0; step < count; step++) {
        const float top = rintf(lane.y + desc->row_height * (float)(count - 1 - step)),
                    bottom = fminf(rintf(lane.y + desc->row_height * (float)(count - step)), pg_bottom(lane));
        if (!(rates[step] > 0) || top >= pg_bottom(lane))
            continue;
        const float width = lane.w * (LEAST_SHARE + (1 - LEAST_SHARE) * rates[step] / peak);
        pg_draw_list_rect(
            frame->draw_list, (pg_rect){pg_centre(lane).x - width / 2, top, width, fmaxf(bottom - top, 1)},
            pg_ramp_color(frame->palette, PG_RAMP_HEAT, pg_scale_level(desc->scale, rates[step])));
    }
}

static void name_lane(pg_frame *frame, pg_rect box, const pg_top *top) {
    const char *name = pg_service_name(top->transport, top->port),
               *transport = pg_transport_title(top->transport);
    const pg_style large = {(box.w > 90 * frame->u ? 17.0f : 14.0f) * frame->u, frame->palette->text, true,
                            PG_CENTRE};
    const bool named = name && pg_draw_list_measure(frame->draw_list, large, name) * 0.72f <= box.w;
    pg_write_fitted(frame, pg_cut_top(&box, 19 * frame->u), large,
                    named ? name : pg_format("%u", top->port).text);
    pg_write_fitted(frame, pg_cut_top(&box, 14 * frame->u), pg_text_style(frame, PG_TINY, PG_CENTRE),
                    named ? pg_format("%s %u", transport, top->port).text : transport);
}

void pg_draw_waterfall_lanes(pg_frame *frame, pg_rect plot, const pg_lane_desc *desc) {
    const pg_top_list *lanes = desc->lanes;
    float rates[PG_MOST_CHARTED][PG_MOST_STEPS];
    pg_port_series_read(frame, desc->span, lanes, rates);
    if (lanes->count == 0) {
        pg_draw_list_rect(frame->draw_list, plot, frame->palette->well);
        pg_say_empty(frame, plot, "no port stands out");
    }
    plot = pg_around(pg_centre(plot), fminf(plot.w, WIDEST_LANE * frame->u * (float)lanes->count), plot.h);
    for (uint32_t at = 0; at < lanes->count; at++) {
        pg_rect lane = pg_cut_left(&plot, plot.w / (float)(lanes->count - at));
        pg_cut_right(&lane, 4 * frame->u);
        const pg_rect names = {lane.x, lane.y - desc->above, lane.w, desc->above};
        pg_draw_list_rect(frame->draw_list, lane, frame->palette->well);
        pg_draw_list_outline(frame->draw_list, lane, frame->u * 0.7f, frame->palette->edge);
        draw_rows(frame, lane, desc, rates[at]);
        pg_cursor_row(frame, (pg_rect){lane.x, names.y, lane.w, lane.h + names.h},
                      pg_top_pick(&lanes->list[at], frame->view->sides));
        name_lane(frame, names, &lanes->list[at]);
    }
}
