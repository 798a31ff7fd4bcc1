/* Ranks the keys that are marked in each group's bitmap, and at the end copies the deltas out. */
#include <cub/block/block_scan.cuh>

#include "classify.cuh"

enum { THREADS = 1024, WORDS_A_THREAD = (PG_BITMAP_WORDS + THREADS - 1) / THREADS, COPY_BLOCKS = 16 };

/* A block a group. */
static __global__ void __launch_bounds__(THREADS) rank_keys(const pg_classify_job job) {
    __shared__ cub::BlockScan<uint32_t, THREADS>::TempStorage scan;
    const uint32_t group = blockIdx.x, first = threadIdx.x * WORDS_A_THREAD;
    if (group >= job.header->groups)
        return;
    uint32_t bits[WORDS_A_THREAD], marks = 0, rank, all;
#pragma unroll
    for (uint32_t word = 0; word < WORDS_A_THREAD; word++) {
        bits[word] = first + word < PG_BITMAP_WORDS ? job.ranks->bits[group][first + word] : 0;
        marks += (uint32_t)__popc(bits[word]);
    }
    cub::BlockScan<uint32_t, THREADS>(scan).ExclusiveSum(marks, rank, all);
#pragma unroll
    for (uint32_t word = 0; word < WORDS_A_THREAD; word++) {
        if (bits[word])
            job.ranks->before[group][first + word] = rank;
        rank += (uint32_t)__popc(bits[word]);
    }
    if (threadIdx.x == 0)
        job.ranks->counts[group] = all;
}

static __device__ __forceinline__ pg_delta_arrays destination(const pg_classify_job &job, uint32_t group) {
    const pg_launch_header *header = job.header;
    const uint32_t packet = group ? header->ends[group - 1] : 0;
    const bool pooled =
        header->pooled.keys && pg_delta_is_pooled(job.ranks->counts[group], header->ends[group] - packet);
    const pg_delta_arrays all = pooled ? header->pooled : job.out;
    const uint32_t first = pooled ? packet * PG_POOLED_ENTRIES : pg_first_entry(job, group);
    return {all.keys + first, all.values + first};
}

/* Blocks share each group's entries, starting at a different block for each so that small groups are spread.
 */
static __global__ void __launch_bounds__(THREADS) copy_deltas(const pg_classify_job job) {
    for (uint32_t group = 0; group < job.header->groups; group++) {
        const uint32_t count = job.ranks->counts[group], first = pg_first_entry(job, group);
        const uint32_t start = (blockIdx.x + group) % COPY_BLOCKS * THREADS + threadIdx.x;
        const pg_delta_arrays out = destination(job, group);
        if (start == 0)
            job.out_counts[group] = count;
        for (uint32_t rank = start; rank < count; rank += COPY_BLOCKS * THREADS) {
            const uint32_t key = job.work.keys[first + rank];
            out.keys[rank] = key;
            out.values[rank] = job.work.values[first + rank];
            job.work.values[first + rank] = 0;
            if (rank == 0 || job.work.keys[first + rank - 1] / 32 != key / 32)
                job.ranks->bits[group][key / 32] = 0;
        }
    }
    __threadfence_system();
    __syncthreads(); /* the host can see all of this block's entries before it counts as done */
    if (threadIdx.x == 0 && atomicInc(&job.ranks->blocks_done, COPY_BLOCKS - 1) == COPY_BLOCKS - 1) {
        __threadfence_system();
        *(volatile uint32_t *)job.done = job.header->number;
    }
}

bool pg_rank_keys_launch(const pg_classify_job *job, cudaStream_t stream, pg_error *error) {
    rank_keys<<<PG_LAUNCH_GROUPS, THREADS, 0, stream>>>(*job);
    return pg_cuda_check(cudaGetLastError(), "the kernel that ranks keys", error);
}

bool pg_copy_deltas_launch(const pg_classify_job *job, cudaStream_t stream, pg_error *error) {
    copy_deltas<<<COPY_BLOCKS, THREADS, 0, stream>>>(*job);
    return pg_cuda_check(cudaGetLastError(), "the kernel that copies deltas", error);
}
