#include "portglow/store/tick_series.h"

/* Returns false where it needs a step of its own, and none is left. */
static bool append(pg_tick_series *series, pg_series_step step) {
    pg_series_step *last = series->count ? &series->steps[series->count - 1] : NULL;
    if (last && step.first >> series->shift <= last->last >> series->shift) {
        last->last = PG_MAX(last->last, step.last);
        pg_counter_add(&last->counter, step.counter);
    } else if (series->count < PG_SERIES_STEPS) {
        series->steps[series->count++] = step;
    } else {
        return false;
    }
    return true;
}

void pg_tick_series_add(pg_tick_series *series, int64_t tick, pg_counter counter) {
    while (!append(series, (pg_series_step){tick, tick, counter})) {
        series->shift++;
        series->count = 0;
        for (uint32_t at = 0; at < PG_SERIES_STEPS; at++)
            append(series, series->steps[at]);
    }
}
