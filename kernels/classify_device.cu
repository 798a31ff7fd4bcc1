/* The stream and the memory through which one thread counts on a GPU. Every thread's calls to the driver
 * take turns, so a launch makes two: a copy, and a graph of the kernels. Its end shows in mapped memory. */
#include <stdlib.h>
#include <string.h>

#include "conversations.cuh"
#include "mapped_memory.cuh"
#include "portglow/base/timing.h"

enum {
    MOST_ENTRIES = PG_LAUNCH_PACKETS * PG_MOST_PACKET_KEYS,
    HEADER_ROOM = 1280, /* at the start of a buffer's bytes */
    TIMED_EVERY = 16    /* launches */
};

static_assert(sizeof(pg_launch_header) <= HEADER_ROOM, "the header fits before the packets");

#define POLL_WAIT (PG_MILLISECOND / 50)

/* The buffer's bytes are followed by what pg_staging_buffer_size adds. */
typedef struct staged_packets {
    alignas(256) pg_descriptor descriptors[PG_LAUNCH_PACKETS];
    uint8_t bytes[HEADER_ROOM + PG_LAUNCH_BYTES + 256];
} staged_packets;

typedef struct delta_room {
    uint64_t values[MOST_ENTRIES];
    uint32_t keys[MOST_ENTRIES];
    uint32_t counts[PG_LAUNCH_GROUPS], done;
} delta_room;

typedef struct host_memory {
    staged_packets packets[PG_STAGING_BUFFERS];
    delta_room deltas;
} host_memory;

typedef struct device_memory {
    staged_packets packets;
    delta_room deltas;
    pg_key_ranks ranks;
    pg_tunnel_ports tunnel_ports;
    pg_rules rules;
} device_memory;

/* These two are there only where conversations are counted. The kernel reads each time once, in order, so it
 * takes them from the host's memory, which saves a call to the driver. */
typedef struct host_conversations {
    alignas(256) pg_conversation records[PG_LAUNCH_PACKETS];
    int64_t times[PG_STAGING_BUFFERS][PG_LAUNCH_PACKETS];
    uint32_t counts[PG_LAUNCH_GROUPS];
} host_conversations;

typedef struct device_conversations {
    alignas(256) pg_conversation records[PG_LAUNCH_PACKETS];
    uint32_t slots[2 * PG_LAUNCH_PACKETS], counts[PG_LAUNCH_GROUPS];
} device_conversations;

typedef struct cuda_device {
    pg_classify_device base;
    int32_t gpu, multiprocessors;
    pg_tunnels tunnels;
    const pg_rules *rules;
    cudaStream_t stream;
    cudaGraphExec_t kernels;
    cudaEvent_t started, copied, finished;
    uint32_t launches;
    host_memory *host, *mapped;
    device_memory *memory;
    /* Just after those; or NULL. */
    host_conversations *host_table, *mapped_table;
    device_conversations *table;
    pg_resident_conversations *resident;
    bool keeps_runs;
} cuda_device;

static bool is_timed(const cuda_device *self) {
    return self->launches % TIMED_EVERY == 0;
}

static bool mark_time(const cuda_device *self, cudaEvent_t event, pg_error *error) {
    return !is_timed(self) || PG_CUDA(cudaEventRecord(event, self->stream), error);
}

static bool launch_kernels(cuda_device *self, const pg_launch *launch, pg_error *error) {
    if (self->resident &&
        !pg_resident_conversations_begin(self->resident, {launch->buffer.count, launch->most_bytes}, error))
        return false;
    const bool launched = PG_CUDA(cudaGraphLaunch(self->kernels, self->stream), error);
    if (self->resident)
        pg_resident_conversations_end(self->resident);
    return launched;
}

static bool start(pg_classify_device *base, const pg_launch *launch, pg_error *error) {
    cuda_device *self = (cuda_device *)base;
    const pg_staging_buffer *buffer = &launch->buffer;
    pg_launch_header header = {launch->groups, {},   ++self->launches,
                               NULL,           NULL, {launch->pooled.keys, launch->pooled.values},
                               launch->kept};
    memcpy(header.ends, launch->ends, sizeof header.ends);
    if (self->table) {
        header.times = *self->mapped_table->times + (buffer->times - *self->host_table->times);
        header.records = launch->pooled.records ? launch->pooled.records : self->mapped_table->records;
    }
    memcpy(buffer->bytes, &header, sizeof header);
    return PG_CUDA(cudaSetDevice(self->gpu), error) && mark_time(self, self->started, error) &&
           PG_CUDA(cudaMemcpyAsync(self->memory->packets.descriptors + (PG_LAUNCH_PACKETS - buffer->count),
                                   pg_staging_buffer_descriptors(buffer), pg_staging_buffer_filled(buffer),
                                   cudaMemcpyHostToDevice, self->stream),
                   error) &&
           mark_time(self, self->copied, error) && launch_kernels(self, launch, error) &&
           mark_time(self, self->finished, error);
}

/* Only the driver can tell of a fault, so it is asked now and then. */
static bool await(const cuda_device *self, pg_error *error) {
    const uint32_t *done = &self->host->deltas.done;
    for (uint32_t polls = 1; __atomic_load_n(done, __ATOMIC_ACQUIRE) != self->launches; polls++) {
        pg_cuda_await_mapping();
        const cudaError_t status = polls % 16 ? cudaErrorNotReady : cudaStreamQuery(self->stream);
        if (status != cudaErrorNotReady)
            return pg_cuda_check(status, "the kernels that count", error);
        pg_sleep(POLL_WAIT);
    }
    return true;
}

static bool add_time(pg_stage stage, cudaEvent_t from, cudaEvent_t to, pg_error *error) {
    float milliseconds = 0;
    const bool timed = PG_CUDA(cudaEventElapsedTime(&milliseconds, from, to), error);
    pg_timing_add(stage, (int64_t)(milliseconds * 1e6f) * TIMED_EVERY);
    return timed;
}

static bool finish(pg_classify_device *base, const pg_launch *launch,
                   pg_packed_delta deltas[PG_LAUNCH_GROUPS], pg_error *error) {
    cuda_device *self = (cuda_device *)base;
    if (!await(self, error) ||
        (is_timed(self) && !(PG_CUDA(cudaEventSynchronize(self->finished), error) &&
                             add_time(PG_STAGE_COPY, self->started, self->copied, error) &&
                             add_time(PG_STAGE_CLASSIFY, self->copied, self->finished, error))))
        return false;
    const delta_room *room = &self->host->deltas;
    for (uint32_t group = 0; group < launch->groups; group++) {
        const uint32_t packet = group ? launch->ends[group - 1] : 0, entry = packet * PG_MOST_PACKET_KEYS;
        deltas[group] = {room->keys + entry, room->values + entry, room->counts[group]};
        if (self->table && !self->resident)
            base->conversations[group] = {
                (launch->pooled.records ? launch->pooled.records : self->host_table->records) + packet,
                self->host_table->counts[group]};
    }
    return true;
}

/* Statuses go unchecked here alone: this is also the way out from a device that has failed. */
static void destroy(pg_classify_device *base) {
    cuda_device *self = (cuda_device *)base;
    cudaSetDevice(self->gpu);
    if (self->stream) {
        cudaStreamSynchronize(self->stream);
        cudaStreamDestroy(self->stream);
    }
    if (self->kernels)
        cudaGraphExecDestroy(self->kernels);
    const cudaEvent_t events[] = {self->started, self->copied, self->finished};
    for (size_t index = 0; index < PG_COUNT(events); index++)
        if (events[index])
            cudaEventDestroy(events[index]);
    cudaFree(self->memory);
    pg_mapped_memory_destroy(self->host, self->mapped);
    free(self);
}

static bool copy_tables(cuda_device *self, pg_error *error) {
    device_memory *memory = self->memory;
    return PG_CUDA(cudaMemcpyAsync(&memory->rules, self->rules, sizeof *self->rules, cudaMemcpyHostToDevice,
                                   self->stream),
                   error) &&
           (!self->tunnels ||
            PG_CUDA(cudaMemcpyAsync(&memory->tunnel_ports, self->tunnels, sizeof *self->tunnels,
                                    cudaMemcpyHostToDevice, self->stream),
                    error));
}

/* Before the kernels that count keys, since the last of those says that the launch is done. */
static bool launch_conversations(cuda_device *self, const pg_classify_job *keys, pg_error *error) {
    device_conversations *own = self->table;
    pg_conversation_job job = {keys->header,
                               keys->bytes,
                               keys->tunnels,
                               keys->rules,
                               keys->most_packets,
                               pg_conversation_seed(),
                               {own->counts, own->slots, own->records, 0}};
    if (self->resident) {
        job.table = pg_resident_conversations_table(self->resident);
        return pg_conversations_launch(&job, self->stream, error);
    }
    return PG_CUDA(cudaMemsetAsync(own->slots, 0, sizeof own->slots + sizeof own->counts, self->stream),
                   error) &&
           pg_conversations_launch(&job, self->stream, error) &&
           pg_copy_conversations_launch(&job, self->mapped_table->counts, self->stream, error);
}

static bool record_kernels(cuda_device *self, pg_error *error) {
    device_memory *memory = self->memory;
    delta_room *out = &self->mapped->deltas;
    pg_classify_job job = {};
    job.header = (const pg_launch_header *)memory->packets.bytes;
    job.bytes = memory->packets.bytes;
    job.tunnels = self->tunnels ? &memory->tunnel_ports : PG_TUNNELS_OUTER;
    job.rules = &memory->rules;
    job.most_packets = PG_LAUNCH_PACKETS;
    job.ranks = &memory->ranks;
    job.work = {memory->deltas.keys, memory->deltas.values};
    job.out = {out->keys, out->values};
    job.out_counts = out->counts;
    job.done = &out->done;
    if (!PG_CUDA(cudaStreamBeginCapture(self->stream, cudaStreamCaptureModeRelaxed), error))
        return false;
    const bool launched = (!self->keeps_runs || pg_keep_runs_launch(&job, self->stream, error)) &&
                          (!self->table || launch_conversations(self, &job, error)) &&
                          pg_classify_launch(job, self->multiprocessors, self->stream, error);
    cudaGraph_t graph = NULL;
    const cudaError_t captured = cudaStreamEndCapture(self->stream, &graph);
    const bool recorded = launched && pg_cuda_check(captured, "cudaStreamEndCapture", error) &&
                          PG_CUDA(cudaGraphInstantiateWithFlags(&self->kernels, graph, 0), error);
    if (graph)
        cudaGraphDestroy(graph);
    return recorded;
}

/* The first launch loads the kernels, which shows now if this build has no code for the device. */
static bool try_launch(cuda_device *self, pg_error *error) {
    pg_launch launch = {self->base.buffers[0], 1, {1}, 0, {}, {}};
    pg_packed_delta deltas[PG_LAUNCH_GROUPS];
    launch.buffer.count = 1;
    return start(&self->base, &launch, error) && finish(&self->base, &launch, deltas, error);
}

static bool allocate(cuda_device *self, bool conversations, pg_error *error) {
    const size_t host_size = sizeof(host_memory) + conversations * sizeof(host_conversations),
                 device_size = sizeof(device_memory) + conversations * sizeof(device_conversations);
    if (!PG_CUDA(cudaSetDevice(self->gpu), error) ||
        !PG_CUDA(cudaDeviceGetAttribute(&self->multiprocessors, cudaDevAttrMultiProcessorCount, self->gpu),
                 error) ||
        !pg_mapped_memory_create(host_size, (void **)&self->host, (void **)&self->mapped, error) ||
        !PG_CUDA(cudaMalloc(&self->memory, device_size), error))
        return false;
    if (conversations) {
        self->host_table = (host_conversations *)(self->host + 1);
        self->mapped_table = (host_conversations *)(self->mapped + 1);
        self->table = (device_conversations *)(self->memory + 1);
    }
    for (uint32_t index = 0; index < PG_STAGING_BUFFERS; index++) {
        pg_staging_buffer *buffer = &self->base.buffers[index];
        *buffer = pg_staging_buffer_in(&self->host->packets[index], PG_LAUNCH_PACKETS,
                                       HEADER_ROOM + PG_LAUNCH_BYTES);
        buffer->used = HEADER_ROOM;
        if (conversations)
            buffer->times = self->host_table->times[index] + PG_LAUNCH_PACKETS;
    }
    return PG_CUDA(cudaStreamCreateWithFlags(&self->stream, cudaStreamNonBlocking), error) &&
           PG_CUDA(cudaEventCreate(&self->started), error) &&
           PG_CUDA(cudaEventCreate(&self->copied), error) &&
           PG_CUDA(cudaEventCreate(&self->finished), error) &&
           PG_CUDA(cudaMemsetAsync(self->memory, 0, sizeof(device_memory), self->stream), error) &&
           copy_tables(self, error) && record_kernels(self, error) && try_launch(self, error);
}

pg_classify_device *pg_classify_device_open(const pg_classify_device_desc *desc, pg_error *error) {
    cuda_device *self = (cuda_device *)pg_alloc(1, sizeof *self);
    self->base.start = start;
    self->base.finish = finish;
    self->base.destroy = destroy;
    self->gpu = desc->gpu;
    self->tunnels = desc->tunnels;
    self->rules = desc->rules;
    self->resident = desc->resident;
    self->keeps_runs = desc->keeps_runs;
    if (allocate(self, desc->conversations, error))
        return &self->base;
    destroy(&self->base);
    return NULL;
}
