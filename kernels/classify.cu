/* Decodes and counts packets. A block gathers its counts in shared memory and merges them once: common keys
 * have bins of their own, and ports and jumbo lengths share a small cache. What misses the cache is thinly
 * spread, so it goes straight to global memory with little contention. */
#include "classify.cuh"
#include "portglow/packet/decode.h"

enum {
    THREADS = 512,
    BLOCKS_A_MULTIPROCESSOR = 3,
    FEWEST_A_BLOCK = 4 * THREADS, /* fewer packets would not repay clearing and merging the bins */
    MOST_A_BLOCK = 65536,
    LONGEST_BINNED = 65535, /* bytes; a longer packet passes the bins by */

    BINNED_LENGTHS = 1536,
    FIXED_BINS = 2 * BINNED_LENGTHS + PG_KEYS - PG_KEY_PROTO_CLASSES,
    CACHE_BITS = 10,
    CACHE_BINS = 1 << CACHE_BITS,
    BINS = FIXED_BINS + CACHE_BINS
};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define RESIDENT_BLOCKS 2 /* sm_75 holds only 1,024 threads a multiprocessor */
#else
#define RESIDENT_BLOCKS BLOCKS_A_MULTIPROCESSOR
#endif

#define NO_KEY UINT32_MAX

typedef struct block_bins {
    uint32_t packets[BINS], bytes[BINS];
    uint32_t cached_keys[CACHE_BINS]; /* the first key to come keeps the bin */
} block_bins;

static_assert(sizeof(block_bins) <= 48 << 10, "every GPU gives a block this much without being asked");
static_assert((uint64_t)MOST_A_BLOCK * LONGEST_BINNED <= UINT32_MAX, "a bin's bytes cannot overflow");
static_assert(MOST_A_BLOCK % THREADS == 0, "the grid's stride gives no block more than MOST_A_BLOCK");

/* BINS where the key has none. */
static __device__ __forceinline__ uint32_t bin_of(block_bins *bins, uint32_t key) {
    if (key >= PG_KEY_PROTO_CLASSES)
        return 2 * BINNED_LENGTHS + key - PG_KEY_PROTO_CLASSES;
    if (key - PG_KEY_FRAME_LENGTHS < BINNED_LENGTHS)
        return key - PG_KEY_FRAME_LENGTHS;
    if (key - PG_KEY_UDP_LENGTHS < BINNED_LENGTHS)
        return BINNED_LENGTHS + key - PG_KEY_UDP_LENGTHS;
    const uint32_t place = key * 0x9e3779b1u >> (32 - CACHE_BITS);
    const uint32_t keeper = atomicCAS(&bins->cached_keys[place], NO_KEY, key);
    return keeper == NO_KEY || keeper == key ? FIXED_BINS + place : (uint32_t)BINS;
}

static __device__ __forceinline__ uint32_t key_of(const block_bins *bins, uint32_t bin) {
    return bin >= FIXED_BINS           ? bins->cached_keys[bin - FIXED_BINS]
           : bin >= 2 * BINNED_LENGTHS ? PG_KEY_PROTO_CLASSES + bin - 2 * BINNED_LENGTHS
           : bin >= BINNED_LENGTHS     ? PG_KEY_UDP_LENGTHS + bin - BINNED_LENGTHS
                                       : PG_KEY_FRAME_LENGTHS + bin;
}

static __device__ __forceinline__ void add_global(uint64_t *packed, uint32_t key, uint32_t packets,
                                                  uint64_t bytes) {
    atomicAdd((unsigned long long *)&packed[key], packets * PG_PACKED_PACKET + bytes);
}

/* Threads that add to one address take turns, so in a flood the first of a warp adds for all that are like
 * it. */
static __device__ __forceinline__ void add(block_bins *bins, uint64_t *packed, uint32_t key,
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
        add_global(packed, key, packets, (uint64_t)packets * length);
        return;
    }
    atomicAdd(&bins->packets[bin], packets);
    atomicAdd(&bins->bytes[bin], packets * length);
}

static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    classify_packets(const pg_descriptor *__restrict__ descriptors, const uint8_t *__restrict__ bytes,
                     uint32_t count, pg_tunnels tunnels, uint64_t *packed) {
    __shared__ block_bins bins;
    for (uint32_t bin = threadIdx.x; bin < BINS; bin += THREADS) {
        bins.packets[bin] = bins.bytes[bin] = 0;
        if (bin < CACHE_BINS)
            bins.cached_keys[bin] = NO_KEY;
    }
    __syncthreads(); /* the bins are clear before anyone adds */

    for (uint32_t index = blockIdx.x * THREADS + threadIdx.x; index < count; index += gridDim.x * THREADS) {
        const pg_descriptor descriptor =
            ((const pg_descriptor *)__builtin_assume_aligned(descriptors, 16))[index];
        const pg_decoded packet = pg_decode(bytes + descriptor.offset, descriptor, tunnels);
#define ADD(key) add(&bins, packed, key, descriptor.length)
        PG_FOR_EACH_KEY(&packet, descriptor.length, ADD);
#undef ADD
    }
    __syncthreads(); /* everyone has added before the bins are read */

    for (uint32_t bin = threadIdx.x; bin < BINS; bin += THREADS)
        if (bins.packets[bin])
            add_global(packed, key_of(&bins, bin), bins.packets[bin], bins.bytes[bin]);
}

bool pg_classify_launch(const pg_descriptor *descriptors, const uint8_t *bytes, uint32_t count,
                        pg_tunnels tunnels, uint64_t *packed, int32_t multiprocessors, cudaStream_t stream,
                        pg_error *error) {
    const uint32_t useful =
        PG_MIN(count / FEWEST_A_BLOCK, (uint32_t)multiprocessors * BLOCKS_A_MULTIPROCESSOR);
    const uint32_t blocks = PG_MAX(useful, count / MOST_A_BLOCK + 1);
    classify_packets<<<blocks, THREADS, 0, stream>>>(descriptors, bytes, count, tunnels, packed);
    return pg_cuda_check(cudaGetLastError(), "the classify kernel", error);
}
