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
    frame->measure = model->measure;
    frame->summary = model->sums.summary;
    frame->rate = model->sums.rate;
    memcpy(frame->rates, model->sums.rates, sizeof frame->rates);
    frame->request.unusual = false;
    frame->request.waterfall.rows = 0;
    frame->request.job = (pg_heat_job){.time = frame->time,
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

bool pg_frame_is_live(const pg_frame *frame) {
    return frame->data->status.kind == PG_SOURCE_LIVE || frame->data->status.kind == PG_SOURCE_STREAM;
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

pg_span pg_span_of(const pg_frame *frame, int64_t longest, uint32_t most_steps) {
    const bool ended = frame->data->status.ended;
    /* The last tick is finished too, once nothing more can come. */
    const int64_t to = ended && frame->time % PG_TICK ? frame->time / PG_TICK * PG_TICK + PG_TICK
                                                      : PG_MAX(frame->time, ended * PG_TICK);
    const int64_t length = ended ? to : PG_CLAMP(to, longest / 4, longest);
    int64_t step = PG_TICK;
    while (length / step + 3 > most_steps)
        step *= 2;
    const int64_t first = PG_MAX(to - length, 0) / step, end = to / step + (ended && to % step);
    return (pg_span){to - length, to, step, first, (uint32_t)(end - first)};
}

/* How many buckets lie before `time`: wholly, or with `started` even in part. */
static uint32_t buckets_before(const pg_model_copy *model, int64_t time, bool started) {
    uint32_t low = 0;
    for (uint32_t high = model->history_count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        const pg_bucket_info info = model->history[middle].info;
        if (started ? info.start < time : info.end <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void pg_span_buckets(const pg_model_copy *model, pg_span span, uint32_t *first, uint32_t *end) {
    *first = buckets_before(model, span.first * span.step, false);
    *end = buckets_before(model, PG_MIN((span.first + span.count) * span.step, span.to), true);
}

void pg_span_steps(pg_span span, pg_bucket_info bucket, uint32_t *first, uint32_t *end) {
    *first = (uint32_t)PG_CLAMP(bucket.start / span.step - span.first, 0, span.count);
    *end = (uint32_t)PG_CLAMP((bucket.end - 1) / span.step + 1 - span.first, 0, span.count);
}

void pg_span_spread(pg_span span, pg_bucket_info bucket, pg_counter counter, pg_unit unit, float *values) {
    const pg_rate amount = {(float)counter.packets, (float)counter.bytes};
    const float rate = pg_rate_amount(amount, unit) * (float)PG_SECOND / (float)(bucket.end - bucket.start);
    uint32_t first, end;
    pg_span_steps(span, bucket, &first, &end);
    for (uint32_t at = first; at < end; at++) {
        const int64_t from = (span.first + at) * span.step, to = PG_MIN(from + span.step, span.to);
        values[at] +=
            rate * (float)PG_MAX(PG_MIN(to, bucket.end) - PG_MAX(from, bucket.start), 0) / (float)(to - from);
    }
}

void pg_series_read(const pg_frame *frame, pg_series *series) {
    const pg_span span = pg_span_of(frame, PG_TRANSPORT_HISTORY, PG_MOST_STEPS);
    *series = (pg_series){.span = span};
    uint32_t at, end;
    for (pg_span_buckets(frame->model, span, &at, &end); at < end; at++) {
        const pg_bucket_info info = frame->model->history[at].info;
        for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++)
            if (info.transport[transport].packets)
                pg_span_spread(span, info, info.transport[transport], frame->view->unit,
                               series->values[transport]);
    }
}
