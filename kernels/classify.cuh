/* The kernels of the CUDA back end. All pointers are to device memory; each launch is checked. */
#pragma once

#include "cuda_check.cuh"
#include "portglow/classify/backend.h"

/* What a drain leaves: the keys that were not zero, in no order. */
typedef struct pg_drained {
    uint32_t count;
    pg_counter_update entries[PG_KEYS];
} pg_drained;

/* Adds the packets to PG_KEYS packed counters. Several launches may add to the same ones at once. */
bool pg_classify_launch(const pg_descriptor *descriptors, const uint8_t *bytes, uint32_t count,
                        pg_tunnels tunnels, uint64_t *packed, int32_t multiprocessors, cudaStream_t stream,
                        pg_error *error);

/* Moves the counters to `drained` and zeroes them. Nothing may be adding to them meanwhile. */
bool pg_drain_launch(uint64_t *packed, pg_drained *drained, cudaStream_t stream, pg_error *error);
