/* Ethernet and what is named by an EtherType: VLAN tags, LLC, MPLS and PPP. */
#pragma once

#include "portglow/packet/decode/walk.h"

enum {
    PG_LONGEST_802_3 = 1500, /* a type field up to this is a length */
    PG_TYPE_IPV4 = 0x0800,
    PG_TYPE_ARP = 0x0806,
    PG_TYPE_TRILL = 0x22f3,
    PG_TYPE_BRIDGED = 0x6558,
    PG_TYPE_VLAN = 0x8100,
    PG_TYPE_IPV6 = 0x86dd,
    PG_TYPE_MPLS = 0x8847,
    PG_TYPE_MPLS_MULTICAST = 0x8848,
    PG_TYPE_PPPOE = 0x8864,
    PG_TYPE_JUMBO_LLC = 0x8870,
    PG_TYPE_SERVICE_VLAN = 0x88a8,
    PG_TYPE_MACSEC = 0x88e5,
    PG_TYPE_BACKBONE = 0x88e7,
    PG_TYPE_FABRICPATH = 0x8903,
    PG_TYPE_METADATA = 0x8909,
    PG_TYPE_VN_TAG = 0x8926,
    PG_TYPE_HSR = 0x892f,
    PG_TYPE_E_TAG = 0x893f,
    PG_TYPE_NSH = 0x894f,
    PG_TYPE_OLD_SERVICE_VLAN = 0x9100,
    PG_TYPE_ARISTA = 0xd28b,
    PG_TYPE_R_TAG = 0xf1c1
};

enum {
    PG_PPP_IPV4 = 0x21,
    PG_PPP_BRIDGE = 0x31,
    PG_PPP_MULTILINK = 0x3d,
    PG_PPP_IPV6 = 0x57,
    PG_PPP_MPLS = 0x281,
    PG_PPP_MPLS_MULTICAST = 0x283
};

enum { PG_LLC_SNAP = 0xaaaa /* as both service access points */ };

PG_SHARED pg_header pg_header_of_ethertype(uint32_t type) {
    if (PG_LIKELY(type == PG_TYPE_IPV4))
        return PG_HEADER_IPV4;
    if (PG_LIKELY(type == PG_TYPE_IPV6))
        return PG_HEADER_IPV6;
    if (PG_LIKELY(type == PG_TYPE_VLAN || type == PG_TYPE_SERVICE_VLAN || type == PG_TYPE_OLD_SERVICE_VLAN))
        return PG_HEADER_VLAN;
    return type == PG_TYPE_ARP                                                      ? PG_HEADER_ARP
           : type == PG_TYPE_MPLS || type == PG_TYPE_MPLS_MULTICAST                 ? PG_HEADER_MPLS
           : type == PG_TYPE_PPPOE                                                  ? PG_HEADER_PPPOE
           : type == PG_TYPE_JUMBO_LLC                                              ? PG_HEADER_LLC
           : type == PG_TYPE_BRIDGED                                                ? PG_HEADER_ETHERNET
           : type == PG_TYPE_VN_TAG || type == PG_TYPE_HSR || type == PG_TYPE_R_TAG ? PG_HEADER_SHORT_TAG
           : type == PG_TYPE_E_TAG || type == PG_TYPE_METADATA                      ? PG_HEADER_LONG_TAG
           : type == PG_TYPE_MACSEC                                                 ? PG_HEADER_MACSEC
           : type == PG_TYPE_BACKBONE                                               ? PG_HEADER_BACKBONE
           : type == PG_TYPE_FABRICPATH                                             ? PG_HEADER_FABRICPATH
           : type == PG_TYPE_TRILL                                                  ? PG_HEADER_TRILL
           : type == PG_TYPE_NSH                                                    ? PG_HEADER_NSH
           : type == PG_TYPE_ARISTA                                                 ? PG_HEADER_ARISTA
                                                                                    : PG_HEADER_NONE;
}

/* As NSH and VXLAN-GPE number what follows them. */
PG_SHARED pg_header pg_header_of_next_protocol(uint32_t next) {
    enum { IPV4 = 1, IPV6, ETHERNET, NSH, MPLS };
    return next == IPV4       ? PG_HEADER_IP
           : next == IPV6     ? PG_HEADER_IPV6
           : next == ETHERNET ? PG_HEADER_ETHERNET
           : next == NSH      ? PG_HEADER_NSH
           : next == MPLS     ? PG_HEADER_MPLS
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
    if (walk->packet.dst_type != PG_DST_TYPE_UNKNOWN || pg_walk_in_tunnel(walk))
        return;
    walk->packet.mac[PG_SIDE_SRC] = walk->at + src;
    walk->packet.mac[PG_SIDE_DST] = walk->at + dst;
    if (PG_LIKELY(!(pg_walk_u8(walk, dst) & 1)))
        walk->packet.dst_type = PG_DST_TYPE_UNICAST;
    else if (pg_walk_be32(walk, dst) == UINT32_MAX && pg_walk_be16(walk, dst + 4) == UINT16_MAX)
        walk->packet.dst_type = PG_DST_TYPE_BROADCAST;
    else
        walk->packet.dst_type = PG_DST_TYPE_MULTICAST;
}

PG_SHARED pg_header pg_decode_plain_ethernet(pg_walk *walk) {
    if (!pg_walk_has(walk, 14))
        return pg_walk_short_link(walk, 14);
    pg_walk_macs(walk, 6, 0);
    return pg_walk_type_or_length(walk, 14);
}

/* Cisco's ISL looks like an 802.3 frame to 01:00:0c:00:00:xx or 0c:00:0c:00:00:xx. */
PG_SHARED pg_header pg_decode_ethernet(pg_walk *walk) {
    const bool isl = pg_walk_has(walk, 14) && pg_walk_be16(walk, 12) <= PG_LONGEST_802_3 &&
                     pg_walk_be32(walk, 1) == 0x000c0000 &&
                     (pg_walk_u8(walk, 0) == 0x01 || pg_walk_u8(walk, 0) == 0x0c);
    return isl ? PG_HEADER_ISL : pg_decode_plain_ethernet(walk);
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
    enum { UNNUMBERED_INFORMATION = 0x03, SAP_IP = 0x06 };
    if (!pg_walk_has(walk, 3))
        return pg_walk_short_link(walk, 3);
    const uint32_t saps = pg_walk_be16(walk, 0), control = pg_walk_u8(walk, 2);
    if (control != UNNUMBERED_INFORMATION && (control & 1))
        return PG_HEADER_NONE;
    walk->at += control == UNNUMBERED_INFORMATION ? 3 : 4;
    if (saps != PG_LLC_SNAP)
        return saps >> 8 == SAP_IP ? PG_HEADER_IP : PG_HEADER_NONE;
    if (!pg_walk_has(walk, 5))
        return pg_walk_short_link(walk, 5);
    /* SNAP's last field is an EtherType under the RFC 1042 and the 802.1H organisation codes. */
    const uint32_t organisation = pg_walk_be32(walk, 0) >> 8;
    const bool typed = organisation == 0 || organisation == 0xf8;
    return pg_walk_on(walk, 5, typed ? pg_header_of_ethertype(pg_walk_be16(walk, 3)) : PG_HEADER_NONE);
}

/* Whether the four bytes at this offset are IP's EtherType and the start of that version's header. */
PG_SHARED bool pg_walk_ip_type_at(const pg_walk *walk, uint32_t offset) {
    const uint32_t type_and_version = pg_walk_be32(walk, offset) >> 12;
    return type_and_version == (PG_TYPE_IPV4 << 4 | 4) || type_and_version == (PG_TYPE_IPV6 << 4 | 6);
}

/* A pseudowire's control word starts with a zero byte, but so do many MAC addresses. The frame has none if IP
 * is where it would then be, and no known type is where a control word would put it. */
PG_SHARED pg_header pg_walk_pseudowire(pg_walk *walk) {
    const bool unsure = pg_walk_has(walk, 18) && pg_walk_u8(walk, 0) == 0 &&
                        pg_header_of_ethertype(pg_walk_be16(walk, 16)) == PG_HEADER_NONE;
    return pg_walk_on(walk, unsure && pg_walk_ip_type_at(walk, 12) ? 0 : 4, PG_HEADER_ETHERNET);
}

/* An associated channel names its protocol with PPP's numbers. */
PG_SHARED pg_header pg_walk_channel(pg_walk *walk) {
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    const uint32_t type = pg_walk_be16(walk, 2);
    return pg_walk_on(walk, 4,
                      type == PG_PPP_IPV4   ? PG_HEADER_IP
                      : type == PG_PPP_IPV6 ? PG_HEADER_IPV6
                                            : PG_HEADER_NONE);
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
                      protocol == PG_PPP_IPV4                                        ? PG_HEADER_IP
                      : protocol == PG_PPP_IPV6                                      ? PG_HEADER_IPV6
                      : protocol == PG_PPP_MPLS || protocol == PG_PPP_MPLS_MULTICAST ? PG_HEADER_MPLS
                      : protocol == PG_PPP_MULTILINK                                 ? PG_HEADER_MULTILINK
                      : protocol == PG_PPP_BRIDGE                                    ? PG_HEADER_PPP_BRIDGE
                                                                                     : PG_HEADER_NONE);
}

PG_SHARED pg_header pg_decode_arp(pg_walk *walk) {
    if (!pg_walk_in_tunnel(walk))
        walk->packet.network = PG_NETWORK_ARP;
    return PG_HEADER_NONE;
}
