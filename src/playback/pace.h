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

/* When `time` first fell due, which was by `clock`. */
static inline int64_t pg_pace_arrival(const pg_pace *pace, int64_t time, int64_t clock) {
    const double taken = fmax((double)(time - pace->time) - 0.5, 0) / pace->speed;
    return pace->clock + llround(fmin(taken, (double)(clock - pace->clock)));
}

/* What one press of the step key plays. */
static inline int64_t pg_pace_step(const pg_pace *pace) {
    return llround((double)PG_TICK * fmin(pace->speed, 1));
}
