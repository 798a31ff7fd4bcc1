/* The history of links and VLANs as rates, in as many steps as a graph has room for. */
#include "direction_panels.h"

pg_span pg_link_span(const pg_frame *frame, float width) {
    const pg_link_history *history = &frame->model->links;
    const double room = fmax(width / (2.5 * frame->u), 8), steps = (double)(history->to - history->from) / (double)history->step;
    const int64_t step = history->step * (int64_t)fmax(ceil(steps / room), 1);
    /* One that began before the sums do is left out, and so is a last one that has hardly begun. */
    const int64_t first = (history->first * history->step + step - 1) / step, finished = history->to / step;
    const int64_t end = history->to % step >= step / 4 || finished <= first ? history->to : finished * step;
    return (pg_span){.from = history->from > 0 ? PG_MAX(history->from, first * step) : history->from,
                     .to = PG_MAX(history->to, history->from + 1),
                     .step = step,
                     .first = first,
                     .count = (uint32_t)PG_MAX((end + step - 1) / step - first, 0),
                     .end = end,
                     .coverage = &frame->model->coverage};
}

void pg_read_key_history(const pg_frame *frame, pg_span span, uint32_t key, float *values) {
    const pg_link_history *history = &frame->model->links;
    for (uint32_t at = 0; at < span.count; at++) {
        const int64_t from = (span.first + at) * span.step, to = PG_MIN(from + span.step, span.end);
        uint64_t bytes = 0;
        for (int64_t step = from / history->step; frame->totals[key].packets && step * history->step < to; step++)
            bytes += pg_link_history_bytes(history, key, step);
        values[at] = bytes ? (float)((double)bytes * 8 * PG_SECOND / (double)pg_coverage_divisor(span.coverage, from, to)) : 0;
    }
}

void pg_read_link_history(const pg_frame *frame, pg_span span, uint32_t link, pg_band_series *series) {
    series->span = span;
    for (pg_direction direction = 0; direction < PG_DIRECTIONS; direction++)
        pg_read_key_history(frame, span, pg_key_link(link, direction), series->values[pg_band_of(direction)]);
}
