/* What every panel needs to know of the model. */
#include "panel_context.h"

#include <string.h>

/* Those that the view shows, less any with no packets, whose 65,536 cells a side need not be read. */
static uint32_t transports_in_use(const pg_frame *frame) {
    uint32_t bits = 0;
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        bits |= (uint32_t)(frame->summary.transport[transport].packets > 0) << transport;
    return bits & pg_transport_bits(frame->view->transports);
}

void pg_frame_set_scale(pg_frame *frame, const pg_view *view, uint32_t width, uint32_t height) {
    frame->palette = pg_palette_of(view->theme);
    frame->u = fmaxf(fminf((float)width / 1280, (float)height / 720), 0.6f) *
               (view->font_scale > 0 ? view->font_scale : 1);
}

void pg_frame_begin(pg_frame *frame, const pg_frame_data *data) {
    const pg_view *view = &data->view;
    const pg_model_copy *model = &data->model;
    const pg_rect bounds = {0, 0, (float)data->width, (float)data->height};
    pg_frame_set_scale(frame, view, data->width, data->height);
    frame->data = data;
    frame->view = view;
    frame->model = model;
    frame->totals = model->totals;
    frame->ewmas = model->ewmas;
    frame->time = model->time;
    frame->gap = pg_gaps_find(&model->coverage.gaps, model->coverage.to);
    frame->measure = model->measure;
    frame->summary = model->sums.summary;
    frame->rate = model->sums.rate;
    memcpy(frame->rates, model->sums.rates, sizeof frame->rates);
    frame->request.unusual = false;
    frame->request.waterfall.rows = 0;
    frame->request.job = (pg_heat_job){.time = model->rate_time,
                                       .measure = frame->measure,
                                       .unit = view->unit,
                                       .transports = transports_in_use(frame)};
    frame->anchor = (pg_rect){0};
    frame->caption_placed = frame->notice_placed = false;
    frame->hit_count = 0;
    frame->lively = view->timing || data->status.seeking ||
                    (!data->status.paused && !data->status.ended && frame->rate.packets > PG_FAINTEST_PPS);
    pg_draw_list_begin(frame->draw_list, bounds, frame->palette);
}

bool pg_frame_is_wall(const pg_frame *frame) {
    return frame->data->links.broker.role == PG_ROLE_WALL;
}

bool pg_frame_is_live(const pg_frame *frame) {
    return frame->data->status.kind == PG_SOURCE_LIVE || frame->data->status.kind == PG_SOURCE_STREAM;
}

bool pg_frame_is_upright(const pg_frame *frame) {
    return frame->view->in_browser && frame->data->width < frame->data->height;
}

void pg_frame_hit(pg_frame *frame, pg_hit hit) {
    if (frame->hit_count < PG_MOST_HITS)
        frame->hits[frame->hit_count++] = hit;
}

bool pg_same_pick(pg_pick a, pg_pick b) {
    return a.kind == b.kind && a.first == b.first && a.last == b.last && a.listed == b.listed &&
           a.transports == b.transports && a.sides == b.sides;
}

void pg_read_keys(const pg_frame *frame, uint32_t first, uint32_t count, pg_reading *sum) {
    pg_model_copy_read(frame->model, (pg_key_range){first, count}, sum);
}

pg_reading pg_read_pick(const pg_frame *frame, pg_pick target) {
    if (target.kind == PG_PICK_TRANSPORT)
        return pg_read_transport(frame, target.first);
    pg_key_range ranges[PG_MOST_PICK_RANGES];
    pg_reading sum = {0};
    for (uint32_t at = pg_pick_keys(target, ranges); at-- > 0;)
        pg_read_keys(frame, ranges[at].first, ranges[at].count, &sum);
    return sum;
}

pg_reading pg_read_port(const pg_frame *frame, pg_sides sides, uint32_t port) {
    return pg_read_pick(frame, (pg_pick){.kind = PG_PICK_PORTS,
                                         .first = port,
                                         .last = port,
                                         .sides = sides,
                                         .transports = frame->view->transports});
}

pg_reading pg_read_transport(const pg_frame *frame, pg_transport transport) {
    return (pg_reading){frame->rates[transport], frame->summary.transport[transport]};
}

float pg_amount(const pg_frame *frame, pg_reading reading) {
    return frame->measure == PG_MEASURE_TOTAL ? pg_total_amount(reading.total, frame->view->unit)
                                              : pg_rate_amount(reading.rate, frame->view->unit);
}

pg_scale pg_log_scale(const pg_frame *frame, pg_measure measure, float highest) {
    const bool bits = frame->view->unit == PG_UNIT_BITS;
    const float low = bits ? 10 : measure == PG_MEASURE_TOTAL ? 1 : PG_FAINTEST_PPS;
    const float least_high = low * (measure == PG_MEASURE_TOTAL ? 10.0f : 100.0f);
    return (pg_scale){low, powf(10, ceilf(log10f(fmaxf(highest, least_high)) - 1e-4f))};
}
