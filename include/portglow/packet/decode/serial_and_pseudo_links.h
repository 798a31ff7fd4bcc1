/* Serial links, and the headers that operating systems make up in place of a link's own. */
#pragma once

#include "portglow/packet/decode/tunnels.h"

/* Address families, as the capturing system numbers them. */
enum {
    PG_FAMILY_IPV4 = 2,
    PG_FAMILY_IPV6_LINUX = 10,
    PG_FAMILY_IPV6_NETBSD = 24,
    PG_FAMILY_IPV6_FREEBSD = 28,
    PG_FAMILY_IPV6_DARWIN = 30
};

/* The BSDs agree on IPv4's number alone. */
PG_SHARED pg_header pg_header_of_bsd_family(uint32_t family) {
    const bool ipv6 = family == PG_FAMILY_IPV6_NETBSD || family == PG_FAMILY_IPV6_FREEBSD ||
                      family == PG_FAMILY_IPV6_DARWIN;
    return family == PG_FAMILY_IPV4 ? PG_HEADER_IP : ipv6 ? PG_HEADER_IPV6 : PG_HEADER_NONE;
}

/* PPP with or without its address and control bytes. Some routers send Cisco HDLC on the same link type. */
PG_SHARED pg_header pg_decode_ppp_frame(pg_walk *walk) {
    enum { CISCO_UNICAST = 0x0f, CISCO_BROADCAST = 0x8f, ALL_STATIONS = 0xff };
    if (!pg_walk_has(walk, 1))
        return pg_walk_short_link(walk, 1);
    const uint32_t address = pg_walk_u8(walk, 0);
    if (address == CISCO_UNICAST || address == CISCO_BROADCAST)
        return PG_HEADER_CISCO_HDLC;
    return pg_walk_on(walk, address == ALL_STATIONS ? 2 : 0, PG_HEADER_PPP);
}

PG_SHARED pg_header pg_decode_ppp_directed(pg_walk *walk) {
    return pg_walk_on(walk, 1, PG_HEADER_PPP_FRAME);
}

PG_SHARED pg_header pg_decode_cisco_hdlc(pg_walk *walk) {
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    return pg_walk_on(walk, 4, pg_header_of_ethertype(pg_walk_be16(walk, 2)));
}

/* Where the two versions of Linux's cooked header keep their fields. Of the 16-bit ones, the low byte. */
typedef struct pg_cooked {
    uint32_t length, protocol, hardware, direction, address_length, address;
} pg_cooked;

PG_SHARED pg_header pg_walk_cooked(pg_walk *walk, pg_cooked field) {
    enum { HARDWARE_GRE = 778, HARDWARE_RADIOTAP = 803, HARDWARE_GRE_IPV6 = 823, HARDWARE_NETLINK = 824 };
    enum { TO_HOST, TO_ALL, TO_GROUP, TO_OTHER_HOST };
    enum { PROTOCOL_ETHERNET = 3, PROTOCOL_LLC = 4, PROTOCOL_PPP = 7 };
    if (!pg_walk_has(walk, field.length))
        return pg_walk_short_link(walk, field.length);
    const uint32_t protocol = pg_walk_be16(walk, field.protocol),
                   hardware = pg_walk_be16(walk, field.hardware);
    const uint32_t direction = pg_walk_u8(walk, field.direction);
    walk->packet.dst_type = direction == TO_HOST || direction == TO_OTHER_HOST ? PG_DST_TYPE_UNICAST
                            : direction == TO_ALL                              ? PG_DST_TYPE_BROADCAST
                            : direction == TO_GROUP                            ? PG_DST_TYPE_MULTICAST
                                                                               : PG_DST_TYPE_UNKNOWN;
    if (pg_walk_u8(walk, field.address_length) == 6)
        walk->packet.mac[PG_SIDE_SRC] = walk->at + field.address;
    if (protocol > PG_LONGEST_802_3) {
        const bool gre = hardware == HARDWARE_GRE || hardware == HARDWARE_GRE_IPV6;
        return pg_walk_on(walk, field.length,
                          gre ? pg_header_in_gre(protocol) : pg_header_of_ethertype(protocol));
    }
    return pg_walk_on(walk, field.length,
                      hardware == HARDWARE_NETLINK    ? PG_HEADER_NONE
                      : hardware == HARDWARE_RADIOTAP ? PG_HEADER_RADIOTAP
                      : protocol == PROTOCOL_ETHERNET ? PG_HEADER_ETHERNET
                      : protocol == PROTOCOL_LLC      ? PG_HEADER_LLC
                      : protocol == PROTOCOL_PPP      ? PG_HEADER_PPP_FRAME
                                                      : PG_HEADER_NONE);
}

PG_SHARED pg_header pg_decode_sll(pg_walk *walk) {
    const pg_cooked field = {
        .length = 16, .protocol = 14, .hardware = 2, .direction = 1, .address_length = 5, .address = 6};
    return pg_walk_cooked(walk, field);
}

PG_SHARED pg_header pg_decode_sll2(pg_walk *walk) {
    const pg_cooked field = {
        .length = 20, .protocol = 0, .hardware = 8, .direction = 10, .address_length = 11, .address = 12};
    return pg_walk_cooked(walk, field);
}

/* A 32-bit address family in either byte order, since files are often converted without it. */
PG_SHARED uint32_t pg_walk_family(const pg_walk *walk) {
    return pg_walk_be16(walk, 2) ? pg_walk_be32(walk, 0) : pg_walk_le16(walk, 0);
}

/* NULL and LOOP. Some systems put an EtherType in the family's low half, and anything in the other. */
PG_SHARED pg_header pg_decode_loopback(pg_walk *walk) {
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    if (pg_walk_be16(walk, 0) == 0xff03) /* PPP's address and control bytes */
        return PG_HEADER_PPP_FRAME;
    const uint32_t family = pg_walk_family(walk);
    return pg_walk_on(walk, 4,
                      family > PG_LONGEST_802_3 ? pg_header_of_ethertype(family & 0xffff)
                                                : pg_header_of_bsd_family(family));
}

/* The log of the BSDs' packet filter. Its length differs by system, and leaves out the padding. */
PG_SHARED pg_header pg_decode_pflog(pg_walk *walk) {
    enum { SHORTEST = 45 };
    if (!pg_walk_has(walk, 2))
        return pg_walk_short_link(walk, SHORTEST);
    const uint32_t length = pg_walk_u8(walk, 0);
    if (length < SHORTEST)
        return pg_walk_fault(walk, PG_REASON_LINK_MALFORMED);
    return pg_walk_on(walk, (length + 3) & ~3u, pg_header_of_bsd_family(pg_walk_u8(walk, 1)));
}

/* The BSDs' IPsec interface, which shows packets in the clear. */
PG_SHARED pg_header pg_decode_enc(pg_walk *walk) {
    if (!pg_walk_has(walk, 12))
        return pg_walk_short_link(walk, 12);
    return pg_walk_on(walk, 12, pg_header_of_bsd_family(pg_walk_family(walk)));
}

/* IP over InfiniBand: 40 bytes of addresses from Linux, then the header of RFC 4391. */
PG_SHARED pg_header pg_decode_ipoib(pg_walk *walk) {
    if (!pg_walk_has(walk, 44))
        return pg_walk_short_link(walk, 44);
    return pg_walk_on(walk, 44, pg_header_of_ethertype(pg_walk_be16(walk, 40)));
}

/* A family, then attributes in the capturing host's byte order, one of which holds the packet. */
PG_SHARED pg_header pg_decode_nflog(pg_walk *walk) {
    enum { ATTRIBUTE_HEADER = 1, ATTRIBUTE_PAYLOAD = 9 };
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    const uint32_t family = pg_walk_u8(walk, 0);
    pg_header next = family == PG_FAMILY_IPV4         ? PG_HEADER_IP
                     : family == PG_FAMILY_IPV6_LINUX ? PG_HEADER_IPV6
                                                      : PG_HEADER_NONE;
    for (walk->at += 4; pg_walk_has(walk, 4);) {
        const uint32_t length = walk->big_endian ? pg_walk_be16(walk, 0) : pg_walk_le16(walk, 0);
        const uint32_t type = (walk->big_endian ? pg_walk_be16(walk, 2) : pg_walk_le16(walk, 2)) & 0x7fff;
        if (length < 4)
            return pg_walk_fault(walk, PG_REASON_LINK_MALFORMED);
        if (type == ATTRIBUTE_PAYLOAD) {
            pg_walk_limit(walk, length);
            return pg_walk_on(walk, 4, next);
        }
        if (type == ATTRIBUTE_HEADER && length >= 6 && pg_walk_has(walk, 6) && pg_walk_be16(walk, 4))
            next = pg_header_of_ethertype(pg_walk_be16(walk, 4));
        walk->at += (length + 3) & ~3u;
    }
    return walk->at >= walk->declared ? PG_HEADER_NONE : pg_walk_short_link(walk, 4);
}
