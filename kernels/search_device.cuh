/* What the search kernels share: a pg_device's memory, and the set that gathers their hits. */
#pragma once

#include "../src/search/device.h"
#include "cuda_check.cuh"

/* It only saves copying a kernel's parameter whose address is taken, and came with CUDA 11.7. */
#if CUDART_VERSION < 11070
#define __grid_constant__
#endif

/* Device memory that grows as needed, and starts as zeros. */
struct pg_device_buffer {
    void *memory;
    size_t size;
};

/* A hash table with the closest hit of each pair. Whoever fills a slot also lists it. */
struct pg_hit_set {
    unsigned long long *slots; /* twice `room`, all ones while empty */
    uint32_t *listed;
    uint32_t *count;
    uint32_t room;
};

struct pg_device {
    int32_t gpu;
    cudaStream_t stream;
    void *pinned;
    pg_device_buffer bytes, starts;
    pg_string_pool payloads;
    pg_hit_set set;
    uint32_t *next_count; /* two take turns, so that one run can clear the next one's */
    pg_hit *found;        /* host memory that the device writes: the count, then the hits */

    pg_device_buffer tables, shards, query_bytes, query_starts, query_rows, leads;
    uint32_t shard_count;
};

bool pg_device_reserve(pg_device *device, pg_device_buffer *buffer, size_t size, pg_error *error);
/* Copies a pool's strings, so that `*copy` has them at the same offsets. */
bool pg_device_copy_pool(pg_device *device, const pg_string_pool *pool, pg_device_buffer *bytes,
                         pg_device_buffer *starts, pg_string_pool *copy, pg_error *error);
/* After the kernels that add hits. */
bool pg_device_end_run(pg_device *device, pg_error *error);

/* Lays tables out one after another in one allocation, and makes their pointers point there. */
struct pg_table {
    void **pointer;
    size_t size;
};

size_t pg_tables_size(const pg_table *tables, size_t count);
bool pg_tables_upload(const pg_table *tables, size_t count, uint8_t *to, cudaStream_t stream,
                      pg_error *error);

static __device__ __forceinline__ bool pg_hit_set_overflowed(const pg_hit_set &set) {
    return *(volatile uint32_t *)set.count > set.room;
}

static __device__ __forceinline__ void pg_hit_set_add(const pg_hit_set &set, pg_hit hit) {
    uint64_t pair = pg_hit_pair(hit);
    /* The table can only fill after its count has overflowed, which ends the probing. */
    for (uint32_t at = (uint32_t)pg_random(&pair); !pg_hit_set_overflowed(set); at++) {
        const uint32_t slot = at & (2 * set.room - 1);
        const pg_hit there = atomicCAS(&set.slots[slot], UINT64_MAX, hit);
        if (there == UINT64_MAX) {
            const uint32_t place = atomicAdd(set.count, 1);
            if (place < set.room)
                set.listed[place] = slot;
            return;
        }
        if (pg_hit_pair(there) == pg_hit_pair(hit)) {
            if (hit < there)
                atomicMin(&set.slots[slot], hit);
            return;
        }
    }
}
