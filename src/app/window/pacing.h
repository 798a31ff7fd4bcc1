/* When the window draws its next frame. Times are on any one steady clock. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_pacing {
    bool software; /* drawing takes the cores that capture needs */
    int64_t due;   /* of the last frame: frames keep to a beat, however late each one starts */
    int64_t ended, cost;
} pg_pacing;

typedef enum pg_urgency {
    PG_URGENCY_IDLE,     /* only the clock moves */
    PG_URGENCY_YIELDING, /* lively, but capture is losing ground */
    PG_URGENCY_LIVELY
} pg_urgency;

int64_t pg_pacing_next(const pg_pacing *pacing, pg_urgency urgency);
void pg_pacing_drew(pg_pacing *pacing, int64_t due, int64_t started, int64_t ended);
