/* Cuts ticks into the seconds that are judged, sums their counters and follows their flows. Those two need
 * nothing else of the detector, so with many ticks other threads do them ahead. */
#pragma once

#include "flows.h"

typedef enum pg_schedule_action {
    PG_SCHEDULE_TICK,
    PG_SCHEDULE_SECOND,      /* is over */
    PG_SCHEDULE_LAST_SECOND, /* of a stretch of watching: only part of one, which may be nothing */
    PG_SCHEDULE_END          /* of that stretch */
} pg_schedule_action;

typedef struct pg_schedule_step {
    pg_schedule_action action;
    const pg_tick *tick; /* to add */
    /* For a second. */
    int64_t end_tick;
    pg_delta sum;
    pg_judged_flows flows; /* they last until the next second's have been taken */
} pg_schedule_step;

/* Takes each step in order, on the thread that gave the ticks. */
typedef void pg_schedule_taker(void *context, const pg_schedule_step *step);

typedef struct pg_schedule pg_schedule;

pg_schedule *pg_schedule_create(bool dense, pg_schedule_taker *take, void *context);
void pg_schedule_destroy(pg_schedule *self);

void pg_schedule_add(pg_schedule *self, const pg_tick *ticks, uint32_t count);
void pg_schedule_end_stretch(pg_schedule *self);
