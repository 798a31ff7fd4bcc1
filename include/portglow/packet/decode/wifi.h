/* IEEE 802.11, with or without radiotap. */
#pragma once

#include "portglow/packet/decode/ethernet.h"

PG_SHARED pg_header pg_decode_radiotap(pg_walk *walk) {
    enum { HAS_TIMER = 1, HAS_FLAGS = 2, FLAG_CHECKSUM = 0x10, FLAG_PADDED = 0x20 };
    const uint32_t length = pg_walk_has(walk, 8) ? pg_walk_le16(walk, 2) : 8;
    if (!pg_walk_has(walk, length))
        return pg_walk_short_link(walk, length);
    if (length < 8)
        return pg_walk_fault(walk, PG_REASON_LINK_MALFORMED);

    /* Fields follow the last presence word, each aligned to its size; only the timer precedes the flags. */
    const uint32_t present = pg_walk_u8(walk, 4);
    uint32_t field = 8;
    while (field + 4 <= length && (pg_walk_u8(walk, field - 1) & 0x80))
        field += 4;
    if (present & HAS_TIMER)
        field = ((field + 7) & ~7u) + 8;
    const uint32_t flags = (present & HAS_FLAGS) && field < length ? pg_walk_u8(walk, field) : 0;

    walk->wifi_padded = flags & FLAG_PADDED;
    if ((flags & FLAG_CHECKSUM) && !pg_walk_overruns(walk, length + 4))
        pg_walk_limit(walk, walk->declared - walk->at - 4);
    return pg_walk_on(walk, length, PG_HEADER_WIFI);
}

/* A mesh control field (802.11s) is known by its reserved bits being clear and SNAP following it. */
PG_SHARED void pg_walk_past_mesh_control(pg_walk *walk) {
    if (!pg_walk_has(walk, 1) || pg_walk_u8(walk, 0) > 2)
        return;
    const uint32_t length = 6 + 6 * pg_walk_u8(walk, 0);
    if (pg_walk_has(walk, length + 2) && pg_walk_be16(walk, length) == PG_LLC_SNAP)
        walk->at += length;
}

/* An aggregate (A-MSDU) counts once, so this passes subframes that cannot hold IP for as long as another
 * follows. Each is two addresses, a length and a body, padded to four bytes. */
PG_SHARED void pg_walk_past_subframes_without_ip(pg_walk *walk) {
    enum { WITH_SNAP = 14 + 8 };
    while (pg_walk_has(walk, WITH_SNAP)) {
        const uint32_t length = (14 + pg_walk_be16(walk, 12) + 3) & ~3u;
        const pg_header held = pg_header_of_ethertype(pg_walk_be16(walk, WITH_SNAP - 2));
        if (pg_walk_be16(walk, 14) != PG_LLC_SNAP || (held != PG_HEADER_NONE && held != PG_HEADER_ARP) ||
            walk->at + length + WITH_SNAP > walk->end)
            return;
        walk->at += length;
    }
}

PG_SHARED pg_header pg_decode_wifi(pg_walk *walk) {
    enum { VERSION_AND_TYPE = 0x0f, DATA = 0x08, NO_BODY = 0x40, QOS = 0x80 };
    enum { TO_DS = 0x01, FROM_DS = 0x02, PROTECTED = 0x40, ORDERED = 0x80, AGGREGATE = 0x80 };
    if (!pg_walk_has(walk, 2))
        return pg_walk_short_link(walk, 2);
    const uint32_t type = pg_walk_u8(walk, walk->wifi_swapped), flags = pg_walk_u8(walk, !walk->wifi_swapped);
    if ((type & VERSION_AND_TYPE) != DATA || (type & NO_BODY))
        return PG_HEADER_NONE;

    const uint32_t addressed = (flags & TO_DS) && (flags & FROM_DS) ? 30 : 24;
    const uint32_t length = addressed + (!(type & QOS) ? 0u : flags & ORDERED ? 6u : 2u);
    if (!pg_walk_has(walk, length))
        return pg_walk_short_link(walk, length);
    pg_walk_macs(walk, !(flags & FROM_DS) ? 10 : flags & TO_DS ? 24 : 16, flags & TO_DS ? 16 : 4);
    if (flags & PROTECTED)
        return pg_walk_fault(walk, PG_REASON_LINK_ENCRYPTED);
    /* A later fragment. The access points that swap bytes send whole frames, with any number here. */
    if (!walk->wifi_swapped && (pg_walk_u8(walk, 22) & 0x0f))
        return PG_HEADER_NONE;

    const bool aggregate = (type & QOS) && (pg_walk_u8(walk, addressed) & AGGREGATE);
    walk->at += walk->wifi_padded ? (length + 3) & ~3u : length;
    if (aggregate) {
        pg_walk_past_subframes_without_ip(walk);
        if (!pg_walk_has(walk, 14))
            return pg_walk_short_link(walk, 14);
        pg_walk_limit(walk, 14 + pg_walk_be16(walk, 12));
        walk->at += 14;
    }
    if (flags & FROM_DS)
        pg_walk_past_mesh_control(walk);
    /* Some drivers pad the header by two bytes without saying so. */
    if (pg_walk_has(walk, 4) && pg_walk_be16(walk, 0) != PG_LLC_SNAP && pg_walk_be16(walk, 2) == PG_LLC_SNAP)
        walk->at += 2;
    return PG_HEADER_LLC;
}
