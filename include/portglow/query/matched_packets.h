/* The latest packets that a search matched, whole, beside a ring that keeps only their headers. Any thread.
 */
#pragma once

#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

typedef struct pg_matched_packets pg_matched_packets;

pg_matched_packets *pg_matched_packets_create(pg_tunnels tunnels);
void pg_matched_packets_destroy(pg_matched_packets *matched); /* accepts NULL */
pg_batch_consumer pg_matched_packets_consumer(pg_matched_packets *matched);

/* For a packet that is cut where its headers end: a copy of all of it, to free(), with `captured` set to its
 * size. NULL where none is kept. */
uint8_t *pg_matched_packets_find(pg_matched_packets *matched, const uint8_t *headers,
                                 pg_descriptor *descriptor, int64_t stamp);
