/* One thread's share of a GPU: its stream, its copy of the payloads, and the way its hits come back. */
#include <stdlib.h>

#include "search_device.cuh"

enum { GATHER_BLOCKS = 32, GATHER_THREADS = 256, TABLE_ALIGNMENT = 256 };

/* Writes the hits straight to the host, so that no copy has to wait for their count, and empties the set. */
static __global__ void gather(pg_hit_set set, uint32_t *next_count, pg_hit *found) {
    const uint32_t count = *set.count, first = blockIdx.x * GATHER_THREADS + threadIdx.x;
    if (first == 0) {
        found[0] = count;
        *next_count = 0;
    }
    for (uint32_t i = first; i < (count > set.room ? 2 * set.room : count);
         i += GATHER_BLOCKS * GATHER_THREADS) {
        const uint32_t slot = count > set.room ? i : set.listed[i];
        if (count <= set.room)
            found[1 + i] = set.slots[slot];
        set.slots[slot] = UINT64_MAX;
    }
}

pg_device *pg_device_create(int32_t gpu, uint32_t most_hits, pg_error *error) {
    pg_device *device = (pg_device *)pg_alloc(1, sizeof *device);
    pg_hit_set *set = &device->set;
    const size_t slots_size = 2 * (size_t)most_hits * sizeof(pg_hit);
    device->gpu = gpu;
    set->room = most_hits;
    if (pg_gpu_count(error) > 0 && PG_CUDA(cudaSetDevice(gpu), error) &&
        PG_CUDA(cudaStreamCreateWithFlags(&device->stream, cudaStreamNonBlocking), error) &&
        PG_CUDA(cudaMalloc(&set->slots, slots_size + (most_hits + 2) * sizeof(uint32_t)), error) &&
        PG_CUDA(cudaMemsetAsync(set->slots, 0xff, slots_size, device->stream), error) &&
        PG_CUDA(cudaHostAlloc(&device->found, (most_hits + 1) * sizeof(pg_hit), cudaHostAllocMapped),
                error)) {
        set->listed = (uint32_t *)(set->slots + 2 * (size_t)most_hits);
        set->count = set->listed + most_hits;
        device->next_count = set->count + 1;
        if (PG_CUDA(cudaMemsetAsync(set->count, 0, sizeof(uint32_t), device->stream), error))
            return device;
    }
    pg_device_destroy(device);
    return NULL;
}

/* Nothing can be done about a fault here, and one that matters has been reported already. */
void pg_device_destroy(pg_device *device) {
    if (!device)
        return;
    if (device->stream) {
        cudaSetDevice(device->gpu);
        cudaStreamSynchronize(device->stream);
        void *const owned[] = {device->set.slots,     device->bytes.memory,        device->starts.memory,
                               device->tables.memory, device->shards.memory,       device->query_bytes.memory,
                               device->leads.memory,  device->query_starts.memory, device->query_rows.memory};
        for (size_t i = 0; i < PG_COUNT(owned); i++)
            cudaFree(owned[i]);
        cudaFreeHost(device->found);
        if (device->pinned)
            cudaHostUnregister(device->pinned);
        cudaStreamDestroy(device->stream);
        cudaGetLastError();
    }
    free(device);
}

bool pg_device_reserve(pg_device *device, pg_device_buffer *buffer, size_t size, pg_error *error) {
    if (size <= buffer->size)
        return true;
    const pg_device_buffer old = *buffer;
    const size_t room = size + size / 8;
    *buffer = {};
    if ((old.memory && !PG_CUDA(cudaFree(old.memory), error)) ||
        !PG_CUDA(cudaMalloc(&buffer->memory, room), error))
        return false;
    buffer->size = room;
    return PG_CUDA(cudaMemsetAsync(buffer->memory, 0, room, device->stream), error);
}

/* Where the starts go, so that one copy takes them along with the bytes. */
static size_t starts_offset(size_t end) {
    return (end + PG_STRING_POOL_MARGIN + 3) / 4 * 4;
}

bool pg_device_pin(pg_device *device, const pg_string_pool *payloads, size_t most_bytes,
                   uint32_t most_payloads, pg_error *error) {
    const size_t size =
        starts_offset(PG_STRING_POOL_MARGIN + most_bytes) + (most_payloads + 1) * sizeof(uint32_t);
    if (!PG_CUDA(cudaSetDevice(device->gpu), error) ||
        !PG_CUDA(cudaHostRegister(payloads->bytes, size, cudaHostRegisterDefault), error))
        return false;
    device->pinned = payloads->bytes;
    return pg_device_reserve(device, &device->bytes, size, error);
}

bool pg_device_copy_pool(pg_device *device, const pg_string_pool *pool, pg_device_buffer *bytes,
                         pg_device_buffer *starts, pg_string_pool *copy, pg_error *error) {
    const size_t starts_size = (pool->count + 1) * sizeof(uint32_t);
    if (!PG_CUDA(cudaSetDevice(device->gpu), error) ||
        !pg_device_reserve(device, bytes, pool->starts[pool->count] + PG_STRING_POOL_MARGIN, error) ||
        !pg_device_reserve(device, starts, starts_size, error))
        return false;
    *copy = {(uint8_t *)bytes->memory, (uint32_t *)starts->memory, pool->count};

    return PG_CUDA(cudaMemcpyAsync(copy->starts, pool->starts, starts_size, cudaMemcpyHostToDevice,
                                   device->stream),
                   error) &&
           PG_CUDA(cudaMemcpyAsync(copy->bytes + pool->starts[0], pool->bytes + pool->starts[0],
                                   pg_string_pool_size(pool), cudaMemcpyHostToDevice, device->stream),
                   error);
}

bool pg_device_load(pg_device *device, const pg_string_pool *payloads, pg_error *error) {
    if (payloads->bytes != device->pinned)
        return pg_device_copy_pool(device, payloads, &device->bytes, &device->starts, &device->payloads,
                                   error);
    const size_t offset = starts_offset(payloads->starts[payloads->count]),
                 size = (payloads->count + 1) * sizeof(uint32_t);
    uint8_t *bytes = (uint8_t *)device->bytes.memory;
    memcpy(payloads->bytes + offset, payloads->starts, size);
    device->payloads = {bytes, (uint32_t *)(bytes + offset), payloads->count};
    return PG_CUDA(cudaSetDevice(device->gpu), error) &&
           PG_CUDA(
               cudaMemcpyAsync(bytes, payloads->bytes, offset + size, cudaMemcpyHostToDevice, device->stream),
               error);
}

bool pg_device_end_run(pg_device *device, pg_error *error) {
    if (!PG_CUDA(cudaGetLastError(), error))
        return false;
    uint32_t *const next_count = device->next_count;
    gather<<<GATHER_BLOCKS, GATHER_THREADS, 0, device->stream>>>(device->set, next_count, device->found);
    device->next_count = device->set.count;
    device->set.count = next_count;
    return PG_CUDA(cudaGetLastError(), error);
}

bool pg_device_wait(pg_device *device, pg_device_hits *hits, pg_error *error) {
    if (!PG_CUDA(cudaStreamSynchronize(device->stream), error))
        return false;
    const bool overflowed = device->found[0] > device->set.room;
    *hits = {device->found + 1, overflowed ? 0 : (uint32_t)device->found[0], overflowed};
    return true;
}

size_t pg_tables_size(const pg_table *tables, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += (tables[i].size + TABLE_ALIGNMENT - 1) / TABLE_ALIGNMENT * TABLE_ALIGNMENT;
    return size;
}

bool pg_tables_upload(const pg_table *tables, size_t count, uint8_t *to, cudaStream_t stream,
                      pg_error *error) {
    for (size_t i = 0; i < count; to += pg_tables_size(&tables[i++], 1)) {
        const void *from;
        memcpy(&from, tables[i].pointer, sizeof from);
        if (!from)
            continue;
        if (!PG_CUDA(cudaMemcpyAsync(to, from, tables[i].size, cudaMemcpyHostToDevice, stream), error))
            return false;
        memcpy(tables[i].pointer, &to, sizeof to);
    }
    return true;
}
