/* Finds the one transfer that a capture's bytes mostly are, from its rate over time. */
#include "direction_panels.h"

#define LEAST_BYTES 1e6
#define LEAST_MEAN_LENGTH 600 /* which leaves room for an acknowledgement of every packet */
#define LEAST_RATE 0.2f       /* of the peak, for a step to be part of the burst */

static bool has_large_packets(const pg_model_copy *model, pg_time_range time) {
    const pg_counter sum = pg_history_total(model, time);
    return sum.bytes / LEAST_MEAN_LENGTH >= sum.packets;
}

pg_bulk_transfer pg_find_bulk_transfer(const pg_frame *frame, const pg_band_series *series) {
    const pg_span span = series->span;
    uint32_t peak = 0;
    for (uint32_t step = 1; step < span.count; step++)
        peak = pg_band_total(series, step) > pg_band_total(series, peak) ? step : peak;
    const float least = pg_band_total(series, peak) * LEAST_RATE;
    uint32_t first = peak, end = peak + 1;
    while (first > 0 && pg_band_total(series, first - 1) > least)
        first--;
    while (end < span.count && pg_band_total(series, end) > least)
        end++;
    /* One step says nothing of how long it took, and most of them are no burst. */
    if (end - first < 2 || end - first > span.count * 3 / 4)
        return (pg_bulk_transfer){0};
    pg_bulk_transfer found = {.time = {pg_span_window(span, first).from, pg_span_window(span, end - 1).to}};
    for (pg_band band = 0; band < PG_BANDS; band++) {
        double bytes = 0;
        for (uint32_t step = first; step < end; step++) {
            const int64_t length = pg_span_window(span, step).to - (span.first + step) * span.step;
            bytes += series->values[band][step] / 8.0 * (double)length / PG_SECOND;
        }
        found.band = bytes > found.bytes ? band : found.band;
        found.bytes = fmax(found.bytes, bytes);
    }
    const bool bulk = found.bytes >= fmax(LEAST_BYTES, (double)frame->summary.all.bytes / 2) &&
                      has_large_packets(frame->model, found.time);
    return bulk ? found : (pg_bulk_transfer){0};
}
