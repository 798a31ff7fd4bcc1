/* Sums the deltas that launches have left on the device: the twin of pg_packed_merge. It takes the four
 * passes of classify.cuh, with an entry in place of a packet. */
#include "launch_pool.cuh"

/* The thread's place in the pool, or PG_ABSENT. */
static __device__ __forceinline__ uint32_t own_entry(const pg_part_list &parts) {
    const uint32_t index = blockIdx.x * PG_PART_THREADS + threadIdx.x;
    return index < parts.counts[blockIdx.y] ? parts.firsts[blockIdx.y] + index : PG_ABSENT;
}

static __global__ void mark_entries(const pg_part_list parts, const pg_pool_room memory,
                                    pg_key_ranks *ranks) {
    const uint32_t entry = own_entry(parts);
    if (entry != PG_ABSENT)
        pg_mark_key(ranks->bits[0], memory.keys[entry]);
}

static __global__ void add_entries(const pg_part_list parts, const pg_pool_room memory,
                                   const pg_key_ranks *ranks, const pg_delta_arrays sum) {
    const uint32_t entry = own_entry(parts);
    if (entry != PG_ABSENT)
        pg_add_at_rank(ranks->bits[0], ranks->before[0], sum, memory.keys[entry], memory.values[entry]);
}

static bool launch_pass(const pg_device_parts *parts, const pg_classify_job *job, bool marking,
                        cudaStream_t stream, pg_error *error) {
    for (uint32_t first = 0; first < parts->count; first += PG_KERNEL_PARTS) {
        pg_part_list list;
        const dim3 grid = pg_part_list_fill(&list, parts, first, PG_KERNEL_PARTS, true);
        if (marking)
            mark_entries<<<grid, PG_PART_THREADS, 0, stream>>>(list, parts->device->memory, job->ranks);
        else
            add_entries<<<grid, PG_PART_THREADS, 0, stream>>>(list, parts->device->memory, job->ranks,
                                                              job->work);
    }
    return pg_cuda_check(cudaGetLastError(), "the kernels that merge deltas", error);
}

bool pg_pool_merge_deltas(const pg_device_parts *parts, pg_merged_consumer consumer) {
    pg_error unused, *const error = &unused;
    pg_cuda_pool *self = (pg_cuda_pool *)parts->device;
    pg_pool_queue *const queue = &self->queues[PG_FILTER_QUEUES];
    pg_whole_delta *const out = &self->mapped->merged;
    pg_classify_job job = {};
    job.header = &self->work->header;
    job.ranks = &self->work->ranks;
    job.work = {self->work->merged.keys, self->work->merged.values};
    job.out = {out->keys, out->values};
    job.out_counts = &out->count;
    job.done = &out->done;

    pthread_mutex_lock(&queue->lock);
    const bool well = !self->merge_failed && PG_CUDA(cudaSetDevice(self->gpu), error) &&
                      launch_pass(parts, &job, true, queue->stream, error) &&
                      pg_rank_keys_launch(&job, queue->stream, error) &&
                      launch_pass(parts, &job, false, queue->stream, error) &&
                      pg_copy_deltas_launch(&job, queue->stream, error) &&
                      PG_CUDA(cudaStreamSynchronize(queue->stream), error);
    const pg_whole_delta *const merged = &self->host->merged;
    self->merge_failed = !well;
    if (well)
        consumer.consume(consumer.context, {merged->keys, merged->values, merged->count});
    pthread_mutex_unlock(&queue->lock);
    return well;
}
