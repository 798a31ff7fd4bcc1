#include "portglow/store/bucket_excerpt.h"

#include <string.h>

#include "bucket.h"

_Static_assert((int)PG_EXCERPT_CHUNK_ENTRIES == (int)PG_SKIP_INDEX_ENTRIES &&
                   (int)PG_EXCERPT_SHORT_COUNTS == (int)PG_SHORT_COUNTS,
               "an excerpt has the bucket's own bytes");

/* The first chunk, from `low` on, that may have an entry at `place` or beyond. */
static uint32_t chunk_of(const pg_bucket *bucket, uint32_t low, uint32_t place) {
    for (uint32_t high = bucket->entries / PG_SKIP_INDEX_ENTRIES; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (bucket->skips[middle].previous < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static pg_skip_index start_of(const pg_bucket *bucket, uint32_t chunk) {
    return chunk ? bucket->skips[chunk - 1] : (pg_skip_index){0};
}

size_t pg_bucket_excerpt(const pg_bucket *bucket, uint32_t first_key, uint32_t count, bool merged,
                         pg_excerpt *excerpt, size_t room) {
    if (count == 0 || (merged && !(bucket->shift && pg_key_is_mergeable(first_key))))
        return 0;
    pg_excerpt head = {first_key, first_key + count, first_key, first_key + count, 0, 0};
    if (merged) {
        head.shift = bucket->shift;
        head.first_place = pg_key_block_place(head.first_key, head.shift);
        head.end_place = pg_key_block_place(head.end_key - 1, head.shift) + 1;
    }
    const uint32_t first = chunk_of(bucket, 0, head.first_place),
                   end = chunk_of(bucket, first, head.end_place - 1) + 1;
    head.entries = PG_MIN(end * PG_SKIP_INDEX_ENTRIES, bucket->entries) - first * PG_SKIP_INDEX_ENTRIES;
    if (head.entries == 0)
        return 0;
    const uint32_t skips = bucket->entries / PG_SKIP_INDEX_ENTRIES, chunks = pg_excerpt_chunk_count(&head);
    const uint8_t *entries = (const uint8_t *)(bucket->skips + skips);
    const uint32_t from = start_of(bucket, first).offset,
                   to = end <= skips ? start_of(bucket, end).offset
                                     : bucket->size - (uint32_t)(entries - (const uint8_t *)bucket);
    const uint32_t offset = (uint32_t)(sizeof head + chunks * sizeof(pg_excerpt_chunk));
    const size_t size = (offset + (to - from) + 7) & ~7u;
    if (size > room)
        return size;
    *excerpt = head;
    pg_excerpt_chunk *starts = (pg_excerpt_chunk *)(excerpt + 1);
    for (uint32_t chunk = 0; chunk < chunks; chunk++) {
        const pg_skip_index start = start_of(bucket, first + chunk);
        starts[chunk] = (pg_excerpt_chunk){start.previous, start.offset - from + offset};
    }
    memcpy((uint8_t *)excerpt + offset, entries + from, to - from);
    return size;
}
