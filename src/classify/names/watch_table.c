#include "watch_table.h"

#include <stdlib.h>

void pg_watch_table_init(pg_watch_table *table, pg_wanted_flows *wanted) {
    table->wanted = wanted;
    const size_t line = sizeof *table->buckets;
    table->memory = pg_alloc(PG_WATCH_BUCKETS + 1, line);
    table->buckets = (pg_watch_bucket *)((uint8_t *)table->memory + line - (uintptr_t)table->memory % line);
}

void pg_watch_table_free(pg_watch_table *table) {
    free(table->memory);
}

static uint64_t word_of(uint64_t flow_hash, uint32_t stream) {
    return (uint64_t)pg_watch_tag(flow_hash) << 32 | stream;
}

bool pg_watch_has(const pg_watch_table *table, uint64_t flow_hash, uint32_t stream) {
    uint32_t streams[PG_WATCH_WAYS];
    for (uint32_t left = pg_watch_find(table, flow_hash, streams); left; left--)
        if (streams[left - 1] == stream)
            return true;
    return false;
}

static bool replace(_Atomic uint64_t *word, uint64_t was, uint64_t with) {
    return atomic_load_explicit(word, memory_order_relaxed) == was &&
           atomic_compare_exchange_strong_explicit(word, &was, with, memory_order_acquire,
                                                   memory_order_relaxed);
}

static void set_mark(pg_watch_table *table, uint64_t flow_hash, uint64_t way) {
    _Atomic uint64_t *const marks = &table->marks[flow_hash % PG_WATCH_BUCKETS];
    for (bool done = false; !done;) {
        const uint64_t was = atomic_load_explicit(marks, memory_order_relaxed);
        done =
            replace(marks, was, (was & ~(UINT64_C(0xff) << 8 * way)) | pg_watch_mark(flow_hash) << 8 * way);
    }
}

/* The ways are taken in turn, so that a watch lasts while six more come to its bucket. */
bool pg_watch_add(pg_watch_table *table, uint64_t flow_hash, uint32_t stream) {
    pg_watch_bucket *const bucket = pg_watch_bucket_of(table, flow_hash);
    if (pg_watch_has(table, flow_hash, stream))
        return false;
    const uint64_t way = atomic_fetch_add_explicit(&bucket->added, 1, memory_order_relaxed) % PG_WATCH_WAYS;
    set_mark(table, flow_hash, way);
    pg_wanted_flows_add(table->wanted, flow_hash, PG_WATCHED);
    if (!atomic_exchange_explicit(&bucket->words[way], word_of(flow_hash, stream), memory_order_acq_rel))
        return false;
    pg_wanted_flows_remove(table->wanted, flow_hash, PG_WATCHED); /* a bucket's flows share a slot */
    return true;
}

void pg_watch_remove(pg_watch_table *table, uint64_t flow_hash, uint32_t stream) {
    pg_watch_bucket *const bucket = pg_watch_bucket_of(table, flow_hash);
    for (uint32_t way = 0; way < PG_WATCH_WAYS; way++)
        if (replace(&bucket->words[way], word_of(flow_hash, stream), 0))
            pg_wanted_flows_remove(table->wanted, flow_hash, PG_WATCHED);
}
