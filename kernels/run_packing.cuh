/* How a block makes one pg_kept_run: it sums the sizes of the packets that go in, and copies each to its
 * place. Every thread of the block calls both functions. */
#pragma once

#include <cub/block/block_scan.cuh>

#include "portglow/packet/kept_run.h"

enum { PG_PACKING_THREADS = 256 };

#define PG_LEFT_OUT UINT32_MAX

/* In shared memory. */
typedef struct pg_run_packing {
    uint32_t sizes[PG_RUN_PACKETS]; /* of the source's packets, or PG_LEFT_OUT; for the caller to fill in */
    uint32_t offsets[PG_RUN_PACKETS + 1]; /* of the run's, and their end */
    uint16_t sources[PG_RUN_PACKETS];
    cub::BlockScan<uint64_t, PG_PACKING_THREADS>::TempStorage scan;
} pg_run_packing;

/* For so many of the source's packets. Returns how many go in. */
static __device__ __forceinline__ uint32_t pg_run_plan(pg_run_packing *packing, uint32_t packets) {
    enum { EACH = PG_RUN_PACKETS / PG_PACKING_THREADS };
    const uint32_t first = threadIdx.x * EACH, end = min(first + EACH, packets);
    uint64_t own = 0, before, all; /* packets above bytes */
    __syncthreads();               /* every size is there */
    for (uint32_t at = first; at < end; at++)
        own += packing->sizes[at] == PG_LEFT_OUT ? 0 : UINT64_C(1) << 32 | packing->sizes[at];
    cub::BlockScan<uint64_t, PG_PACKING_THREADS>(packing->scan).ExclusiveSum(own, before, all);
    for (uint32_t at = first; at < end; at++)
        if (packing->sizes[at] != PG_LEFT_OUT) {
            packing->sources[before >> 32] = (uint16_t)at;
            packing->offsets[before >> 32] = (uint32_t)before;
            before += UINT64_C(1) << 32 | packing->sizes[at];
        }
    if (threadIdx.x == 0)
        packing->offsets[all >> 32] = (uint32_t)all;
    __syncthreads(); /* and so is every offset */
    return (uint32_t)(all >> 32);
}

typedef struct pg_run_source {
    const pg_descriptor *descriptors; /* these two are of its first packet */
    const int64_t *times;
    const uint8_t *bytes;
    int32_t step;  /* from one packet's descriptor and time to the next: 1 or -1 */
    int64_t shift; /* is added to the times */
} pg_run_source;

static __device__ __forceinline__ void pg_run_write(pg_run_packing *packing, uint32_t count,
                                                    pg_run_source source, uint8_t *memory) {
    enum { THREADS_A_PACKET = 4, BYTES_A_TURN = 16 };
    const pg_kept_run run = pg_kept_run_in(memory, count, 0);
    for (uint32_t at = threadIdx.x; at <= count; at += PG_PACKING_THREADS) {
        pg_descriptor descriptor = {};
        if (at < count) {
            const int32_t from = packing->sources[at] * source.step;
            descriptor = source.descriptors[from];
            ((int64_t *)run.times)[at] = source.times[from] + source.shift;
            packing->sizes[at] = descriptor.offset; /* which have been summed */
        }
        descriptor.offset = packing->offsets[at];
        ((pg_descriptor *)run.descriptors)[at] = descriptor;
    }
    __syncthreads(); /* every packet's source is known */
    for (uint32_t at = threadIdx.x / THREADS_A_PACKET; at < count;
         at += PG_PACKING_THREADS / THREADS_A_PACKET) {
        const uint8_t *const from = source.bytes + packing->sizes[at];
        uint8_t *const to = (uint8_t *)run.bytes + packing->offsets[at];
        const uint32_t size = packing->offsets[at + 1] - packing->offsets[at];
        /* A turn's loads go out together. */
        for (uint32_t first = threadIdx.x % THREADS_A_PACKET; first < size;
             first += BYTES_A_TURN * THREADS_A_PACKET) {
            uint8_t bytes[BYTES_A_TURN];
#pragma unroll
            for (uint32_t turn = 0; turn < BYTES_A_TURN; turn++)
                bytes[turn] = from[min(first + turn * THREADS_A_PACKET, size - 1)];
#pragma unroll
            for (uint32_t turn = 0; turn < BYTES_A_TURN; turn++)
                if (first + turn * THREADS_A_PACKET < size)
                    to[first + turn * THREADS_A_PACKET] = bytes[turn];
        }
    }
}
