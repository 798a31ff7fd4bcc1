/* What one step of a reading counts, on the host or on a device, and how its sums get into a model. */
#pragma once

#include "portglow/store/store.h"
#include "portglow/store/tick_series.h"

typedef enum pg_counting {
    PG_COUNTING_TRAFFIC, /* each tick's packets and bytes */
    PG_COUNTING_SUMS,    /* the totals of every key */
    PG_COUNTING_TOTALS,  /* both, and the series keys as finely as history keeps them */
    PG_COUNTING_BY_TICK  /* every key */
} pg_counting;

typedef struct pg_counting_step {
    pg_counting counting;
    bool with_addresses;
    bool splits_lengths;    /* by direction, where the rules do; always with PG_COUNTING_BY_TICK */
    pg_history_age age;     /* with PG_COUNTING_TOTALS, which the model is on its way to; else zeroed */
    pg_store *store;        /* NULL with PG_COUNTING_TRAFFIC */
    pg_tick_series *series; /* or NULL */
    int64_t series_start;   /* from which its ticks count */
} pg_counting_step;

/* The first of the ticks that are counted together with this one. */
int64_t pg_counting_step_group(const pg_counting_step *step, int64_t tick);

enum { PG_NO_TICK = -1 };

typedef struct pg_tick_sum {
    int64_t tick; /* the first of a group, or PG_NO_TICK for totals */
    bool whole;   /* the store has none of it yet, and it is over */
    pg_whole_tick sum;
} pg_tick_sum;

/* An empty one, for a step after which the store has every packet before `covered`. */
pg_tick_sum pg_tick_sum_of(const pg_counting_step *step, int64_t tick, int64_t covered);
/* Any thread. The delta is borrowed, and is in key order but for totals. */
void pg_tick_sum_set(pg_tick_sum *tick, pg_delta delta);
/* Adds the sums, which are in order of time, and moves the store on to `covered`. */
void pg_counting_step_finish(const pg_counting_step *step, const pg_tick_sum *ticks, uint32_t count,
                             int64_t covered);
