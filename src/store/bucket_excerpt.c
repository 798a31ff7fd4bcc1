#include "portglow/store/bucket_excerpt.h"

#include <string.h>

#include "bucket.h"

_Static_assert((int)PG_EXCERPT_CHUNK_ENTRIES == (int)PG_SKIP_INDEX_ENTRIES &&
                   (int)PG_EXCERPT_SHORT_COUNTS == (int)PG_SHORT_COUNTS,
               "an excerpt has the bucket's own bytes");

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
    const uint32_t first = pg_bucket_chunk_of(bucket, head.first_place),
                   end = pg_bucket_chunk_of(bucket, head.end_place - 1) + 1;
    head.entries = PG_MIN(end * PG_SKIP_INDEX_ENTRIES, bucket->entries) - first * PG_SKIP_INDEX_ENTRIES;
    if (head.entries == 0)
        return 0;
    const uint32_t skips = bucket->entries / PG_SKIP_INDEX_ENTRIES, chunks = pg_excerpt_chunk_count(&head);
    const uint8_t *entries = pg_bucket_entry_bytes(bucket);
    const uint32_t from = pg_bucket_chunk_start(bucket, first).offset,
                   to = end <= skips ? pg_bucket_chunk_start(bucket, end).offset
                                     : bucket->size - (uint32_t)(entries - (const uint8_t *)bucket);
    const uint32_t offset = (uint32_t)(sizeof head + chunks * sizeof(pg_excerpt_chunk));
    const size_t size = (offset + (to - from) + 7) & ~7u;
    if (size > room)
        return size;
    *excerpt = head;
    pg_excerpt_chunk *starts = (pg_excerpt_chunk *)(excerpt + 1);
    for (uint32_t chunk = 0; chunk < chunks; chunk++) {
        const pg_skip_index start = pg_bucket_chunk_start(bucket, first + chunk);
        starts[chunk] = (pg_excerpt_chunk){start.previous, start.offset - from + offset};
    }
    memcpy((uint8_t *)excerpt + offset, entries + from, to - from);
    return size;
}
