/* Estimates how many different keys there were, in fixed memory: HyperLogLog. */
#pragma once

#include "portglow/base/base.h"

enum { PG_SKETCH_REGISTERS = 1 << 14 /* a standard error of 0.81% */ };

/* Start it zeroed. */
typedef struct pg_distinct_sketch {
    uint8_t registers[PG_SKETCH_REGISTERS];
} pg_distinct_sketch;

/* Every bit of the hash must be sound. */
static inline void pg_distinct_sketch_add(pg_distinct_sketch *sketch, uint64_t hash) {
    uint8_t *const slot = &sketch->registers[hash % PG_SKETCH_REGISTERS];
    *slot = PG_MAX(*slot, (uint8_t)(__builtin_clzll(hash | (PG_SKETCH_REGISTERS - 1)) + 1));
}

void pg_distinct_sketch_merge(pg_distinct_sketch *into, const pg_distinct_sketch *part);
uint64_t pg_distinct_sketch_estimate(const pg_distinct_sketch *sketch);
