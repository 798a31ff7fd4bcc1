/* The inside of an index, for index.c, which builds it, and index_search.c. */
#pragma once

#include "index.h"

struct pg_fm_index {
    pg_fm_index_desc desc;
    const pg_string_pool *payloads;
    pg_fm *shards;
    uint32_t *firsts; /* each shard's first payload, and the end of the last */
    uint32_t shard_count;
    pg_device *device;
    uint32_t scanned; /* queries of the last search that went to the scan, in any shard */
};

typedef struct pg_shard_work {
    bool (*run)(void *context, uint32_t shard); /* fails only for want of memory, or when stopped */
    void *context;
    const atomic_bool *stop; /* may be NULL */
} pg_shard_work;

static inline bool pg_stop_asked(const atomic_bool *stop) {
    return stop && atomic_load(stop);
}

/* Runs the work for every shard, on the index's number of threads, and waits for it. */
bool pg_fm_index_each_shard(const pg_fm_index *index, const pg_shard_work *work, pg_error *error);

/* After a CUDA fault. Returns whether the work may go on with the CPU. */
bool pg_fm_index_leave_device(pg_fm_index *index, const pg_error *error);
