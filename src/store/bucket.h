/* Buckets of history as packed rows, and the builder that makes them.
 *
 * A row's place is a key, or PG_KEYS plus the number of a block of 2^shift neighbouring ports or lengths.
 *
 * A packed row starts with its gap from the row before, times PG_SHORT_COUNTS. Scans and floods touch most
 * ports with a few packets of one size, so a count below PG_SHORT_COUNTS of packets as long as the last lone
 * one since the skip is added to that. Otherwise packets and bytes follow. A block's row ends with its
 * active keys. */
#pragma once

#include <stdatomic.h>

#include "portglow/store/model.h"
#include "varint.h"

enum {
    PG_BLOCK_KEYS =
        PG_KEY_PROTO_CLASSES - 1, /* the ports and lengths, less the counter that long frames share */
    PG_LEAST_SHIFT = 3,
    PG_MOST_SHIFT = 16, /* so that no block spans two tables */
    PG_PLACES = PG_KEYS + (PG_BLOCK_KEYS >> PG_LEAST_SHIFT),
    PG_SKIP_INDEX_ENTRIES = 32,
    PG_SHORT_COUNTS = 4
};

typedef struct pg_bucket_entry {
    uint32_t place;
    uint32_t active;
    pg_counter counter;
} pg_bucket_entry;

/* Where a row starts, for every PG_SKIP_INDEX_ENTRIES-th but the first. */
typedef struct pg_skip_index {
    uint32_t previous; /* the place of the row before */
    uint32_t offset;
} pg_skip_index;

/* Immutable but for the first two fields, so threads may share one. */
struct pg_bucket {
    atomic_uint references;
    uint32_t charges; /* see pg_snapshot_charge */
    pg_bucket_info info;
    uint32_t shift; /* 0 where there are no blocks */
    uint32_t rows;
    uint32_t mergeable;    /* rows for ports, lengths and blocks */
    uint32_t size;         /* of the allocation */
    pg_skip_index skips[]; /* followed by the rows */
};

typedef struct pg_bucket_reader {
    const uint8_t *at;
    uint32_t left, previous;
    uint64_t lone_bytes;
} pg_bucket_reader;

pg_bucket *pg_bucket_retain(pg_bucket *bucket);
void pg_bucket_release(pg_bucket *bucket); /* accepts NULL */

/* Starts at the first row whose place is at least `place`. */
pg_bucket_reader pg_bucket_read_from(const pg_bucket *bucket, uint32_t place);
pg_run pg_bucket_entry_run(const pg_bucket_entry *row, uint32_t shift);

/* One key's count. For a merged key, the mean of its block's active keys. */
pg_counter pg_bucket_counter(const pg_bucket *bucket, uint32_t key);

/* Sums rows in any order. It is empty again after each call that returns a bucket. */
typedef struct pg_bucket_builder pg_bucket_builder;

pg_bucket_builder *pg_bucket_builder_create(void);
void pg_bucket_builder_destroy(pg_bucket_builder *builder);
void pg_bucket_builder_add_entry(pg_bucket_builder *builder, const pg_bucket_entry *row, uint32_t shift);
void pg_bucket_builder_add_delta(pg_bucket_builder *builder, pg_delta delta);
void pg_bucket_builder_add_bucket(pg_bucket_builder *builder, const pg_bucket *bucket);
pg_bucket *pg_bucket_builder_pack(pg_bucket_builder *builder, int64_t start, int64_t end);

/* A copy with at most `rows` mergeable rows: the busiest keys by packets and by bytes, and blocks for the
 * rest. */
enum { PG_FEWEST_ROWS = 4 * PG_MOST_TOPS };
pg_bucket *pg_bucket_builder_shrink(pg_bucket_builder *builder, const pg_bucket *bucket, uint32_t rows);

static inline bool pg_bucket_entry_read(pg_bucket_reader *reader, pg_bucket_entry *row) {
    if (reader->left == 0)
        return false;
    reader->left--;
    const uint32_t head = (uint32_t)pg_varint_get(&reader->at), count = head % PG_SHORT_COUNTS;
    row->place = reader->previous += head / PG_SHORT_COUNTS;
    row->counter = (pg_counter){count, count * reader->lone_bytes};
    if (count == 0) {
        row->counter.packets = pg_varint_get(&reader->at);
        row->counter.bytes = pg_varint_get(&reader->at);
        reader->lone_bytes = row->counter.packets == 1 ? row->counter.bytes : reader->lone_bytes;
    }
    row->active = row->place < PG_KEYS ? 1 : (uint32_t)pg_varint_get(&reader->at);
    return true;
}

static inline bool pg_key_is_mergeable(uint32_t key) {
    return key < PG_KEY_PROTO_CLASSES && key != PG_KEY_UDP_LENGTHS - 1;
}

static inline uint32_t pg_key_block_place(uint32_t key, uint32_t shift) {
    return PG_KEYS + ((key - (key >= PG_KEY_UDP_LENGTHS)) >> shift);
}

/* The first `part` of `parts` even parts of a count, without overflow. */
static inline uint64_t pg_even_share(uint64_t count, uint64_t part, uint64_t parts) {
    return count / parts * part + count % parts * part / parts;
}
