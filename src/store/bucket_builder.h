/* Making buckets: from entries, by merging, and by giving up detail. Any thread. */
#pragma once

#include "bucket.h"

/* Packs entries that come in rising order of place. */
typedef struct pg_bucket_builder {
    pg_bucket *bucket; /* its entries start after room for `most_entries`' skip indexes */
    uint32_t most_entries;
    uint8_t *first, *at, *end;
    uint32_t entries, mergeable, previous;
    uint64_t lone_bytes; /* 0 until a reader that starts at the last skip index would know it */
} pg_bucket_builder;

pg_bucket_builder pg_bucket_builder_start(uint32_t most_entries);
void pg_bucket_builder_add(pg_bucket_builder *builder, pg_bucket_entry entry);
pg_bucket *pg_bucket_builder_finish(pg_bucket_builder *builder, uint32_t shift, int64_t start, int64_t end);

pg_bucket *pg_bucket_from_unsorted(pg_delta delta, int64_t tick);
pg_bucket *pg_bucket_merge(pg_bucket *const *buckets, uint32_t count, int64_t start, int64_t end);

/* A copy with at most `entries` mergeable entries: the busiest keys by packets and by bytes, and blocks for
 * the rest. */
enum { PG_FEWEST_ENTRIES = 4 * PG_MOST_TOPS };
pg_bucket *pg_bucket_shrink(const pg_bucket *bucket, uint32_t entries);
