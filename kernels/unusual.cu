/* Every port's rate against its normal: levels for the map, and scores for the list. */
#include <string.h>

#include "heat_state.cuh"

enum { THREADS = 256 };
static_assert(PG_PORTS % THREADS == 0 && (int)PG_GROUP_PORTS == (int)PG_WARP, "a whole warp for each group");

static __global__ void judge_kernel(pg_unusual_job job, pg_heat_memory *memory, pg_heat_staging *staging) {
    const uint32_t port = blockIdx.x * THREADS + threadIdx.x;
    const pg_deviation deviation = pg_port_deviation(&job, &memory->counters->ewma, memory->normals, port);
    memory->levels[0][port] = pg_deviation_level(deviation);
    const float best = pg_warp_max(pg_port_score(&job, staging->services, port, deviation));
    if (port % PG_GROUP_PORTS == 0)
        staging->scores[port / PG_GROUP_PORTS] = best;
}

bool pg_heat_cuda_send_normals(pg_heat_cuda *cuda, const float *normals, uint32_t first_key,
                               pg_error *error) {
    const size_t size = PG_PORTS * sizeof(float);
    memcpy(cuda->pinned->normals + first_key, normals + first_key, size);
    pg_launch_fetch(cuda, cuda->memory->normals + first_key, cuda->staging->normals + first_key, size);
    return PG_CUDA(cudaGetLastError(), error);
}

bool pg_heat_cuda_judge(pg_heat_cuda *cuda, const pg_unusual_job *job, pg_error *error) {
    judge_kernel<<<PG_PORTS / THREADS, THREADS, 0, cuda->stream>>>(*job, cuda->memory, cuda->staging);
    return PG_CUDA(cudaGetLastError(), error) && PG_CUDA(cudaStreamSynchronize(cuda->stream), error);
}
