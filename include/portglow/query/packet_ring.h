/* The most recent packets of live or stream input, in bounded memory. Every call is safe from any thread. */
#pragma once

#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

typedef struct pg_packet_ring_desc {
    uint64_t bytes;     /* 0 means 64 MiB */
    bool keep_payloads; /* otherwise each packet is read back cut where its headers end */
    pg_tunnels tunnels;
} pg_packet_ring_desc;

typedef struct pg_packet_ring pg_packet_ring;
typedef struct pg_packet_range pg_packet_range; /* immutable; keeps its packets, whatever the ring drops */

pg_packet_ring *pg_packet_ring_create(const pg_packet_ring_desc *desc);
void pg_packet_ring_destroy(pg_packet_ring *ring); /* accepts NULL; ranges may outlive it */
/* For batches that have times. It keeps a batch's header block where there is one, and packs the packets into
 * blocks of its own otherwise. It never waits for a reader. */
pg_batch_consumer pg_packet_ring_consumer(pg_packet_ring *ring);

/* Of the newest packet; 0 before the first. */
int64_t pg_packet_ring_last_time(pg_packet_ring *ring);

/* How far a reader has got in each worker's packets. Start it zeroed. */
typedef struct pg_packet_ring_cursor {
    uint64_t packets[PG_MOST_WORKERS];
} pg_packet_ring_cursor;

/* The packets with times in [from, to) that are still there. It copies none of them. With a cursor, which may
 * be NULL, it holds only packets past the cursor, and moves it on. */
pg_packet_range *pg_packet_ring_range(pg_packet_ring *ring, int64_t from, int64_t to,
                                      pg_packet_ring_cursor *cursor);
/* Another reference to the same range; destroy each. Accepts NULL. */
pg_packet_range *pg_packet_range_share(pg_packet_range *range);
void pg_packet_range_destroy(pg_packet_range *range); /* accepts NULL */
/* `from`, or later where the ring had already dropped some of the packets asked for. */
int64_t pg_packet_range_start(const pg_packet_range *range);
/* Shows the consumer every packet, in order of time, on worker 0. Every byte that a descriptor counts as
 * captured is there. */
bool pg_packet_range_scan(const pg_packet_range *range, pg_batch_consumer consumer, pg_error *error);
/* The same packets in parts that overlap in time, for several workers to share. */
uint32_t pg_packet_range_parts(const pg_packet_range *range);
bool pg_packet_range_show_part(const pg_packet_range *range, uint32_t part, uint32_t worker,
                               pg_batch_consumer consumer, pg_error *error);
