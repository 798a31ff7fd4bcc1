/* The index engine. The payloads are indexed in shards, which several threads build at once, and between
 * which the work can be called off. */
#pragma once

#include <stdatomic.h>

#include "device.h"

enum {
    PG_INDEX_SHARD = PG_LONGEST_RECORD, /* bytes at most */
    PG_INDEX_MOST_BYTES = 256 << 20,
    PG_INDEX_MOST_PAYLOADS = 8 << 20
};

typedef struct pg_fm_index_desc {
    pg_backend_config backend;
    int32_t gpu;
    uint32_t threads;   /* 0 means 1 */
    uint32_t shard;     /* bytes; 0 means PG_INDEX_SHARD */
    uint32_t most_rows; /* a query that leads to more goes to the scan; 0 means where that is quicker */
} pg_fm_index_desc;

typedef struct pg_fm_index pg_fm_index; /* one thread at a time */

pg_fm_index *pg_fm_index_create(const pg_fm_index_desc *desc);
void pg_fm_index_destroy(pg_fm_index *index); /* accepts NULL */

/* Replaces what was indexed. Borrows the payloads, of which there is at least one. Where `stop`, which may be
 * NULL, is set meanwhile, this and the next fail without finishing. */
bool pg_fm_index_build(pg_fm_index *index, const pg_string_pool *payloads, const atomic_bool *stop,
                       pg_error *error);
/* The consumer is called by one thread at a time. */
bool pg_fm_index_search(pg_fm_index *index, const pg_queries *queries, pg_hit_consumer consumer,
                        const atomic_bool *stop, pg_error *error);

bool pg_fm_index_uses_cuda(const pg_fm_index *index);
