#include "portglow/view/link_history.h"

#include <stdlib.h>

#define MINUTE (60 * PG_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Each step is a whole number of the oldest buckets that a graph of that length meets, so the sums do not
 * depend on how far history had been merged when it was read. */
static int64_t step_for(int64_t length) {
    static const struct {
        int64_t longest, step;
    } steps[] = {{30 * PG_SECOND, PG_TICK},    {2 * MINUTE, 5 * PG_TICK}, {6 * MINUTE, PG_SECOND},
                 {10 * MINUTE, 2 * PG_SECOND}, {HOUR, 10 * PG_SECOND},    {6 * HOUR, MINUTE},
                 {2 * DAY, 10 * MINUTE},       {15 * DAY, HOUR}};
    for (size_t at = 0; at < PG_COUNT(steps); at++)
        if (length <= steps[at].longest)
            return steps[at].step;
    return 2 * HOUR;
}

typedef struct reading {
    pg_link_history *history;
    const pg_gaps *gaps;
    int64_t start, end; /* of the bucket */
    bool misfit;        /* a bucket holds both time that was read before and time that was not */
} reading;

static void add_run(void *context, const pg_run *run) {
    const reading *self = context;
    pg_link_history *history = self->history;
    uint64_t **row = &history->rows[run->key - PG_KEY_LINKS];
    if (!*row) {
        *row = pg_alloc(PG_LINK_HISTORY_STEPS, sizeof **row);
        history->used[history->used_count++] = (uint16_t)(run->key - PG_KEY_LINKS);
    }
    const int64_t first = self->start / history->step, last = (self->end - 1) / history->step;
    if (first == last) {
        (*row)[first % PG_LINK_HISTORY_STEPS] += run->counter.bytes;
        return;
    }
    /* The past of a rewind is coarser than its age suggests. */
    const double whole = (double)PG_MAX(pg_gaps_time_outside(self->gaps, self->start, self->end), 1);
    for (int64_t step = PG_MAX(first, history->first); step <= last && step * history->step < history->to;
         step++) {
        const int64_t shared =
            pg_gaps_time_outside(self->gaps, PG_MAX(self->start, step * history->step),
                                 PG_MIN(self->end, PG_MIN((step + 1) * history->step, history->to)));
        (*row)[step % PG_LINK_HISTORY_STEPS] +=
            (uint64_t)((double)run->counter.bytes * ((double)shared / whole));
    }
}

static void add_bucket(void *context, const pg_bucket *bucket) {
    reading *self = context;
    const pg_bucket_info info = pg_bucket_describe(bucket);
    self->start = info.start;
    self->end = info.end;
    self->misfit |= info.start < self->history->summed_to;
    pg_bucket_runs(bucket, PG_KEY_LINKS, PG_LINK_HISTORY_ROWS, add_run, self);
}

static void clear_steps(pg_link_history *history, int64_t first, int64_t end) {
    for (uint32_t at = 0; at < history->used_count; at++)
        for (int64_t step = first; step < end; step++)
            history->rows[history->used[at]][step % PG_LINK_HISTORY_STEPS] = 0;
}

static int64_t steps_before(const pg_link_history *history, int64_t time) {
    return (time + history->step - 1) / history->step;
}

/* Returns false where the sums are spoilt, and must be made afresh. */
static bool read_on(pg_link_history *history, pg_model *model, const pg_coverage *coverage) {
    const int64_t from = PG_MAX(history->summed_to, history->first * history->step);
    reading self = {.history = history, .gaps = &coverage->gaps};
    clear_steps(history, steps_before(history, from), steps_before(history, history->to));
    if (from < history->to)
        pg_model_history(model, from, history->to, add_bucket, &self);
    history->summed_to = PG_MAX(history->to, self.end);
    return !self.misfit;
}

int64_t pg_period_length(pg_period period) {
    static const int64_t lengths[] = {
        [PG_PERIOD_HOUR] = HOUR, [PG_PERIOD_DAY] = DAY, [PG_PERIOD_MONTH] = 30 * DAY};
    return lengths[period];
}

void pg_link_history_update(pg_link_history *history, pg_model *model, const pg_coverage *coverage,
                            uint64_t epoch, pg_period period, bool ended) {
    /* The present tick is left out while more can come. */
    const int64_t present = pg_model_time(model) / PG_TICK * PG_TICK;
    const int64_t to = ended ? PG_MAX(coverage->to, present + 1) : present;
    const int64_t start = pg_model_is_summed(model) || pg_coverage_starts_late(coverage) ? coverage->from : 0;
    const int64_t length = PG_CLAMP(to - start, ended ? 1 : MINUTE, pg_period_length(period)),
                  step = step_for(length);
    const int64_t first = PG_MAX(to - length, 0) / step;
    const bool follows = epoch == history->epoch && step == history->step && first >= history->first &&
                         coverage->from == history->covered_from;
    if (follows && to == history->to) {
        history->from = to - length;
        return;
    }
    const bool goes_on = follows && to > history->to && history->summed_to == history->to;
    history->from = to - length;
    history->to = to;
    history->step = step;
    history->first = first;
    history->epoch = epoch;
    history->covered_from = coverage->from;
    if (goes_on && read_on(history, model, coverage))
        return;
    history->summed_to = 0;
    read_on(history, model, coverage);
}

void pg_link_history_free(pg_link_history *history) {
    for (uint32_t at = 0; at < history->used_count; at++)
        free(history->rows[history->used[at]]);
}
