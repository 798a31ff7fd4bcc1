/* The streams whose next packets are wanted, by a hash of their flow. Every packet with a payload may look
 * here, so it takes no lock, and for most flows reads one word. The oldest in a bucket gives way. */
#pragma once

#include "wanted_flows.h"

enum { PG_WATCH_BUCKETS = PG_WANTED_SLOTS, PG_WATCH_WAYS = 7 };

/* A word has a tag from the hash above the stream's number; 0 is free. Relaxed order is enough, since
 * pg_batch_order's lock or a withdrawn announcement lies between a watch and the packets that must see it. */
typedef struct pg_watch_bucket {
    _Atomic uint64_t added, words[PG_WATCH_WAYS];
} pg_watch_bucket;

typedef struct pg_watch_table {
    pg_watch_bucket *buckets;
    /* For each bucket, a byte of the tag that each way had last. */
    _Atomic uint64_t marks[PG_WATCH_BUCKETS];
    pg_wanted_flows *wanted; /* which counts the watches */
    void *memory;
} pg_watch_table;

void pg_watch_table_init(pg_watch_table *table, pg_wanted_flows *wanted);
void pg_watch_table_free(pg_watch_table *table);
/* Returns whether another gave way. */
bool pg_watch_add(pg_watch_table *table, uint64_t flow_hash, uint32_t stream);
void pg_watch_remove(pg_watch_table *table, uint64_t flow_hash, uint32_t stream);

static inline pg_watch_bucket *pg_watch_bucket_of(const pg_watch_table *table, uint64_t flow_hash) {
    return &table->buckets[flow_hash % PG_WATCH_BUCKETS];
}

static inline uint32_t pg_watch_tag(uint64_t flow_hash) {
    return (uint32_t)(flow_hash >> 32) | 1;
}

static inline uint64_t pg_watch_mark(uint64_t flow_hash) {
    return flow_hash >> 56 | 1;
}

/* False for nearly every flow that has not been watched of late, even in a full table. */
static inline bool pg_watch_may_have(const pg_watch_table *table, uint64_t flow_hash) {
    const uint64_t each = UINT64_C(0x0101010101010101);
    const uint64_t unlike =
        atomic_load_explicit(&table->marks[flow_hash % PG_WATCH_BUCKETS], memory_order_relaxed) ^
        pg_watch_mark(flow_hash) * each;
    return (unlike - each) & ~unlike & each << 7;
}

/* Returns how many streams the flow has. Rarely, one is another flow's. */
static inline uint32_t pg_watch_find(const pg_watch_table *table, uint64_t flow_hash,
                                     uint32_t streams[PG_WATCH_WAYS]) {
    pg_watch_bucket *const bucket = pg_watch_bucket_of(table, flow_hash);
    uint32_t count = 0;
#pragma GCC unroll 8
    for (uint32_t way = 0; way < PG_WATCH_WAYS; way++) {
        const uint64_t word = atomic_load_explicit(&bucket->words[way], memory_order_relaxed);
        if (!PG_LIKELY(word >> 32 != pg_watch_tag(flow_hash)))
            streams[count++] = (uint32_t)word;
    }
    return count;
}

bool pg_watch_has(const pg_watch_table *table, uint64_t flow_hash, uint32_t stream);
