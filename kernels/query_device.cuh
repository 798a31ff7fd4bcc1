/* The state behind a pg_query_device, for the files that answer its questions. */
#pragma once

#include "conversation_table.cuh"
#include "cuda_check.cuh"
#include "query_scan.cuh"

enum { PG_MOST_SERIES_UPDATES = 1 << 18 };

/* What a question sends to the host. */
typedef union pg_query_results {
    struct {
        pg_counter traffic[PG_MOST_COUNTED_TICKS];
        pg_group_update series[PG_MOST_SERIES_UPDATES];
        pg_counter_update totals[PG_KEYS];
    } counts;
    pg_conversation records[PG_GATHERED_BYTES / sizeof(pg_conversation)];
    struct {
        pg_gathered_run runs[PG_MOST_GATHERED_RUNS];
        uint4 memory[PG_GATHERED_BYTES / sizeof(uint4)];
    } gathered;
} pg_query_results;

/* Zeroed before each question. */
typedef struct pg_query_status {
    pg_packet_numbers packets; /* that are in its time */
    int64_t last_time, next_time;
    uint32_t declined;
    uint32_t totals, series, records, gathered_bytes; /* in the results */
    uint32_t table_records[PG_SIDES + 1];
} pg_query_status;

typedef struct pg_query_memory {
    alignas(256) pg_query_results results;
    pg_query_status status;
    int64_t edge_times[PG_MOST_GROUPS + 1];
    uint64_t edges[PG_MOST_GROUPS + 1]; /* the first packet at each of those times or later */
    pg_rules rules[2];                  /* by whether addresses are counted */
    pg_tunnel_ports tunnel_ports;
} pg_query_memory;

typedef struct pg_query_host_memory {
    pg_query_results results;
    pg_query_status status;
} pg_query_host_memory;

typedef struct pg_allocation pg_allocation;

typedef struct pg_cuda_query {
    pg_query_device base;
    int32_t gpu, multiprocessors, most_shared;
    pg_tunnels tunnels;
    const pg_rules *rules;
    pthread_mutex_t lock; /* guards these, which last until the end */
    pg_allocation *allocations;

    /* Each is made when a question first needs it. */
    cudaStream_t stream;
    pg_query_memory *memory;
    pg_query_host_memory *host;
    void *mapped; /* the same, as the device has it */
    pg_kept_run *runs;
    pg_bpf_instruction *code;
    uint32_t run_count, run_room, code_room;
    void *counter_tables, *conversation_tables;
} pg_cuda_query;

static inline pg_device_outcome pg_outcome_of(bool well) {
    return well ? PG_DEVICE_ANSWERED : PG_DEVICE_LOST;
}

/* query_device.cu. Starts a question, and makes the scan for its kernels. */
pg_device_outcome pg_query_begin(pg_cuda_query *self, const pg_device_selection *selection,
                                 bool with_addresses, pg_scan *scan, pg_error *error);
/* Finds the selection's packets and any groups' edges, and waits for the status. */
bool pg_query_find_packets(pg_cuda_query *self, const pg_scan *scan, const int64_t *group_ends,
                           uint32_t groups, pg_error *error);
/* Copies the status, or that much of the results, to the same place on the host. Only the first waits. */
bool pg_query_fetch_status(pg_cuda_query *self, pg_error *error);
bool pg_query_fetch(pg_cuda_query *self, const void *results, size_t size, pg_error *error);

/* A block for each multiprocessor, whose shared memory is its warps' rooms and then a cache. */
typedef struct pg_scan_shape {
    uint32_t blocks, threads, shared_bytes, cache_bytes;
} pg_scan_shape;

bool pg_query_shape(const pg_cuda_query *self, const void *kernel, pg_scan_shape *shape, pg_error *error);
/* Moves the scan on to the next launch's packets, and is false after the last. They are fewer than 2^24, and
 * so few that a slow GPU with a long filter is done in a fraction of a display's watchdog time. */
bool pg_query_next_launch(const pg_cuda_query *self, pg_scan *scan);

pg_device_outcome pg_query_count(pg_query_device *device, const pg_device_selection *selection,
                                 const pg_device_counting *counting, pg_device_counts *counts,
                                 pg_error *error);
pg_device_outcome pg_query_find_heaviest(pg_query_device *device, const pg_device_selection *selection,
                                         pg_heaviest_consumer consumer, pg_error *error);
pg_device_outcome pg_query_gather(pg_query_device *device, const pg_device_selection *selection,
                                  uint32_t first, uint32_t count, pg_gathered_run *gathered, uint8_t *memory,
                                  pg_error *error);

/* The first of a warp takes places in a list for all its threads that want one. */
static __device__ __forceinline__ uint32_t pg_warp_take_place(uint32_t *count, bool wanted) {
    const uint32_t lane = threadIdx.x % PG_WARP, wanting = __ballot_sync(PG_ALL_LANES, wanted);
    const uint32_t first = lane == 0 && wanting ? atomicAdd(count, (uint32_t)__popc(wanting)) : 0;
    return __shfl_sync(PG_ALL_LANES, first, 0) + (uint32_t)__popc(wanting & ((1u << lane) - 1));
}
