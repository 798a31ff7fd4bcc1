/* UDP with its signatures, TCP, SCTP and ICMP. */
#pragma once

#include "portglow/packet/decode/walk.h"

enum { PG_PORT_GTP_U = 2152, PG_PORT_NAT_T = 4500, PG_PORT_VXLAN = 4789, PG_PORT_GENEVE = 6081 };

PG_SHARED pg_header pg_walk_short_transport(pg_walk *walk, uint32_t needed) {
    return pg_walk_short(walk, needed, PG_REASON_TRANSPORT_CLIPPED, PG_REASON_TRANSPORT_MALFORMED);
}

PG_SHARED void pg_walk_ports(pg_walk *walk) {
    walk->packet.has_ports = true;
    walk->packet.port[PG_SIDE_SRC] = pg_walk_be16(walk, 0);
    walk->packet.port[PG_SIDE_DST] = pg_walk_be16(walk, 2);
}

PG_SHARED bool pg_walk_on_port(const pg_walk *walk, uint32_t port) {
    return walk->packet.port[PG_SIDE_SRC] == port || walk->packet.port[PG_SIDE_DST] == port;
}

/* Moves past a transport header: all that is left is payload. */
PG_SHARED void pg_walk_payload(pg_walk *walk, uint32_t header) {
    walk->at += header;
    walk->packet.payload = PG_MIN(walk->at, walk->end);
    walk->packet.payload_length = walk->end - walk->packet.payload;
}

/* At the start of a UDP payload. docs/reports.md states each condition. */
PG_SHARED uint32_t pg_walk_signatures(pg_walk *walk) {
    enum { SKYPE_UDP_LENGTH = 19 };
    uint32_t found = 0;
    if (!PG_LIKELY(walk->packet.detail != SKYPE_UDP_LENGTH) && pg_walk_has(walk, 3) &&
        (pg_walk_u8(walk, 2) & 0x8f) == 7)
        found = 1 << PG_SIGNATURE_SKYPE_V2;
    if (PG_LIKELY(!pg_walk_on_port(walk, PG_PORT_NAT_T)))
        return found;
    if (pg_walk_has(walk, 4))
        return found | 1u << (pg_walk_be32(walk, 0) ? PG_SIGNATURE_ESP_IN_UDP : PG_SIGNATURE_IKE_NATT);
    if (walk->packet.payload_length == 1 && pg_walk_has(walk, 1) && pg_walk_u8(walk, 0) == 0xff)
        return found | 1 << PG_SIGNATURE_NATT_KEEPALIVE;
    return found;
}

PG_SHARED pg_header pg_header_of_port(uint32_t port) {
    return port == PG_PORT_GTP_U    ? PG_HEADER_GTP
           : port == PG_PORT_VXLAN  ? PG_HEADER_VXLAN
           : port == PG_PORT_GENEVE ? PG_HEADER_GENEVE
                                    : PG_HEADER_NONE;
}

PG_SHARED pg_header pg_decode_udp(pg_walk *walk) {
    if (pg_walk_has(walk, 4))
        pg_walk_ports(walk);
    if (pg_walk_has(walk, 6))
        walk->packet.detail = pg_walk_be16(walk, 4);
    if (!pg_walk_has(walk, 8))
        return pg_walk_short_transport(walk, 8);

    const uint32_t length = walk->packet.detail;
    if (PG_LIKELY(length >= 8)) {
        if (!PG_LIKELY(!pg_walk_overruns(walk, length) || walk->fragment))
            pg_walk_fault(walk, PG_REASON_TRANSPORT_MALFORMED);
        pg_walk_limit(walk, length);
    } else if (length != 0 || walk->packet.network != PG_NETWORK_IPV6) { /* 0 is a jumbogram's */
        return pg_walk_fault(walk, PG_REASON_TRANSPORT_MALFORMED);
    }
    pg_walk_payload(walk, 8);
    walk->packet.signatures = pg_walk_signatures(walk);
    if (PG_LIKELY(!walk->inner) || walk->fragment)
        return PG_HEADER_NONE;
    /* A tunnel's source port is often a hash, which may happen to be another tunnel's port. */
    const pg_header named = pg_header_of_port(walk->packet.port[PG_SIDE_DST]);
    return named != PG_HEADER_NONE ? named : pg_header_of_port(walk->packet.port[PG_SIDE_SRC]);
}

PG_SHARED pg_header pg_decode_tcp(pg_walk *walk) {
    if (pg_walk_has(walk, 4))
        pg_walk_ports(walk);
    if (!pg_walk_has(walk, 14))
        return pg_walk_short_transport(walk, 20);
    const uint32_t header = (pg_walk_u8(walk, 12) >> 4) * 4;
    if (!PG_LIKELY(header >= 20))
        return pg_walk_fault(walk, PG_REASON_TRANSPORT_MALFORMED);
    walk->packet.detail = pg_walk_u8(walk, 13);
    if (!PG_LIKELY(walk->at + header <= walk->end))
        return pg_walk_short_transport(walk, header);
    pg_walk_payload(walk, header);
    return PG_HEADER_NONE;
}

PG_SHARED pg_header pg_decode_sctp(pg_walk *walk) {
    if (!pg_walk_has(walk, 12))
        return pg_walk_short_transport(walk, 12);
    pg_walk_ports(walk);
    return PG_HEADER_NONE;
}

/* Both versions. A header quoted in an error is not entered. */
PG_SHARED pg_header pg_decode_icmp(pg_walk *walk) {
    if (!pg_walk_has(walk, 1))
        return pg_walk_short_transport(walk, 4);
    walk->packet.detail = pg_walk_u8(walk, 0);
    return PG_HEADER_NONE;
}
