/* A thread takes a packet. Additions to one record take turns, so they are gathered first within a warp, and
 * then in a small cache that a block shares. */
#include "conversations.cuh"
#include "portglow/packet/decode.h"

enum {
    THREADS = 256,
    RESIDENT_BLOCKS = 4,
    MOST_BLOCKS =
        2048, /* beyond these, a block takes more packets, which repays clearing and merging its cache */
    CACHE_BITS = 8,
    CACHE_BINS = 1 << CACHE_BITS
};

static __device__ __forceinline__ uint32_t group_of(const pg_launch_header *header, uint32_t packet) {
    uint32_t group = 0;
    while (header->ends[group] <= packet)
        group++;
    return group;
}

static __device__ __forceinline__ uint32_t first_of(const pg_launch_header *header, uint32_t group) {
    return group ? header->ends[group - 1] : 0;
}

/* The part of the job's table that a packet counts in. */
static __device__ __forceinline__ pg_table_part part_for(const pg_conversation_job &job, uint32_t packet) {
    const pg_device_table &table = job.table;
    const uint32_t group = table.capacity ? 0 : group_of(job.header, packet),
                   first = first_of(job.header, group);
    return {table.counts + group,
            table.slots + 2 * first,
            table.records,
            first,
            2 * (table.capacity ? table.capacity : job.header->ends[group] - first),
            0};
}

/* The first of a warp adds for all that share its target. Returns whether that is this thread. */
static __device__ __forceinline__ bool gather(pg_table_addition *mine) {
    const uint32_t all = UINT32_MAX, lane = threadIdx.x % 32, alike = __match_any_sync(all, mine->target);
    const bool leads = mine->target != PG_NO_RECORD && (uint32_t)__ffs((int)alike) - 1 == lane;
    mine->packets = (uint32_t)__popc(alike);
    const uint32_t length = (uint32_t)mine->bytes;
    const long long time = mine->first;
    for (uint32_t others = leads ? alike & (alike - 1) : 0; __any_sync(all, others); others &= others - 1) {
        const int32_t from = others ? __ffs((int)others) - 1 : (int32_t)lane;
        const uint32_t its_length = __shfl_sync(all, length, from);
        const long long its_time = __shfl_sync(all, time, from);
        mine->flags |= __shfl_sync(all, mine->flags, from);
        mine->bytes += others ? its_length : 0;
        mine->first = min(mine->first, its_time);
        mine->last = max(mine->last, its_time);
    }
    return leads;
}

static __device__ __forceinline__ pg_table_addition addition_of(const pg_conversation_job &job,
                                                                uint32_t index) {
    const pg_descriptor descriptor = pg_staged_descriptor(job.bytes, index);
    const uint8_t *const bytes = job.bytes + descriptor.offset;
    const int64_t time = *(job.header->times - 1 - index);
    const pg_decoded decoded = pg_decode(bytes, descriptor, job.tunnels);
    if (decoded.addresses == PG_ABSENT)
        return {PG_NO_RECORD};
    const pg_conversation_packet packet = pg_conversation_packet_of(job.rules, bytes, descriptor, &decoded);
    uint32_t known;
    const uint32_t number =
        pg_table_enter(part_for(job, index), packet.key,
                       (uint32_t)pg_conversation_hash(&packet.key, job.seed), time, &known);
    return {number * PG_ENDS + packet.sender, packet.flags & ~known, 1, descriptor.length, time, time};
}

/* The first target to come keeps a bin. What misses the cache is thinly spread. */
static __device__ __forceinline__ bool add_cached(pg_table_addition *cache, const pg_table_addition &sum) {
    pg_table_addition *const bin = &cache[sum.target * 0x9e3779b1u >> (32 - CACHE_BITS)];
    uint32_t keeper = *(volatile uint32_t *)&bin->target;
    if (keeper == PG_NO_RECORD)
        keeper = atomicCAS(&bin->target, PG_NO_RECORD, sum.target);
    if (keeper != PG_NO_RECORD && keeper != sum.target)
        return false;
    atomicAdd(&bin->packets, sum.packets);
    atomicAdd(&bin->bytes, sum.bytes);
    if (sum.flags)
        atomicOr(&bin->flags, sum.flags);
    atomicMin(&bin->first, sum.first);
    atomicMax(&bin->last, sum.last);
    return true;
}

static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    count_conversations(const pg_conversation_job job) {
    __shared__ pg_table_addition cache[CACHE_BINS];
    for (uint32_t bin = threadIdx.x; bin < CACHE_BINS; bin += THREADS)
        cache[bin] = {PG_NO_RECORD, 0, 0, 0, INT64_MAX, INT64_MIN};
    __syncthreads(); /* the bins are clear before anyone adds */

    const uint32_t packets = job.header->ends[job.header->groups - 1];
    for (uint32_t first = blockIdx.x * THREADS; first < packets; first += gridDim.x * THREADS) {
        pg_table_addition mine = {PG_NO_RECORD};
        if (first + threadIdx.x < packets)
            mine = addition_of(job, first + threadIdx.x);
        if (gather(&mine) && !add_cached(cache, mine))
            pg_table_add(job.table.records, mine);
    }
    __syncthreads(); /* everyone has added before the bins are read */

    for (uint32_t bin = threadIdx.x; bin < CACHE_BINS; bin += THREADS)
        if (cache[bin].packets)
            pg_table_add(job.table.records, cache[bin]);
}

bool pg_conversations_launch(const pg_conversation_job *job, cudaStream_t stream, pg_error *error) {
    const uint32_t blocks = PG_MIN((job->most_packets + THREADS - 1) / THREADS, (uint32_t)MOST_BLOCKS);
    count_conversations<<<blocks, THREADS, 0, stream>>>(*job);
    return pg_cuda_check(cudaGetLastError(), "the kernel that counts conversations", error);
}

/* A thread takes a word, so that neighbours cross the bus together. */
static __global__ void copy_conversations(const pg_conversation_job job, uint32_t *counts) {
    const uint32_t word = blockIdx.x * THREADS + threadIdx.x, number = word / PG_RECORD_WORDS;
    if (word < job.header->groups)
        counts[word] = job.table.counts[word];
    if (number >= job.header->ends[job.header->groups - 1])
        return;
    const uint32_t group = group_of(job.header, number);
    if (number - first_of(job.header, group) < job.table.counts[group])
        ((ulonglong2 *)job.header->records)[word] = ((const ulonglong2 *)job.table.records)[word];
}

bool pg_copy_conversations_launch(const pg_conversation_job *job, uint32_t *counts, cudaStream_t stream,
                                  pg_error *error) {
    const uint32_t blocks = (job->most_packets * PG_RECORD_WORDS + THREADS - 1) / THREADS;
    copy_conversations<<<blocks, THREADS, 0, stream>>>(*job, counts);
    return pg_cuda_check(cudaGetLastError(), "the kernel that copies conversations", error);
}
