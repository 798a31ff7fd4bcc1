/* IP addresses: read from a packet, compared, printed and parsed. */
#pragma once

#include <endian.h>
#include <string.h>

#include "portglow/base/text.h"
#include "portglow/packet/decoded.h"

/* Unused bytes are zero, so two addresses compare with memcmp. */
typedef struct pg_address {
    uint8_t version; /* 4 or 6; 0 is no address */
    uint8_t bytes[16];
} pg_address;

PG_BEGIN_C

pg_label pg_address_text(const pg_address *address);
bool pg_address_parse(const char *text, pg_address *address);

PG_END_C

enum { PG_IPV4_ADDRESSES = 12, PG_IPV4_OPTIONS = 20 }; /* offsets in the header */

/* In a whole IPv4 header: the end of a source route under way, as in Wireshark, or else the field itself. */
PG_SHARED_CALL const uint8_t *pg_ipv4_destination(const uint8_t *header) {
    enum { END = 0, NO_OPERATION = 1, LOOSE_ROUTE = 131, STRICT_ROUTE = 137, SHORTEST_ROUTE = 7 };
    enum { DESTINATION = PG_IPV4_ADDRESSES + 4 };
    const uint8_t *const end = header + (size_t)(*header & 0x0f) * 4;
    for (const uint8_t *option = header + PG_IPV4_OPTIONS;
         end - option >= SHORTEST_ROUTE && *option != END;) {
        const uint8_t length = *option == NO_OPERATION ? 1 : option[1], pointer = option[2];
        if (length > end - option || (length < 2 && *option != NO_OPERATION))
            break;
        if (*option == LOOSE_ROUTE || *option == STRICT_ROUTE) {
            const bool under_way =
                length >= SHORTEST_ROUTE && pointer >= 4 && pointer % 4 == 0 && pointer <= length;
            return under_way ? option + length - 4 : header + DESTINATION;
        }
        option += length;
    }
    return header + DESTINATION;
}

/* Where the address is in a packet that has addresses. */
PG_SHARED const uint8_t *pg_address_in(const uint8_t *bytes, const pg_decoded *packet, pg_side side) {
    const uint8_t *const pair = bytes + packet->addresses;
    if (packet->network != PG_NETWORK_IPV4)
        return pair + (side == PG_SIDE_DST ? 16 : 0);
    if (side == PG_SIDE_SRC)
        return pair;
    const uint8_t *header = pair - PG_IPV4_ADDRESSES;
    return PG_LIKELY((*header & 0x0f) * 4 == PG_IPV4_OPTIONS) ? pair + 4 : pg_ipv4_destination(header);
}

/* For a packet that has addresses. */
static inline void pg_address_read(pg_address *address, const uint8_t *bytes, const pg_decoded *packet,
                                   pg_side side) {
    /* Stored in whole words, as it is compared: loading a word that was stored in parts stalls. */
    uint64_t words[2] = {0};
    const uint8_t *const found = pg_address_in(bytes, packet, side);
    if (packet->network == PG_NETWORK_IPV4) {
        uint32_t word;
        memcpy(&word, found, sizeof word);
        words[0] = htole64(le32toh(word));
    } else {
        memcpy(&words[0], found, sizeof words[0]);
        memcpy(&words[1], found + sizeof words[0], sizeof words[1]);
    }
    address->version = packet->network == PG_NETWORK_IPV4 ? 4 : 6;
    memcpy(address->bytes, words, sizeof words);
}

/* Multicast, or IPv4's limited broadcast. */
static inline bool pg_address_is_group(const pg_address *address) {
    return address->bytes[0] >= (address->version == 6 ? 0xff : 224);
}

static inline bool pg_address_same(const pg_address *one, const pg_address *other) {
    return one->version == other->version && memcmp(one->bytes, other->bytes, sizeof one->bytes) == 0;
}
