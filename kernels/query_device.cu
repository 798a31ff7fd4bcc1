/* The memory of kept headers on a GPU, and what all questions about them have in common. */
#include <stdlib.h>

#include "mapped_memory.cuh"
#include "portglow/counters/packed.h"
#include "query_device.cuh"

enum {
    EDGE_THREADS = 64,
    MOST_SHARED = 176 << 10, /* leaves the rest of a large cache to the tables of rules */
    STEPS_A_MULTIPROCESSOR = 1 << 24,
    STEPS_BESIDE_FILTER = 64
};

struct pg_allocation {
    pg_allocation *next;
    void *memory;
};

static uint8_t *allocate(pg_query_device *device, size_t size) {
    pg_cuda_query *self = (pg_cuda_query *)device;
    void *memory = NULL;
    pg_error error;
    if (!PG_CUDA(cudaSetDevice(self->gpu), &error) || !PG_CUDA(cudaMalloc(&memory, size), &error))
        return NULL;
    pg_allocation *made = (pg_allocation *)pg_alloc(1, sizeof *made);
    pthread_mutex_lock(&self->lock);
    *made = {self->allocations, memory};
    self->allocations = made;
    pthread_mutex_unlock(&self->lock);
    return (uint8_t *)memory;
}

static bool send(const pg_cuda_query *self, void *to, const void *from, size_t size, pg_error *error) {
    return size == 0 || PG_CUDA(cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, self->stream), error);
}

static bool send_tables(const pg_cuda_query *self, pg_query_memory *memory, pg_error *error) {
    return send(self, &memory->rules[false], self->rules, sizeof *self->rules, error) &&
           send(self, &memory->rules[true], self->rules, sizeof *self->rules, error) &&
           PG_CUDA(cudaMemsetAsync(&memory->rules[false].cells.counted, 0, sizeof(bool), self->stream),
                   error) &&
           send(self, &memory->tunnel_ports, self->tunnels, self->tunnels ? sizeof *self->tunnels : 0, error);
}

static pg_device_outcome prepare(pg_cuda_query *self, pg_error *error) {
    if (!PG_CUDA(cudaSetDevice(self->gpu), error))
        return PG_DEVICE_LOST;
    if (self->memory)
        return PG_DEVICE_ANSWERED;
    self->memory = (pg_query_memory *)allocate(&self->base, sizeof *self->memory);
    if (!self->memory)
        return PG_DEVICE_DECLINED;
    return pg_outcome_of(
        PG_CUDA(cudaStreamCreateWithFlags(&self->stream, cudaStreamNonBlocking), error) &&
        pg_mapped_memory_create(sizeof *self->host, (void **)&self->host, &self->mapped, error) &&
        send_tables(self, self->memory, error));
}

/* A list that is outgrown is not freed, which would wait for every stream. It is a quarter of the next. */
static pg_device_outcome add_runs(pg_query_device *device, const pg_kept_run *runs, uint32_t count,
                                  pg_error *error) {
    pg_cuda_query *self = (pg_cuda_query *)device;
    const pg_device_outcome prepared = prepare(self, error);
    if (prepared != PG_DEVICE_ANSWERED)
        return prepared;
    if (self->run_count + count > self->run_room) {
        const uint32_t room = 4 * (self->run_count + count);
        pg_kept_run *larger = (pg_kept_run *)allocate(device, room * sizeof *runs);
        if (!larger)
            return PG_DEVICE_DECLINED;
        if (self->run_count && !PG_CUDA(cudaMemcpyAsync(larger, self->runs, self->run_count * sizeof *runs,
                                                        cudaMemcpyDeviceToDevice, self->stream),
                                        error))
            return PG_DEVICE_LOST;
        self->runs = larger;
        self->run_room = room;
    }
    self->run_count += count;
    return pg_outcome_of(send(self, self->runs + self->run_count - count, runs, count * sizeof *runs, error));
}

pg_device_outcome pg_query_begin(pg_cuda_query *self, const pg_device_selection *selection,
                                 bool with_addresses, pg_scan *scan, pg_error *error) {
    const pg_device_outcome prepared = prepare(self, error);
    const pg_bpf_code code = selection->code;
    if (prepared != PG_DEVICE_ANSWERED)
        return prepared;
    if (code.count > self->code_room) {
        const uint32_t room = PG_MAX(4 * code.count, 4096u);
        self->code = (pg_bpf_instruction *)allocate(&self->base, room * sizeof *code.list);
        self->code_room = self->code ? room : 0;
        if (!self->code)
            return PG_DEVICE_DECLINED;
    }
    pg_query_memory *memory = self->memory;
    *scan = {*selection,
             self->runs,
             self->run_count,
             self->tunnels ? &memory->tunnel_ports : PG_TUNNELS_OUTER,
             &memory->rules[with_addresses],
             &memory->status.declined,
             0,
             0};
    scan->selection.code.list = self->code;
    return pg_outcome_of(
        send(self, self->code, code.list, code.count * sizeof *code.list, error) &&
        PG_CUDA(cudaMemsetAsync(&memory->status, 0, sizeof memory->status, self->stream), error));
}

/* A thread an edge. The first and the last are the selection's own. */
static __global__ void find_edges(const pg_scan scan, pg_query_memory *memory, uint32_t last) {
    const uint32_t edge = blockIdx.x * EDGE_THREADS + threadIdx.x;
    if (edge > last)
        return;
    const int64_t time = edge == 0      ? scan.selection.from
                         : edge == last ? scan.selection.to
                                        : memory->edge_times[edge];
    const pg_kept_run *run = scan.runs + pg_first_run_at(scan.runs, scan.run_count, time);
    uint64_t packet =
        scan.run_count ? scan.runs[scan.run_count - 1].first_packet + scan.runs[scan.run_count - 1].count : 0;
    int64_t its_time = PG_FOREVER;
    if (run != scan.runs + scan.run_count) {
        const pg_batch batch = pg_kept_run_batch(run);
        const uint32_t at = pg_batch_first_at(&batch, time);
        packet = run->first_packet + at;
        its_time = run->times[at];
    }
    memory->edges[edge] = packet;
    pg_query_status *status = &memory->status;
    if (edge == 0) {
        status->packets.first = packet;
    } else if (edge == last) {
        status->packets.end = packet;
        status->next_time = its_time;
        status->last_time = packet ? pg_time_of_packet(scan, packet - 1) : 0;
    }
}

bool pg_query_find_packets(pg_cuda_query *self, const pg_scan *scan, const int64_t *group_ends,
                           uint32_t groups, pg_error *error) {
    const uint32_t last = PG_MAX(groups, 1u);
    if (!send(self, self->memory->edge_times + 1, group_ends, (last - 1) * sizeof *group_ends, error))
        return false;
    find_edges<<<last / EDGE_THREADS + 1, EDGE_THREADS, 0, self->stream>>>(*scan, self->memory, last);
    return pg_cuda_check(cudaGetLastError(), "the kernel that finds packets by time", error) &&
           pg_query_fetch_status(self, error);
}

bool pg_query_fetch_status(pg_cuda_query *self, pg_error *error) {
    return PG_CUDA(cudaMemcpyAsync(&self->host->status, &self->memory->status, sizeof self->host->status,
                                   cudaMemcpyDeviceToHost, self->stream),
                   error) &&
           PG_CUDA(cudaStreamSynchronize(self->stream), error);
}

bool pg_query_fetch(pg_cuda_query *self, const void *results, size_t size, pg_error *error) {
    uint8_t *to =
        (uint8_t *)&self->host->results + ((const uint8_t *)results - (uint8_t *)&self->memory->results);
    return size == 0 ||
           PG_CUDA(cudaMemcpyAsync(to, results, size, cudaMemcpyDeviceToHost, self->stream), error);
}

bool pg_query_shape(const pg_cuda_query *self, const void *kernel, pg_scan_shape *shape, pg_error *error) {
    const uint32_t shared = (uint32_t)PG_MIN(self->most_shared, (int32_t)MOST_SHARED),
                   warps = PG_MIN(shared / 8 * 5 / PG_WARP_ROOM, (uint32_t)PG_MOST_SCAN_THREADS / PG_WARP);
    *shape = {(uint32_t)self->multiprocessors, warps * PG_WARP, shared, shared - warps * PG_WARP_ROOM};
    return PG_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)shared),
                   error);
}

bool pg_query_next_launch(const pg_cuda_query *self, pg_scan *scan) {
    const pg_packet_numbers all = self->host->status.packets;
    const uint64_t most = (uint64_t)self->multiprocessors * STEPS_A_MULTIPROCESSOR /
                          (scan->selection.code.count + STEPS_BESIDE_FILTER);
    scan->first = PG_MAX(scan->end, all.first);
    scan->end = PG_MIN(scan->first + PG_CLAMP(most, 1, PG_PACKED_MOST_PACKETS), all.end);
    return scan->first < scan->end;
}

/* Statuses go unchecked, as this is also the way out from a device that has failed. */
static void destroy(pg_query_device *device) {
    pg_cuda_query *self = (pg_cuda_query *)device;
    cudaSetDevice(self->gpu);
    if (self->stream)
        cudaStreamDestroy(self->stream);
    for (pg_allocation *each = self->allocations, *next; each; each = next) {
        next = each->next;
        cudaFree(each->memory);
        free(each);
    }
    pg_mapped_memory_destroy(self->host, self->mapped);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

pg_query_device *pg_query_device_open(int32_t gpu, pg_tunnels tunnels, const pg_rules *rules,
                                      pg_error *error) {
    pg_cuda_query *self = (pg_cuda_query *)pg_alloc(1, sizeof *self);
    self->base = {0,
                  0,
                  allocate,

                  add_runs,
                  pg_query_count,
                  pg_query_find_heaviest,
                  pg_query_gather,
                  destroy};
    self->gpu = gpu;
    self->tunnels = tunnels;
    self->rules = pg_rules_or_default(rules);
    pthread_mutex_init(&self->lock, NULL);
    if (PG_CUDA(cudaSetDevice(gpu), error) &&
        PG_CUDA(cudaMemGetInfo(&self->base.free_memory, &self->base.memory), error) &&
        PG_CUDA(cudaDeviceGetAttribute(&self->multiprocessors, cudaDevAttrMultiProcessorCount, gpu), error) &&
        PG_CUDA(cudaDeviceGetAttribute(&self->most_shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu),
                error))
        return &self->base;
    destroy(&self->base);
    return NULL;
}
