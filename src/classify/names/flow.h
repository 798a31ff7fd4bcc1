/* What a packet's headers say of its flow, which is one direction of a conversation. */
#pragma once

#include "portglow/base/byte_order.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/plain_headers.h"

/* `ports` has the source's above the destination's. */
static inline uint64_t pg_flow_hash(uint64_t addresses, uint32_t ports) {
    const uint64_t product =
        (addresses + htobe32(ports) * UINT64_C(0xbf58476d1ce4e5b9)) * UINT64_C(0x9e3779b97f4a7c15);
    return product << 14 | product >> 50; /* the best bits go where tables take their index from */
}

/* For a packet that has ports. */
static inline uint64_t pg_flow_hash_of(const uint8_t *bytes, const pg_decoded *packet) {
    uint64_t words[4];
    if (packet->network == PG_NETWORK_IPV4) {
        memcpy(words, bytes + packet->addresses, sizeof words[0]);
    } else {
        memcpy(words, bytes + packet->addresses, sizeof words);
        words[0] = words[0] * 3 + words[1] * UINT64_C(0xbf58476d1ce4e5b9) + words[2] * 5 +
                   words[3] * UINT64_C(0x94d049bb133111eb);
    }
    /* So that UDP's hash is not TCP's. */
    words[0] += packet->transport != PG_TRANSPORT_TCP;
    return pg_flow_hash(words[0], packet->port[PG_SIDE_SRC] << 16 | packet->port[PG_SIDE_DST]);
}

/* A SYN that shows pg_is_from_server to be wrong about its flow. In active FTP the server calls. */
static inline bool pg_is_low_client_syn(const pg_decoded *packet) {
    return packet->transport == PG_TRANSPORT_TCP && packet->has_ports && packet->detail != PG_ABSENT &&
           (packet->detail & (PG_TCP_SYN | PG_TCP_ACK)) == PG_TCP_SYN &&
           packet->port[PG_SIDE_SRC] != PG_PORT_FTP_DATA &&
           pg_is_from_server(packet->port[PG_SIDE_SRC], packet->port[PG_SIDE_DST]);
}
