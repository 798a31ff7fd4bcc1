/* History in steps of equal length, as charts show it. */
#include <string.h>

#include "panel_context.h"

/* All of it, unless it is longer than history is kept for: then what is kept would be a sliver. */
static int64_t ended_length(const pg_model_copy *model, int64_t to) {
    return to > PG_HISTORY_SPAN && model->history_count ? to - model->history->info.start
                                                        : PG_MAX(to - model->start, 1);
}

pg_span pg_span_of(const pg_frame *frame, int64_t longest, uint32_t most_steps) {
    const bool ended = frame->model->ended;
    const pg_model_copy *model = frame->model;
    const int64_t to = ended ? PG_MAX(model->history_end, 1) : frame->time;
    const int64_t length = ended ? ended_length(model, to) : PG_CLAMP(to, longest / 4, longest);
    int64_t step = PG_TICK;
    while (length / step + 3 > most_steps)
        step *= 2;
    const int64_t finished = to / step * step;
    const int64_t end = ended || pg_coverage_is_young(&model->coverage, finished)
                            ? PG_CLAMP(model->history_end, finished, finished + step)
                            : finished;
    const int64_t first = PG_MAX(to - length, 0) / step;
    return (pg_span){.from = to - length,
                     .to = to,
                     .step = step,
                     .first = first,
                     .count = (uint32_t)((end + step - 1) / step - first),
                     .end = end,
                     .coverage = &model->coverage};
}

pg_counter pg_history_total(const pg_model_copy *model, pg_time_range time) {
    pg_counter total = {0};
    for (const pg_history_item *item = model->history; item < model->history + model->history_count; item++)
        if (item->info.end > time.from && item->info.start < time.to)
            pg_counter_add(&total, pg_bucket_total(&item->info));
    return total;
}

pg_label pg_history_subtitle(const pg_frame *frame, const char *usual) {
    const pg_model_copy *model = frame->model;
    if (!model->ended || model->history_end <= PG_HISTORY_SPAN)
        return pg_format("%s", usual);
    const uint64_t kept = pg_history_total(model, (pg_time_range){0, PG_FOREVER}).packets;
    if (kept >= frame->summary.all.packets)
        return pg_format("%s", usual);
    return pg_format("only the last %s: %s of %s packets",
                     pg_text_duration(ended_length(model, model->history_end)).text,
                     pg_packets_label(kept).text, pg_packets_label(frame->summary.all.packets).text);
}

pg_time_range pg_span_window(pg_span span, uint32_t step) {
    const int64_t to = PG_MIN((span.first + step + 1) * span.step, span.end);
    return (pg_time_range){PG_MAX(to - span.step, span.first * span.step), to};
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
    *end = buckets_before(model, span.end, true);
}

void pg_span_steps(pg_span span, pg_bucket_info bucket, uint32_t *first, uint32_t *end) {
    *first = (uint32_t)PG_CLAMP(bucket.start / span.step - span.first, 0, span.count);
    *end = (uint32_t)PG_CLAMP((bucket.end - 1) / span.step + 1 - span.first, 0, span.count);
    if (*end + 1 == span.count && bucket.end > pg_span_window(span, *end).from)
        ++*end;
}

float pg_span_weight(pg_span span, uint32_t step, pg_bucket_info bucket) {
    const pg_gaps *gaps = &span.coverage->gaps;
    const pg_time_range window = pg_span_window(span, step);
    const int64_t shared =
        pg_gaps_time_outside(gaps, PG_MAX(bucket.start, window.from), PG_MIN(bucket.end, window.to));
    const int64_t whole = PG_MAX(pg_gaps_time_outside(gaps, bucket.start, bucket.end), 1);
    return (float)shared / (float)whole * (float)PG_SECOND /
           (float)pg_coverage_divisor(span.coverage, window.from, window.to);
}

static float amount_of(pg_counter counter, pg_unit unit) {
    return pg_rate_amount((pg_rate){(float)(int64_t)counter.packets, (float)(int64_t)counter.bytes}, unit);
}

void pg_span_spread(pg_span span, pg_bucket_info bucket, const pg_counter *counters, uint32_t count,
                    pg_unit unit, float (*values)[PG_MOST_STEPS]) {
    uint32_t step, end;
    for (pg_span_steps(span, bucket, &step, &end); step < end; step++) {
        const float weight = pg_span_weight(span, step, bucket);
        for (uint32_t row = 0; row < count; row++)
            values[row][step] += amount_of(counters[row], unit) * weight;
    }
}

bool pg_span_is_counted(pg_span span) {
    return pg_coverage_within(span.coverage, span.first * span.step, span.end) > 0;
}

void pg_span_history(const pg_model_copy *model, pg_span span, pg_step_history *steps) {
    for (uint32_t step = 0; step < span.count; step++) {
        const pg_time_range window = pg_span_window(span, step);
        const uint64_t end = pg_random(&(uint64_t){(uint64_t)window.to}),
                       divisor = (uint64_t)pg_coverage_divisor(span.coverage, window.from, window.to);
        steps[step] = (pg_step_history){.identity = pg_random(&(uint64_t){end ^ divisor})};
    }
    uint32_t at, end_bucket;
    for (pg_span_buckets(model, span, &at, &end_bucket); at < end_bucket; at++) {
        const pg_bucket_info info = model->history[at].info;
        uint32_t first, end;
        pg_span_steps(span, info, &first, &end);
        for (pg_step_history *step = steps + first; step < steps + end; step++) {
            step->identity = pg_random(&(uint64_t){step->identity ^ info.identity});
            if (step->bucket_count++ == 0)
                step->first_bucket = at;
        }
    }
}

void pg_series_read(const pg_frame *frame, int64_t longest, pg_series *series) {
    const pg_span span = pg_span_of(frame, longest, PG_RECENT_STEPS);
    *series = (pg_series){.span = span};
    uint32_t at, end;
    for (pg_span_buckets(frame->model, span, &at, &end); at < end; at++) {
        const pg_bucket_info *info = &frame->model->history[at].info;
        pg_span_spread(span, *info, info->transport, PG_TRANSPORTS, frame->view->unit, series->values);
    }
}

void pg_port_series_read(const pg_frame *frame, pg_span span, const pg_top_list *ports,
                         float (*values)[PG_MOST_STEPS]) {
    const pg_port_history *history = &frame->model->ports;
    uint32_t places[PG_MOST_CHARTED], at, end;
    for (uint32_t row = 0; row < ports->count; row++) {
        places[row] = pg_port_history_place(history, &ports->list[row]);
        memset(values[row], 0, sizeof values[row]);
    }
    for (pg_span_buckets(frame->model, span, &at, &end); at < end; at++) {
        pg_counter counters[PG_MOST_CHARTED];
        for (uint32_t row = 0; row < ports->count; row++)
            counters[row] = history->list[at].ports[places[row]];
        pg_span_spread(span, frame->model->history[at].info, counters, ports->count, frame->view->unit,
                       values);
    }
}
