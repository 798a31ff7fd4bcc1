#include "device_counts.h"

#include <stdlib.h>

/* Times are within the pass, and ticks are the model's. */
typedef struct device_step {
    const pg_counting_step *step;
    pg_archive_reader *reader;
    int64_t pass_start;
    int64_t furthest; /* that the step may reach, where no packet lies after those that it has counted */
    int64_t first_tick;
    pg_device_counting counting;
    int64_t group_ticks[PG_MOST_GROUPS], group_ends[PG_MOST_GROUPS];
} device_step;

/* Returns where the groups end, which may be sooner than the span does. */
static int64_t plan_groups(device_step *self, pg_stretch span) {
    const pg_counting_step *step = self->step;
    uint32_t groups = 0;
    int64_t end = span.from;
    for (int64_t tick = pg_counting_step_group(step, self->first_tick);
         end < span.to && groups < PG_MOST_GROUPS;) {
        self->group_ticks[groups] = tick;
        tick += pg_history_step(tick * PG_TICK, step->present) / PG_TICK;
        end =
            step->counting == PG_COUNTING_SUMS ? span.to : PG_MIN(tick * PG_TICK - self->pass_start, span.to);
        self->group_ends[groups++] = end;
    }
    self->counting.groups = groups;
    self->counting.group_ends = self->group_ends;
    return end;
}

/* Returns the series keys in order of group, for the caller to free. `starts` gets each group's, and their
 * end.
 */
static pg_counter_update *sort_by_group(const pg_device_counts *counts, uint32_t groups, uint32_t *starts) {
    pg_counter_update *list = pg_realloc(NULL, counts->series_count, sizeof *list);
    for (uint32_t at = 0; at < counts->series_count; at++)
        starts[counts->series[at].group]++;
    for (uint32_t group = 0; group < groups; group++)
        starts[group + 1] += starts[group];
    for (const pg_group_update *each = counts->series; each != counts->series + counts->series_count; each++)
        list[--starts[each->group]] = (pg_counter_update){each->key, each->counter};
    return list;
}

static void add_to_store(const device_step *self, const pg_device_counts *counts, int64_t covered) {
    const uint32_t groups = self->counting.groups;
    uint32_t *starts = pg_alloc(groups + 1, sizeof *starts), count = 0;
    pg_counter_update *by_group = sort_by_group(counts, groups, starts),
                      *sorted = pg_realloc(NULL, counts->series_count, sizeof *sorted);
    pg_tick_sum *sums = pg_alloc(groups + 1, sizeof *sums);
    sums[count++] = (pg_tick_sum){.tick = PG_NO_TICK, .sum.delta = counts->totals};
    for (uint32_t group = 0; group < groups; group++) {
        const pg_delta delta = {by_group + starts[group], starts[group + 1] - starts[group]};
        if (delta.count == 0)
            continue;
        pg_delta_sort(delta, sorted + starts[group]);
        sums[count] = pg_tick_sum_of(
            self->step, self->step->counting == PG_COUNTING_SUMS ? PG_NO_TICK : self->group_ticks[group],
            covered);
        pg_tick_sum_set(&sums[count++], (pg_delta){sorted + starts[group], delta.count});
    }
    pg_counting_step_finish(self->step, sums, count, covered);
    free(sums);
    free(sorted);
    free(by_group);
    free(starts);
}

static void take_counts(void *context, const pg_device_counts *counts) {
    const device_step *self = context;
    const pg_counting_step *step = self->step;
    const int64_t to = PG_MIN(counts->next_time, self->furthest);
    if (step->series)
        pg_tick_series_add_all(step->series, self->first_tick - step->series_start / PG_TICK, counts->traffic,
                               self->counting.ticks);
    if (step->store)
        add_to_store(self, counts, self->pass_start + to);
    pg_archive_reader_pass_over(self->reader, to, counts->read);
}

bool pg_device_counts_add(pg_archive_reader *reader, int64_t until, const pg_counting_step *step) {
    pg_stretch span;
    pg_device_query *device =
        step->counting == PG_COUNTING_BY_TICK ? NULL : pg_archive_reader_device(reader, until, &span);
    if (!device)
        return false;
    device_step *self = pg_alloc(1, sizeof *self);
    self->step = step;
    self->reader = reader;
    self->pass_start = pg_archive_reader_describe(reader).pass_start;
    self->furthest = span.to;
    self->first_tick = (self->pass_start + span.from) / PG_TICK;
    self->counting = (pg_device_counting){.with_addresses = step->with_addresses,
                                          .ticks_start = self->first_tick * PG_TICK - self->pass_start};
    if (step->series)
        span.to = PG_MIN(span.to, pg_time_sum(PG_MAX(self->counting.ticks_start, 0),
                                              (PG_MOST_COUNTED_TICKS - 1) * PG_TICK));
    if (step->store)
        span.to = plan_groups(self, span);
    if (step->series)
        self->counting.ticks = (uint32_t)((span.to - 1 - self->counting.ticks_start) / PG_TICK + 1);
    const bool counted = pg_device_query_count(device, span, &self->counting, take_counts, self);
    free(self);
    return counted;
}
