/* Headers that a capturing program or device puts around a packet of another link type. */
#pragma once

#include "portglow/packet/decode/link_types.h"

/* Apple's packet tap. */
PG_SHARED pg_header pg_decode_pktap(pg_walk *walk) {
    enum { SHORTEST = 108, RECORD_PACKET = 1 };
    if (!pg_walk_has(walk, 12))
        return pg_walk_short_link(walk, SHORTEST);
    const uint32_t length = pg_walk_le32(walk, 0);
    if (length < SHORTEST || length > PG_LONGEST_RECORD)
        return pg_walk_fault(walk, PG_REASON_LINK_MALFORMED);
    return pg_walk_le32(walk, 4) == RECORD_PACKET ? pg_walk_to_link(walk, length, pg_walk_le32(walk, 8))
                                                  : PG_HEADER_NONE;
}

/* Per-Packet Information. */
PG_SHARED pg_header pg_decode_ppi(pg_walk *walk) {
    if (!pg_walk_has(walk, 8))
        return pg_walk_short_link(walk, 8);
    const uint32_t length = pg_walk_le16(walk, 2);
    return length < 8 ? pg_walk_fault(walk, PG_REASON_LINK_MALFORMED)
                      : pg_walk_to_link(walk, length, pg_walk_le32(walk, 4));
}

/* Where the router has already taken off the Ethernet header, a number for the protocol stands in. */
PG_SHARED pg_header pg_decode_juniper(pg_walk *walk) {
    enum { MAGIC = 0x4d4743, NO_LINK_HEADER = 0x02, EXTENDED = 0x80 };
    enum { IP = 2, MPLS_TO_IP, IP_TO_MPLS, MPLS, IPV6, MPLS_TO_IPV6, IPV6_TO_MPLS };
    if (!pg_walk_has(walk, 6))
        return pg_walk_short_link(walk, 6);
    if (pg_walk_be32(walk, 0) >> 8 != MAGIC)
        return pg_walk_fault(walk, PG_REASON_LINK_MALFORMED);
    const uint32_t flags = pg_walk_u8(walk, 3);
    walk->at += flags & EXTENDED ? 6 + pg_walk_be16(walk, 4) : 4;
    if (!(flags & NO_LINK_HEADER))
        return PG_HEADER_ETHERNET;
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    const uint32_t protocol = pg_walk_le32(walk, 0);
    return pg_walk_on(walk, 4,
                      protocol == IP || protocol == MPLS_TO_IP       ? PG_HEADER_IP
                      : protocol == IPV6 || protocol == MPLS_TO_IPV6 ? PG_HEADER_IPV6
                      : protocol == MPLS || protocol == IP_TO_MPLS || protocol == IPV6_TO_MPLS
                          ? PG_HEADER_MPLS
                          : PG_HEADER_NONE);
}

/* Endace's record header. The top bit of its type, and of each extension, says that an extension follows. */
PG_SHARED pg_header pg_decode_erf(pg_walk *walk) {
    enum { MORE = 0x80, IPV4 = 22, IPV6 = 23 };
    enum { ETHERNET = 2, COLOR_ETHERNET = 11, DSM_ETHERNET = 16, HASH_ETHERNET = 20 };
    enum { HDLC = 1, COLOR_HDLC = 10, DSM_HDLC = 15, HASH_HDLC = 19 };
    if (!pg_walk_has(walk, 16))
        return pg_walk_short_link(walk, 16);
    const uint32_t first = pg_walk_u8(walk, 8), type = first % MORE;
    walk->at += 16;
    for (bool more = first & MORE; more; walk->at += 8) {
        if (!pg_walk_has(walk, 8))
            return pg_walk_short_link(walk, 8);
        more = pg_walk_u8(walk, 0) & MORE;
    }
    if (type == ETHERNET || type == COLOR_ETHERNET || type == DSM_ETHERNET || type == HASH_ETHERNET)
        return pg_walk_on(walk, 2, PG_HEADER_ETHERNET);
    if (type == HDLC || type == COLOR_HDLC || type == DSM_HDLC || type == HASH_HDLC)
        return PG_HEADER_PPP_FRAME;
    return type == IPV4 || type == IPV6 ? PG_HEADER_RAW : PG_HEADER_NONE;
}

/* At a tag whose value, all there, is the name of a Wireshark dissector, perhaps padded with zeros. Those for
 * Ethernet are "eth" and names such as "eth_withfcs". */
PG_SHARED pg_header pg_header_of_dissector(const pg_walk *walk, uint32_t length) {
    enum { IP = 0x69700000, IPV6 = 0x69707636, ETH = 0x65746800, ETH_AND_MORE = 0x6574685f };
    uint32_t start = 0;
    for (uint32_t index = 0; index < 4; index++)
        start = start << 8 | (index < length ? pg_walk_u8(walk, 4 + index) : 0);
    const bool ends = length <= 4 || pg_walk_u8(walk, 8) == 0;
    return start == IP                             ? PG_HEADER_IP
           : start == IPV6 && ends                 ? PG_HEADER_IPV6
           : start == ETH || start == ETH_AND_MORE ? PG_HEADER_ETHERNET
                                                   : PG_HEADER_NONE;
}

/* Wireshark's "Export PDUs": tags, one of which names the protocol that follows the last. */
PG_SHARED pg_header pg_decode_exported_pdu(pg_walk *walk) {
    enum { TAG_END = 0, TAG_DISSECTOR = 12 };
    pg_header next = PG_HEADER_NONE;
    while (pg_walk_has(walk, 4)) {
        const uint32_t tag = pg_walk_be16(walk, 0), length = pg_walk_be16(walk, 2);
        if (tag == TAG_DISSECTOR && pg_walk_has(walk, 4 + length))
            next = pg_header_of_dissector(walk, length);
        walk->at += 4 + length;
        if (tag == TAG_END)
            return next;
    }
    return pg_walk_short_link(walk, 4);
}

/* Ethernet with its preamble and checksum (802.3br). Of a preempted frame, only the first part is entered. */
PG_SHARED pg_header pg_decode_mpacket(pg_walk *walk) {
    enum { PREAMBLE = 0x55, HALF_PREAMBLE = 0x50, EXPRESS = 0xd5 };
    enum { START_0 = 0xe6, START_1 = 0x4c, START_2 = 0x7f, START_3 = 0xb3 };
    if (pg_walk_has(walk, 1) && pg_walk_u8(walk, 0) == HALF_PREAMBLE)
        walk->at++;
    while (pg_walk_has(walk, 1) && pg_walk_u8(walk, 0) == PREAMBLE)
        walk->at++;
    if (!pg_walk_has(walk, 1) || pg_walk_overruns(walk, 1 + 4))
        return pg_walk_short_link(walk, 1 + 4);
    const uint32_t delimiter = pg_walk_u8(walk, 0);
    pg_walk_limit(walk, walk->declared - walk->at - 4);
    if (delimiter == START_0 || delimiter == START_1 || delimiter == START_2 || delimiter == START_3)
        walk->declared += UINT16_MAX; /* the frame may go on in later parts */
    else if (delimiter != EXPRESS)
        return PG_HEADER_NONE;
    return pg_walk_on(walk, 1, PG_HEADER_ETHERNET);
}
