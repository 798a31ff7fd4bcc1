/* A finished tick, for whoever follows the traffic: alerts and metrics. */
#pragma once

#include "portglow/counters/conversation_sample.h"

/* Of different packets. A live tick has several, which may share conversations. */
typedef struct pg_tick_samples {
    const pg_conversation_sample *const *list;
    uint32_t count;
} pg_tick_samples;

typedef struct pg_tick {
    int64_t tick;
    int64_t stamp;    /* of its start */
    pg_delta delta;   /* the whole tick, in key order; may be empty */
    uint64_t dropped; /* packets lost during it */
    bool after_seek;  /* it does not follow from the last tick seen, and may be earlier */
    pg_tick_samples samples;
    bool more_follows; /* the listener may finish with it by the end of a call whose last tick lacks this */
} pg_tick;

/* Hears of each tick when it is first played, and flat out of many at once. Calls never overlap, but may come
 * on different threads, and a little after the store has taken the tick. Runs of empty ticks in a file may be
 * skipped, and a call may bring none. */
typedef void pg_tick_listener(void *context, const pg_tick *ticks, uint32_t count);
