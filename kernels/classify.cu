/* Decodes and counts packets. A block gathers its counts in shared memory and merges them once: common keys
 * have bins of their own, and ports and jumbo lengths share a small cache. What misses the cache is thinly
 * spread, so it goes straight to global memory with little contention. */
#include "classify.cuh"
#include "portglow/packet/decode.h"

enum {
    THREADS = 512,
    BLOCKS_A_MULTIPROCESSOR = 2,  /* a third would leave too few registers, and sm_75 has no room for one */
    FEWEST_A_BLOCK = 2 * THREADS, /* fewer packets would not repay clearing and merging the bins */
    MOST_A_BLOCK = 65536,
    LONGEST_BINNED = 65535, /* bytes; a longer packet passes the bins by */

    CACHE_BITS = 10,
    CACHE_BINS = 1 << CACHE_BITS,
    BINS = PG_BINNED_KEYS + CACHE_BINS
};

#define NO_KEY UINT32_MAX

typedef struct block_bins {
    uint32_t packets[BINS], bytes[BINS];
    uint32_t cached_keys[CACHE_BINS]; /* the first key to come keeps the bin */
} block_bins;

static_assert(sizeof(block_bins) <= 48 << 10, "every GPU gives a block this much without being asked");
static_assert((uint64_t)MOST_A_BLOCK * LONGEST_BINNED <= UINT32_MAX, "a bin's bytes cannot overflow");
static_assert(MOST_A_BLOCK % THREADS == 0, "a tile is a whole number of turns");

/* BINS where the key has none. */
static __device__ __forceinline__ uint32_t bin_of(block_bins *bins, uint32_t key) {
    uint32_t first_bin = 0;
#define TRY(name, keys, binned, uses)                    \
    if ((uint64_t)(key - PG_KEY_##name) + 1 <= (binned)) \
        return first_bin + key - PG_KEY_##name;          \
    first_bin += (binned);
    PG_BLOCK_LIST(TRY)
#undef TRY
    const uint32_t place = key * 0x9e3779b1u >> (32 - CACHE_BITS);
    const uint32_t keeper = atomicCAS(&bins->cached_keys[place], NO_KEY, key);
    return keeper == NO_KEY || keeper == key ? first_bin + place : (uint32_t)BINS;
}

static __device__ __forceinline__ uint32_t key_of(const block_bins *bins, uint32_t bin) {
#define TRY(name, keys, binned, uses) \
    if (bin + 1 <= (binned))          \
        return PG_KEY_##name + bin;   \
    bin -= (binned);
    PG_BLOCK_LIST(TRY)
#undef TRY
    return bins->cached_keys[bin];
}

/* A block's packets, all of one group, and where that group's counts go. */
typedef struct tile {
    uint32_t first, end;
    uint32_t *bits;
    const uint32_t *before;
    pg_delta_arrays delta;
} tile;

/* Empty for a block that this launch has no use for. */
static __device__ __forceinline__ tile tile_of(const pg_classify_job &job, uint32_t block) {
    for (uint32_t group = 0, first = 0; group < job.header->groups; first = job.header->ends[group++]) {
        const uint32_t end = job.header->ends[group], blocks = (end - first + job.tile - 1) / job.tile;
        const uint32_t start = first + block * job.tile, entry = pg_first_entry(job, group);
        if (block < blocks)
            return {start,
                    PG_MIN(start + job.tile, end),
                    job.ranks->bits[group],
                    job.ranks->before[group],
                    {job.work.keys + entry, job.work.values + entry}};
        block -= blocks;
    }
    return {};
}

static __device__ __forceinline__ pg_decoded decode(const pg_classify_job &job, pg_descriptor descriptor) {
    pg_decoded packet = pg_decode(job.bytes + descriptor.offset, descriptor, job.tunnels);
    pg_rules_apply(job.rules, job.bytes + descriptor.offset, descriptor, &packet);
    return packet;
}

static __global__ void __launch_bounds__(THREADS, BLOCKS_A_MULTIPROCESSOR)
    mark_keys(const pg_classify_job job) {
    const tile mine = tile_of(job, blockIdx.x);
    for (uint32_t index = mine.first + threadIdx.x; index < mine.end; index += THREADS) {
        const pg_descriptor descriptor = pg_staged_descriptor(job.bytes, index);
        const pg_decoded packet = decode(job, descriptor);
#define MARK(key) pg_mark_key(mine.bits, key)
        PG_FOR_EACH_KEY(&packet, descriptor.length, MARK);
#undef MARK
    }
}

static __device__ __forceinline__ void add_global(const tile *mine, uint32_t key, uint32_t packets,
                                                  uint64_t bytes) {
    pg_add_at_rank(mine->bits, mine->before, mine->delta, key, packets * PG_PACKED_PACKET + bytes);
}

/* Threads that add to one address take turns, so in a flood the first of a warp adds for all that are like
 * it. */
static __device__ __forceinline__ void add(block_bins *bins, const tile *mine, uint32_t key,
                                           uint32_t length) {
    const uint32_t active = __activemask();
    const int32_t first = __ffs((int)active) - 1;
    const uint32_t first_key = __shfl_sync(active, key, first),
                   first_length = __shfl_sync(active, length, first);
    const bool alike = key == first_key && length == first_length;
    const uint32_t alike_count = (uint32_t)__popc(__ballot_sync(active, alike));
    if (alike && (int32_t)(threadIdx.x % 32) != first)
        return;

    const uint32_t packets = alike ? alike_count : 1;
    const uint32_t bin = length <= LONGEST_BINNED ? bin_of(bins, key) : (uint32_t)BINS;
    if (bin == BINS) {
        add_global(mine, key, packets, (uint64_t)packets * length);
        return;
    }
    atomicAdd(&bins->packets[bin], packets);
    atomicAdd(&bins->bytes[bin], packets * length);
}

static __global__ void __launch_bounds__(THREADS, BLOCKS_A_MULTIPROCESSOR)
    count_keys(const pg_classify_job job) {
    const tile mine = tile_of(job, blockIdx.x);
    __shared__ block_bins bins;
    if (mine.first == mine.end)
        return;
    for (uint32_t bin = threadIdx.x; bin < BINS; bin += THREADS) {
        bins.packets[bin] = bins.bytes[bin] = 0;
        if (bin < CACHE_BINS)
            bins.cached_keys[bin] = NO_KEY;
    }
    __syncthreads(); /* the bins are clear before anyone adds */

    for (uint32_t index = mine.first + threadIdx.x; index < mine.end; index += THREADS) {
        const pg_descriptor descriptor = pg_staged_descriptor(job.bytes, index);
        const pg_decoded packet = decode(job, descriptor);
#define ADD(key) add(&bins, &mine, key, descriptor.length)
        PG_FOR_EACH_KEY(&packet, descriptor.length, ADD);
#undef ADD
    }
    __syncthreads(); /* everyone has added before the bins are read */

    for (uint32_t bin = threadIdx.x; bin < BINS; bin += THREADS)
        if (bins.packets[bin])
            add_global(&mine, key_of(&bins, bin), bins.packets[bin], bins.bytes[bin]);
}

bool pg_classify_launch(pg_classify_job job, int32_t multiprocessors, cudaStream_t stream, pg_error *error) {
    const uint32_t share = job.most_packets / ((uint32_t)multiprocessors * BLOCKS_A_MULTIPROCESSOR) + 1;
    job.tile =
        PG_CLAMP((share + THREADS - 1) / THREADS * THREADS, (uint32_t)FEWEST_A_BLOCK, (uint32_t)MOST_A_BLOCK);
    const uint32_t blocks = job.most_packets / job.tile + PG_LAUNCH_GROUPS;
    mark_keys<<<blocks, THREADS, 0, stream>>>(job);
    if (!pg_cuda_check(cudaGetLastError(), "the kernel that marks keys", error) ||
        !pg_rank_keys_launch(&job, stream, error))
        return false;
    count_keys<<<blocks, THREADS, 0, stream>>>(job);
    return pg_cuda_check(cudaGetLastError(), "the kernel that counts keys", error) &&
           pg_copy_deltas_launch(&job, stream, error);
}
