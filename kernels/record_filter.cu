/* Sums and picks the records that launches have left on the device: the twin of the loops in
 * src/store/summary_filter.c. A row of blocks takes a part, and a thread a record. */
#include <stdlib.h>

#include "conversations.cuh"
#include "portglow/classify/record_pool.h"

enum {
    THREADS = 256,
    QUEUES = 3,       /* ticks that can be worked on at once */
    MOST_PARTS = 128, /* that one kernel takes */
    MOST_FETCHED = PG_LAUNCH_PACKETS
};

static_assert(MOST_FETCHED * PG_RECORD_WORDS % THREADS == 0, "whole blocks copy them");

typedef struct part_list {
    const pg_conversation *memory;
    uint32_t firsts[MOST_PARTS], counts[MOST_PARTS];
} part_list;

typedef struct sum_room {
    pg_counter conversations[PG_MOST_FILTER_BUCKETS], hosts[PG_MOST_FILTER_BUCKETS][PG_SIDES];
} sum_room;

typedef struct device_queue {
    sum_room sums;
    uint8_t passes[PG_MOST_FILTER_BUCKETS];
    uint32_t picked[MOST_FETCHED], count; /* which may be more than there is room for */
} device_queue;

typedef struct host_queue {
    union {
        sum_room sums;
        alignas(256) pg_conversation records[MOST_FETCHED];
    };
    uint8_t passes[PG_MOST_FILTER_BUCKETS];
    uint32_t count;
} host_queue;

typedef struct cuda_records {
    pg_record_device base;
    int32_t gpu;
    device_queue *queues;
    host_queue *host, *mapped;
    cudaStream_t streams[QUEUES];
    pthread_mutex_t locks[QUEUES];
    uint32_t turns;
} cuda_records;

static __device__ __forceinline__ void add_atomic(pg_counter *to, pg_counter amount) {
    if (amount.packets == 0)
        return;
    atomicAdd((unsigned long long *)&to->packets, amount.packets);
    atomicAdd((unsigned long long *)&to->bytes, amount.bytes);
}

static __global__ void sum_records(const part_list parts, const pg_filter_sums sums) {
    const uint32_t index = blockIdx.x * THREADS + threadIdx.x;
    if (index >= parts.counts[blockIdx.y])
        return;
    const pg_conversation *const record = parts.memory + parts.firsts[blockIdx.y] + index;
    const pg_record_buckets buckets = pg_record_buckets_of(&record->key, sums.bits);
    PG_FOR_EACH_FILTER_SUM(sums, buckets, record, add_atomic);
}

static __global__ void pick_records(const part_list parts, bool all, device_queue *queue) {
    const uint32_t index = blockIdx.x * THREADS + threadIdx.x, number = parts.firsts[blockIdx.y] + index;
    if (index >= parts.counts[blockIdx.y] ||
        !(all || pg_filter_wants(queue->passes,
                                 pg_record_buckets_of(&parts.memory[number].key, PG_MOST_FILTER_BITS))))
        return;
    const uint32_t place = atomicAdd(&queue->count, 1);
    if (place < MOST_FETCHED)
        queue->picked[place] = number;
}

/* A thread takes a word, so that neighbours cross the bus together. */
static __global__ void copy_picked(const pg_conversation *memory, const device_queue *queue,
                                   host_queue *out) {
    const uint32_t word = blockIdx.x * THREADS + threadIdx.x, place = word / PG_RECORD_WORDS;
    if (word == 0)
        out->count = queue->count;
    if (queue->count <= MOST_FETCHED && place < queue->count)
        ((ulonglong2 *)out->records)[word] =
            ((const ulonglong2 *)&memory[queue->picked[place]])[word % PG_RECORD_WORDS];
}

/* Lists up to `most` of the parts from `first` on, and returns the grid for them. */
static dim3 list_parts(const pg_device_parts *parts, uint32_t first, uint32_t most, part_list *list) {
    const uint32_t count = PG_MIN(parts->count - first, most);
    uint32_t longest = 0;
    list->memory = parts->device->memory;
    for (uint32_t at = 0; at < count; at++) {
        list->firsts[at] = (uint32_t)(parts->list[first + at].records - list->memory);
        list->counts[at] = parts->list[first + at].count;
        longest = PG_MAX(longest, list->counts[at]);
    }
    return dim3((longest + THREADS - 1) / THREADS, count);
}

static uint32_t lock_queue(cuda_records *self) {
    const uint32_t queue = __atomic_fetch_add(&self->turns, 1, __ATOMIC_RELAXED) % QUEUES;
    pthread_mutex_lock(&self->locks[queue]);
    return queue;
}

/* Neither this nor `fetch` tells its fault, which the back ends meet when they count the packets again. */
static bool sum(const pg_device_parts *parts, pg_filter_sums sums) {
    pg_error unused, *const error = &unused;
    cuda_records *self = (cuda_records *)parts->device;
    const uint32_t queue = lock_queue(self);
    const cudaStream_t stream = self->streams[queue];
    sum_room *const room = &self->queues[queue].sums, *const out = &self->host[queue].sums;
    const size_t size = sums.hosts ? sizeof *room : sizeof room->conversations;
    bool well =
        PG_CUDA(cudaSetDevice(self->gpu), error) && PG_CUDA(cudaMemsetAsync(room, 0, size, stream), error);
    for (uint32_t first = 0; well && first < parts->count; first += MOST_PARTS) {
        part_list list;
        const dim3 grid = list_parts(parts, first, MOST_PARTS, &list);
        sum_records<<<grid, THREADS, 0, stream>>>(
            list, {room->conversations, sums.hosts ? room->hosts : NULL, PG_MOST_FILTER_BITS});
        well = pg_cuda_check(cudaGetLastError(), "the kernel that sums records", error);
    }
    well = well && PG_CUDA(cudaMemcpyAsync(out, room, size, cudaMemcpyDeviceToHost, stream), error) &&
           PG_CUDA(cudaStreamSynchronize(stream), error);
    if (well)
        memcpy(sums.conversations, out->conversations, sizeof out->conversations);
    if (well && sums.hosts)
        memcpy(sums.hosts, out->hosts, sizeof out->hosts);
    pthread_mutex_unlock(&self->locks[queue]);
    return well;
}

static bool pick(cuda_records *self, uint32_t queue, const part_list *list, dim3 grid, bool all,
                 pg_error *error) {
    const cudaStream_t stream = self->streams[queue];
    device_queue *const own = &self->queues[queue];
    if (!PG_CUDA(cudaMemsetAsync(&own->count, 0, sizeof own->count, stream), error))
        return false;
    pick_records<<<grid, THREADS, 0, stream>>>(*list, all, own);
    copy_picked<<<MOST_FETCHED * PG_RECORD_WORDS / THREADS, THREADS, 0, stream>>>(list->memory, own,
                                                                                  &self->mapped[queue]);
    return pg_cuda_check(cudaGetLastError(), "the kernels that pick records", error) &&
           PG_CUDA(cudaStreamSynchronize(stream), error);
}

/* Where too many are picked, as in a flood, it takes fewer parts at a time. One part always fits. */
static bool fetch(const pg_device_parts *parts, const uint8_t *passes, pg_conversation_consumer consumer) {
    pg_error unused, *const error = &unused;
    cuda_records *self = (cuda_records *)parts->device;
    const uint32_t queue = lock_queue(self);
    host_queue *const host = &self->host[queue];
    bool well = PG_CUDA(cudaSetDevice(self->gpu), error) &&
                (!passes ||
                 PG_CUDA(cudaMemcpyAsync(self->queues[queue].passes,
                                         memcpy(host->passes, passes, sizeof host->passes),
                                         sizeof host->passes, cudaMemcpyHostToDevice, self->streams[queue]),
                         error));
    for (uint32_t first = 0, most = MOST_PARTS; well && first < parts->count;) {
        part_list list;
        const dim3 grid = list_parts(parts, first, most, &list);
        well = pick(self, queue, &list, grid, !passes, error);
        if (well && host->count > MOST_FETCHED) {
            most = PG_MAX(grid.y * (MOST_FETCHED * 7 / 8) / host->count, 1u);
            continue;
        }
        if (well && host->count)
            consumer.consume(consumer.context, 0, {host->records, host->count});
        first += grid.y;
    }
    pthread_mutex_unlock(&self->locks[queue]);
    return well;
}

/* Statuses go unchecked, as this is also the way out from a device that has failed. */
static void destroy(pg_record_device *base) {
    cuda_records *self = (cuda_records *)base;
    cudaSetDevice(self->gpu);
    for (uint32_t queue = 0; queue < QUEUES; queue++) {
        if (self->streams[queue])
            cudaStreamDestroy(self->streams[queue]);
        pthread_mutex_destroy(&self->locks[queue]);
    }
    cudaFree(base->memory);
    cudaFree(self->queues);
    if (self->mapped)
        cudaHostUnregister(self->host);
    cudaGetLastError();
    free(self->host);
    free(self);
}

pg_record_device *pg_record_device_open(int32_t gpu, pg_error *error) {
    cuda_records *self = (cuda_records *)pg_alloc(1, sizeof *self);
    self->base = {NULL, sum, fetch, destroy};
    self->gpu = gpu;
    self->host = (host_queue *)pg_alloc_table(QUEUES * sizeof(host_queue));
    const size_t records = (size_t)PG_POOL_LAUNCHES * PG_LAUNCH_PACKETS;
    bool well =
        PG_CUDA(cudaSetDevice(gpu), error) &&
        PG_CUDA(cudaMalloc(&self->base.memory, records * sizeof(pg_conversation)), error) &&
        PG_CUDA(cudaMalloc(&self->queues, QUEUES * sizeof(device_queue)), error) &&
        PG_CUDA(cudaHostRegister(self->host, QUEUES * sizeof(host_queue), cudaHostRegisterMapped), error) &&
        PG_CUDA(cudaHostGetDevicePointer(&self->mapped, self->host, 0), error);
    for (uint32_t queue = 0; queue < QUEUES; queue++) {
        pthread_mutex_init(&self->locks[queue], NULL);
        well =
            well && PG_CUDA(cudaStreamCreateWithFlags(&self->streams[queue], cudaStreamNonBlocking), error);
    }
    if (well)
        return &self->base;
    destroy(&self->base);
    return NULL;
}
