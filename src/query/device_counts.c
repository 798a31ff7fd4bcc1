#include "device_counts.h"

#include <stdlib.h>

#include "portglow/base/parallel.h"

enum { MANY_PACKETS = 1 << 22, MANY_UPDATES = 1 << 13, SUMMING_JOBS = 4 };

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
        tick += pg_history_step(tick * PG_TICK, step->age) / PG_TICK;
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

/* The device's counts on their way to the store and the series. */
typedef struct adding {
    const device_step *plan;
    const pg_device_counts *counts;
    uint32_t *starts; /* of each group in the next two */
    pg_counter_update *by_group, *sorted;
    pg_tick_sum *sums; /* of the groups that have packets, */
    uint32_t *groups;  /* which are these */
    uint32_t count;
} adding;

static void list_groups(adding *job, int64_t covered) {
    const pg_counting_step *step = job->plan->step;
    const uint32_t groups = job->plan->counting.groups;
    job->starts = pg_alloc(groups + 1, sizeof *job->starts);
    job->by_group = sort_by_group(job->counts, groups, job->starts);
    job->sorted = pg_realloc(NULL, job->counts->series_count, sizeof *job->sorted);
    job->sums = pg_realloc(NULL, groups, sizeof *job->sums);
    job->groups = pg_realloc(NULL, groups, sizeof *job->groups);
    for (uint32_t group = 0; group < groups; group++) {
        if (job->starts[group] == job->starts[group + 1])
            continue;
        job->groups[job->count] = group;
        job->sums[job->count++] = pg_tick_sum_of(
            step, step->counting == PG_COUNTING_SUMS ? PG_NO_TICK : job->plan->group_ticks[group], covered);
    }
}

/* The totals, the series, and then shares of the groups. */
static void add_some(void *context, uint32_t index) {
    const adding *job = context;
    const device_step *plan = job->plan;
    const pg_counting_step *step = plan->step;
    if (index == 0 && step->store)
        pg_store_add_totals(step->store, job->counts->totals);
    if (index == 1 && step->series)
        pg_tick_series_add_all(step->series, plan->first_tick - step->series_start / PG_TICK,
                               job->counts->traffic, plan->counting.ticks);
    for (uint32_t at = index - 2; index >= 2 && at < job->count; at += SUMMING_JOBS) {
        const uint32_t first = job->starts[job->groups[at]], count = job->starts[job->groups[at] + 1] - first;
        pg_delta_sort((pg_delta){job->by_group + first, count}, job->sorted + first);
        pg_tick_sum_set(&job->sums[at], (pg_delta){job->sorted + first, count});
    }
}

static void take_counts(void *context, const pg_device_counts *counts) {
    const device_step *self = context;
    const int64_t to = PG_MIN(counts->next_time, self->furthest);
    adding job = {.plan = self, .counts = counts};
    list_groups(&job, self->pass_start + to);
    pg_parallel_for(2 + SUMMING_JOBS, counts->series_count + self->counting.ticks >= MANY_UPDATES, add_some,
                    &job);
    if (self->step->store)
        pg_counting_step_finish(self->step, job.sums, job.count, self->pass_start + to);
    pg_archive_reader_pass_over(self->reader, to, counts->read);
    free(job.groups);
    free(job.sums);
    free(job.sorted);
    free(job.by_group);
    free(job.starts);
}

static void prepare_store(void *store, uint64_t packets) {
    if (!store || packets < MANY_PACKETS)
        return;
    pg_model_prepare_for_all_ports(pg_store_lock(store));
    pg_store_unlock(store);
}

bool pg_device_counts_add(pg_archive_reader *reader, int64_t until, const pg_counting_step *step) {
    pg_stretch span;
    pg_device_reader *device =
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
                                          .splits_lengths = step->splits_lengths,
                                          .meanwhile = prepare_store,
                                          .context = step->store,
                                          .ticks_start = self->first_tick * PG_TICK - self->pass_start};
    if (step->series)
        span.to = PG_MIN(span.to, pg_time_sum(PG_MAX(self->counting.ticks_start, 0),
                                              (PG_MOST_COUNTED_TICKS - 1) * PG_TICK));
    if (step->store)
        span.to = plan_groups(self, span);
    if (step->series)
        self->counting.ticks = (uint32_t)((span.to - 1 - self->counting.ticks_start) / PG_TICK + 1);
    const bool counted = pg_device_reader_count(device, span, &self->counting, take_counts, self);
    free(self);
    return counted;
}
