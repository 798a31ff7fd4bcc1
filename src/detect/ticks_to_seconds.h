/* Cuts ticks into the seconds that are judged, sums their counters and follows their flows. That is all that
 * needs the ticks' memory, so flat out the judging trails it on a thread of its own. */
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
    pg_tick tick; /* with no samples, and only the keys from the protocol classes to the links */
    /* For a second. */
    int64_t end_tick;
    pg_delta sum;
    pg_judged_flows flows;
} pg_schedule_step;

typedef struct pg_schedule_desc {
    void (*take)(void *context, const pg_schedule_step *step); /* each in order, and one at a time */
    void *context;
    bool dense;     /* as in pg_detector_desc */
    bool may_trail; /* ticks that allow it */
} pg_schedule_desc;

typedef struct pg_schedule pg_schedule;

pg_schedule *pg_schedule_create(const pg_schedule_desc *desc);
void pg_schedule_destroy(pg_schedule *self); /* takes the steps that trail */

void pg_schedule_add(pg_schedule *self, const pg_tick *ticks, uint32_t count); /* as a pg_tick_listener */
void pg_schedule_end_stretch(pg_schedule *self);
