/* The most recent packets of live or stream input, in bounded memory. Every call is safe from any thread. */
#pragma once

#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

typedef struct pg_packet_ring_desc {
    uint64_t bytes;     /* 0 means 64 MiB */
    bool keep_payloads; /* otherwise each packet is cut where its headers end */
    pg_tunnels tunnels;
} pg_packet_ring_desc;

typedef struct pg_packet_ring pg_packet_ring;
typedef struct pg_packet_range pg_packet_range; /* immutable; keeps its packets, whatever the buffer drops */

pg_packet_ring *pg_packet_ring_create(const pg_packet_ring_desc *desc);
void pg_packet_ring_destroy(pg_packet_ring *recent); /* accepts NULL; excerpts may outlive it */
/* For batches that have times. It never waits for a reader. */
pg_batch_consumer pg_packet_ring_consumer(pg_packet_ring *recent);

/* How far a reader has got in each worker. Start it zeroed. */
typedef struct pg_packet_ring_cursor {
    uint64_t packets[PG_MOST_WORKERS];
} pg_packet_ring_cursor;

/* The packets with times in [from, to) that are still there. It copies none of them. With a cursor, which may
 * be NULL, it holds only packets past the cursor, and moves it on. */
pg_packet_range *pg_packet_ring_excerpt(pg_packet_ring *recent, int64_t from, int64_t to,
                                        pg_packet_ring_cursor *cursor);
/* Another hold on the same excerpt; destroy each. Accepts NULL. */
pg_packet_range *pg_packet_range_share(pg_packet_range *excerpt);
void pg_packet_range_destroy(pg_packet_range *excerpt); /* accepts NULL */
/* `from`, or later where the buffer had already dropped some of the stretch. */
int64_t pg_packet_range_start(const pg_packet_range *excerpt);
/* Shows the consumer every packet, in order of time, on worker 0. */
bool pg_packet_range_scan(const pg_packet_range *excerpt, pg_batch_consumer consumer, pg_error *error);
