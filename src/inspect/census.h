/* Packets by address, in a table of fixed size. It is exact until it fills. Then it forgets its lighter half,
 * and notes in every newcomer the most that may have been forgotten of it: lossy counting.
 * That error stays near 2 / capacity of all packets at worst, and no heavier host is ever lost.
 * One thread at a time. */
#pragma once

#include <endian.h>
#include <string.h>

#include "portglow/hosts.h"

typedef struct pg_census pg_census;

/* `capacity` is a power of two. Each host has `extra` bytes for the caller, zero when it enters the table. */
pg_census *pg_census_create(uint32_t capacity, size_t extra);
void pg_census_destroy(pg_census *census); /* accepts NULL */
void pg_census_clear(pg_census *census);

/* Returns the host's extra bytes, valid until the next call. */
void *pg_census_add(pg_census *census, const pg_address *address, pg_cell cell);
/* Adds a census that has forgotten nothing. Extra bytes are not carried over. */
void pg_census_merge(pg_census *census, const pg_census *part);
uint32_t pg_census_room(const pg_census *census); /* new hosts that fit with nothing forgotten */

const void *pg_census_extra(const pg_census *census, const pg_address *address); /* NULL where absent */
pg_ranking pg_census_rank(const pg_census *census, uint32_t most);
pg_distinct pg_census_distinct_in_either(const pg_census *one, const pg_census *other);

static inline uint64_t pg_word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Of a whole IPv4 header: the end of a source route still being followed, as in Wireshark, or else its field.
 */
const uint8_t *pg_ipv4_destination(const uint8_t *header);

/* For a packet that has addresses. */
static inline void pg_address_read(pg_address *address, const uint8_t *bytes, const pg_packet *packet,
                                   pg_side side) {
    /* Stored in whole words, as it is compared: loading a word that was stored in parts stalls. */
    uint64_t words[2] = {0};
    if (packet->network == PG_NETWORK_IPV4) {
        const uint8_t *header = bytes + packet->addresses - 12, *field = header + 12 + (size_t)side * 4;
        uint32_t word;
        memcpy(&word, side == PG_SIDE_DST && (*header & 0x0f) > 5 ? pg_ipv4_destination(header) : field, 4);
        words[0] = htole64(le32toh(word));
    } else {
        words[0] = pg_word_at(bytes + packet->addresses + (size_t)side * 16);
        words[1] = pg_word_at(bytes + packet->addresses + (size_t)side * 16 + 8);
    }
    address->version = packet->network == PG_NETWORK_IPV4 ? 4 : 6;
    memcpy(address->bytes, words, sizeof words);
}

static inline bool pg_address_same(const pg_address *one, const pg_address *other) {
    return one->version == other->version && memcmp(one->bytes, other->bytes, sizeof one->bytes) == 0;
}
