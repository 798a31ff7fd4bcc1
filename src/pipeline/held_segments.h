/* Counted segments of live input, which wait in the order of their last packets until the clock has passed
 * them. So an rx queue that is ahead of the others never has to stop reading. */
#pragma once

#include "segment.h"

/* Start it zeroed. */
typedef struct pg_held_segments {
    pg_pending_segment *list;
    uint32_t count, room;
    uint64_t entries; /* in their deltas */
} pg_held_segments;

void pg_held_segments_add(pg_held_segments *held, const pg_pending_segment *segment); /* takes it over */
/* Moves out those that end by `time`, up to `most`, and returns how many. */
uint32_t pg_held_segments_take(pg_held_segments *held, int64_t time, pg_pending_segment *taken,
                               uint32_t most);
int64_t pg_held_segments_first_time(const pg_held_segments *held); /* or PG_FOREVER */
/* The time up to which they must be taken, for the rest to fit the memory allowed; or -1. */
int64_t pg_held_segments_overflow(const pg_held_segments *held);
void pg_held_segments_free(pg_held_segments *held, pg_buffer_pool *pool);
