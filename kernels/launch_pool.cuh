/* The memory of a launch pool, and the kernels that work on what launches have left there. */
#pragma once

#include "classify.cuh"
#include "portglow/classify/launch_pool.h"

enum {
    PG_FILTER_QUEUES = 3,  /* ticks whose records can be worked on at once */
    PG_KERNEL_PARTS = 128, /* that one kernel takes */
    PG_PART_THREADS = 256,
    PG_MOST_FETCHED = PG_LAUNCH_PACKETS
};

/* Places in the pool's records, or in its deltas. A row of blocks takes a part. */
typedef struct pg_part_list {
    uint32_t firsts[PG_KERNEL_PARTS], counts[PG_KERNEL_PARTS];
} pg_part_list;

typedef struct pg_filter_sum_room {
    pg_counter conversations[PG_MOST_FILTER_BUCKETS], hosts[PG_MOST_FILTER_BUCKETS][PG_SIDES];
} pg_filter_sum_room;

typedef struct pg_device_filter {
    pg_filter_sum_room sums;
    uint8_t passes[PG_MOST_FILTER_BUCKETS];
    uint32_t picked[PG_MOST_FETCHED], count; /* which may be more than there is room for */
} pg_device_filter;

typedef struct pg_host_filter {
    union {
        pg_filter_sum_room sums;
        alignas(256) pg_conversation records[PG_MOST_FETCHED];
    };
    uint8_t passes[PG_MOST_FILTER_BUCKETS];
    uint32_t count;
} pg_host_filter;

typedef struct pg_whole_delta {
    uint64_t values[PG_KEYS];
    uint32_t keys[PG_KEYS], count, done;
} pg_whole_delta;

typedef struct pg_pool_work {
    pg_device_filter filters[PG_FILTER_QUEUES];
    pg_launch_header header; /* of one group */
    pg_key_ranks ranks;
    pg_whole_delta merged;
} pg_pool_work;

typedef struct pg_pool_results {
    pg_host_filter filters[PG_FILTER_QUEUES];
    pg_whole_delta merged;
} pg_pool_results;

typedef struct pg_pool_queue {
    cudaStream_t stream;
    pthread_mutex_t lock;
} pg_pool_queue;

typedef struct pg_cuda_pool {
    pg_pool_device base;
    int32_t gpu;
    pg_pool_work *work;
    pg_pool_results *host, *mapped;
    pg_pool_queue queues[PG_FILTER_QUEUES + 1]; /* the last merges deltas */
    uint32_t turns;
    bool merge_failed; /* which may have left its work uncleared; under that queue's lock */
} pg_cuda_pool;

/* Lists the deltas or the records of up to `most` parts from `first` on, and returns the grid for them. */
dim3 pg_part_list_fill(pg_part_list *list, const pg_device_parts *parts, uint32_t first, uint32_t most,
                       bool deltas);

/* See pg_pool_device. None tells its fault, which the back ends meet when they count the packets again. */
bool pg_pool_sum_records(const pg_device_parts *parts, pg_filter_sums sums);
bool pg_pool_fetch_records(const pg_device_parts *parts, const uint8_t *passes,
                           pg_conversation_consumer consumer);
bool pg_pool_merge_deltas(const pg_device_parts *parts, pg_merged_consumer consumer);
