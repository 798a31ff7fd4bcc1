/* Packets in, deltas out: on the CPU or on a CUDA device, with identical counts. */
#pragma once

#include "portglow/base/gpu.h"
#include "portglow/counters/counters.h"
#include "portglow/packet/batch.h"

/* Where to count. */
typedef struct pg_backend_config {
    bool cuda;
    bool may_fall_back; /* if CUDA fails, say so and go on with the CPU, losing nothing */
    int32_t gpus[PG_MOST_GPUS];
    uint32_t gpu_count; /* workers take these devices in turn; none means device 0 */
    pg_tunnels tunnels;
} pg_backend_config;

/* Takes a delta, on the thread that is using the classifier. */
typedef struct pg_delta_consumer {
    void *context;
    void (*take)(void *context, pg_delta delta);
} pg_delta_consumer;

typedef struct pg_classifier pg_classifier; /* one thread at a time */

PG_BEGIN_C

pg_delta_consumer pg_delta_consumer_into(pg_counter *counters); /* adds to a table of PG_KEYS */

pg_classifier *pg_classifier_create(const pg_backend_config *backend, uint32_t worker, pg_delta_consumer sink,
                                    pg_error *error);
void pg_classifier_destroy(pg_classifier *classifier); /* accepts NULL; drops what was not flushed */

/* The batch is free again on return. Its counts reach the sink by the next flush, and may do so sooner. */
bool pg_classifier_add(pg_classifier *classifier, const pg_batch *batch, pg_error *error);
bool pg_classifier_flush(pg_classifier *classifier, pg_error *error);

/* True once any classifier in this process has had to leave CUDA for the CPU. */
bool pg_classifier_fell_back(void);

PG_END_C
