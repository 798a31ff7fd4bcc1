/* Turns each group's bitmap of keys into a list in key order, and at the end copies the deltas out. */
#include <cub/block/block_scan.cuh>

#include "classify.cuh"

enum { THREADS = 1024, WORDS_A_THREAD = (PG_BITMAP_WORDS + THREADS - 1) / THREADS, COPY_BLOCKS = 4 };

/* A block a group. Threads take words in turn, which spreads a run of busy ports over all of them. */
static __global__ void __launch_bounds__(THREADS) rank_keys(const pg_classify_job job) {
    __shared__ cub::BlockScan<uint32_t, THREADS>::TempStorage scan;
    const uint32_t group = blockIdx.x;
    uint32_t *const keys = job.work.keys + pg_classify_job_first(&job, group) * PG_MOST_PACKET_KEYS;
    uint32_t found = 0;
    for (uint32_t word = threadIdx.x; word < WORDS_A_THREAD * THREADS; word += THREADS) {
        uint32_t bits = word < PG_BITMAP_WORDS ? job.ranks->bits[group][word] : 0, rank, marks;
        /* This barrier also keeps the scan's storage from being used again too soon. */
        if (!__syncthreads_or(bits != 0))
            continue;
        cub::BlockScan<uint32_t, THREADS>(scan).ExclusiveSum((uint32_t)__popc(bits), rank, marks);
        rank += found;
        found += marks;
        if (bits)
            job.ranks->before[group][word] = rank;
        for (; bits; bits &= bits - 1)
            keys[rank++] = word * 32 + (uint32_t)__ffs((int)bits) - 1;
    }
    if (threadIdx.x == 0)
        job.ranks->counts[group] = found;
}

static __global__ void __launch_bounds__(THREADS) copy_deltas(const pg_classify_job job) {
    const uint32_t group = blockIdx.y, count = job.ranks->counts[group];
    const uint32_t first = pg_classify_job_first(&job, group) * PG_MOST_PACKET_KEYS;
    for (uint32_t rank = blockIdx.x * THREADS + threadIdx.x; rank < count; rank += COPY_BLOCKS * THREADS) {
        const uint32_t key = job.work.keys[first + rank];
        job.out.keys[first + rank] = key;
        job.out.values[first + rank] = job.work.values[first + rank];
        job.work.values[first + rank] = 0;
        if (rank == 0 || job.work.keys[first + rank - 1] / 32 != key / 32)
            job.ranks->bits[group][key / 32] = 0;
    }
    if (blockIdx.x == 0 && threadIdx.x == 0)
        job.out_counts[group] = count;
}

bool pg_rank_keys_launch(const pg_classify_job *job, cudaStream_t stream, pg_error *error) {
    rank_keys<<<job->groups, THREADS, 0, stream>>>(*job);
    return pg_cuda_check(cudaGetLastError(), "the kernel that ranks keys", error);
}

bool pg_copy_deltas_launch(const pg_classify_job *job, cudaStream_t stream, pg_error *error) {
    copy_deltas<<<dim3(COPY_BLOCKS, job->groups), THREADS, 0, stream>>>(*job);
    return pg_cuda_check(cudaGetLastError(), "the kernel that copies deltas", error);
}
