/* The inside of a search, for its workers and for the search job. */
#pragma once

#include <pthread.h>

#include "index.h"
#include "patterns.h"
#include "results.h"

typedef struct pg_search_worker pg_search_worker;

struct pg_search {
    pg_search_desc desc;
    pg_results *results;
    atomic_bool left_cuda;
    atomic_uint_least64_t indexed_bytes;
    pg_search_worker *workers[PG_MOST_WORKERS]; /* each made by its own thread, at its first packets */

    pthread_mutex_t lock; /* for making the prefilters, which the first worker to need one does */
    pg_prefilter prefilter;
    pg_device_prefilter *device_prefilters[PG_MOST_GPUS];
};

bool pg_search_worker_consume(void *search, uint32_t number, const pg_batch *batch, pg_error *error);
bool pg_search_worker_flush(void *search, uint32_t number, pg_error *error);
void pg_search_worker_destroy(pg_search_worker *worker); /* accepts NULL */

/* Searches an index of the payload batch's payloads, in place of seeing their packets. */
bool pg_search_use_index(pg_search *search, pg_fm_index *index, pg_payload_batch *batch,
                         const atomic_bool *stop, pg_error *error);
