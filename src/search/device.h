/* What the kernels offer. In a build without CUDA, nothing can be created. */
#pragma once

#include "fm_index.h"
#include "prefilter.h"

typedef struct pg_device_prefilter pg_device_prefilter; /* immutable; shared by the workers of its device */
typedef struct pg_device pg_device;                     /* a stream and its memory; one thread at a time */

/* What a run found. The hits belong to the pg_device, until its next run. */
typedef struct pg_device_hits {
    pg_hit *list;
    uint32_t count;
    bool overflowed; /* there was no room for them all, and none is given: ask for less at once */
} pg_device_hits;

enum { PG_DEVICE_MOST_QUERIES = 4096 };

PG_BEGIN_C

pg_device_prefilter *pg_device_prefilter_create(int32_t gpu, const pg_prefilter *prefilter, pg_error *error);
void pg_device_prefilter_destroy(pg_device_prefilter *prefilter); /* accepts NULL */

/* `most_hits` is a power of two, and no less than the number of queries, so that one payload's always fit. */
pg_device *pg_device_create(int32_t gpu, uint32_t most_hits, pg_error *error);
void pg_device_destroy(pg_device *device); /* accepts NULL */

/* Makes loading this pool quick, until pg_device_destroy; once at most. The pool needs room to spare, where
 * loading puts a copy of its starts. */
bool pg_device_pin(pg_device *device, const pg_string_pool *payloads, size_t most_bytes,
                   uint32_t most_payloads, pg_error *error);
/* These only start their work: leave the payloads alone until pg_device_wait returns. */
bool pg_device_load(pg_device *device, const pg_string_pool *payloads, pg_error *error);
bool pg_device_scan(pg_device *device, const pg_device_prefilter *prefilter, const pg_string_pool *payloads,
                    uint32_t first, uint32_t end, pg_error *error);
bool pg_device_wait(pg_device *device, pg_device_hits *hits, pg_error *error);

/* The shards of the loaded payloads. */
bool pg_device_load_index(pg_device *device, const pg_fm *shards, uint32_t count, pg_error *error);
/* Searches for up to PG_DEVICE_MOST_QUERIES queries, numbering them from 0, and says how many rows each led
 * to. One that led to more than `most_rows` has been given up, and has no hits. */
bool pg_device_query(pg_device *device, const pg_queries *queries, uint32_t most_rows, uint64_t *rows,
                     pg_device_hits *hits, pg_error *error);

/* The rest is host code, in device.c. The device at `place` in the back end's list, or 0 with no list. */
int32_t pg_search_gpu(const pg_backend_config *backend, uint32_t place);
/* After a CUDA fault: false if the search must fail; otherwise says, once, that it goes on with the CPU. */
bool pg_search_may_fall_back(const pg_backend_config *backend, const pg_error *error);

/* Finishes a scan that was started on all the loaded payloads, in smaller runs if its hits overflow. Whatever
 * the result, the consumer has had the hits of just the first `*done` payloads. */
bool pg_device_finish_scan(pg_device *device, const pg_device_prefilter *prefilter,
                           const pg_string_pool *payloads, pg_hit_consumer consumer, uint32_t *done,
                           pg_error *error);

PG_END_C
