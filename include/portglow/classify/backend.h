/* What a back end implements. classifier.c chooses one, and handles its failure. */
#pragma once

#include "portglow/classify/classifier.h"

/* Back ends count in packed words, packets above bytes, so that a counter takes one addition and half the
 * cache. They drain to the sink before either field can overflow. */
#define PG_PACKED_SHIFT 40
#define PG_PACKED_PACKET (UINT64_C(1) << PG_PACKED_SHIFT)
#define PG_PACKED_MOST_PACKETS ((UINT64_C(1) << (64 - PG_PACKED_SHIFT)) - 1)
#define PG_PACKED_MOST_BYTES (PG_PACKED_PACKET - 1)

PG_SHARED pg_counter_update pg_packed_update(uint32_t key, uint64_t packed) {
    const pg_counter_update entry = {key, {packed >> PG_PACKED_SHIFT, packed & PG_PACKED_MOST_BYTES}};
    return entry;
}

/* How many of these packets fit beside the `held` ones; adds them to it. */
uint32_t pg_packed_admit(pg_counter *held, const pg_descriptor *descriptors, uint32_t count);

typedef struct pg_backend_ops pg_backend_ops;

struct pg_backend_ops {
    /* The caller keeps what is undrained within the packed limits. */
    bool (*count)(pg_backend_ops *ops, const pg_batch *batch, pg_error *error);
    /* Takes all that was counted, or on failure none of it. The delta lasts until the next call. */
    bool (*drain)(pg_backend_ops *ops, pg_delta *delta, pg_error *error);
    void (*destroy)(pg_backend_ops *ops);
};

PG_BEGIN_C

pg_backend_ops *pg_backend_create_cpu(pg_tunnels tunnels);
pg_backend_ops *pg_backend_create_cuda(int32_t device, pg_tunnels tunnels, pg_error *error);

/* A classifier over any ops, which it then owns. */
pg_classifier *pg_classifier_wrap(pg_backend_ops *ops, const pg_backend_config *backend,
                                  pg_delta_consumer sink);

PG_END_C
