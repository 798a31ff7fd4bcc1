/* The host's side of the CUDA back end. Each counter has two pinned blocks on streams of their own, so that
 * one is filled while the other is copied and classified. */
#include <stdlib.h>
#include <string.h>

#include "classify.cuh"
#include "portglow/base/timing.h"
#include "portglow/classify/staging_buffer.h"

enum {
    ROUTES = 2,
    BLOCK_DESCRIPTORS = 16 << 10,
    BLOCK_BYTES = BLOCK_DESCRIPTORS * 76,
    QUICK_ENTRIES = 2048 /* come back with the count, which spares a usual tick a second round trip */
};

#define QUICK_SIZE (offsetof(pg_drained, entries) + QUICK_ENTRIES * sizeof(pg_counter_update))

typedef struct route {
    pg_staging_buffer block;
    uint8_t *on_device;
    cudaStream_t stream;
    cudaEvent_t started, copied, classified;
    bool busy;
} route;

typedef struct cuda_counter {
    pg_backend_ops base;
    int32_t device, multiprocessors;
    pg_tunnels tunnels;
    route routes[ROUTES];
    uint32_t filling;

    uint8_t *pinned;   /* the blocks, then `quick` */
    pg_drained *quick; /* QUICK_SIZE of it */
    uint64_t *packed;
    pg_drained *drained;
    pg_counter_update *entries; /* for a delta that `quick` cannot hold; only the pages in use take memory */
} cuda_counter;

static bool add_time(pg_stage stage, cudaEvent_t from, cudaEvent_t to, pg_error *error) {
    float milliseconds = 0;
    const bool timed = PG_CUDA(cudaEventElapsedTime(&milliseconds, from, to), error);
    pg_timing_add(stage, (int64_t)(milliseconds * 1e6f));
    return timed;
}

static bool await(route *self, pg_error *error) {
    if (!self->busy)
        return true;
    self->busy = false;
    return PG_CUDA(cudaEventSynchronize(self->classified), error) &&
           add_time(PG_STAGE_COPY, self->started, self->copied, error) &&
           add_time(PG_STAGE_CLASSIFY, self->copied, self->classified, error);
}

static bool send(cuda_counter *counter, route *self, const pg_staging_buffer *block, uint8_t *on_device,
                 pg_error *error) {
    self->busy = true;
    return PG_CUDA(cudaSetDevice(counter->device), error) &&
           PG_CUDA(cudaEventRecord(self->started, self->stream), error) &&
           PG_CUDA(cudaMemcpyAsync(on_device, pg_staging_buffer_descriptors(block),
                                   pg_staging_buffer_filled(block), cudaMemcpyHostToDevice, self->stream),
                   error) &&
           PG_CUDA(cudaEventRecord(self->copied, self->stream), error) &&
           pg_classify_launch((const pg_descriptor *)on_device,
                              on_device + block->count * sizeof(pg_descriptor), block->count,
                              counter->tunnels, counter->packed, counter->multiprocessors, self->stream,
                              error) &&
           PG_CUDA(cudaEventRecord(self->classified, self->stream), error);
}

/* Sends the block that is being filled, and makes the other one ready to fill. */
static bool send_filled(cuda_counter *counter, pg_error *error) {
    route *full = &counter->routes[counter->filling];
    const pg_staging_buffer block = full->block;
    full->block.count = full->block.used = 0;
    counter->filling = (counter->filling + 1) % ROUTES;
    return (block.count == 0 || send(counter, full, &block, full->on_device, error)) &&
           await(&counter->routes[counter->filling], error);
}

/* For one packet whose headers alone are larger than a block. */
static bool send_alone(cuda_counter *counter, const pg_batch *batch, pg_error *error) {
    route *idle = &counter->routes[counter->filling];
    const size_t size = pg_staging_buffer_size(1, batch->descriptors->captured);
    void *buffer = pg_alloc(size, 1);
    pg_staging_buffer block = pg_staging_buffer_in(buffer, 1, batch->descriptors->captured);
    pg_staging_buffer_pack(&block, batch, counter->tunnels);
    uint8_t *on_device = NULL;
    const bool sent = PG_CUDA(cudaSetDevice(counter->device), error) &&
                      PG_CUDA(cudaMalloc(&on_device, size), error) &&
                      send(counter, idle, &block, on_device, error) && await(idle, error) &&
                      PG_CUDA(cudaFree(on_device), error);
    free(buffer);
    return sent;
}

static bool count(pg_backend_ops *base, const pg_batch *batch, pg_error *error) {
    cuda_counter *counter = (cuda_counter *)base;
    for (uint32_t done = 0; done < batch->count;) {
        const pg_batch rest = pg_batch_part(batch, done, batch->count - done);
        pg_staging_buffer *block = &counter->routes[counter->filling].block;
        const int64_t started = pg_now();
        done += pg_staging_buffer_pack(block, &rest, counter->tunnels);
        pg_timing_add(PG_STAGE_COPY, pg_now() - started);
        if (block->count == 0) {
            if (!send_alone(counter, &rest, error))
                return false;
            done++;
        } else if (done < batch->count && !send_filled(counter, error)) {
            return false;
        }
    }
    return true;
}

static bool drain(pg_backend_ops *base, pg_delta *delta, pg_error *error) {
    cuda_counter *counter = (cuda_counter *)base;
    route *last = &counter->routes[counter->filling];
    /* Sending waits for the other route, so the drain need only follow this one on its stream. */
    if (!send_filled(counter, error) || !PG_CUDA(cudaSetDevice(counter->device), error) ||
        !pg_drain_launch(counter->packed, counter->drained, last->stream, error) ||
        !PG_CUDA(cudaMemcpyAsync(counter->quick, counter->drained, QUICK_SIZE, cudaMemcpyDeviceToHost,
                                 last->stream),
                 error) ||
        !PG_CUDA(cudaStreamSynchronize(last->stream), error) || !await(last, error))
        return false;
    delta->count = counter->quick->count;
    delta->entries = counter->quick->entries;
    if (delta->count <= QUICK_ENTRIES)
        return true;

    delta->entries = counter->entries;
    return PG_CUDA(cudaMemcpyAsync(counter->entries, counter->drained->entries,
                                   delta->count * sizeof(pg_counter_update), cudaMemcpyDeviceToHost,
                                   last->stream),
                   error) &&
           PG_CUDA(cudaStreamSynchronize(last->stream), error);
}

/* Statuses go unchecked here alone: this is also the way out from a device that has failed. */
static void destroy(pg_backend_ops *base) {
    cuda_counter *counter = (cuda_counter *)base;
    cudaSetDevice(counter->device);
    for (route *self = counter->routes; self != counter->routes + ROUTES; self++) {
        const cudaEvent_t events[] = {self->started, self->copied, self->classified};
        cudaFree(self->on_device);
        for (size_t index = 0; index < PG_COUNT(events); index++)
            if (events[index])
                cudaEventDestroy(events[index]);
        if (self->stream)
            cudaStreamDestroy(self->stream);
    }
    cudaFree(counter->packed);
    cudaFree(counter->drained);
    cudaFreeHost(counter->pinned);
    cudaGetLastError();
    free(counter->entries);
    free(counter);
}

static bool allocate(cuda_counter *counter, pg_error *error) {
    const size_t block_size = pg_staging_buffer_size(BLOCK_DESCRIPTORS, BLOCK_BYTES);
    if (!PG_CUDA(cudaSetDevice(counter->device), error) ||
        !PG_CUDA(cudaDeviceGetAttribute(&counter->multiprocessors, cudaDevAttrMultiProcessorCount,
                                        counter->device),
                 error) ||
        !PG_CUDA(cudaMallocHost(&counter->pinned, ROUTES * block_size + QUICK_SIZE), error) ||
        !PG_CUDA(cudaMalloc(&counter->packed, PG_KEYS * sizeof(uint64_t)), error) ||
        !PG_CUDA(cudaMalloc(&counter->drained, sizeof(pg_drained)), error))
        return false;
    counter->quick = (pg_drained *)(counter->pinned + ROUTES * block_size);
    for (uint32_t index = 0; index < ROUTES; index++) {
        route *self = &counter->routes[index];
        self->block =
            pg_staging_buffer_in(counter->pinned + index * block_size, BLOCK_DESCRIPTORS, BLOCK_BYTES);
        if (!PG_CUDA(cudaMalloc(&self->on_device, block_size), error) ||
            !PG_CUDA(cudaStreamCreateWithFlags(&self->stream, cudaStreamNonBlocking), error) ||
            !PG_CUDA(cudaEventCreate(&self->started), error) ||
            !PG_CUDA(cudaEventCreate(&self->copied), error) ||
            !PG_CUDA(cudaEventCreate(&self->classified), error))
            return false;
    }
    /* The first launch loads the kernel, which shows now if this build has no code for the device. */
    cudaStream_t stream = counter->routes->stream;
    return PG_CUDA(cudaMemsetAsync(counter->packed, 0, PG_KEYS * sizeof(uint64_t), stream), error) &&
           PG_CUDA(cudaMemsetAsync(counter->drained, 0, sizeof(pg_drained), stream), error) &&
           pg_classify_launch(NULL, NULL, 0, counter->tunnels, counter->packed, counter->multiprocessors,
                              stream, error) &&
           pg_drain_launch(counter->packed, counter->drained, stream, error) &&
           PG_CUDA(cudaStreamSynchronize(stream), error);
}

pg_backend_ops *pg_backend_create_cuda(int32_t device, pg_tunnels tunnels, pg_error *error) {
    cuda_counter *counter = (cuda_counter *)pg_alloc(1, sizeof *counter);
    counter->base.count = count;
    counter->base.drain = drain;
    counter->base.destroy = destroy;
    counter->device = device;
    counter->tunnels = tunnels;
    counter->entries = (pg_counter_update *)pg_realloc(NULL, PG_KEYS, sizeof(pg_counter_update));
    if (allocate(counter, error))
        return &counter->base;
    destroy(&counter->base);
    return NULL;
}
