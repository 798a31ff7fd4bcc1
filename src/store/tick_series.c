#include "portglow/store/tick_series.h"

#include <string.h>

/* Returns false where it needs a step of its own, and none is left. */
static bool insert(pg_tick_series *series, pg_series_step added) {
    const int64_t number = added.first >> series->shift;
    uint32_t at = series->count;
    while (at > 0 && series->steps[at - 1].first >> series->shift > number)
        at--;
    pg_series_step *step = series->steps + at;
    if (at > 0 && step[-1].first >> series->shift == number) {
        step[-1].first = PG_MIN(step[-1].first, added.first);
        step[-1].last = PG_MAX(step[-1].last, added.last);
        pg_counter_add(&step[-1].counter, added.counter);
    } else if (series->count < PG_SERIES_STEPS) {
        memmove(step + 1, step, (series->count++ - at) * sizeof *step);
        *step = added;
    } else {
        return false;
    }
    return true;
}

void pg_tick_series_add(pg_tick_series *series, int64_t tick, pg_counter counter) {
    while (!insert(series, (pg_series_step){tick, tick, counter})) {
        series->shift++;
        series->count = 0;
        for (uint32_t at = 0; at < PG_SERIES_STEPS; at++)
            insert(series, series->steps[at]);
    }
}

void pg_tick_series_add_all(pg_tick_series *series, int64_t first_tick, const pg_counter *counters,
                            uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        const int64_t tick = first_tick + at;
        pg_series_step *last = &series->steps[series->count - (series->count > 0)];
        if (!counters[at].packets)
            continue;
        if (series->count && tick > last->last && (tick ^ last->last) >> series->shift == 0) {
            last->last = tick;
            pg_counter_add(&last->counter, counters[at]);
        } else {
            pg_tick_series_add(series, tick, counters[at]);
        }
    }
}
