/* The history of links and VLANs as rates, in as many steps as a graph has room for. */
#include <string.h>

#include "direction_panels.h"

pg_span pg_link_span(const pg_frame *frame, float width) {
    const pg_link_history *history = &frame->model->links;
    const double room = fmax(width / (2 * frame->u), 8),
                 steps = (double)(history->to - history->from) / (double)history->step;
    const int64_t step = history->step * (int64_t)fmax(ceil(steps / room), 1);
    /* One that began before the sums do is left out. */
    const int64_t first = (history->first * history->step + step - 1) / step, end = history->to;
    return (pg_span){.from = history->from > 0 ? PG_MAX(history->from, first * step) : history->from,
                     .to = PG_MAX(history->to, history->from + 1),
                     .step = step,
                     .first = first,
                     .count = (uint32_t)PG_MAX((end + step - 1) / step - first, 0),
                     .end = end,
                     .coverage = &frame->model->coverage};
}

/* A window may begin within one of the history's steps, and ends with one. */
static double bytes_in(const pg_link_history *history, const pg_coverage *coverage, uint32_t key,
                       pg_time_range window) {
    double sum = 0;
    for (int64_t step = window.from / history->step; step * history->step < window.to; step++) {
        const double bytes = (double)pg_link_history_bytes(history, key, step);
        const int64_t start = step * history->step, end = start + history->step;
        sum += start >= window.from ? bytes
                                    : bytes * (double)pg_coverage_within(coverage, window.from, end) /
                                          (double)PG_MAX(pg_coverage_within(coverage, start, end), 1);
    }
    return sum;
}

void pg_read_key_history(const pg_frame *frame, pg_span span, uint32_t key, float *values) {
    memset(values, 0, span.count * sizeof *values);
    for (uint32_t at = 0; frame->totals[key].packets && at < span.count; at++) {
        const pg_time_range window = pg_span_window(span, at);
        values[at] = (float)(bytes_in(&frame->model->links, span.coverage, key, window) * 8 * PG_SECOND /
                             (double)pg_coverage_divisor(span.coverage, window.from, window.to));
    }
}

void pg_read_link_history(const pg_frame *frame, pg_span span, uint32_t link, pg_band_series *series) {
    series->span = span;
    for (pg_direction direction = 0; direction < PG_DIRECTIONS; direction++)
        pg_read_key_history(frame, span, pg_key_link(link, direction), series->values[pg_band_of(direction)]);
}

/* Steps that are partly another run's say nothing of this one. */
static bool is_empty_run(pg_span span, pg_time_range run, const float (*values)[PG_MOST_STEPS],
                         uint32_t rows) {
    bool judged = false;
    for (uint32_t step = 0; step < span.count; step++) {
        const pg_time_range window = pg_span_window(span, step);
        if (window.from < run.from || window.to > run.to)
            continue;
        judged = true;
        for (uint32_t row = 0; row < rows; row++)
            if (values[row][step] > 0)
                return false;
    }
    return judged;
}

void pg_hatch_empty_runs(pg_frame *frame, pg_rect plot, pg_span span, const float (*values)[PG_MOST_STEPS],
                         uint32_t rows, bool in_last_run) {
    const pg_gaps *gaps = &span.coverage->gaps;
    for (uint32_t at = 0; gaps->count && at < gaps->count + !in_last_run; at++) {
        const pg_time_range run = {PG_MAX(at ? gaps->list[at - 1].to : 0, span.coverage->from),
                                   at < gaps->count ? gaps->list[at].from : span.to};
        if (is_empty_run(span, run, values, rows))
            pg_hatch_time(frame, plot, false, span, run, "not seen in that run");
    }
}

/* Or may be, before the graph begins. */
static bool is_in_last_run(const pg_frame *frame, uint32_t link) {
    const pg_coverage *coverage = &frame->model->coverage;
    return frame->data->status.kind == PG_SOURCE_LIVE
               ? frame->data->links.links[link].live
               : pg_gaps_run_start(&coverage->gaps, coverage->to) < frame->model->links.from;
}

void pg_hatch_link(pg_frame *frame, pg_rect plot, const pg_band_series *series, uint32_t link) {
    const pg_link_status *status = &frame->data->links.links[link];
    const pg_gaps *everywhere = &series->span.coverage->gaps;
    if (!pg_frame_is_wall(frame) || !status->live)
        pg_hatch_empty_runs(frame, plot, series->span, series->values, PG_BANDS, is_in_last_run(frame, link));
    for (const struct pg_link_gap *gap = status->gaps.list; gap != status->gaps.list + status->gaps.count;
         gap++) {
        const pg_time_range range = {PG_MAX(gap->from, series->span.coverage->from), gap->to};
        const int64_t own = pg_gaps_time_outside(everywhere, range.from, range.to);
        /* The other hatching would cut through a label. */
        const bool shared = range.to - range.from - own > PG_SECOND;
        if (own > PG_SECOND / 2)
            pg_hatch_time(frame, plot, false, series->span, range,
                          shared           ? ""
                          : status->remote ? "nothing from the probe"
                                           : PG_NOT_RUNNING);
    }
}
