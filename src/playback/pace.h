/* The time that is due, always worked out from one fixed start so that errors do not add up. */
#pragma once

#include "portglow/playback/player.h"

typedef struct pg_pace {
    int64_t clock, time; /* the start */
    double speed;
} pg_pace;

static inline int64_t pg_pace_due(const pg_pace *pace, int64_t clock) {
    if (isinf(pace->speed))
        return PG_LATEST_TIME;
    const double played = (double)PG_MAX(clock - pace->clock, 0) * pace->speed;
    return pg_time_sum(pace->time, llround(fmin(played, (double)PG_LATEST_TIME)));
}

/* What one press of the step key plays. */
static inline int64_t pg_pace_step(const pg_pace *pace) {
    return llround((double)PG_TICK * fmin(pace->speed, 1));
}
