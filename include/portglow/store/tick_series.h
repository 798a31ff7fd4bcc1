/* Packets and bytes over time, in a fixed number of steps that double in length as it grows. A plain value.
 */
#pragma once

#include "portglow/store/model.h"

enum { PG_SERIES_STEPS = 4096 };

typedef struct pg_series_step {
    int64_t first, last; /* ticks with packets */
    pg_counter counter;
} pg_series_step;

/* Start it zeroed. */
typedef struct pg_tick_series {
    int64_t covered; /* it has every packet before this time; for its owner to keep up */
    uint32_t shift;  /* ticks share a step where they differ only in so many low bits */
    uint32_t count;
    pg_series_step steps[PG_SERIES_STEPS]; /* in order; none is empty */
} pg_tick_series;

/* It is quickest with ticks in order. */
void pg_tick_series_add(pg_tick_series *series, int64_t tick, pg_counter counter);
/* The same for ticks that follow one another, of which any may be empty. */
void pg_tick_series_add_all(pg_tick_series *series, int64_t first_tick, const pg_counter *counters,
                            uint32_t count);
