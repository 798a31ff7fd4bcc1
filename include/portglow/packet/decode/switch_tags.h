/* Ethernet between a switch chip and its host, with a tag that names the switch's port (Linux's DSA). */
#pragma once

#include "portglow/packet/decode/ethernet.h"

/* The tag lies between the addresses and the type. Marvell's ends with what an 802.1Q tag would hold. */
PG_SHARED pg_header pg_walk_switch_tag(pg_walk *walk, uint32_t tag, bool marvell) {
    enum { VLAN_TAGGED = 0x20 };
    const uint32_t length = 14 + tag;
    if (!pg_walk_has(walk, length))
        return pg_walk_short_link(walk, length);
    pg_walk_macs(walk, 6, 0);
    if (marvell && (pg_walk_u8(walk, length - 6) & VLAN_TAGGED))
        walk->packet.vlan = pg_walk_be16(walk, length - 4) & 0xfff;
    return pg_walk_type_or_length(walk, length);
}

PG_SHARED pg_header pg_decode_broadcom_tag(pg_walk *walk) {
    return pg_walk_switch_tag(walk, 4, false);
}

PG_SHARED pg_header pg_decode_broadcom_prefix(pg_walk *walk) {
    return pg_walk_on(walk, 4, PG_HEADER_ETHERNET);
}

PG_SHARED pg_header pg_decode_marvell_tag(pg_walk *walk) {
    return pg_walk_switch_tag(walk, 4, true);
}

PG_SHARED pg_header pg_decode_marvell_typed_tag(pg_walk *walk) {
    return pg_walk_switch_tag(walk, 8, true);
}
