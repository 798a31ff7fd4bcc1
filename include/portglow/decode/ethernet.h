/* Ethernet and what is named by an EtherType: VLAN tags, LLC, MPLS and PPP. */
#pragma once

#include "portglow/decode/walk.h"

enum { PG_LONGEST_802_3 = 1500 /* a type field up to this is a length */ };

PG_SHARED pg_header pg_header_of_ethertype(uint32_t type) {
    if (PG_LIKELY(type == 0x0800))
        return PG_HEADER_IPV4;
    if (PG_LIKELY(type == 0x86dd))
        return PG_HEADER_IPV6;
    if (PG_LIKELY(type == 0x8100 || type == 0x88a8 || type == 0x9100))
        return PG_HEADER_VLAN;
    return type == 0x0806                                       ? PG_HEADER_ARP
           : type == 0x8847 || type == 0x8848                   ? PG_HEADER_MPLS
           : type == 0x8864                                     ? PG_HEADER_PPPOE
           : type == 0x8870                                     ? PG_HEADER_LLC /* jumbo LLC */
           : type == 0x6558                                     ? PG_HEADER_ETHERNET
           : type == 0x8926 || type == 0x892f || type == 0xf1c1 ? PG_HEADER_SHORT_TAG
           : type == 0x893f || type == 0x8909                   ? PG_HEADER_LONG_TAG
           : type == 0x88e5                                     ? PG_HEADER_MACSEC
           : type == 0x88e7                                     ? PG_HEADER_BACKBONE
           : type == 0x8903                                     ? PG_HEADER_FABRICPATH
           : type == 0x22f3                                     ? PG_HEADER_TRILL
           : type == 0x894f                                     ? PG_HEADER_NSH
                                                                : PG_HEADER_NONE;
}

/* Moves past a header of `length` bytes that ends with a type or an 802.3 length. */
PG_SHARED pg_header pg_walk_type_or_length(pg_walk *walk, uint32_t length) {
    const uint32_t type = pg_walk_be16(walk, length - 2);
    walk->at += length;
    if (PG_LIKELY(type > PG_LONGEST_802_3 || type == 0))
        return pg_header_of_ethertype(type);
    pg_walk_limit(walk, type);
    return PG_HEADER_LLC;
}

/* Notes the outermost pair of MAC addresses, at these offsets in the current header. */
PG_SHARED void pg_walk_macs(pg_walk *walk, uint32_t src, uint32_t dst) {
    if (walk->packet.cast != PG_CAST_UNKNOWN || pg_walk_in_tunnel(walk))
        return;
    walk->packet.mac[PG_SIDE_SRC] = walk->at + src;
    walk->packet.mac[PG_SIDE_DST] = walk->at + dst;
    if (PG_LIKELY(!(pg_walk_u8(walk, dst) & 1)))
        walk->packet.cast = PG_CAST_UNICAST;
    else if (pg_walk_be32(walk, dst) == UINT32_MAX && pg_walk_be16(walk, dst + 4) == UINT16_MAX)
        walk->packet.cast = PG_CAST_BROADCAST;
    else
        walk->packet.cast = PG_CAST_MULTICAST;
}

PG_SHARED pg_header pg_decode_ethernet(pg_walk *walk) {
    if (!pg_walk_has(walk, 14))
        return pg_walk_short_link(walk, 14);
    pg_walk_macs(walk, 6, 0);
    return pg_walk_type_or_length(walk, 14);
}

PG_SHARED pg_header pg_decode_vlan(pg_walk *walk) {
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    if (walk->packet.vlan == PG_ABSENT && !pg_walk_in_tunnel(walk))
        walk->packet.vlan = pg_walk_be16(walk, 0) & 0xfff;
    return pg_walk_type_or_length(walk, 4);
}

/* IEEE 802.2. Only information frames and unnumbered information carry a payload. */
PG_SHARED pg_header pg_decode_llc(pg_walk *walk) {
    if (!pg_walk_has(walk, 3))
        return pg_walk_short_link(walk, 3);
    const uint32_t saps = pg_walk_be16(walk, 0), control = pg_walk_u8(walk, 2);
    if (control != 0x03 && (control & 1))
        return PG_HEADER_NONE;
    walk->at += control == 0x03 ? 3 : 4;
    if (saps != 0xaaaa)
        return saps >> 8 == 0x06 ? PG_HEADER_IP : PG_HEADER_NONE;
    if (!pg_walk_has(walk, 5))
        return pg_walk_short_link(walk, 5);
    /* SNAP's last field is an EtherType under the RFC 1042 and the 802.1H organisation codes. */
    const uint32_t organisation = pg_walk_be32(walk, 0) >> 8;
    const bool typed = organisation == 0 || organisation == 0xf8;
    return pg_walk_on(walk, 5, typed ? pg_header_of_ethertype(pg_walk_be16(walk, 3)) : PG_HEADER_NONE);
}

/* A pseudowire's control word starts with a zero byte, but so do many MAC addresses. The frame has none if IP
 * is where it would then be, and no known type is where a control word would put it. */
PG_SHARED pg_header pg_walk_pseudowire(pg_walk *walk) {
    const bool unsure = pg_walk_has(walk, 18) && pg_walk_u8(walk, 0) == 0 &&
                        pg_header_of_ethertype(pg_walk_be16(walk, 16)) == PG_HEADER_NONE;
    const uint32_t type_and_version = unsure ? pg_walk_be32(walk, 12) >> 12 : 0;
    return pg_walk_on(walk, type_and_version == 0x08004 || type_and_version == 0x86dd6 ? 0 : 4,
                      PG_HEADER_ETHERNET);
}

/* An associated channel names its protocol with PPP's numbers. */
PG_SHARED pg_header pg_walk_channel(pg_walk *walk) {
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    const uint32_t type = pg_walk_be16(walk, 2);
    return pg_walk_on(walk, 4, type == 0x21 ? PG_HEADER_IP : type == 0x57 ? PG_HEADER_IPV6 : PG_HEADER_NONE);
}

/* One label. Nothing names what follows the last, so its first four bits decide (RFC 4385). */
PG_SHARED pg_header pg_decode_mpls(pg_walk *walk) {
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    if (!(pg_walk_u8(walk, 2) & 1))
        return pg_walk_on(walk, 4, PG_HEADER_MPLS);
    if (!pg_walk_has(walk, 5))
        return pg_walk_short_link(walk, 5);
    const uint32_t nibble = pg_walk_u8(walk, 4) >> 4;
    walk->at += 4;
    return nibble == 0                  ? pg_walk_pseudowire(walk)
           : nibble == 1                ? pg_walk_channel(walk)
           : nibble == 4 || nibble == 6 ? PG_HEADER_IP
                                        : PG_HEADER_NONE;
}

PG_SHARED pg_header pg_decode_pppoe(pg_walk *walk) {
    if (!pg_walk_has(walk, 6))
        return pg_walk_short_link(walk, 6);
    pg_walk_limit(walk, 6 + pg_walk_be16(walk, 4));
    return pg_walk_on(walk, 6, PG_HEADER_PPP);
}

/* The protocol field, which is one byte where that byte is odd (RFC 1661, 6.5). */
PG_SHARED pg_header pg_decode_ppp(pg_walk *walk) {
    const uint32_t length = pg_walk_has(walk, 1) && (pg_walk_u8(walk, 0) & 1) ? 1 : 2;
    if (!pg_walk_has(walk, length))
        return pg_walk_short_link(walk, length);
    const uint32_t protocol = length == 1 ? pg_walk_u8(walk, 0) : pg_walk_be16(walk, 0);
    return pg_walk_on(walk, length,
                      protocol == 0x21                         ? PG_HEADER_IP
                      : protocol == 0x57                       ? PG_HEADER_IPV6
                      : protocol == 0x281 || protocol == 0x283 ? PG_HEADER_MPLS
                      : protocol == 0x3d                       ? PG_HEADER_MULTILINK
                      : protocol == 0x31                       ? PG_HEADER_PPP_BRIDGE
                                                               : PG_HEADER_NONE);
}

PG_SHARED pg_header pg_decode_arp(pg_walk *walk) {
    if (!pg_walk_in_tunnel(walk))
        walk->packet.network = PG_NETWORK_ARP;
    return PG_HEADER_NONE;
}
