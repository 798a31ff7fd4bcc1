/* Buckets of history as packed entries.
 *
 * An entry's place is a key, or PG_KEYS plus the number of a block of 2^shift neighbouring ports or lengths.
 *
 * A packed entry starts with its gap from the entry before, times PG_SHORT_COUNTS. Scans and floods touch
 * most ports with a few packets of one size, so a count below PG_SHORT_COUNTS of packets as long as the last
 * lone one since the skip is added to that. Otherwise packets and bytes follow. A block's entry ends with its
 * active keys. */
#pragma once

#include <assert.h>
#include <stdatomic.h>

#include "portglow/store/model.h"
#include "varint.h"

enum {
    PG_LEAST_SHIFT = 3,
    PG_MOST_SHIFT = 16, /* so that no block spans two tables */
    PG_PLACES = PG_KEYS + (PG_MERGED_KEYS >> PG_LEAST_SHIFT),
    PG_SKIP_INDEX_ENTRIES = 32,
    PG_SHORT_COUNTS = 4
};

#define PG_WHOLE_BLOCKS(name, keys, binned, uses) \
    &&(!((uses)&PG_BLOCK_MERGED) || (keys) % (1 << PG_MOST_SHIFT) == 0)
static_assert(true PG_BLOCK_LIST(PG_WHOLE_BLOCKS), "a merged table is a whole number of the widest blocks");

typedef struct pg_bucket_entry {
    uint32_t place;
    uint32_t active;
    pg_counter counter;
} pg_bucket_entry;

/* Where an entry starts, for every PG_SKIP_INDEX_ENTRIES-th but the first. */
typedef struct pg_skip_index {
    uint32_t previous; /* the place of the entry before */
    uint32_t offset;
} pg_skip_index;

/* Immutable but for the first two fields, so threads may share one. */
struct pg_bucket {
    atomic_uint references;
    uint32_t charges; /* see pg_snapshot_charge */
    pg_bucket_info info;
    uint32_t shift; /* 0 where there are no blocks */
    uint32_t entries;
    uint32_t mergeable;    /* entries for ports, lengths and blocks */
    uint32_t size;         /* of the allocation */
    pg_skip_index skips[]; /* followed by the entries */
};

typedef struct pg_bucket_reader {
    const uint8_t *at;
    uint32_t left, previous;
    uint64_t lone_bytes;
} pg_bucket_reader;

/* Starts at the first entry whose place is at least `place`. */
pg_bucket_reader pg_bucket_read_from(const pg_bucket *bucket, uint32_t place);
pg_run pg_bucket_entry_run(const pg_bucket_entry *entry, uint32_t shift);

/* One key's count. For a merged key, the mean of its block's active keys. */
pg_counter pg_bucket_counter(const pg_bucket *bucket, uint32_t key);

/* A chunk is the entries from one skip to the next. This is the first that may have one at `place` or beyond.
 * The search has no branch, since none could be foretold. */
static inline uint32_t pg_bucket_chunk_of(const pg_bucket *bucket, uint32_t place) {
    uint32_t chunk = 0;
    for (uint32_t left = bucket->entries / PG_SKIP_INDEX_ENTRIES; left; left /= 2)
        chunk += (uint32_t)(bucket->skips[chunk + left / 2].previous < place) * (left - left / 2);
    return chunk;
}

static inline pg_skip_index pg_bucket_chunk_start(const pg_bucket *bucket, uint32_t chunk) {
    return chunk ? bucket->skips[chunk - 1] : (pg_skip_index){0};
}

static inline const uint8_t *pg_bucket_entry_bytes(const pg_bucket *bucket) {
    return (const uint8_t *)(bucket->skips + bucket->entries / PG_SKIP_INDEX_ENTRIES);
}

static inline bool pg_bucket_entry_read(pg_bucket_reader *reader, pg_bucket_entry *entry) {
    if (reader->left == 0)
        return false;
    reader->left--;
    const uint32_t head = (uint32_t)pg_varint_get(&reader->at), count = head % PG_SHORT_COUNTS;
    entry->place = reader->previous += head / PG_SHORT_COUNTS;
    entry->counter = (pg_counter){count, count * reader->lone_bytes};
    if (count == 0) {
        entry->counter.packets = pg_varint_get(&reader->at);
        entry->counter.bytes = pg_varint_get(&reader->at);
        reader->lone_bytes = entry->counter.packets == 1 ? entry->counter.bytes : reader->lone_bytes;
    }
    entry->active = entry->place < PG_KEYS ? 1 : (uint32_t)pg_varint_get(&reader->at);
    return true;
}

static inline bool pg_key_is_mergeable(uint32_t key) {
    return pg_key_index(key, PG_BLOCK_MERGED) != PG_ABSENT;
}

static inline uint32_t pg_key_block_place(uint32_t key, uint32_t shift) {
    return PG_KEYS + (pg_key_index(key, PG_BLOCK_MERGED) >> shift);
}

/* The first `part` of `parts` even parts of a count, without overflow. */
static inline uint64_t pg_even_share(uint64_t count, uint64_t part, uint64_t parts) {
    return count / parts * part + count % parts * part / parts;
}
