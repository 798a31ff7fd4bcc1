/* Sums and picks the records that launches have left on the device: the twin of the loops in
 * src/store/summary_candidates.c. A row of blocks takes a part, and a thread a record. */
#include <string.h>

#include "conversations.cuh"
#include "launch_pool.cuh"

static_assert(PG_MOST_FETCHED * PG_RECORD_WORDS % PG_PART_THREADS == 0, "whole blocks copy them");

static __device__ __forceinline__ void add_atomic(pg_counter *to, pg_counter amount) {
    if (amount.packets == 0)
        return;
    atomicAdd((unsigned long long *)&to->packets, amount.packets);
    atomicAdd((unsigned long long *)&to->bytes, amount.bytes);
}

static __global__ void sum_records(const pg_part_list parts, const pg_conversation *memory,
                                   const pg_filter_sums sums) {
    const uint32_t index = blockIdx.x * PG_PART_THREADS + threadIdx.x;
    if (index >= parts.counts[blockIdx.y])
        return;
    const pg_conversation *const record = memory + parts.firsts[blockIdx.y] + index;
    const pg_record_buckets buckets = pg_record_buckets_of(&record->key, sums.bits);
    PG_FOR_EACH_FILTER_SUM(sums, buckets, record, add_atomic);
}

static __global__ void pick_records(const pg_part_list parts, const pg_conversation *memory, bool all,
                                    pg_device_filter *queue) {
    const uint32_t index = blockIdx.x * PG_PART_THREADS + threadIdx.x,
                   number = parts.firsts[blockIdx.y] + index;
    if (index >= parts.counts[blockIdx.y] ||
        !(all ||
          pg_filter_wants(queue->passes, pg_record_buckets_of(&memory[number].key, PG_MOST_FILTER_BITS))))
        return;
    const uint32_t place = atomicAdd(&queue->count, 1);
    if (place < PG_MOST_FETCHED)
        queue->picked[place] = number;
}

/* A thread takes a word, so that neighbours cross the bus together. */
static __global__ void copy_picked(const pg_conversation *memory, const pg_device_filter *queue,
                                   pg_host_filter *out) {
    const uint32_t word = blockIdx.x * PG_PART_THREADS + threadIdx.x, place = word / PG_RECORD_WORDS;
    if (word == 0)
        out->count = queue->count;
    if (queue->count <= PG_MOST_FETCHED && place < queue->count)
        ((ulonglong2 *)out->records)[word] =
            ((const ulonglong2 *)&memory[queue->picked[place]])[word % PG_RECORD_WORDS];
}

static uint32_t lock_queue(pg_cuda_pool *self) {
    const uint32_t queue = __atomic_fetch_add(&self->turns, 1, __ATOMIC_RELAXED) % PG_FILTER_QUEUES;
    pthread_mutex_lock(&self->queues[queue].lock);
    return queue;
}

bool pg_pool_sum_records(const pg_device_parts *parts, pg_filter_sums sums) {
    pg_error unused, *const error = &unused;
    pg_cuda_pool *self = (pg_cuda_pool *)parts->device;
    const uint32_t queue = lock_queue(self);
    const cudaStream_t stream = self->queues[queue].stream;
    pg_filter_sum_room *const room = &self->work->filters[queue].sums, *const out =
                                                                           &self->host->filters[queue].sums;
    const size_t size = sums.hosts ? sizeof *room : sizeof room->conversations;
    bool well =
        PG_CUDA(cudaSetDevice(self->gpu), error) && PG_CUDA(cudaMemsetAsync(room, 0, size, stream), error);
    for (uint32_t first = 0; well && first < parts->count; first += PG_KERNEL_PARTS) {
        pg_part_list list;
        const dim3 grid = pg_part_list_fill(&list, parts, first, PG_KERNEL_PARTS, false);
        sum_records<<<grid, PG_PART_THREADS, 0, stream>>>(
            list, self->base.memory.records,
            {room->conversations, sums.hosts ? room->hosts : NULL, PG_MOST_FILTER_BITS});
        well = pg_cuda_check(cudaGetLastError(), "the kernel that sums records", error);
    }
    well = well && PG_CUDA(cudaMemcpyAsync(out, room, size, cudaMemcpyDeviceToHost, stream), error) &&
           PG_CUDA(cudaStreamSynchronize(stream), error);
    if (well)
        memcpy(sums.conversations, out->conversations, sizeof out->conversations);
    if (well && sums.hosts)
        memcpy(sums.hosts, out->hosts, sizeof out->hosts);
    pthread_mutex_unlock(&self->queues[queue].lock);
    return well;
}

static bool pick(pg_cuda_pool *self, uint32_t queue, const pg_part_list *list, dim3 grid, bool all,
                 pg_error *error) {
    const cudaStream_t stream = self->queues[queue].stream;
    pg_device_filter *const own = &self->work->filters[queue];
    if (!PG_CUDA(cudaMemsetAsync(&own->count, 0, sizeof own->count, stream), error))
        return false;
    pick_records<<<grid, PG_PART_THREADS, 0, stream>>>(*list, self->base.memory.records, all, own);
    copy_picked<<<PG_MOST_FETCHED * PG_RECORD_WORDS / PG_PART_THREADS, PG_PART_THREADS, 0, stream>>>(
        self->base.memory.records, own, &self->mapped->filters[queue]);
    return pg_cuda_check(cudaGetLastError(), "the kernels that pick records", error) &&
           PG_CUDA(cudaStreamSynchronize(stream), error);
}

/* Where too many are picked, as in a flood, it takes fewer parts at a time. One part always fits. */
bool pg_pool_fetch_records(const pg_device_parts *parts, const uint8_t *passes,
                           pg_conversation_consumer consumer) {
    pg_error unused, *const error = &unused;
    pg_cuda_pool *self = (pg_cuda_pool *)parts->device;
    const uint32_t queue = lock_queue(self);
    pg_host_filter *const host = &self->host->filters[queue];
    bool well = PG_CUDA(cudaSetDevice(self->gpu), error) &&
                (!passes || PG_CUDA(cudaMemcpyAsync(self->work->filters[queue].passes,
                                                    memcpy(host->passes, passes, sizeof host->passes),
                                                    sizeof host->passes, cudaMemcpyHostToDevice,
                                                    self->queues[queue].stream),
                                    error));
    for (uint32_t first = 0, most = PG_KERNEL_PARTS; well && first < parts->count;) {
        pg_part_list list;
        const dim3 grid = pg_part_list_fill(&list, parts, first, most, false);
        well = pick(self, queue, &list, grid, !passes, error);
        if (well && host->count > PG_MOST_FETCHED) {
            most = PG_MAX(grid.y * (PG_MOST_FETCHED * 7 / 8) / host->count, 1u);
            continue;
        }
        if (well && host->count)
            consumer.consume(consumer.context, 0, {host->records, host->count});
        first += grid.y;
    }
    pthread_mutex_unlock(&self->queues[queue].lock);
    return well;
}
