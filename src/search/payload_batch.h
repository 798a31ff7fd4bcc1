/* Payloads gathered for an engine, with what the results need to know of their packets. */
#pragma once

#include "portglow/packet/rules.h"
#include "string_pool.h"

typedef struct pg_payload_meta {
    int64_t stamp, time;
    uint64_t digest; /* of payload and ports; 0 until it is needed */
    uint16_t port[PG_PORT_SIDES];
    pg_transport transport;
} pg_payload_meta;

typedef struct pg_payload_batch {
    pg_string_pool payloads;
    pg_payload_meta *metas;
} pg_payload_batch;

pg_payload_batch pg_payload_batch_create(uint32_t most_payloads, size_t most_bytes);
void pg_payload_batch_destroy(pg_payload_batch *batch);

/* For a packet that has a payload, and a payload batch that has room for it. */
static inline void pg_payload_batch_add(pg_payload_batch *gathered, const pg_batch *batch, uint32_t i,
                                        const pg_decoded *packet, const pg_rules *rules) {
    gathered->metas[gathered->payloads.count] =
        (pg_payload_meta){.stamp = batch->stamps[i],
                          .time = batch->times ? batch->times[i] : -1,
                          .port = {(uint16_t)packet->port[PG_SIDE_SRC], (uint16_t)packet->port[PG_SIDE_DST],
                                   (uint16_t)pg_service_of(rules, batch->descriptors[i], packet)},
                          .transport = packet->transport};
    pg_string_pool_add(&gathered->payloads, batch->bytes + batch->descriptors[i].offset + packet->payload,
                       packet->payload_length);
}
