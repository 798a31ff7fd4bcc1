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

pg_label pg_address_text(const pg_address *address);
bool pg_address_parse(const char *text, pg_address *address);

enum { PG_IPV4_ADDRESSES = 12, PG_IPV4_OPTIONS = 20 }; /* offsets in the header */

/* In a whole IPv4 header: the end of a source route under way, as in Wireshark, or else the field itself. */
const uint8_t *pg_ipv4_destination(const uint8_t *header);

/* For a packet that has addresses. */
static inline void pg_address_read(pg_address *address, const uint8_t *bytes, const pg_decoded *packet,
                                   pg_side side) {
    /* Stored in whole words, as it is compared: loading a word that was stored in parts stalls. */
    uint64_t words[2] = {0};
    const uint8_t *const pair = bytes + packet->addresses;
    if (packet->network == PG_NETWORK_IPV4) {
        const uint8_t *header = pair - PG_IPV4_ADDRESSES;
        const bool may_be_routed = side == PG_SIDE_DST && (*header & 0x0f) * 4 > PG_IPV4_OPTIONS;
        uint32_t word;
        memcpy(&word, may_be_routed ? pg_ipv4_destination(header) : pair + side * sizeof word, sizeof word);
        words[0] = htole64(le32toh(word));
    } else {
        memcpy(&words[0], pair + side * sizeof words, sizeof words[0]);
        memcpy(&words[1], pair + side * sizeof words + sizeof words[0], sizeof words[1]);
    }
    address->version = packet->network == PG_NETWORK_IPV4 ? 4 : 6;
    memcpy(address->bytes, words, sizeof words);
}

static inline bool pg_address_same(const pg_address *one, const pg_address *other) {
    return one->version == other->version && memcmp(one->bytes, other->bytes, sizeof one->bytes) == 0;
}
