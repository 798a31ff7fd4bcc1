/* UDP with its signatures, TCP, SCTP and ICMP. */
#pragma once

#include "portglow/packet/decode/walk.h"

/* clang-format off */
#define PG_TUNNEL_PORT_LIST(X) \
    X(L2TP, 1701, L2TP) \
    X(GTP_U, 2152, GTP) \
    X(GRE, 4754, GRE) \
    X(VXLAN, 4789, VXLAN) \
    X(VXLAN_GPE, 4790, VXLAN_GPE) \
    X(CAPWAP_DATA, 5247, CAPWAP) \
    X(GENEVE, 6081, GENEVE) \
    X(MPLS, 6635, MPLS) \
    X(VXLAN_LINUX, 8472, VXLAN) \
    X(TZSP, 37008, TZSP)
/* clang-format on */

#define PG_ENUMERATE(id, port, kind) PG_PORT_##id = (port),
enum { PG_TUNNEL_PORT_LIST(PG_ENUMERATE) PG_PORT_NAT_T = 4500 };
#undef PG_ENUMERATE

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

/* A tunnel's source port is often a hash, which may happen to be another tunnel's port. */
PG_SHARED pg_header pg_walk_udp_tunnel(const pg_walk *walk) {
    const uint8_t named = walk->tunnels->header[walk->packet.port[PG_SIDE_DST]];
    return (pg_header)(named ? named : walk->tunnels->header[walk->packet.port[PG_SIDE_SRC]]);
}

/* A UDP length of 0 is a jumbogram's, or that of a tunnel whose packets are yet to be segmented. */
PG_SHARED bool pg_walk_udp_may_lack_length(const pg_walk *walk) {
    if (walk->packet.network == PG_NETWORK_IPV6)
        return true;
#define PG_ON_PORT(id, port, kind) || pg_walk_on_port(walk, port)
    return walk->tunnels ? pg_walk_udp_tunnel(walk) != PG_HEADER_NONE : false PG_TUNNEL_PORT_LIST(PG_ON_PORT);
#undef PG_ON_PORT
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
        if (!PG_LIKELY(!pg_walk_overruns(walk, length) || walk->packet.fragment))
            pg_walk_fault(walk, PG_REASON_TRANSPORT_MALFORMED);
        pg_walk_limit(walk, length);
    } else if (length != 0 || !pg_walk_udp_may_lack_length(walk)) {
        return pg_walk_fault(walk, PG_REASON_TRANSPORT_MALFORMED);
    }
    pg_walk_payload(walk, 8);
    walk->packet.signatures = pg_walk_signatures(walk);
    return PG_LIKELY(!walk->tunnels) || walk->packet.fragment ? PG_HEADER_NONE : pg_walk_udp_tunnel(walk);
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
    walk->packet.tcp_header = walk->at;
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
