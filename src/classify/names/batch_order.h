/* Which packets have been scanned, and what waits until all before it have been. No thread ever waits here
 * for another. Any thread. */
#pragma once

#include <sys/queue.h>

#include "portglow/base/base.h"

typedef struct pg_held {
    TAILQ_ENTRY(pg_held) in_order;
    uint64_t first_packet;
    size_t size; /* of `bytes` */
    uint64_t bytes[];
} pg_held;

typedef enum pg_turn {
    PG_TURN_NOW,   /* every earlier packet has been scanned */
    PG_TURN_EARLY, /* some have not */
    PG_TURN_LATE   /* later packets have stopped waiting for these */
} pg_turn;

typedef struct pg_batch_order pg_batch_order;

pg_batch_order *pg_batch_order_create(void);
void pg_batch_order_destroy(pg_batch_order *order);

pg_turn pg_batch_order_scanned(pg_batch_order *order, uint64_t first_packet, uint32_t count);
/* Takes over what pg_alloc gave. Where too much is held or for too long, as after a seek, the oldest stops
 * waiting. */
void pg_batch_order_hold(pg_batch_order *order, pg_held *held);
/* One whose turn has come, for the caller to free; or NULL. */
pg_held *pg_batch_order_release(pg_batch_order *order);
