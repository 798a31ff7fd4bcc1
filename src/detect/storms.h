/* Finds storms of broadcasts or multicasts, from the counters. */
#pragma once

#include "finding.h"
#include "interval.h"

/* One network and transport, to one type of destination. */
typedef struct pg_group_traffic {
    pg_counter now, unreported;
    int64_t now_first, first, last; /* ticks: of this second, and of all that is unreported */
    uint64_t before;                /* packets in the last second */
    uint32_t seconds;               /* in a row at a storm's lower rate */
} pg_group_traffic;

/* Start it zeroed. */
typedef struct pg_storms {
    pg_group_traffic groups[2][PG_NETWORKS][PG_TRANSPORTS]; /* the broadcasts second */
} pg_storms;

void pg_storms_add(pg_storms *storms, const pg_tick *tick);
/* Ends a second, of which `end` is the next tick. Adds a finding for each, the busiest first, and marks its
 * ports in the interval. */
void pg_storms_find(pg_storms *storms, int64_t end, pg_interval *interval, pg_findings *findings);
