/* IPv4, IPv6 and their extension headers. */
#pragma once

#include "portglow/packet/decode/walk.h"

enum {
    PG_IP_HOP_BY_HOP = 0,
    PG_IP_ICMP = 1,
    PG_IP_IPV4 = 4,
    PG_IP_TCP = 6,
    PG_IP_UDP = 17,
    PG_IP_IPV6 = 41,
    PG_IP_ROUTING = 43,
    PG_IP_FRAGMENT = 44,
    PG_IP_GRE = 47,
    PG_IP_AH = 51,
    PG_IP_ICMPV6 = 58,
    PG_IP_OPTIONS = 60,
    PG_IP_ETHERIP = 97,
    PG_IP_L2TP = 115,
    PG_IP_SCTP = 132,
    PG_IP_MPLS = 137,
    PG_IP_SHIM6 = 140,
    PG_IP_ETHERNET = 143
};

PG_SHARED pg_header pg_walk_short_ip(pg_walk *walk, uint32_t needed) {
    return pg_walk_short(walk, needed, PG_REASON_IP_CLIPPED, PG_REASON_IP_MALFORMED);
}

/* From here on this IP header is the one that counts, in place of any around it. */
PG_SHARED void pg_walk_begin_ip(pg_walk *walk, pg_network network) {
    pg_decoded *packet = &walk->packet;
    packet->network = network;
    packet->transport = PG_TRANSPORT_OTHER;
    packet->has_ports = false;
    packet->signatures = packet->payload_length = 0;
    packet->detail = packet->addresses = PG_ABSENT;
}

PG_SHARED bool pg_walk_at_extension(const pg_walk *walk) {
    const uint32_t protocol = walk->protocol;
    return protocol == PG_IP_AH ||
           (walk->packet.network == PG_NETWORK_IPV6 &&
            (protocol == PG_IP_HOP_BY_HOP || protocol == PG_IP_ROUTING || protocol == PG_IP_FRAGMENT ||
             protocol == PG_IP_OPTIONS || protocol == PG_IP_SHIM6));
}

/* Counts the packet under this protocol, and returns the header that it names. */
PG_SHARED pg_header pg_walk_protocol(pg_walk *walk, uint32_t protocol) {
    walk->packet.protocol = walk->protocol = protocol;
    if (PG_LIKELY(protocol == PG_IP_UDP)) {
        walk->packet.transport = PG_TRANSPORT_UDP;
        return PG_HEADER_UDP;
    }
    if (PG_LIKELY(protocol == PG_IP_TCP)) {
        walk->packet.transport = PG_TRANSPORT_TCP;
        return PG_HEADER_TCP;
    }
    if (protocol == PG_IP_SCTP) {
        walk->packet.transport = PG_TRANSPORT_SCTP;
        return PG_HEADER_SCTP;
    }
    if (protocol == PG_IP_ICMP || protocol == PG_IP_ICMPV6) {
        walk->packet.transport = protocol == PG_IP_ICMP ? PG_TRANSPORT_ICMP : PG_TRANSPORT_ICMPV6;
        return PG_HEADER_ICMP;
    }
    if (pg_walk_at_extension(walk))
        return PG_HEADER_EXTENSIONS;
    return !walk->tunnels || walk->packet.fragment ? PG_HEADER_NONE
           : protocol == PG_IP_IPV4                ? PG_HEADER_IP
           : protocol == PG_IP_IPV6                ? PG_HEADER_IPV6
           : protocol == PG_IP_GRE                 ? PG_HEADER_GRE
           : protocol == PG_IP_ETHERIP             ? PG_HEADER_ETHERIP
           : protocol == PG_IP_L2TP                ? PG_HEADER_L2TP_SESSION
           : protocol == PG_IP_MPLS                ? PG_HEADER_MPLS
           : protocol == PG_IP_ETHERNET            ? PG_HEADER_ETHERNET
                                                   : PG_HEADER_NONE;
}

/* Either version. */
PG_SHARED pg_header pg_decode_ip(pg_walk *walk) {
    return pg_walk_has(walk, 1) && pg_walk_u8(walk, 0) >> 4 == 6 ? PG_HEADER_IPV6 : PG_HEADER_IPV4;
}

/* Nothing before a raw packet says that it is IP, so only its version can. */
PG_SHARED pg_header pg_decode_raw(pg_walk *walk) {
    if (!pg_walk_has(walk, 1))
        return pg_walk_short_link(walk, 1);
    const uint32_t version = pg_walk_u8(walk, 0) >> 4;
    return version == 4 || version == 6 ? PG_HEADER_IP : pg_walk_fault(walk, PG_REASON_LINK_MALFORMED);
}

PG_SHARED pg_header pg_decode_ipv4(pg_walk *walk) {
    enum { MORE_FRAGMENTS = 0x2000, FRAGMENT_OFFSET = 0x1fff };
    pg_walk_begin_ip(walk, PG_NETWORK_IPV4);
    if (!pg_walk_has(walk, 10))
        return pg_walk_short_ip(walk, 20);
    const uint32_t header = (pg_walk_u8(walk, 0) & 0x0f) * 4, total = pg_walk_be16(walk, 2);
    /* Segmentation offload leaves a total length of 0. */
    if (!PG_LIKELY(pg_walk_u8(walk, 0) >> 4 == 4 && header >= 20 && (total >= header || total == 0)))
        return pg_walk_fault(walk, PG_REASON_IP_MALFORMED);
    if (!PG_LIKELY(!pg_walk_overruns(walk, total)))
        pg_walk_fault(walk, PG_REASON_IP_MALFORMED);
    else if (PG_LIKELY(total))
        pg_walk_limit(walk, total);

    const uint32_t fragment = pg_walk_be16(walk, 6);
    walk->packet.fragment = fragment & (MORE_FRAGMENTS | FRAGMENT_OFFSET);
    const pg_header next = pg_walk_protocol(walk, pg_walk_u8(walk, 9));
    if (!pg_walk_has(walk, header))
        return pg_walk_short_ip(walk, header);
    walk->packet.addresses = walk->at + 12;
    return pg_walk_on(walk, header, fragment & FRAGMENT_OFFSET ? PG_HEADER_NONE : next);
}

PG_SHARED pg_header pg_decode_ipv6(pg_walk *walk) {
    pg_walk_begin_ip(walk, PG_NETWORK_IPV6);
    if (!pg_walk_has(walk, 7))
        return pg_walk_short_ip(walk, 40);
    if (!PG_LIKELY(pg_walk_u8(walk, 0) >> 4 == 6))
        return pg_walk_fault(walk, PG_REASON_IP_MALFORMED);
    const uint32_t payload = pg_walk_be16(walk, 4);
    walk->packet.fragment = false;
    const pg_header next = pg_walk_protocol(walk, pg_walk_u8(walk, 6));
    if (!pg_walk_has(walk, 40))
        return pg_walk_short_ip(walk, 40);
    walk->packet.addresses = walk->at + 8;
    /* A payload length of 0 is a jumbogram's, which has its real one in a hop-by-hop option (RFC 2675), or
     * comes from segmentation offload (BIG TCP). */
    if (!PG_LIKELY(!pg_walk_overruns(walk, 40 + payload)))
        pg_walk_fault(walk, PG_REASON_IP_MALFORMED);
    else if (PG_LIKELY(payload) ||
             (walk->protocol != PG_IP_HOP_BY_HOP && next != PG_HEADER_TCP && next != PG_HEADER_UDP))
        pg_walk_limit(walk, 40 + payload);
    return pg_walk_on(walk, 40, next);
}

/* The whole chain, however long: each turn moves on by eight bytes or more. */
PG_SHARED pg_header pg_decode_extensions(pg_walk *walk) {
    enum { MORE_FRAGMENTS = 0x0001, FRAGMENT_OFFSET = 0xfff8 };
    pg_header next = PG_HEADER_EXTENSIONS;
    while (next == PG_HEADER_EXTENSIONS) {
        const uint32_t kind = walk->protocol;
        /* Of a clipped header, Wireshark wants this much before it believes the first byte. */
        if (!pg_walk_has(walk, kind == PG_IP_FRAGMENT  ? 8
                               : kind == PG_IP_SHIM6   ? 3
                               : kind == PG_IP_ROUTING ? 1
                                                       : 2))
            return pg_walk_short_ip(walk, 8);
        const uint32_t fragment = kind == PG_IP_FRAGMENT ? pg_walk_be16(walk, 2) : 0;
        walk->packet.fragment = walk->packet.fragment || (fragment & (MORE_FRAGMENTS | FRAGMENT_OFFSET));
        next = pg_walk_protocol(walk, pg_walk_u8(walk, 0));
        if (!pg_walk_has(walk, 2))
            return pg_walk_short_ip(walk, 8);
        const uint32_t length = kind == PG_IP_FRAGMENT ? 8
                                : kind == PG_IP_AH     ? (pg_walk_u8(walk, 1) + 2) * 4
                                                       : (pg_walk_u8(walk, 1) + 1) * 8;
        if (!pg_walk_has(walk, length))
            return pg_walk_short_ip(walk, length);
        if (fragment & FRAGMENT_OFFSET)
            return PG_HEADER_NONE;
        walk->at += length;
    }
    return next;
}
