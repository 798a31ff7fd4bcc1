/* Counters as back ends keep them: packets above bytes in one word, so that a packet takes one addition and
 * half the cache. */
#pragma once

#include "portglow/counters/counters.h"
#include "portglow/packet/batch.h"

#define PG_PACKED_SHIFT 40
#define PG_PACKED_PACKET (UINT64_C(1) << PG_PACKED_SHIFT)
#define PG_PACKED_MOST_PACKETS ((UINT64_C(1) << (64 - PG_PACKED_SHIFT)) - 1)
#define PG_PACKED_MOST_BYTES (PG_PACKED_PACKET - 1)

PG_SHARED pg_counter pg_packed_counter(uint64_t packed) {
    const pg_counter counter = {packed >> PG_PACKED_SHIFT, packed & PG_PACKED_MOST_BYTES};
    return counter;
}

/* A delta in key order. A view of memory that is not its own. */
typedef struct pg_packed_delta {
    const uint32_t *keys;
    const uint64_t *values;
    uint32_t count;
} pg_packed_delta;

PG_BEGIN_C

/* How many of these packets fit beside the `held` ones with no field overflowing; adds them to it. */
uint32_t pg_packed_admit(pg_counter *held, const pg_descriptor *descriptors, uint32_t count);

/* Writes the sum of the deltas in key order, and returns how many entries it has. It needs room for one more.
 * Uses the deltas up. */
uint32_t pg_packed_merge(pg_packed_delta *deltas, uint32_t count, pg_counter_update *sum);
void pg_packed_add_to(pg_counter counters[PG_KEYS], pg_packed_delta delta);

PG_END_C
