/* What every panel needs to know of the model. */
#include "frame.h"

#include <string.h>

/* An ended input with fewer packets than this still fading is better shown by its totals. */
#define FEWEST_FADING 100.0f

pg_rate pg_read_rates(const pg_model *model, int64_t time, pg_rate rates[PG_TRANSPORTS]) {
    const pg_counter *totals = pg_model_totals(model);
    const pg_ewma *ewmas = pg_model_ewmas(model);
    pg_rate all = {0};
    memset(rates, 0, PG_TRANSPORTS * sizeof *rates);
    for (uint32_t key = PG_KEY_PROTO_CLASSES; key < PG_KEY_PROTO_CLASSES + PG_PROTO_CLASSES; key++) {
        if (!totals[key].packets)
            continue;
        const pg_rate rate = pg_ewma_at(ewmas[key], time);
        pg_rate *sum = &rates[pg_key_to_proto_class(key).transport];
        *sum = (pg_rate){sum->packets + rate.packets, sum->bytes + rate.bytes};
        all = (pg_rate){all.packets + rate.packets, all.bytes + rate.bytes};
    }
    return all;
}

/* Those that the view shows, less any with no packets, whose 65,536 cells a side need not be read. */
static uint32_t transports_in_use(const pg_frame *frame) {
    uint32_t bits = 0;
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        bits |= (uint32_t)(frame->summary.transport[transport].packets > 0) << transport;
    return bits & pg_transport_bits(frame->view->transports);
}

void pg_frame_begin(pg_frame *frame, const pg_scene *scene) {
    const pg_view *view = scene->view;
    const pg_rect bounds = {0, 0, (float)scene->width, (float)scene->height};
    frame->scene = scene;
    frame->view = view;
    frame->palette = pg_palette_of(view->theme);
    frame->totals = pg_model_totals(scene->model);
    frame->ewmas = pg_model_ewmas(scene->model);
    frame->time = pg_model_time(scene->model);
    frame->u =
        fmaxf(fminf(bounds.w / 1280, bounds.h / 720), 0.6f) * (view->font_scale > 0 ? view->font_scale : 1);
    frame->summary = pg_summary_of(frame->totals);
    frame->rate = pg_read_rates(scene->model, frame->time, frame->rates);
    const bool brief = (float)frame->time < PG_EWMA_SECONDS * (float)PG_SECOND;
    const bool spent =
        scene->status.ended && (brief || frame->rate.packets * PG_EWMA_SECONDS < FEWEST_FADING);
    frame->measure = spent ? PG_MEASURE_TOTAL : view->measure;
    frame->request.job = (pg_heat_job){.time = frame->time,
                                       .measure = frame->measure,
                                       .unit = view->unit,
                                       .transports = transports_in_use(frame)};
    frame->anchor = (pg_rect){0};
    frame->caption_placed = frame->notice_placed = false;
    frame->hit_count = 0;
    frame->lively = view->timing || scene->status.seeking ||
                    (!scene->status.paused && !scene->status.ended && frame->rate.packets > PG_FAINTEST_PPS);
    pg_draw_list_begin(frame->draw_list, bounds, frame->palette);
}

bool pg_frame_is_live(const pg_frame *frame) {
    return frame->scene->status.kind == PG_SOURCE_LIVE || frame->scene->status.kind == PG_SOURCE_STREAM;
}

void pg_frame_hit(pg_frame *frame, pg_hit hit) {
    if (frame->hit_count < PG_MOST_HITS)
        frame->hits[frame->hit_count++] = hit;
}

bool pg_same_pick(pg_pick a, pg_pick b) {
    return a.kind == b.kind && a.first == b.first && a.last == b.last && a.listed == b.listed &&
           a.transports == b.transports && a.sides == b.sides;
}

uint32_t pg_transport_bits(pg_transports transports) {
    return transports == PG_SHOW_ALL ? (1u << PG_PORT_TRANSPORTS) - 1 : 1u << (transports - PG_SHOW_UDP);
}

uint32_t pg_side_bits(pg_sides sides) {
    return (uint32_t)(sides != PG_SHOW_DST) << PG_SIDE_SRC | (uint32_t)(sides != PG_SHOW_SRC) << PG_SIDE_DST;
}

void pg_read_keys(const pg_frame *frame, uint32_t first, uint32_t count, pg_reading *sum) {
    double packets = sum->rate.packets, bytes = sum->rate.bytes;
    for (uint32_t key = first; key < first + count; key++) {
        if (!frame->totals[key].packets)
            continue;
        const pg_rate rate = pg_ewma_at(frame->ewmas[key], frame->time);
        packets += rate.packets;
        bytes += rate.bytes;
        pg_counter_add(&sum->total, frame->totals[key]);
    }
    sum->rate = (pg_rate){(float)packets, (float)bytes};
}

uint32_t pg_pick_keys(pg_pick target, pg_key_range *ranges) {
    const uint32_t width = target.last - target.first + 1;
    uint32_t count = 0;
    if (target.kind == PG_PICK_FRAME_LENGTHS)
        ranges[count++] = (pg_key_range){PG_KEY_FRAME_LENGTHS + target.first, width};
    if (target.kind == PG_PICK_UDP_LENGTHS)
        ranges[count++] = (pg_key_range){PG_KEY_UDP_LENGTHS + target.first, width};
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS && target.kind == PG_PICK_PORTS; transport++)
        for (pg_side side = 0; side < PG_SIDES; side++)
            if ((pg_transport_bits(target.transports) >> transport & 1) &&
                (pg_side_bits(target.sides) >> side & 1))
                ranges[count++] = (pg_key_range){pg_key_port(transport, side, target.first), width};
    return count;
}

pg_reading pg_read_pick(const pg_frame *frame, pg_pick target) {
    if (target.kind == PG_PICK_TRANSPORT)
        return pg_read_transport(frame, target.first);
    pg_key_range ranges[PG_MOST_TARGET_RANGES];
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

uint32_t pg_frame_tops(const pg_frame *frame, uint32_t sides, pg_top *tops, uint32_t most) {
    pg_top_query query = {pg_transport_bits(frame->view->transports), sides, frame->view->unit,
                          frame->measure == PG_MEASURE_TOTAL};
    uint32_t count = pg_model_top(frame->scene->model, &query, tops, most);
    if (count == most || query.by_total)
        return count;
    pg_top largest[PG_MOST_TOPS];
    query.by_total = true;
    const uint32_t more = pg_model_top(frame->scene->model, &query, largest, most);
    for (const pg_top *top = largest; top < largest + more && count < most; top++) {
        uint32_t at = 0;
        while (at < count && (tops[at].port != top->port || tops[at].transport != top->transport))
            at++;
        if (at == count)
            tops[count++] = *top;
    }
    return count;
}

pg_scale pg_log_scale(const pg_frame *frame, pg_measure measure, float highest) {
    const bool bits = frame->view->unit == PG_UNIT_BITS;
    const float low = bits ? 10 : measure == PG_MEASURE_TOTAL ? 1 : PG_FAINTEST_PPS;
    const float least_high = low * (measure == PG_MEASURE_TOTAL ? 10.0f : 100.0f);
    return (pg_scale){low, powf(10, ceilf(log10f(fmaxf(highest, least_high)) - 1e-4f))};
}

pg_span pg_span_of(const pg_frame *frame, int64_t longest, uint32_t most_steps) {
    const bool ended = frame->scene->status.ended;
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

void pg_span_history(pg_model *model, pg_span span, void (*visit)(void *context, const pg_bucket *bucket),
                     void *context) {
    pg_model_history(model, span.first * span.step, PG_MIN((span.first + span.count) * span.step, span.to),
                     visit, context);
}

void pg_span_steps(pg_span span, pg_bucket_info bucket, uint32_t *first, uint32_t *end) {
    *first = (uint32_t)PG_CLAMP(bucket.start / span.step - span.first, 0, span.count);
    *end = (uint32_t)PG_CLAMP((bucket.end - 1) / span.step + 1 - span.first, 0, span.count);
}

void pg_span_spread(pg_span span, pg_bucket_info bucket, pg_counter cell, pg_unit unit, float *values) {
    const pg_rate amount = {(float)cell.packets, (float)cell.bytes};
    const float rate = pg_rate_amount(amount, unit) * (float)PG_SECOND / (float)(bucket.end - bucket.start);
    uint32_t first, end;
    pg_span_steps(span, bucket, &first, &end);
    for (uint32_t at = first; at < end; at++) {
        const int64_t from = (span.first + at) * span.step, to = PG_MIN(from + span.step, span.to);
        values[at] +=
            rate * (float)PG_MAX(PG_MIN(to, bucket.end) - PG_MAX(from, bucket.start), 0) / (float)(to - from);
    }
}

typedef struct series_reader {
    pg_series *series;
    pg_unit unit;
} series_reader;

static void add_bucket(void *context, const pg_bucket *bucket) {
    const series_reader *reader = context;
    const pg_bucket_info info = pg_bucket_describe(bucket);
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++)
        if (info.transport[transport].packets)
            pg_span_spread(reader->series->span, info, info.transport[transport], reader->unit,
                           reader->series->values[transport]);
}

void pg_series_read(const pg_frame *frame, pg_series *series) {
    const pg_span span = pg_span_of(frame, 120 * PG_SECOND, PG_MOST_STEPS);
    *series = (pg_series){.span = span};
    pg_span_history(frame->scene->model, span, add_bucket, &(series_reader){series, frame->view->unit});
}
