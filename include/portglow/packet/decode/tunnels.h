/* Tunnels, entered only where inner headers count. One that holds no IP header leaves the packet as it
 * stands. */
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

PG_SHARED pg_header pg_decode_vxlan_gpe(pg_walk *walk) {
    enum { HAS_PROTOCOL = 0x04 };
    if (!pg_walk_has(walk, 8))
        return pg_walk_short_link(walk, 8);
    const uint32_t next = pg_walk_u8(walk, 3);
    const bool named = next || (pg_walk_u8(walk, 0) & HAS_PROTOCOL);
    return pg_walk_on(walk, 8, named ? pg_header_of_next_protocol(next) : PG_HEADER_ETHERNET);
}

/* RFC 3378. */
PG_SHARED pg_header pg_decode_etherip(pg_walk *walk) {
    return pg_walk_on(walk, 2, PG_HEADER_ETHERNET);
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

/* The data channel between an access point and its controller (RFC 5415), unless DTLS hides it. */
PG_SHARED pg_header pg_decode_capwap(pg_walk *walk) {
    enum { NATIVE_FRAME = 0x100, FRAGMENT = 0x80, KEEP_ALIVE = 0x08, BINDING_WIFI = 1, DS_BITS = 0x03 };
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 8);
    const uint32_t word = pg_walk_be32(walk, 0), length = (word >> 19 & 0x1f) * 4;
    if (word >> 24 || length < 8 || (word & (FRAGMENT | KEEP_ALIVE)))
        return PG_HEADER_NONE;
    walk->at += length;
    if (!(word & NATIVE_FRAME))
        return PG_HEADER_ETHERNET;
    if ((word >> 9 & 0x1f) != BINDING_WIFI)
        return PG_HEADER_NONE;
    /* Cisco swaps the first two bytes. In the right order, the second has a data frame's direction in the
     * bits where the first has the version, which is 0. */
    walk->wifi_swapped = pg_walk_has(walk, 2) && !(pg_walk_u8(walk, 1) & DS_BITS);
    walk->wifi_padded = false;
    return PG_HEADER_WIFI;
}

/* The TaZmen Sniffer Protocol, in which MikroTik's routers send what they capture. */
PG_SHARED pg_header pg_decode_tzsp(pg_walk *walk) {
    enum { VERSION = 1, LAST_TYPE_WITH_PACKET = 1, TAG_PADDING = 0, TAG_END = 1 };
    enum { ETHERNET = 1, PPP = 4, RAW = 7, WIFI = 18, RADIOTAP = 126 };
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    const uint32_t link = pg_walk_be16(walk, 2);
    const pg_header next = link == ETHERNET   ? PG_HEADER_ETHERNET
                           : link == PPP      ? PG_HEADER_PPP_FRAME
                           : link == RAW      ? PG_HEADER_RAW
                           : link == WIFI     ? PG_HEADER_WIFI
                           : link == RADIOTAP ? PG_HEADER_RADIOTAP
                                              : PG_HEADER_NONE;
    if (pg_walk_u8(walk, 0) != VERSION || pg_walk_u8(walk, 1) > LAST_TYPE_WITH_PACKET ||
        next == PG_HEADER_NONE)
        return PG_HEADER_NONE;
    walk->wifi_swapped = walk->wifi_padded = false;
    for (walk->at += 4; pg_walk_has(walk, 1);) {
        const uint32_t tag = pg_walk_u8(walk, 0);
        if (tag == TAG_END)
            return pg_walk_on(walk, 1, next);
        walk->at += tag != TAG_PADDING && pg_walk_has(walk, 2) ? 2 + pg_walk_u8(walk, 1) : 1;
    }
    return pg_walk_short_link(walk, 1);
}

/* Over UDP. Version 2 carries PPP (RFC 2661). */
PG_SHARED pg_header pg_decode_l2tp(pg_walk *walk) {
    enum { CONTROL = 0x8000, LENGTH = 0x4000, SEQUENCE = 0x0800, OFFSET = 0x0200, VERSION = 0x000f };
    if (!pg_walk_has(walk, 2))
        return pg_walk_short_link(walk, 6);
    const uint32_t flags = pg_walk_be16(walk, 0);
    if ((flags & (CONTROL | VERSION)) == 3)
        return pg_walk_on(walk, 4, PG_HEADER_L2TP_SESSION);
    if ((flags & (CONTROL | VERSION)) != 2)
        return PG_HEADER_NONE;
    walk->at += 6 + (flags & LENGTH ? 2u : 0) + (flags & SEQUENCE ? 4u : 0);
    if (!(flags & OFFSET))
        return PG_HEADER_PPP_FRAME;
    return pg_walk_has(walk, 2) ? pg_walk_on(walk, 2 + pg_walk_be16(walk, 0), PG_HEADER_PPP_FRAME)
                                : pg_walk_short_link(walk, 2);
}

/* Version 3 (RFC 3931): a session's number, then a cookie and a sublayer of up to 12 bytes, whose sizes only
 * the two ends know. So this looks at each place for an Ethernet frame that holds IP, with one tag at most.
 */
PG_SHARED pg_header pg_decode_l2tp_session(pg_walk *walk) {
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    if (pg_walk_be32(walk, 0) == 0) /* a control message */
        return PG_HEADER_NONE;
    for (uint32_t skipped = 0; skipped <= 12; skipped += 4) {
        walk->at += 4;
        if (!pg_walk_has(walk, 20))
            return pg_walk_overruns(walk, 20) ? PG_HEADER_NONE : pg_walk_short_link(walk, 20);
        if (pg_walk_ip_type_at(walk, pg_walk_be16(walk, 12) == PG_TYPE_VLAN ? 16 : 12))
            return PG_HEADER_ETHERNET;
    }
    return PG_HEADER_NONE;
}
