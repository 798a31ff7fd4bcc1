/* Payloads gathered for an engine, with what the results need to know of their packets. */
#pragma once

#include "portglow/packet/address.h"
#include "portglow/packet/rules.h"
#include "string_pool.h"

typedef struct pg_payload_meta {
    int64_t stamp, time;
    uint64_t digest; /* of payload and ports; 0 until it is needed */
    uint64_t frame;
    pg_transport transport;
    uint16_t port[PG_PORT_SIDES];
    pg_address hosts[PG_SIDES];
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
    const uint8_t *bytes = batch->bytes + batch->descriptors[i].offset;
    pg_payload_meta *meta = &gathered->metas[gathered->payloads.count];
    meta->stamp = batch->stamps[i];
    meta->time = batch->times ? batch->times[i] : -1;
    meta->digest = 0;
    meta->frame = batch->first_packet + i + 1;
    meta->transport = packet->transport;
    meta->port[PG_SIDE_SRC] = (uint16_t)packet->port[PG_SIDE_SRC];
    meta->port[PG_SIDE_DST] = (uint16_t)packet->port[PG_SIDE_DST];
    meta->port[PG_SIDE_SERVICE] = (uint16_t)pg_service_of(rules, batch->descriptors[i], packet);
    pg_address_read(&meta->hosts[PG_SIDE_SRC], bytes, packet, PG_SIDE_SRC);
    pg_address_read(&meta->hosts[PG_SIDE_DST], bytes, packet, PG_SIDE_DST);
    pg_string_pool_add(&gathered->payloads, bytes + packet->payload, packet->payload_length);
}
