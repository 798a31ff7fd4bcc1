/* The conversations of a tick that comes in parts, until its listener hears of it. One thread at a time. */
#pragma once

#include "portglow/pipeline/pipeline.h"
#include "portglow/pipeline/tick.h"

/* Start it zeroed. */
typedef struct pg_open_tick {
    int64_t tick;
    pg_conversation_sample **samples;
    uint32_t sample_count;
    pg_packed_conversations *parts;
    uint32_t part_count;
    uint64_t records; /* in the parts */
} pg_open_tick;

/* Copies what the segment has, and drops what it held of another tick. */
void pg_open_tick_add(pg_open_tick *self, int64_t tick, const pg_segment *segment);
/* They last until it is next changed, and are none if it holds another tick. */
pg_tick_samples pg_open_tick_samples(pg_open_tick *self, int64_t tick);
void pg_open_tick_clear(pg_open_tick *self);
