/* Turns the packed counters into a sparse delta. This is the only place that clears them: a kernel that did
 * so while adding would race between its blocks. */
#include "classify.cuh"

enum { THREADS = 256 };

static __global__ void drain_counters(uint64_t *packed, pg_drained *drained) {
    const uint32_t key = blockIdx.x * THREADS + threadIdx.x;
    if (key >= PG_KEYS || packed[key] == 0)
        return;
    drained->entries[atomicAdd(&drained->count, 1)] = pg_packed_update(key, packed[key]);
    packed[key] = 0;
}

bool pg_drain_launch(uint64_t *packed, pg_drained *drained, cudaStream_t stream, pg_error *error) {
    if (!PG_CUDA(cudaMemsetAsync(&drained->count, 0, sizeof drained->count, stream), error))
        return false;
    drain_counters<<<(PG_KEYS + THREADS - 1) / THREADS, THREADS, 0, stream>>>(packed, drained);
    return pg_cuda_check(cudaGetLastError(), "the drain kernel", error);
}
