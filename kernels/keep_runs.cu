/* Leaves a launch's packets on the device as kept runs, so that the host never copies them for that. A block
 * takes a run. */
#include "classify.cuh"
#include "run_packing.cuh"

static __global__ void __launch_bounds__(PG_PACKING_THREADS) keep_runs(const pg_classify_job job) {
    __shared__ pg_run_packing packing;
    const pg_launch_runs *runs = &job.header->kept;
    if (blockIdx.x >= runs->count)
        return;
    const pg_launch_run run = runs->list[blockIdx.x];
    const pg_descriptor *const first = (const pg_descriptor *)job.bytes - 1 - run.first;
    for (uint32_t at = threadIdx.x; at < run.count; at += PG_PACKING_THREADS) {
        const pg_descriptor descriptor = *(first - at);
        const uint32_t next = at + 1 < run.count ? (first - at - 1)->offset : run.bytes_end;
        packing.sizes[at] = min(next - descriptor.offset, descriptor.captured);
    }
    pg_run_write(&packing, pg_run_plan(&packing, run.count),
                 {first, job.header->times - 1 - run.first, job.bytes, -1, runs->shift},
                 runs->memory + run.offset);
}

bool pg_keep_runs_launch(const pg_classify_job *job, cudaStream_t stream, pg_error *error) {
    keep_runs<<<PG_LAUNCH_RUNS, PG_PACKING_THREADS, 0, stream>>>(*job);
    return pg_cuda_check(cudaGetLastError(), "the kernel that keeps headers", error);
}
