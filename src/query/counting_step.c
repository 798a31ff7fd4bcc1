#include "counting_step.h"

#include <stdlib.h>

int64_t pg_counting_step_group(const pg_counting_step *step, int64_t tick) {
    if (step->counting == PG_COUNTING_SUMS)
        return 0;
    const int64_t ticks = pg_history_step(tick * PG_TICK, step->age) / PG_TICK;
    return ticks == 1 ? tick : tick / ticks * ticks;
}

static bool is_old(const pg_counting_step *step, int64_t tick) {
    return tick != PG_NO_TICK && tick * PG_TICK < pg_history_first_tick(step->age);
}

pg_tick_sum pg_tick_sum_of(const pg_counting_step *step, int64_t tick, int64_t covered) {
    const pg_model *model = pg_store_present(step->store);
    const int64_t untouched =
        (pg_model_time(model) + PG_TICK - !pg_model_present_tick(model).count) / PG_TICK;
    return (pg_tick_sum){.tick = tick,
                         .whole = tick >= untouched && tick < covered / PG_TICK && !is_old(step, tick)};
}

void pg_tick_sum_set(pg_tick_sum *tick, pg_delta delta) {
    tick->sum = (pg_whole_tick){delta, tick->whole ? pg_bucket_from_tick(delta, tick->tick) : NULL};
}

/* Returns how many of the first sums that was. */
static uint32_t add_old(const pg_counting_step *step, const pg_tick_sum *ticks, uint32_t count,
                        int64_t covered) {
    pg_late_counts *list = pg_alloc(count, sizeof *list);
    uint32_t old = 0;
    for (; old < count && is_old(step, ticks[old].tick); old++) {
        const int64_t from = ticks[old].tick * PG_TICK;
        list[old] = (pg_late_counts){from, from + pg_history_step(from, step->age), ticks[old].sum.delta};
    }
    if (pg_history_first_tick(step->age) > 0)
        pg_store_add_old(step->store, list, old, covered, step->age);
    free(list);
    return old;
}

static void add_recent(pg_store *store, const pg_tick_sum *ticks, uint32_t count) {
    pg_whole_tick *whole = pg_alloc(count, sizeof *whole);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && ticks[end].whole; end++)
            whole[end] = ticks[end].sum;
        if (end > first)
            pg_store_add_ticks(store, whole + first, end - first);
        else
            pg_store_add(store, ticks[end++].tick, ticks[first].sum.delta);
    }
    for (uint32_t at = 0; at < count; at++)
        pg_bucket_release(ticks[at].sum.bucket);
    free(whole);
}

void pg_counting_step_finish(const pg_counting_step *step, const pg_tick_sum *ticks, uint32_t count,
                             int64_t covered) {
    uint32_t done = 0;
    for (; done < count && ticks[done].tick == PG_NO_TICK; done++)
        pg_store_add_totals(step->store, ticks[done].sum.delta);
    done += add_old(step, ticks + done, count - done, covered);
    add_recent(step->store, ticks + done, count - done);
    pg_store_advance(step->store, covered);
}
