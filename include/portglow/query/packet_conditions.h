/* A selection's conditions on a decoded packet, tested by the same code on host and device. */
#pragma once

#include "portglow/counters/blocks.h"
#include "portglow/packet/mac_address.h"
#include "portglow/packet/rules.h"
#include "portglow/query/pick.h"

/* Conditions on a packet's outer headers. A field that is zero is none. */
typedef struct pg_header_match {
    pg_dst_type dst_type; /* broadcast or multicast */
    pg_network network;
    uint32_t ip_protocol, ethertype;
} pg_header_match;

/* The fields of a pg_selection that have these names. */
typedef struct pg_packet_conditions {
    bool has_conditions;
    pg_pick target;
    pg_header_match headers;
    bool fragments, unprompted;
    pg_pick lengths;
    uint32_t longest;
    pg_address host;
} pg_packet_conditions;

PG_SHARED bool pg_pick_has(const pg_pick *pick, uint32_t value) {
    return value - pick->first <= pick->last - pick->first;
}

PG_SHARED bool pg_pick_has_port(const pg_pick *target, const pg_rules *rules, pg_descriptor descriptor,
                                const pg_decoded *packet) {
    if (target->sides == PG_SHOW_SERVICE)
        return pg_pick_has(target, pg_service_of(rules, descriptor, packet));
    return ((target->sides != PG_SHOW_DST) & pg_pick_has(target, packet->port[PG_SIDE_SRC])) |
           ((target->sides != PG_SHOW_SRC) & pg_pick_has(target, packet->port[PG_SIDE_DST]));
}

PG_SHARED bool pg_target_holds(const pg_packet_conditions *test, const pg_rules *rules,
                               pg_descriptor descriptor, const pg_decoded *packet) {
    const pg_pick *target = &test->target;
    if (target->kind != PG_PICK_PORTS)
        return target->kind != PG_PICK_TRANSPORT || (uint32_t)packet->transport == target->first;
    return (target->transports == PG_SHOW_ALL ||
            packet->transport == pg_transport_shown(target->transports)) &
           (packet->has_ports ? pg_pick_has_port(target, rules, descriptor, packet)
                              : test->fragments && packet->fragment);
}

/* Of an Ethernet frame with one tag at most; 0 for others, and where the field is a length. */
PG_SHARED uint32_t pg_ethertype_of(const uint8_t *bytes, pg_descriptor descriptor, const pg_decoded *packet) {
    enum { OFFSET = 12, TAG = 4, LEAST_TYPE = 0x600 };
    const uint32_t at = OFFSET + (packet->vlan != PG_ABSENT ? TAG : 0);
    if (descriptor.link != PG_LINK_ETHERNET || descriptor.captured < at + 2)
        return 0;
    const uint32_t type = (uint32_t)pg_load_big_endian(bytes + at, 2);
    return type >= LEAST_TYPE ? type : 0;
}

PG_SHARED bool pg_headers_hold(const pg_packet_conditions *test, const uint8_t *bytes,
                               pg_descriptor descriptor, const pg_decoded *packet) {
    const pg_header_match *match = &test->headers;
    return (!match->dst_type || packet->dst_type == match->dst_type) &&
           (!match->network || packet->network == match->network) &&
           (!match->ip_protocol || packet->protocol == match->ip_protocol) &&
           (!match->ethertype || pg_ethertype_of(bytes, descriptor, packet) == match->ethertype) &&
           (!test->unprompted || (packet->transport == PG_TRANSPORT_TCP && packet->detail != PG_ABSENT &&
                                  !(packet->detail & (PG_TCP_ACK | PG_TCP_RST))));
}

PG_SHARED bool pg_lengths_hold(const pg_packet_conditions *test, uint32_t length, const pg_decoded *packet) {
    const pg_pick *lengths = &test->lengths;
    if (test->longest && length > test->longest)
        return false;
    if (lengths->kind == PG_PICK_UDP_LENGTHS)
        return packet->transport == PG_TRANSPORT_UDP && packet->detail != PG_ABSENT &&
               pg_pick_has(lengths, packet->detail);
    return lengths->kind != PG_PICK_FRAME_LENGTHS ||
           pg_pick_has(lengths, PG_MIN(length, (uint32_t)PG_LONGEST_FRAME));
}

PG_SHARED bool pg_bytes_same(const uint8_t *one, const uint8_t *other, uint32_t size) {
#ifdef __CUDA_ARCH__
    bool same = true;
    for (uint32_t at = 0; at < size; at++)
        same &= one[at] == other[at];
    return same;
#else
    return memcmp(one, other, size) == 0;
#endif
}

PG_SHARED bool pg_is_host_on(pg_side side, const pg_address *host, const uint8_t *bytes,
                             const pg_decoded *packet) {
    if (host->version == PG_MAC_VERSION)
        return packet->mac[side] != PG_ABSENT &&
               pg_bytes_same(bytes + packet->mac[side], host->bytes, PG_MAC_BYTES);
    if (packet->addresses == PG_ABSENT || (packet->network == PG_NETWORK_IPV4) != (host->version == 4))
        return false;
    const uint8_t *address = pg_address_in(bytes, packet, side);
    return host->version == 4 ? pg_bytes_same(address, host->bytes, 4)
                              : pg_bytes_same(address, host->bytes, 16);
}

PG_SHARED bool pg_packet_conditions_hold(const pg_packet_conditions *test, const pg_rules *rules,
                                         const uint8_t *bytes, pg_descriptor descriptor,
                                         const pg_decoded *packet) {
    return (!test->host.version || pg_is_host_on(PG_SIDE_SRC, &test->host, bytes, packet) ||
            pg_is_host_on(PG_SIDE_DST, &test->host, bytes, packet)) &&
           pg_lengths_hold(test, descriptor.length, packet) &&
           pg_headers_hold(test, bytes, descriptor, packet) &&
           pg_target_holds(test, rules, descriptor, packet);
}
