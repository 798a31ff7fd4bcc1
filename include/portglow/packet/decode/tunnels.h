/* Tunnels, reached only with PG_TUNNELS_INNER. One that holds no IP header leaves the packet as it stands. */
#pragma once

#include "portglow/packet/decode/ethernet.h"

enum { PG_GRE_WCCP = 0x883e, PG_GRE_PPP = 0x880b, PG_GRE_ERSPAN = 0x88be, PG_GRE_ERSPAN_III = 0x22eb };

/* By the type alone, which leaves ERSPAN as type I: that has no header of its own. */
PG_SHARED pg_header pg_header_in_gre(uint32_t type) {
    return type == PG_TYPE_IPV4        ? PG_HEADER_IP
           : type == PG_GRE_WCCP       ? PG_HEADER_WCCP
           : type == PG_GRE_PPP        ? PG_HEADER_PPP_FRAME
           : type == PG_GRE_ERSPAN     ? PG_HEADER_ETHERNET
           : type == PG_GRE_ERSPAN_III ? PG_HEADER_ERSPAN
                                       : pg_header_of_ethertype(type);
}

/* RFC 2890, and the version that PPTP uses (RFC 2637). */
PG_SHARED pg_header pg_decode_gre(pg_walk *walk) {
    enum { CHECKSUM = 0x8000, ROUTING = 0x4000, KEY = 0x2000, SEQUENCE = 0x1000, ACKNOWLEDGMENT = 0x0080 };
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    const uint32_t flags = pg_walk_be16(walk, 0), type = pg_walk_be16(walk, 2);
    walk->at += 4 + (flags & (CHECKSUM | ROUTING) ? 4u : 0) + (flags & KEY ? 4u : 0) +
                (flags & SEQUENCE ? 4u : 0) + (type == PG_GRE_PPP && (flags & ACKNOWLEDGMENT) ? 4u : 0);
    for (bool routed = flags & ROUTING; routed;) { /* RFC 1701's list ends with an empty entry */
        if (!pg_walk_has(walk, 4))
            return pg_walk_short_link(walk, 4);
        routed = pg_walk_be16(walk, 0) || pg_walk_u8(walk, 3);
        walk->at += 4 + pg_walk_u8(walk, 3);
    }
    return type == PG_GRE_ERSPAN && (flags & SEQUENCE) ? PG_HEADER_ERSPAN : pg_header_in_gre(type);
}

/* Version 2 puts four bytes before the redirected IPv4 packet, and version 1 none. */
PG_SHARED pg_header pg_decode_wccp(pg_walk *walk) {
    if (!pg_walk_has(walk, 1))
        return pg_walk_short_link(walk, 1);
    return pg_walk_on(walk, pg_walk_u8(walk, 0) >> 4 == 4 ? 0 : 4, PG_HEADER_IP);
}

PG_SHARED pg_header pg_decode_erspan(pg_walk *walk) {
    enum { TYPE_II = 1, TYPE_III = 2, FRAME_ETHERNET = 0, FRAME_IP = 2 };
    const uint32_t version = pg_walk_has(walk, 1) ? pg_walk_u8(walk, 0) >> 4 : (uint32_t)TYPE_III;
    if (version != TYPE_III)
        return pg_walk_on(walk, 8, version == TYPE_II ? PG_HEADER_ETHERNET : PG_HEADER_NONE);
    if (!pg_walk_has(walk, 12))
        return pg_walk_short_link(walk, 12);
    const uint32_t frame = pg_walk_u8(walk, 10) >> 2 & 0x1f;
    return pg_walk_on(walk, pg_walk_u8(walk, 11) & 1 ? 20 : 12,
                      frame == FRAME_ETHERNET ? PG_HEADER_ETHERNET
                      : frame == FRAME_IP     ? PG_HEADER_IP
                                              : PG_HEADER_NONE);
}

PG_SHARED pg_header pg_decode_vxlan(pg_walk *walk) {
    return pg_walk_on(walk, 8, PG_HEADER_ETHERNET);
}

PG_SHARED pg_header pg_decode_geneve(pg_walk *walk) {
    if (!pg_walk_has(walk, 8))
        return pg_walk_short_link(walk, 8);
    return pg_walk_on(walk, 8 + (pg_walk_u8(walk, 0) & 0x3f) * 4,
                      pg_header_of_ethertype(pg_walk_be16(walk, 2)));
}

/* 3GPP TS 29.281. Only a G-PDU carries a packet. */
PG_SHARED pg_header pg_decode_gtp(pg_walk *walk) {
    enum { VERSION_1 = 0x30, EXTENDED = 0x04, OPTIONAL_FIELDS = 0x07, G_PDU = 0xff };
    if (!pg_walk_has(walk, 8))
        return pg_walk_short_link(walk, 8);
    const uint32_t flags = pg_walk_u8(walk, 0);
    if ((flags & 0xf0) != VERSION_1 || pg_walk_u8(walk, 1) != G_PDU)
        return PG_HEADER_NONE;
    /* Each header's last byte says whether an extension follows, and that one's first gives its length. */
    uint32_t length = flags & OPTIONAL_FIELDS ? 12 : 8;
    while (pg_walk_has(walk, length + 1)) {
        const uint32_t first = pg_walk_u8(walk, length);
        if (!(flags & EXTENDED) || pg_walk_u8(walk, length - 1) == 0)
            return pg_walk_on(walk, length,
                              first >> 4 == 4 || first >> 4 == 6 ? PG_HEADER_IP : PG_HEADER_NONE);
        if (first == 0)
            return PG_HEADER_NONE;
        length += first * 4;
    }
    return pg_walk_short_link(walk, length + 1);
}
