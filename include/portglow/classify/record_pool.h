/* Room on a GPU in which launches leave their conversation records until their tick is over. The host then
 * fetches only those that its filter picks. Any thread. */
#pragma once

#include "portglow/classify/classifier.h"
#include "portglow/counters/conversation_filter.h"

enum { PG_POOL_LAUNCHES = 128 };

typedef struct pg_record_device pg_record_device;

/* Those of one segment. Start it zeroed. */
typedef struct pg_device_parts {
    pg_record_pool *pool;
    pg_record_device *device;
    pg_device_part *list;
    uint32_t count;
    uint64_t records;
} pg_device_parts;

/* What the GPU does with them. After a failure, their packets have to be counted again. */
struct pg_record_device {
    pg_conversation *memory; /* the device's, with PG_LAUNCH_PACKETS records for each of PG_POOL_LAUNCHES */
    /* Fills sums that have PG_MOST_FILTER_BITS. */
    bool (*sum)(const pg_device_parts *parts, pg_filter_sums sums);
    /* Gives the consumer the records that those buckets' bits want, or all for NULL. */
    bool (*fetch)(const pg_device_parts *parts, const uint8_t *passes, pg_conversation_consumer consumer);
    void (*destroy)(pg_record_device *device);
};

typedef pg_record_device *pg_record_device_opener(int32_t gpu, pg_error *error);

PG_BEGIN_C

pg_record_device_opener pg_record_device_open; /* NULL on failure */

/* It is out of use at first, and opens the device when it is first used. */
pg_record_pool *pg_record_pool_create(int32_t gpu, pg_record_device_opener *open);
void pg_record_pool_destroy(pg_record_pool *pool); /* accepts NULL */
void pg_record_pool_use(pg_record_pool *pool, bool used);
void pg_record_pool_give_up(pg_record_pool *pool); /* it is never used again */

/* Room for one launch on that GPU, with one reference. NULL where its records must go to the host. */
pg_conversation *pg_record_pool_take(pg_record_pool *pool, int32_t gpu);
void pg_record_pool_release(pg_record_pool *pool, const pg_conversation *within);

/* Each part holds a reference to its launch's room. */
void pg_device_parts_add(pg_device_parts *parts, pg_record_pool *pool, pg_device_part part);
void pg_device_parts_clear(pg_device_parts *parts);

PG_END_C
