/* Room on a GPU in which launches leave their deltas and conversation records until their tick is over. The
 * host then fetches the sum of the deltas, and only those records that its filter picks. Any thread. */
#pragma once

#include "portglow/classify/device.h"
#include "portglow/counters/heavy_records.h"

enum { PG_POOL_LAUNCHES = 128 };

typedef struct pg_pool_device pg_pool_device;

/* Those of one segment. Start it zeroed. */
typedef struct pg_device_parts {
    pg_launch_pool *pool;
    pg_pool_device *device;
    pg_device_part *list;
    uint32_t count;
    uint64_t records, entries;
} pg_device_parts;

typedef struct pg_merged_consumer {
    void *context;
    void (*consume)(void *context, pg_packed_delta delta); /* which lasts for the call */
} pg_merged_consumer;

/* What the GPU does with them. After a failure, their packets have to be counted again. */
struct pg_pool_device {
    pg_pool_room memory; /* for PG_LAUNCH_PACKETS in each of PG_POOL_LAUNCHES */
    /* Fills sums that have PG_MOST_FILTER_BITS. */
    bool (*sum)(const pg_device_parts *parts, pg_filter_sums sums);
    /* Gives the consumer the records that those buckets' bits want, or all for NULL. */
    bool (*fetch)(const pg_device_parts *parts, const uint8_t *passes, pg_conversation_consumer consumer);
    /* Gives the consumer the sum of the deltas, in one call. Other ticks wait meanwhile. */
    bool (*merge)(const pg_device_parts *parts, pg_merged_consumer consumer);
    void (*destroy)(pg_pool_device *device);
};

typedef pg_pool_device *pg_pool_device_opener(int32_t gpu, pg_error *error);

PG_BEGIN_C

pg_pool_device_opener pg_pool_device_open; /* NULL on failure */

/* It is out of use at first, and opens the device when it is first used. */
pg_launch_pool *pg_launch_pool_create(int32_t gpu, pg_pool_device_opener *open);
void pg_launch_pool_destroy(pg_launch_pool *pool); /* accepts NULL */
void pg_launch_pool_use(pg_launch_pool *pool, bool used);
void pg_launch_pool_give_up(pg_launch_pool *pool); /* it is never used again */

/* Room for one launch on that GPU, with one reference. Zeroed where its results must go to the host. */
pg_pool_room pg_launch_pool_take(pg_launch_pool *pool, int32_t gpu, uint64_t most_bytes);
void pg_launch_pool_release(pg_launch_pool *pool, const pg_conversation *within);

/* Each part holds a reference to its launch's room. */
void pg_device_parts_add(pg_device_parts *parts, pg_launch_pool *pool, pg_device_part part);
void pg_device_parts_clear(pg_device_parts *parts);

PG_END_C
