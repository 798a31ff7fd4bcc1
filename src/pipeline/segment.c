#include "segment.h"

#include <stdlib.h>
#include <string.h>

struct pg_segment_part {
    pg_segment_part *next;
    pg_packed_delta delta;
    uint64_t values[]; /* followed by the keys */
};

static size_t part_size(pg_packed_delta delta) {
    return sizeof(pg_segment_part) + delta.count * (sizeof *delta.values + sizeof *delta.keys);
}

pg_segment_part *pg_segment_part_create(pg_buffer_pool *pool, pg_packed_delta delta) {
    const size_t values = delta.count * sizeof *delta.values, keys = delta.count * sizeof *delta.keys;
    pg_segment_part *part = pg_buffer_pool_take(pool, part_size(delta));
    part->delta = (pg_packed_delta){memcpy(part->values + delta.count, delta.keys, keys),
                                    memcpy(part->values, delta.values, values), delta.count};
    return part;
}

void pg_segment_add_part(pg_pending_segment *segment, pg_segment_part *part) {
    part->next = segment->parts;
    segment->parts = part;
    segment->part_entries += part->delta.count;
}

static void *take_buffer(void *pool, size_t size) {
    return pg_buffer_pool_take(pool, size);
}

pg_packed_conversations pg_segment_pack_conversations(pg_buffer_pool *pool, pg_conversations records) {
    return pg_conversations_pack(records, take_buffer, pool);
}

void pg_segment_add_conversations(pg_pending_segment *segment, pg_packed_conversations records) {
    pg_segment *result = &segment->result;
    result->conversations =
        pg_realloc(result->conversations, result->conversation_parts + 1, sizeof *result->conversations);
    result->conversations[result->conversation_parts++] = records;
    const uint64_t entries = pg_packed_conversations_size(&records) / sizeof(pg_counter_update);
    segment->records += pg_packed_conversations_count(&records);
    segment->part_entries += entries;
    segment->conversation_entries += entries;
}

static void drop_conversations(pg_pending_segment *segment, pg_buffer_pool *pool) {
    while (segment->result.conversation_parts > 0) {
        const pg_packed_conversations *part =
            &segment->result.conversations[--segment->result.conversation_parts];
        pg_buffer_pool_give_back(pool, (void *)part->whole.list, pg_packed_conversations_size(part));
    }
    free(segment->result.conversations);
    segment->result.conversations = NULL;
    pg_device_parts_clear(&segment->on_device);
}

typedef struct fetching {
    pg_pending_segment *segment;
    pg_buffer_pool *pool;
} fetching;

static void add_fetched(void *context, uint64_t group, pg_conversations records) {
    (void)group;
    const fetching *into = context;
    pg_segment_add_conversations(into->segment, pg_segment_pack_conversations(into->pool, records));
}

static void fetch_conversations(pg_pending_segment *segment, pg_buffer_pool *pool) {
    pg_device_parts *on_device = &segment->on_device;
    const pg_conversation_consumer consumer = {&(fetching){segment, pool}, add_fetched};
    segment->lost = !on_device->device->fetch(on_device, NULL, consumer);
    pg_device_parts_clear(on_device);
}

/* A part of a file's tick has to wait for the rest, or the tick's summary would depend on the pace. Records
 * are left on the GPU only while ticks are busy and need not wait. */
static void summarize_conversations(pg_pending_segment *segment, pg_buffer_pool *pool,
                                    const pg_pipeline_desc *desc) {
    pg_segment *result = &segment->result;
    const uint64_t count = segment->records + segment->on_device.records;
    const bool live = segment->packets > 0,
               whole = segment->starts_tick && (segment->ends_tick || segment->ends_input),
               waits = !live && !whole && count < PG_MOST_WAITING_RECORDS;
    if (desc->backend.launch_pool && segment->starts_tick)
        pg_launch_pool_use(desc->backend.launch_pool, !waits && count >= PG_BUSY_TICK);
    if (segment->on_device.count && (waits || segment->on_device.records < PG_BUSY_TICK))
        fetch_conversations(segment, pool);
    if (count == 0 || waits || segment->lost)
        return;
    const pg_tick_records records = {result->conversations, result->conversation_parts, segment->on_device};
    if (desc->samples_only)
        result->sample = pg_conversation_sample_of(&records);
    else
        result->summary = pg_conversation_summary_of(&records, &result->sample);
    segment->lost = !result->sample;
    segment->conversation_entries =
        ((result->summary ? result->summary->size : 0) + (result->sample ? result->sample->size : 0)) /
        sizeof(pg_counter_update);
    drop_conversations(segment, pool);
}

static void drop_parts(pg_pending_segment *segment, pg_buffer_pool *pool) {
    for (pg_segment_part *part; (part = segment->parts);
         pg_buffer_pool_give_back(pool, part, part_size(part->delta)))
        segment->parts = part->next;
}

static void add_merged(void *context, pg_packed_delta delta) {
    const fetching *into = context;
    pg_segment_add_part(into->segment, pg_segment_part_create(into->pool, delta));
}

void pg_segment_sum(pg_pending_segment *segment, pg_buffer_pool *pool, pg_packed_delta last,
                    const pg_pipeline_desc *desc) {
    const pg_device_parts *on_device = &segment->on_device;
    segment->lost =
        on_device->entries &&
        !on_device->device->merge(on_device, (pg_merged_consumer){&(fetching){segment, pool}, add_merged});
    uint32_t count = last.count > 0;
    size_t most = last.count;
    for (const pg_segment_part *part = segment->parts; part; part = part->next, count++)
        most += part->delta.count;
    if (count == 0 || segment->lost)
        return;
    summarize_conversations(segment, pool, desc);
    pg_packed_delta *deltas = pg_realloc(NULL, count, sizeof *deltas), *next = deltas + count;
    *deltas = last;
    for (const pg_segment_part *part = segment->parts; part; part = part->next)
        *--next = part->delta;
    pg_counter_update *sum = pg_buffer_pool_take(pool, (PG_MIN(most, (size_t)PG_KEYS) + 1) * sizeof *sum);
    pg_segment *result = &segment->result;
    result->delta = (pg_delta){sum, pg_packed_merge(deltas, count, sum)};
    free(deltas);
    drop_parts(segment, pool);
    if (segment->starts_tick && segment->ends_tick)
        result->bucket = pg_bucket_from_tick(result->delta, result->tick);
}

void pg_segment_free(pg_pending_segment *segment, pg_buffer_pool *pool) {
    drop_parts(segment, pool);
    pg_buffer_pool_give_back(pool, (void *)segment->result.delta.entries,
                             segment->result.delta.count * sizeof(pg_counter_update));
    drop_conversations(segment, pool);
    pg_conversation_summary_release(segment->result.summary);
    free(segment->result.sample);
    pg_bucket_release(segment->result.bucket);
    pg_resume_point_release(segment->end.resume);
}
