#include "segment.h"

#include <stdlib.h>
#include <string.h>

struct pg_segment_part {
    pg_segment_part *next;
    pg_packed_delta delta;
    uint64_t values[]; /* followed by the keys */
};

pg_segment_part *pg_segment_part_create(pg_buffer_pool *pool, pg_packed_delta delta) {
    const size_t values = delta.count * sizeof *delta.values, keys = delta.count * sizeof *delta.keys;
    pg_segment_part *part = pg_buffer_pool_take(pool, sizeof *part + values + keys);
    part->delta = (pg_packed_delta){memcpy(part->values + delta.count, delta.keys, keys),
                                    memcpy(part->values, delta.values, values), delta.count};
    return part;
}

void pg_segment_add_part(pg_pending_segment *segment, pg_segment_part *part) {
    part->next = segment->parts;
    segment->parts = part;
    segment->part_entries += part->delta.count;
}

void pg_segment_add_conversations(pg_pending_segment *segment, pg_packed_conversations records) {
    pg_segment *result = &segment->result;
    result->conversations =
        pg_realloc(result->conversations, result->conversation_parts + 1, sizeof *result->conversations);
    result->conversations[result->conversation_parts++] = records;
    const uint64_t entries = pg_packed_conversations_size(&records) / sizeof(pg_counter_update);
    segment->part_entries += entries;
    segment->conversation_entries += entries;
}

static void drop_conversations(pg_segment *result, pg_buffer_pool *pool) {
    while (result->conversation_parts > 0)
        pg_buffer_pool_give_back(pool,
                                 (void *)result->conversations[--result->conversation_parts].whole.list);
    free(result->conversations);
    result->conversations = NULL;
}

/* A part of a file's tick has to wait for the rest, or the tick's summary would depend on the pace. */
static void summarize_conversations(pg_pending_segment *segment, pg_buffer_pool *pool, bool samples_only) {
    pg_segment *result = &segment->result;
    const bool live = segment->packets > 0;
    if (!result->conversations || !(live || result->bucket))
        return;
    if (samples_only)
        result->sample = pg_conversation_sample_of(result->conversations, result->conversation_parts);
    else
        result->summary =
            pg_conversation_summary_of(result->conversations, result->conversation_parts, &result->sample);
    segment->conversation_entries =
        ((result->summary ? result->summary->size : 0) + result->sample->size) / sizeof(pg_counter_update);
    drop_conversations(result, pool);
}

static void drop_parts(pg_pending_segment *segment, pg_buffer_pool *pool) {
    for (pg_segment_part *part; (part = segment->parts); pg_buffer_pool_give_back(pool, part))
        segment->parts = part->next;
}

void pg_segment_sum(pg_pending_segment *segment, pg_buffer_pool *pool, pg_packed_delta last,
                    bool samples_only) {
    uint32_t count = last.count > 0;
    size_t most = last.count;
    for (const pg_segment_part *part = segment->parts; part; part = part->next, count++)
        most += part->delta.count;
    if (count == 0)
        return;
    pg_packed_delta *deltas = pg_realloc(NULL, count, sizeof *deltas), *next = deltas + count;
    *deltas = last;
    for (const pg_segment_part *part = segment->parts; part; part = part->next)
        *--next = part->delta;
    pg_counter_update *sum = pg_buffer_pool_take(pool, PG_MIN(most, (size_t)PG_KEYS) * sizeof *sum);
    pg_segment *result = &segment->result;
    result->delta = (pg_delta){sum, pg_packed_merge(deltas, count, sum)};
    free(deltas);
    drop_parts(segment, pool);
    if (segment->starts_tick && segment->ends_tick)
        result->bucket = pg_bucket_from_tick(result->delta, result->tick);
    summarize_conversations(segment, pool, samples_only);
}

void pg_segment_free(pg_pending_segment *segment, pg_buffer_pool *pool) {
    drop_parts(segment, pool);
    pg_buffer_pool_give_back(pool, (void *)segment->result.delta.entries);
    drop_conversations(&segment->result, pool);
    pg_conversation_summary_release(segment->result.summary);
    free(segment->result.sample);
    pg_bucket_release(segment->result.bucket);
    pg_resume_point_release(segment->end.resume);
}
