/* Cuts ticks into the seconds that are judged, sums their counters and follows their flows. That is all that
 * needs the ticks' memory, so flat out the judging trails it on a thread of its own. */
#pragma once

#include "flows.h"

typedef enum pg_detector_action {
    PG_DETECTOR_STEP_TICK,
    PG_DETECTOR_STEP_SECOND,      /* is over */
    PG_DETECTOR_STEP_LAST_SECOND, /* of a stretch of watching: only part of one, which may be nothing */
    PG_DETECTOR_STEP_END          /* of that stretch */
} pg_detector_action;

typedef struct pg_detector_step {
    pg_detector_action action;
    pg_tick tick; /* with no samples, and only the keys from the protocol classes to the links */
    /* For a second. */
    int64_t end_tick;
    pg_delta sum;
    pg_judged_flows flows;
} pg_detector_step;

typedef struct pg_ticks_to_seconds_desc {
    void (*take)(void *context, const pg_detector_step *step); /* each in order, and one at a time */
    void *context;
    bool dense;     /* as in pg_detector_desc */
    bool may_trail; /* ticks that allow it */
} pg_ticks_to_seconds_desc;

typedef struct pg_ticks_to_seconds pg_ticks_to_seconds;

pg_ticks_to_seconds *pg_ticks_to_seconds_create(const pg_ticks_to_seconds_desc *desc);
void pg_ticks_to_seconds_destroy(pg_ticks_to_seconds *self); /* takes the steps that trail */

void pg_ticks_to_seconds_add(pg_ticks_to_seconds *self, const pg_tick *ticks,
                             uint32_t count); /* as a pg_tick_listener */
void pg_ticks_to_seconds_end_stretch(pg_ticks_to_seconds *self);
