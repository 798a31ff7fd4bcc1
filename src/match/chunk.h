/* Payloads gathered for an engine, with what the results need to know of their packets. */
#pragma once

#include "pool.h"

typedef struct pg_note {
    int64_t stamp, time;
    uint64_t digest; /* of payload and ports; 0 until it is needed */
    uint16_t port[PG_SIDES];
    pg_transport transport;
} pg_note;

typedef struct pg_chunk {
    pg_pool payloads;
    pg_note *notes;
} pg_chunk;

pg_chunk pg_chunk_create(uint32_t most_payloads, size_t most_bytes);
void pg_chunk_destroy(pg_chunk *chunk);

/* For a packet that has a payload, and a chunk that has room for it. */
static inline void pg_chunk_add(pg_chunk *chunk, const pg_batch *batch, uint32_t i, const pg_packet *packet) {
    chunk->notes[chunk->payloads.count] =
        (pg_note){.stamp = batch->stamps[i],
                  .time = batch->times ? batch->times[i] : -1,
                  .port = {(uint16_t)packet->port[PG_SIDE_SRC], (uint16_t)packet->port[PG_SIDE_DST]},
                  .transport = packet->transport};
    pg_pool_add(&chunk->payloads, batch->bytes + batch->slots[i].offset + packet->payload,
                packet->payload_length);
}
