/* A thread takes a packet. It claims a slot by one word, and then compares whole keys. Additions to one
 * record take turns, so they are gathered first within a warp, and then in a small cache that a block shares.
 */
#include <stddef.h>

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

/* A slot holds a record's number plus one, and some bits of its hash above that. */
enum { NUMBER_MASK = 2 * PG_MOST_DEVICE_CONVERSATIONS - 1, BEING_WRITTEN = NUMBER_MASK, TAG_SHIFT = 22 };

static_assert(NUMBER_MASK + 1 == 1 << TAG_SHIFT, "the tag lies just above the number");
static_assert(sizeof(pg_conversation) == 6 * sizeof(ulonglong2) && offsetof(pg_conversation, hash) == 40 &&
                  offsetof(pg_conversation, flags) == 44 && offsetof(pg_conversation, first) == 80,
              "records are read and written in words of 16 bytes");

#define NO_RECORD UINT32_MAX

static __device__ __forceinline__ uint32_t group_of(const pg_launch_header *header, uint32_t packet) {
    uint32_t group = 0;
    while (header->ends[group] <= packet)
        group++;
    return group;
}

static __device__ __forceinline__ uint32_t first_of(const pg_launch_header *header, uint32_t group) {
    return group ? header->ends[group - 1] : 0;
}

/* Other threads write records during the launch, so they are read past this multiprocessor's own cache. The
 * number came from a slot that was set after the key was: see `publish`. */
static __device__ __forceinline__ bool has_key(const pg_conversation *record, const pg_conversation_key &key,
                                               uint32_t *flags) {
    const ulonglong2 *const words = (const ulonglong2 *)record;
    const ulonglong2 one = __ldcg(words), other = __ldcg(words + 1), rest = __ldcg(words + 2);
    const pg_conversation_key held = {{{one.x, one.y}, {other.x, other.y}}, rest.x};
    *flags = (uint32_t)(rest.y >> 32);
    return pg_conversation_key_same(&held, &key);
}

static __device__ __forceinline__ void publish(uint32_t *slot, uint32_t value, pg_conversation *record,
                                               const pg_conversation_key &key, uint32_t hash, int64_t time) {
    ulonglong2 *const words = (ulonglong2 *)record;
    words[0] = make_ulonglong2(key.address[0][0], key.address[0][1]);
    words[1] = make_ulonglong2(key.address[1][0], key.address[1][1]);
    words[2] = make_ulonglong2(key.rest, hash);
    words[3] = words[4] = make_ulonglong2(0, 0);
    words[5] = make_ulonglong2((uint64_t)time, (uint64_t)time);
    __threadfence(); /* the record is whole before its slot leads to it */
    atomicExch(slot, value);
}

/* The number of the packet's record, and flags that it is known to have. A thread that meets a slot being
 * written looks again; its writer waits for nobody. */
static __device__ __forceinline__ uint32_t enter(const pg_conversation_job &job, uint32_t packet,
                                                 const pg_conversation_key &key, int64_t time,
                                                 uint32_t *flags) {
    const pg_device_table &table = job.table;
    const uint32_t group = table.capacity ? 0 : group_of(job.header, packet),
                   first = first_of(job.header, group),
                   slot_count = 2 * (table.capacity ? table.capacity : job.header->ends[group] - first);
    const uint32_t hash = (uint32_t)pg_conversation_hash(&key, job.seed), tag = hash << TAG_SHIFT;
    for (uint32_t at = __umulhi(hash, slot_count);;) {
        uint32_t *const slot = table.slots + 2 * first + at;
        uint32_t value = *(volatile uint32_t *)slot;
        if (value == 0 && (value = atomicCAS(slot, 0, tag | BEING_WRITTEN)) == 0) {
            const uint32_t number = first + atomicAdd(&table.counts[group], 1);
            publish(slot, tag | (number + 1), &table.records[number], key, hash, time);
            *flags = 0;
            return number;
        }
        if (value == (tag | BEING_WRITTEN))
            continue;
        if ((value ^ tag) <= NUMBER_MASK && has_key(&table.records[(value ^ tag) - 1], key, flags))
            return (value ^ tag) - 1;
        at = at + 1 < slot_count ? at + 1 : 0;
    }
}

typedef struct addition {
    uint32_t target; /* a record's number times PG_ENDS, plus the sender; or NO_RECORD */
    uint32_t flags;  /* that the record may lack */
    uint32_t packets;
    unsigned long long bytes;
    long long first, last;
} addition;

/* The first of a warp adds for all that share its target. Returns whether that is this thread. */
static __device__ __forceinline__ bool gather(addition *mine) {
    const uint32_t all = UINT32_MAX, lane = threadIdx.x % 32, alike = __match_any_sync(all, mine->target);
    const bool leads = mine->target != NO_RECORD && (uint32_t)__ffs((int)alike) - 1 == lane;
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

static __device__ __forceinline__ addition addition_of(const pg_conversation_job &job, uint32_t index) {
    const pg_descriptor descriptor = pg_staged_descriptor(job.bytes, index);
    const uint8_t *const bytes = job.bytes + descriptor.offset;
    const int64_t time = *(job.header->times - 1 - index);
    const pg_decoded decoded = pg_decode(bytes, descriptor, job.tunnels);
    if (decoded.addresses == PG_ABSENT)
        return {NO_RECORD};
    const pg_conversation_packet packet = pg_conversation_packet_of(job.rules, bytes, descriptor, &decoded);
    uint32_t known;
    const uint32_t number = enter(job, index, packet.key, time, &known);
    return {number * PG_ENDS + packet.sender, packet.flags & ~known, 1, descriptor.length, time, time};
}

static __device__ __forceinline__ void add_global(pg_conversation *records, const addition &sum) {
    pg_conversation *const record = &records[sum.target / PG_ENDS];
    pg_counter *const sent = &record->sent[sum.target % PG_ENDS];
    atomicAdd((unsigned long long *)&sent->packets, sum.packets);
    atomicAdd((unsigned long long *)&sent->bytes, sum.bytes);
    if (sum.flags)
        atomicOr(&record->flags, sum.flags);
    /* A stale look only costs an atomic that was not needed. */
    const longlong2 times = __ldcg((const longlong2 *)&record->first);
    if (sum.first < times.x)
        atomicMin((long long *)&record->first, sum.first);
    if (sum.last > times.y)
        atomicMax((long long *)&record->last, sum.last);
}

/* The first target to come keeps a bin. What misses the cache is thinly spread. */
static __device__ __forceinline__ bool add_cached(addition *cache, const addition &sum) {
    addition *const bin = &cache[sum.target * 0x9e3779b1u >> (32 - CACHE_BITS)];
    uint32_t keeper = *(volatile uint32_t *)&bin->target;
    if (keeper == NO_RECORD)
        keeper = atomicCAS(&bin->target, NO_RECORD, sum.target);
    if (keeper != NO_RECORD && keeper != sum.target)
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
    __shared__ addition cache[CACHE_BINS];
    for (uint32_t bin = threadIdx.x; bin < CACHE_BINS; bin += THREADS)
        cache[bin] = {NO_RECORD, 0, 0, 0, INT64_MAX, INT64_MIN};
    __syncthreads(); /* the bins are clear before anyone adds */

    const uint32_t packets = job.header->ends[job.header->groups - 1];
    for (uint32_t first = blockIdx.x * THREADS; first < packets; first += gridDim.x * THREADS) {
        addition mine = {NO_RECORD};
        if (first + threadIdx.x < packets)
            mine = addition_of(job, first + threadIdx.x);
        if (gather(&mine) && !add_cached(cache, mine))
            add_global(job.table.records, mine);
    }
    __syncthreads(); /* everyone has added before the bins are read */

    for (uint32_t bin = threadIdx.x; bin < CACHE_BINS; bin += THREADS)
        if (cache[bin].packets)
            add_global(job.table.records, cache[bin]);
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
