/* What switches and providers put between Ethernet and IP, beside VLAN tags and MPLS. None of it is IP, so
 * the walk passes it whichever headers of a tunnel count. */
#pragma once

#include "portglow/packet/decode/ethernet.h"

/* Moves past a header of `length` bytes that ends with an EtherType. */
PG_SHARED pg_header pg_walk_typed(pg_walk *walk, uint32_t length) {
    return pg_walk_has(walk, length) ? pg_walk_type_or_length(walk, length)
                                     : pg_walk_short_link(walk, length);
}

/* Cisco's VN-Tag, HSR's tag and the R-tag of 802.1CB. */
PG_SHARED pg_header pg_decode_short_tag(pg_walk *walk) {
    return pg_walk_typed(walk, 6);
}

/* The E-tag of 802.1BR, and Cisco's metadata. */
PG_SHARED pg_header pg_decode_long_tag(pg_walk *walk) {
    return pg_walk_typed(walk, 8);
}

/* 802.1AE. Only a frame that is signed, and not encrypted, can be read. */
PG_SHARED pg_header pg_decode_macsec(pg_walk *walk) {
    enum { HAS_CHANNEL = 0x20, ENCRYPTED_OR_CHANGED = 0x0c };
    if (!pg_walk_has(walk, 1))
        return pg_walk_short_link(walk, 6);
    const uint32_t flags = pg_walk_u8(walk, 0);
    if (flags & ENCRYPTED_OR_CHANGED)
        return pg_walk_fault(walk, PG_REASON_LINK_ENCRYPTED);
    return pg_walk_typed(walk, flags & HAS_CHANNEL ? 16 : 8);
}

/* Cisco's Inter-Switch Link. Some switches leave its length at 0. */
PG_SHARED pg_header pg_decode_isl(pg_walk *walk) {
    enum { FRAME_ETHERNET = 0 };
    if (!pg_walk_has(walk, 26))
        return pg_walk_short_link(walk, 26);
    const uint32_t frame = pg_walk_u8(walk, 5) >> 4, length = pg_walk_be16(walk, 12);
    if (length)
        pg_walk_limit(walk, 14 + length);
    return frame == FRAME_ETHERNET ? pg_walk_on(walk, 26, PG_HEADER_ETHERNET) : PG_HEADER_NONE;
}

/* Provider backbone bridging (802.1ah). */
PG_SHARED pg_header pg_decode_backbone(pg_walk *walk) {
    return pg_walk_on(walk, 4, PG_HEADER_ETHERNET);
}

PG_SHARED pg_header pg_decode_fabricpath(pg_walk *walk) {
    return pg_walk_on(walk, 2, PG_HEADER_ETHERNET);
}

/* RFC 6325. */
PG_SHARED pg_header pg_decode_trill(pg_walk *walk) {
    if (!pg_walk_has(walk, 2))
        return pg_walk_short_link(walk, 6);
    return pg_walk_on(walk, 6 + (pg_walk_be16(walk, 0) >> 6 & 0x1f) * 4, PG_HEADER_ETHERNET);
}

/* The network service header (RFC 8300). */
PG_SHARED pg_header pg_decode_nsh(pg_walk *walk) {
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 8);
    const uint32_t length = (pg_walk_u8(walk, 1) & 0x3f) * 4, next = pg_walk_u8(walk, 3);
    if (length < 8)
        return pg_walk_fault(walk, PG_REASON_LINK_MALFORMED);
    return pg_walk_on(walk, length, pg_header_of_next_protocol(next));
}

/* Arista's timestamp header. The version's high byte is the timescale, and its low byte the stamp's format.
 */
PG_SHARED pg_header pg_decode_arista(pg_walk *walk) {
    enum { TIMESTAMP = 1, TIMESCALE_UTC = 0x100, BITS_64 = 0x10, BITS_48 = 0x20 };
    if (!pg_walk_has(walk, 4))
        return pg_walk_short_link(walk, 4);
    const uint32_t format = pg_walk_be16(walk, 2) & ~(uint32_t)TIMESCALE_UTC;
    if (pg_walk_be16(walk, 0) != TIMESTAMP || (format != BITS_64 && format != BITS_48))
        return PG_HEADER_NONE;
    return pg_walk_typed(walk, format == BITS_64 ? 14 : 12);
}

/* Multilink PPP with long sequence numbers (RFC 1990). Fragments are not entered. */
PG_SHARED pg_header pg_decode_multilink(pg_walk *walk) {
    enum { BEGINS_AND_ENDS = 0xc0 };
    if (!pg_walk_has(walk, 1))
        return pg_walk_short_link(walk, 4);
    return pg_walk_u8(walk, 0) >= BEGINS_AND_ENDS ? pg_walk_on(walk, 4, PG_HEADER_PPP) : PG_HEADER_NONE;
}

/* A frame bridged over PPP (RFC 3518). */
PG_SHARED pg_header pg_decode_ppp_bridge(pg_walk *walk) {
    enum { MAC_ETHERNET = 1 };
    if (!pg_walk_has(walk, 2))
        return pg_walk_short_link(walk, 2);
    return pg_walk_on(walk, 2, pg_walk_u8(walk, 1) == MAC_ETHERNET ? PG_HEADER_ETHERNET : PG_HEADER_NONE);
}
