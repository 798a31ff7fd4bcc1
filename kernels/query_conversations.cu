/* Finds the heaviest conversations and hosts among the chosen packets. A block caches whole keys, so a busy
 * conversation's packets never leave its multiprocessor. Records hold packets' numbers in place of their
 * times, which are looked up only for those that go to the host. */
#include "portglow/counters/weight_bins.h"
#include "query_device.cuh"

enum {
    CONVERSATIONS = PG_MOST_DEVICE_CONVERSATIONS,
    HOSTS = 1 << 20,   /* of one side at a time */
    MOST_BLOCKS = 256, /* at once, each of whose threads may add a record to a table that is full */
    LATE_RECORDS = MOST_BLOCKS * PG_MOST_SCAN_THREADS,
    THREADS = 512,
    MOST_LISTED = PG_GATHERED_BYTES / sizeof(pg_conversation),
    UNITS = 2
};

typedef struct conversation_tables {
    pg_conversation conversations[CONVERSATIONS], hosts[HOSTS];
    uint32_t conversation_slots[2 * CONVERSATIONS], host_slots[2 * HOSTS];
    uint32_t bins[UNITS][PG_WEIGHT_BINS];
} conversation_tables;

enum { PLACE_FREE, PLACE_BEING_WRITTEN, PLACE_READY /* a bit, with those of the hash */ };

typedef struct cached_conversation {
    uint32_t state, flags;
    pg_conversation_key key;
    uint32_t packets[PG_ENDS], bytes[PG_ENDS];
    uint32_t first, last; /* packets, counted from the segment's first */
} cached_conversation;

typedef struct conversation_job {
    pg_scan scan;
    pg_table_part table;
    uint64_t seed;
    uint32_t cache_places;
} conversation_job;

static __device__ __forceinline__ bool has_key(const volatile cached_conversation *place,
                                               const pg_conversation_key &key) {
    const pg_conversation_key held = {{{place->key.address[0][0], place->key.address[0][1]},
                                       {place->key.address[1][0], place->key.address[1][1]}},
                                      place->key.rest};
    return pg_conversation_key_same(&held, &key);
}

/* The first key to come keeps a place. Nobody waits for one that is being written, so a key may get two. */
static __device__ __forceinline__ cached_conversation *
find_cached(cached_conversation *cache, uint32_t places, const pg_conversation_key &key, uint32_t hash) {
    cached_conversation *place = cache + __umulhi(hash, places - 1);
#pragma unroll 1
    for (const cached_conversation *end = place + 2; place != end; place++) {
        uint32_t state = *(volatile uint32_t *)&place->state;
        if (state == PLACE_FREE &&
            (state = atomicCAS(&place->state, PLACE_FREE, PLACE_BEING_WRITTEN)) == PLACE_FREE) {
            place->key = key;
            __threadfence_block(); /* the key is whole before the state says so */
            atomicExch(&place->state, hash | PLACE_READY);
            return place;
        }
        if (state == (hash | PLACE_READY) && has_key(place, key))
            return place;
        if (state == PLACE_BEING_WRITTEN)
            break;
    }
    return NULL;
}

/* `sum.target` is the sender. */
static __device__ __forceinline__ void add_global(const conversation_job &job, const pg_conversation_key &key,
                                                  uint32_t hash, pg_table_addition sum) {
    uint32_t known;
    const uint32_t number = pg_table_enter(job.table, key, hash, sum.first, &known);
    if (number == PG_NO_RECORD)
        return;
    sum.target += number * PG_ENDS;
    sum.flags &= ~known;
    pg_table_add(job.table.records, sum);
}

static __device__ __forceinline__ void count_segment(const conversation_job &job, pg_packet_numbers segment,
                                                     uint4 *rooms, cached_conversation *cache) {
    for (pg_warp_cursor cursor = pg_warp_start(job.scan, segment); cursor.left;) {
        const pg_scanned_packet packet = pg_warp_next(&cursor, rooms);
        pg_decoded decoded;
        if (!pg_warp_choose(job.scan, packet, true, &decoded) || decoded.addresses == PG_ABSENT)
            continue;
        const pg_conversation_packet keyed =
            pg_conversation_packet_of(job.scan.rules, packet.bytes, packet.descriptor, &decoded);
        const uint32_t hash = (uint32_t)pg_conversation_hash(&keyed.key, job.seed),
                       length = packet.descriptor.length;
        const long long number = (long long)(cursor.run->first_packet + packet.at);
        cached_conversation *place =
            length <= PG_LONGEST_CACHED ? find_cached(cache, job.cache_places, keyed.key, hash) : NULL;
        if (!place) {
            add_global(job, keyed.key, hash, {keyed.sender, keyed.flags, 1, length, number, number});
            continue;
        }
        atomicAdd(&place->packets[keyed.sender], 1);
        atomicAdd(&place->bytes[keyed.sender], length);
        atomicOr(&place->flags, keyed.flags);
        atomicMin(&place->first, (uint32_t)number - (uint32_t)segment.first);
        atomicMax(&place->last, (uint32_t)number - (uint32_t)segment.first);
    }
}

static __global__ void __launch_bounds__(PG_MOST_SCAN_THREADS, 1)
    count_kept_conversations(const conversation_job job) {
    extern __shared__ uint4 rooms[];
    cached_conversation *const cache =
        (cached_conversation *)(rooms + blockDim.x / PG_WARP * (PG_WARP_ROOM / sizeof *rooms));
    const pg_packet_numbers own = pg_share_of({job.scan.first, job.scan.end}, blockIdx.x, gridDim.x);
    for (uint64_t first = own.first; first < own.end; first += PG_SEGMENT_PACKETS) {
        for (uint32_t at = threadIdx.x; at < job.cache_places; at += blockDim.x)
            cache[at] = {PLACE_FREE, 0, {}, {}, {}, UINT32_MAX, 0};
        __syncthreads(); /* the cache is clear before anyone adds */
        count_segment(job, {first, PG_MIN(first + PG_SEGMENT_PACKETS, own.end)}, rooms, cache);
        __syncthreads(); /* everyone has added; a thread then reads only the places that it will clear */
        for (const cached_conversation *place = cache + threadIdx.x; place < cache + job.cache_places;
             place += blockDim.x)
#pragma unroll 1
            for (uint32_t sender = 0; sender < PG_ENDS; sender++)
                if (place->packets[sender])
                    add_global(job, place->key, (uint32_t)pg_conversation_hash(&place->key, job.seed),
                               {sender, place->flags, place->packets[sender], place->bytes[sender],
                                (long long)(first + place->first), (long long)(first + place->last)});
    }
}

static __global__ void sum_hosts(pg_table_part conversations, pg_table_part hosts, pg_side side,
                                 uint64_t seed) {
    for (uint32_t at = blockIdx.x * THREADS + threadIdx.x; at < *conversations.count * PG_ENDS;
         at += gridDim.x * THREADS) {
        const pg_conversation host =
            pg_conversation_host(&conversations.records[at / PG_ENDS], at % PG_ENDS, side, seed);
        uint32_t flags;
        const uint32_t number =
            host.sent->packets ? pg_table_enter(hosts, host.key, host.hash, 0, &flags) : PG_NO_RECORD;
        if (number != PG_NO_RECORD)
            pg_counter_add_atomic(hosts.records[number].sent, host.sent->packets, host.sent->bytes);
    }
}

static __global__ void bin_records(pg_table_part table, conversation_tables *tables) {
    __shared__ uint32_t bins[UNITS][PG_WEIGHT_BINS];
    static_assert((int)THREADS == (int)PG_WEIGHT_BINS, "a thread a bin");
    bins[PG_UNIT_PACKETS][threadIdx.x] = bins[PG_UNIT_BITS][threadIdx.x] = 0;
    __syncthreads(); /* the bins are clear before anyone adds */
    for (uint32_t at = blockIdx.x * THREADS + threadIdx.x; at < *table.count; at += gridDim.x * THREADS) {
        const pg_counter total = pg_conversation_total(&table.records[at]);
        atomicAdd(&bins[PG_UNIT_PACKETS][pg_weight_bin(total.packets)], 1);
        atomicAdd(&bins[PG_UNIT_BITS][pg_weight_bin(total.bytes)], 1);
    }
    __syncthreads(); /* everyone has added before they are read */
    for (uint32_t unit = 0; unit < UNITS; unit++)
        if (bins[unit][threadIdx.x])
            atomicAdd(&tables->bins[unit][threadIdx.x], bins[unit][threadIdx.x]);
}

typedef struct listing {
    pg_table_part table;
    uint32_t first, end; /* of its records */
    uint32_t rows;
    bool has_times;
} listing;

/* It counts on past what the results have room for. */
static __global__ void list_heaviest(const pg_scan scan, listing job, const conversation_tables *tables,
                                     pg_query_memory *memory) {
    __shared__ uint32_t bins[UNITS][PG_WEIGHT_BINS], least[UNITS];
    for (uint32_t unit = 0; unit < UNITS; unit++)
        bins[unit][threadIdx.x] = tables->bins[unit][threadIdx.x];
    __syncthreads(); /* the bins are all there */
    if (threadIdx.x < UNITS) {
        uint32_t bin = PG_WEIGHT_BINS;
        for (uint32_t reached = 0; bin > 0 && reached < job.rows;)
            reached += bins[threadIdx.x][--bin];
        least[threadIdx.x] = bin;
    }
    __syncthreads(); /* and so are both limits */
    for (uint32_t at = job.first + blockIdx.x * THREADS + threadIdx.x; at < min(job.end, *job.table.count);
         at += gridDim.x * THREADS) {
        const pg_counter total = pg_conversation_total(&job.table.records[at]);
        if (pg_weight_bin(total.packets) < least[PG_UNIT_PACKETS] &&
            pg_weight_bin(total.bytes) < least[PG_UNIT_BITS])
            continue;
        const uint32_t place = atomicAdd(&memory->status.records, 1);
        if (place >= MOST_LISTED)
            continue;
        pg_conversation record = job.table.records[at];
        record.first = job.has_times ? pg_time_of_packet(scan, (uint64_t)record.first) : INT64_MAX;
        record.last = job.has_times ? pg_time_of_packet(scan, (uint64_t)record.last) : INT64_MIN;
        memory->results.records[place] = record;
    }
}

static bool list_some(pg_cuda_query *self, const pg_scan *scan, listing job, pg_error *error) {
    if (!PG_CUDA(cudaMemsetAsync(&self->memory->status.records, 0, sizeof(uint32_t), self->stream), error))
        return false;
    list_heaviest<<<MOST_BLOCKS, THREADS, 0, self->stream>>>(
        *scan, job, (conversation_tables *)self->conversation_tables, self->memory);
    return pg_cuda_check(cudaGetLastError(), "the kernels that rank a selection's conversations", error) &&
           pg_query_fetch_status(self, error);
}

static bool hand_on_listed(pg_cuda_query *self, pg_heaviest_consumer consumer, uint32_t list,
                           pg_error *error) {
    const uint32_t count = self->host->status.records;
    if (!pg_query_fetch(self, self->memory->results.records, count * sizeof(pg_conversation), error) ||
        !PG_CUDA(cudaStreamSynchronize(self->stream), error))
        return false;
    consumer.consume(consumer.context, list, {self->host->results.records, count});
    return true;
}

/* Where very many tie, they go in parts. */
static pg_device_outcome rank_table(pg_cuda_query *self, const pg_scan *scan, pg_table_part table,
                                    pg_heaviest_consumer consumer, uint32_t list, pg_error *error) {
    conversation_tables *tables = (conversation_tables *)self->conversation_tables;
    const pg_query_status *status = &self->host->status;
    listing job = {table, 0, UINT32_MAX, consumer.rows[list], list == PG_SIDES};
    if (!PG_CUDA(cudaMemsetAsync(tables->bins, 0, sizeof tables->bins, self->stream), error))
        return PG_DEVICE_LOST;
    bin_records<<<MOST_BLOCKS, THREADS, 0, self->stream>>>(table, tables);
    if (!list_some(self, scan, job, error))
        return PG_DEVICE_LOST;
    if (status->declined || status->table_records[list] >= table.full)
        return PG_DEVICE_DECLINED;
    if (status->records <= MOST_LISTED)
        return pg_outcome_of(hand_on_listed(self, consumer, list, error));
    for (; job.first < status->table_records[list]; job.first = job.end) {
        job.end = job.first + MOST_LISTED;
        if (!list_some(self, scan, job, error) || !hand_on_listed(self, consumer, list, error))
            return PG_DEVICE_LOST;
    }
    return PG_DEVICE_ANSWERED;
}

static bool empty(const pg_cuda_query *self, pg_table_part table, pg_error *error) {
    return PG_CUDA(cudaMemsetAsync(table.slots, 0, table.slot_count * sizeof *table.slots, self->stream),
                   error);
}

pg_device_outcome pg_query_find_heaviest(pg_query_device *device, const pg_device_selection *selection,
                                         pg_heaviest_consumer consumer, pg_error *error) {
    pg_cuda_query *self = (pg_cuda_query *)device;
    conversation_job job = {};
    pg_device_outcome outcome = pg_query_begin(self, selection, false, &job.scan, error);
    if (outcome != PG_DEVICE_ANSWERED)
        return outcome;
    if (!self->conversation_tables &&
        !(self->conversation_tables = device->allocate(device, sizeof(conversation_tables))))
        return PG_DEVICE_DECLINED;
    conversation_tables *tables = (conversation_tables *)self->conversation_tables;
    uint32_t *const counts = self->memory->status.table_records;
    job.table = {counts + PG_SIDES, tables->conversation_slots,  tables->conversations, 0,
                 2 * CONVERSATIONS, CONVERSATIONS - LATE_RECORDS};
    job.seed = pg_conversation_seed();
    pg_scan_shape shape;
    if (!empty(self, job.table, error) || !pg_query_find_packets(self, &job.scan, NULL, 0, error) ||
        !pg_query_shape(self, (const void *)count_kept_conversations, &shape, error))
        return PG_DEVICE_LOST;
    job.cache_places = shape.cache_bytes / (uint32_t)sizeof(cached_conversation);
    while (pg_query_next_launch(self, &job.scan))
        count_kept_conversations<<<PG_MIN(shape.blocks, (uint32_t)MOST_BLOCKS), shape.threads,
                                   shape.shared_bytes, self->stream>>>(job);
    outcome = rank_table(self, &job.scan, job.table, consumer, PG_SIDES, error);
    for (uint32_t side = 0; outcome == PG_DEVICE_ANSWERED && side < PG_SIDES; side++) {
        const pg_table_part hosts = {counts + side, tables->host_slots,  tables->hosts, 0,
                                     2 * HOSTS,     HOSTS - LATE_RECORDS};
        if (!empty(self, hosts, error))
            return PG_DEVICE_LOST;
        sum_hosts<<<MOST_BLOCKS, THREADS, 0, self->stream>>>(job.table, hosts, (pg_side)side, job.seed);
        outcome = rank_table(self, &job.scan, hosts, consumer, side, error);
    }
    return outcome;
}
