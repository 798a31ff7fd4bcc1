/* A segment while it is being counted. Each worker that had some of its packets adds a part, and whoever
 * finds it complete sums them. */
#pragma once

#include "portglow/base/buffer_pool.h"
#include "resume_point.h"

typedef struct pg_segment_part pg_segment_part;

typedef enum pg_segment_state {
    PG_SEGMENT_OPEN,    /* more packets may join it */
    PG_SEGMENT_CLOSED,  /* it waits for parts, or for somebody to sum them */
    PG_SEGMENT_SUMMING, /* by a thread that has it to itself */
    PG_SEGMENT_READY
} pg_segment_state;

typedef struct pg_pending_segment {
    pg_segment result;
    pg_segment_state state;
    bool starts_tick, ends_tick, ends_input;
    bool lost;          /* the GPU failed with some of its counts, so it must be counted again */
    uint64_t uncounted; /* packets */
    int64_t first_time; /* within the pass */
    int64_t last_time;  /* this and `packets` are for live input, whose segments overlap */
    uint64_t packets;
    int64_t opened; /* on the steady clock */
    pg_input_position end;
    pg_segment_part *parts;
    uint64_t part_entries;
    uint64_t records;              /* of conversations, on the host */
    uint64_t conversation_entries; /* what the result's conversations take, counted in a delta's entries */
    pg_device_parts on_device;     /* more of its parts and conversations, until it is summed */
} pg_pending_segment;

static inline bool pg_segment_is_complete(const pg_pending_segment *segment) {
    return segment->state == PG_SEGMENT_CLOSED && segment->uncounted == 0;
}

/* The memory of its result, likewise. */
static inline uint64_t pg_segment_entries(const pg_pending_segment *segment) {
    return segment->result.delta.count + segment->conversation_entries;
}

/* Towards the limits on a step and on the backlog. Small ticks gain from longer steps, and leave the room for
 * them, since they keep the workers' buffers small. */
static inline uint64_t pg_segment_weight(const pg_pending_segment *segment) {
    enum { SMALL = 16384 };
    const uint64_t entries = pg_segment_entries(segment);
    return entries < SMALL ? entries / 2 : entries;
}

pg_segment_part *pg_segment_part_create(pg_buffer_pool *pool, pg_packed_delta delta);
void pg_segment_add_part(pg_pending_segment *segment, pg_segment_part *part);
pg_packed_conversations pg_segment_pack_conversations(pg_buffer_pool *pool, pg_conversations records);
void pg_segment_add_conversations(pg_pending_segment *segment, pg_packed_conversations records);
/* Fills in the result from the parts, and from `last`, which may be empty. */
void pg_segment_sum(pg_pending_segment *segment, pg_buffer_pool *pool, pg_packed_delta last,
                    const pg_pipeline_desc *desc);
void pg_segment_free(pg_pending_segment *segment, pg_buffer_pool *pool);
