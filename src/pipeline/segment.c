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

static void drop_parts(pg_pending_segment *segment, pg_buffer_pool *pool) {
    for (pg_segment_part *part; (part = segment->parts); pg_buffer_pool_give_back(pool, part))
        segment->parts = part->next;
}

void pg_segment_sum(pg_pending_segment *segment, pg_buffer_pool *pool, pg_packed_delta last) {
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
}

void pg_segment_free(pg_pending_segment *segment, pg_buffer_pool *pool) {
    drop_parts(segment, pool);
    pg_buffer_pool_give_back(pool, (void *)segment->result.delta.entries);
    pg_bucket_release(segment->result.bucket);
    pg_resume_point_release(segment->end.resume);
}
