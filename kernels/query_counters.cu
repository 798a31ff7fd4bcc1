/* Counts the chosen among kept packets. A block gathers a segment's counts in a cache, whose places go to the
 * first keys to come. What misses it is thinly spread, and takes one atomic addition in global memory. The
 * series keys go by group, into a hash table. */
#include "portglow/counters/packed.h"
#include "query_device.cuh"

enum {
    /* Threads that add to one address take turns. So the keys that most packets share have several places in
     * the cache, which their top bits tell apart. */
    COPIES = 8,
    COPY_SHIFT = 24,
    SERIES_KEYS = PG_LAST_SERIES_KEY + 1 - PG_FIRST_SERIES_KEY,
    SERIES_SLOTS = 2 * PG_MOST_SERIES_UPDATES,
    MOST_PROBES = 128,
    LIST_THREADS = 256
};

static_assert(PG_KEYS < 1 << COPY_SHIFT, "a key and its copy share a word");

#define NO_KEY UINT32_MAX

/* Zeroed before each question. */
typedef struct counter_tables {
    uint64_t packed[PG_KEYS]; /* what one launch has counted */
    pg_counter totals[PG_KEYS];
    uint32_t series_tags[SERIES_SLOTS]; /* a group and a series key, from 1 */
    pg_counter series[SERIES_SLOTS];
} counter_tables;

typedef struct count_job {
    pg_scan scan;
    counter_tables *tables;
    const uint64_t *edges;
    uint32_t groups;
    bool splits_lengths;
    uint32_t cache_places; /* an even number */
    pg_counter *traffic;   /* or NULL */
    int64_t ticks_start;
} count_job;

typedef struct key_cache {
    uint32_t *tags, *packets, *bytes;
} key_cache;

static __device__ __forceinline__ bool is_series(uint32_t key) {
    return key - PG_FIRST_SERIES_KEY < SERIES_KEYS;
}

/* For a series key, or one of a packet that is too long for a packed counter. */
static __device__ __noinline__ void add_wide(counter_tables *tables, uint32_t *declined, uint32_t group,
                                             uint32_t key, uint32_t packets, uint32_t bytes) {
    if (!is_series(key))
        return pg_counter_add_atomic(&tables->totals[key], packets, bytes);
    const uint32_t tag = group * SERIES_KEYS + key - PG_FIRST_SERIES_KEY + 1;
    uint32_t slot = __umulhi(tag * 0x9e3779b1u, SERIES_SLOTS);
    for (uint32_t probes = 0; probes < MOST_PROBES; probes++, slot = (slot + 1) % SERIES_SLOTS) {
        if (probes == 1 && *(volatile uint32_t *)declined)
            return;
        const uint32_t held = atomicCAS(&tables->series_tags[slot], 0, tag);
        if (held == 0 || held == tag)
            return pg_counter_add_atomic(&tables->series[slot], packets, bytes);
    }
    *declined = true;
}

static __device__ __forceinline__ void add_global(const count_job &job, uint32_t group, uint32_t key,
                                                  uint32_t packets, uint32_t bytes, bool fits_packed) {
    if (PG_LIKELY(fits_packed && !is_series(key)))
        atomicAdd((unsigned long long *)&job.tables->packed[key], packets * PG_PACKED_PACKET + bytes);
    else
        add_wide(job.tables, job.scan.declined, group, key, packets, bytes);
}

static __device__ __forceinline__ bool claim(uint32_t *place, uint32_t tag) {
    const uint32_t held = atomicCAS(place, NO_KEY, tag);
    return held == NO_KEY || held == tag;
}

/* A key may have either place of a pair, which fills in order. */
static __device__ __forceinline__ void add(const count_job &job, key_cache cache, uint32_t group,
                                           uint32_t key, uint32_t copy, uint32_t length) {
    const uint32_t tag = key | copy << COPY_SHIFT;
    uint32_t place = 2 * __umulhi(tag * 0x9e3779b1u, job.cache_places / 2);
    const uint64_t pair = *(volatile uint64_t *)&cache.tags[place];
    const uint32_t one = (uint32_t)pair, other = (uint32_t)(pair >> 32);
    bool found = one == tag || other == tag;
    place += other == tag;
    if (!found && other == NO_KEY)
        found = claim(&cache.tags[place], tag) || claim(&cache.tags[++place], tag);
    if (!found || length > PG_LONGEST_CACHED)
        return add_global(job, group, key, 1, length, length <= PG_LONGEST_CACHED);
    atomicAdd(&cache.packets[place], 1);
    atomicAdd(&cache.bytes[place], length);
}

/* A thread's packets of one tick. */
typedef struct tick_traffic {
    uint32_t tick, packets;
    uint64_t bytes;
} tick_traffic;

static __device__ __forceinline__ void hand_on(const count_job &job, tick_traffic sum) {
    if (sum.packets)
        pg_counter_add_atomic(&job.traffic[sum.tick], sum.packets, sum.bytes);
}

static __device__ __forceinline__ void count_segment(const count_job &job, pg_packet_numbers segment,
                                                     uint32_t group, uint4 *rooms, key_cache cache) {
    tick_traffic traffic = {};
    for (pg_warp_cursor cursor = pg_warp_start(job.scan, segment); cursor.left;) {
        const pg_scanned_packet packet = pg_warp_next(&cursor, rooms);
        const uint32_t length = packet.descriptor.length;
        if (job.traffic && cursor.left)
            pg_prefetch(cursor.run->times + packet.at + PG_WARP);
        pg_decoded decoded;
        if (!pg_warp_choose(job.scan, packet, job.groups, &decoded))
            continue;
        if (job.traffic) {
            const uint32_t tick =
                (uint32_t)((uint64_t)(__ldcs(cursor.run->times + packet.at) - job.ticks_start) / PG_TICK);
            if (tick != traffic.tick) {
                hand_on(job, traffic);
                traffic = {tick, 0, 0};
            }
            traffic.packets++;
            traffic.bytes += length;
        }
        if (!job.groups)
            continue;
        pg_rules_apply(job.scan.rules, packet.bytes, packet.descriptor, &decoded);
        decoded.length_by_direction &= job.splits_lengths;
#define ADD(key) add(job, cache, group, key, threadIdx.x % COPIES, length)
#define ADD_PORT(key) add(job, cache, group, key, 0, length)
        PG_FOR_EACH_KEY_AND_PORT(&decoded, length, ADD, ADD_PORT);
#undef ADD
#undef ADD_PORT
    }
    hand_on(job, traffic);
}

static __device__ __forceinline__ uint32_t group_with(const count_job &job, uint64_t packet) {
    uint32_t low = 0;
    for (uint32_t high = max(job.groups, 1u) - 1; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (job.edges[middle + 1] <= packet)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Where a block's packets start. Blocks share the work evenly, and each group is as much as so many packets.
 */
static __device__ __forceinline__ uint64_t start_of_block(const count_job &job, uint32_t block) {
    enum { GROUP_WORK = 2048 };
    uint32_t low = group_with(job, job.scan.first), high = group_with(job, job.scan.end - 1);
    const uint64_t first = job.scan.first + low * GROUP_WORK, end = job.scan.end + high * GROUP_WORK,
                   work = first + (end - first) * block / gridDim.x;
    while (low < high) {
        const uint32_t middle = (low + high + 1) / 2;
        if (job.edges[middle] + middle * GROUP_WORK <= work)
            low = middle;
        else
            high = middle - 1;
    }
    return PG_MIN(work - low * GROUP_WORK, job.edges[low + 1]);
}

static __global__ void __launch_bounds__(PG_MOST_SCAN_THREADS, 1) count_kept(const count_job job) {
    extern __shared__ uint4 rooms[];
    uint32_t *const tags = (uint32_t *)(rooms + blockDim.x / PG_WARP * (PG_WARP_ROOM / sizeof *rooms));
    const key_cache cache = {tags, tags + job.cache_places, tags + 2 * job.cache_places};
    const pg_packet_numbers own = {start_of_block(job, blockIdx.x), start_of_block(job, blockIdx.x + 1)};
    for (uint64_t first = own.first, end; first < own.end; first = end) {
        const uint32_t group = group_with(job, first);
        end = PG_MIN(PG_MIN(first + PG_SEGMENT_PACKETS, own.end), job.edges[group + 1]);
        for (uint32_t place = threadIdx.x; place < job.cache_places; place += blockDim.x) {
            cache.tags[place] = NO_KEY;
            cache.packets[place] = cache.bytes[place] = 0;
        }
        __syncthreads(); /* the cache is clear before anyone adds */
        count_segment(job, {first, end}, group, rooms, cache);
        __syncthreads(); /* everyone has added; a thread then reads only the places that it will clear */
        for (uint32_t place = threadIdx.x; place < job.cache_places; place += blockDim.x)
            if (cache.packets[place])
                add_global(job, group, cache.tags[place] % (1 << COPY_SHIFT), cache.packets[place],
                           cache.bytes[place], true);
    }
}

/* After each launch, before a packed counter can overflow. */
static __global__ void unpack_counters(counter_tables *tables) {
    const uint32_t key = blockIdx.x * LIST_THREADS + threadIdx.x;
    if (key >= PG_KEYS || !tables->packed[key])
        return;
    pg_counter_add(&tables->totals[key], pg_packed_counter(tables->packed[key]));
    tables->packed[key] = 0;
}

static __global__ void list_counters(const counter_tables *tables, pg_query_memory *memory) {
    static_assert((int)SERIES_SLOTS <= (int)PG_KEYS, "there is a thread for each slot too");
    const uint32_t index = blockIdx.x * LIST_THREADS + threadIdx.x;
    const pg_counter total = index < PG_KEYS ? tables->totals[index] : pg_counter{0, 0};
    uint32_t place = pg_warp_take_place(&memory->status.totals, total.packets);
    if (total.packets)
        memory->results.counts.totals[place] = {index, total};
    const uint32_t tag = index < SERIES_SLOTS ? tables->series_tags[index] : 0;
    place = pg_warp_take_place(&memory->status.series, tag);
    if (tag && place >= PG_MOST_SERIES_UPDATES)
        memory->status.declined = true;
    else if (tag)
        memory->results.counts.series[place] = {PG_FIRST_SERIES_KEY + (tag - 1) % SERIES_KEYS,
                                                (tag - 1) / SERIES_KEYS, tables->series[index]};
}

static bool launch_all(pg_cuda_query *self, count_job *job, uint32_t ticks, pg_error *error) {
    enum { LIST_BLOCKS = (PG_KEYS + LIST_THREADS - 1) / LIST_THREADS };
    pg_scan_shape shape;
    if (!pg_query_shape(self, (const void *)count_kept, &shape, error) ||
        !PG_CUDA(cudaMemsetAsync(job->tables, 0, sizeof *job->tables, self->stream), error) ||
        (ticks &&
         !PG_CUDA(cudaMemsetAsync(job->traffic, 0, ticks * sizeof *job->traffic, self->stream), error)))
        return false;
    job->cache_places = shape.cache_bytes / (6 * (uint32_t)sizeof(uint32_t)) * 2;
    while (pg_query_next_launch(self, &job->scan)) {
        count_kept<<<shape.blocks, shape.threads, shape.shared_bytes, self->stream>>>(*job);
        unpack_counters<<<LIST_BLOCKS, LIST_THREADS, 0, self->stream>>>(job->tables);
    }
    list_counters<<<LIST_BLOCKS, LIST_THREADS, 0, self->stream>>>(job->tables, self->memory);
    return pg_cuda_check(cudaGetLastError(), "the kernels that count a selection", error);
}

pg_device_outcome pg_query_count(pg_query_device *device, const pg_device_selection *selection,
                                 const pg_device_counting *counting, pg_device_counts *counts,
                                 pg_error *error) {
    pg_cuda_query *self = (pg_cuda_query *)device;
    count_job job = {};
    const pg_device_outcome begun =
        pg_query_begin(self, selection, counting->with_addresses, &job.scan, error);
    if (begun != PG_DEVICE_ANSWERED)
        return begun;
    if (!self->counter_tables && !(self->counter_tables = device->allocate(device, sizeof(counter_tables))))
        return PG_DEVICE_DECLINED;
    pg_query_results *results = &self->memory->results;
    job.tables = (counter_tables *)self->counter_tables;
    job.edges = self->memory->edges;
    job.groups = counting->groups;
    job.splits_lengths = counting->splits_lengths;
    job.traffic = counting->ticks ? results->counts.traffic : NULL;
    job.ticks_start = counting->ticks_start;
    if (!pg_query_find_packets(self, &job.scan, counting->group_ends, counting->groups, error) ||
        !launch_all(self, &job, counting->ticks, error))
        return PG_DEVICE_LOST;

    counting->meanwhile(counting->context, self->host->status.packets.end - self->host->status.packets.first);
    if (!pg_query_fetch_status(self, error))
        return PG_DEVICE_LOST;
    const pg_query_status status = self->host->status;
    if (status.declined)
        return PG_DEVICE_DECLINED;
    const pg_query_results *fetched = &self->host->results;
    *counts = {{fetched->counts.totals, status.totals},
               fetched->counts.series,
               status.series,
               fetched->counts.traffic,
               {status.packets.end - status.packets.first, status.last_time},
               status.next_time};
    return pg_outcome_of(
        pg_query_fetch(self, results->counts.totals, status.totals * sizeof(pg_counter_update), error) &&
        pg_query_fetch(self, results->counts.series, status.series * sizeof(pg_group_update), error) &&
        pg_query_fetch(self, results->counts.traffic, counting->ticks * sizeof(pg_counter), error) &&
        PG_CUDA(cudaStreamSynchronize(self->stream), error));
}
