/* Opens and closes the GPU's side of a launch pool. */
#include "launch_pool.cuh"

#include "mapped_memory.cuh"

dim3 pg_part_list_fill(pg_part_list *list, const pg_device_parts *parts, uint32_t first, uint32_t most,
                       bool deltas) {
    const pg_pool_room *memory = &parts->device->memory;
    const uint32_t count = PG_MIN(parts->count - first, most);
    uint32_t longest = 1;
    for (uint32_t at = 0; at < count; at++) {
        const pg_device_part *part = &parts->list[first + at];
        list->firsts[at] = (uint32_t)(part->records - memory->records) * (deltas ? PG_POOLED_ENTRIES : 1);
        list->counts[at] = deltas ? part->entries : part->count;
        longest = PG_MAX(longest, list->counts[at]);
    }
    return dim3((longest + PG_PART_THREADS - 1) / PG_PART_THREADS, count);
}

/* Statuses go unchecked, as this is also the way out from a device that has failed. */
static void destroy(pg_pool_device *base) {
    pg_cuda_pool *self = (pg_cuda_pool *)base;
    cudaSetDevice(self->gpu);
    for (pg_pool_queue *queue = self->queues; queue != self->queues + PG_COUNT(self->queues); queue++) {
        if (queue->stream)
            cudaStreamDestroy(queue->stream);
        pthread_mutex_destroy(&queue->lock);
    }
    cudaFree(base->memory.records);
    cudaFree(self->work);
    pg_mapped_memory_destroy(self->host, self->mapped);
    free(self);
}

static bool allocate(pg_cuda_pool *self, pg_error *error) {
    const size_t records = (size_t)PG_POOL_LAUNCHES * PG_LAUNCH_PACKETS,
                 entries = records * PG_POOLED_ENTRIES;
    pg_pool_room *memory = &self->base.memory;
    const size_t size =
        records * sizeof *memory->records + entries * (sizeof *memory->values + sizeof *memory->keys);
    if (!PG_CUDA(cudaMalloc(&memory->records, size), error))
        return false;
    memory->values = (uint64_t *)(memory->records + records);
    memory->keys = (uint32_t *)(memory->values + entries);

    const cudaStream_t stream = self->queues[PG_FILTER_QUEUES].stream;
    static const uint32_t one_group = 1;
    return pg_mapped_memory_create(sizeof *self->host, (void **)&self->host, (void **)&self->mapped, error) &&
           PG_CUDA(cudaMalloc(&self->work, sizeof *self->work), error) &&
           PG_CUDA(cudaMemsetAsync(self->work, 0, sizeof *self->work, stream), error) &&
           PG_CUDA(cudaMemcpyAsync(&self->work->header.groups, &one_group, sizeof one_group,
                                   cudaMemcpyHostToDevice, stream),
                   error) &&
           PG_CUDA(cudaStreamSynchronize(stream), error);
}

pg_pool_device *pg_pool_device_open(int32_t gpu, pg_error *error) {
    pg_cuda_pool *self = (pg_cuda_pool *)pg_alloc(1, sizeof *self);
    self->base = {{}, pg_pool_sum_records, pg_pool_fetch_records, pg_pool_merge_deltas, destroy};
    self->gpu = gpu;
    bool well = PG_CUDA(cudaSetDevice(gpu), error);
    for (pg_pool_queue *queue = self->queues; queue != self->queues + PG_COUNT(self->queues); queue++) {
        pthread_mutex_init(&queue->lock, NULL);
        well = well && PG_CUDA(cudaStreamCreateWithFlags(&queue->stream, cudaStreamNonBlocking), error);
    }
    if (well && allocate(self, error))
        return &self->base;
    destroy(&self->base);
    return NULL;
}
