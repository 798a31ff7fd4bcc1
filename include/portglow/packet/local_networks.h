/* Which addresses are local, and so which way a packet goes. One table for host and device. */
#pragma once

#include "portglow/packet/address.h"

enum { PG_MOST_LOCAL_NETWORKS = 256 };

typedef struct pg_prefix {
    pg_address address; /* its bits past `length` are zero */
    uint8_t length;
} pg_prefix;

typedef enum pg_locality { PG_NONE_LOCAL, PG_ALL_LOCAL, PG_SOME_LOCAL } pg_locality;

typedef struct pg_local_networks {
    uint8_t by_first_16_bits[2][65536]; /* a pg_locality, for IPv4 and for IPv6 */
    /* Those longer than 16 bits, as two big-endian words. */
    struct pg_long_prefix {
        uint64_t bits[2], mask[2];
    } longer[2][PG_MOST_LOCAL_NETWORKS];
    uint32_t longer_count[2];

    /* For showing: all but those that are local anywhere, such as multicast. */
    pg_prefix list[PG_MOST_LOCAL_NETWORKS];
    uint32_t count;
} pg_local_networks;

PG_SHARED uint64_t pg_load_big_endian(const uint8_t *bytes, uint32_t size) {
    uint64_t word = 0;
    for (uint32_t at = 0; at < size; at++)
        word = word << 8 | bytes[at];
    return word;
}

/* The index in `longer` of the first that holds the address, or PG_ABSENT. */
PG_SHARED_CALL uint32_t pg_long_prefix_of(const pg_local_networks *local, bool v6, const uint8_t *address) {
    const uint64_t high = v6 ? pg_load_big_endian(address, 8) : pg_load_big_endian(address, 4) << 32,
                   low = v6 ? pg_load_big_endian(address + 8, 8) : 0;
    for (uint32_t at = 0; at < local->longer_count[v6]; at++)
        if ((((high & local->longer[v6][at].mask[0]) ^ local->longer[v6][at].bits[0]) |
             ((low & local->longer[v6][at].mask[1]) ^ local->longer[v6][at].bits[1])) == 0)
            return at;
    return PG_ABSENT;
}

/* `address` is its 4 or 16 bytes. */
PG_SHARED bool pg_is_local(const pg_local_networks *local, bool v6, const uint8_t *address) {
    const uint8_t locality = local->by_first_16_bits[v6][address[0] << 8 | address[1]];
    return PG_LIKELY(locality != PG_SOME_LOCAL) ? locality == PG_ALL_LOCAL
                                                : pg_long_prefix_of(local, v6, address) != PG_ABSENT;
}

PG_SHARED pg_direction pg_direction_of(const pg_local_networks *local, const uint8_t *bytes,
                                       const pg_decoded *packet) {
    if (packet->addresses == PG_ABSENT)
        return PG_DIRECTION_NONE;
    const bool v6 = packet->network == PG_NETWORK_IPV6;
    /* pg_direction's order, without a branch. */
    return (pg_direction)(pg_is_local(local, v6, pg_address_in(bytes, packet, PG_SIDE_SRC)) << 1 |
                          pg_is_local(local, v6, pg_address_in(bytes, packet, PG_SIDE_DST)));
}

PG_BEGIN_C

/* "192.0.2.0/24", or an address alone. Bits past the length are cleared. */
bool pg_prefix_parse(const char *text, pg_prefix *prefix);
pg_prefix pg_prefix_of(pg_address address, uint32_t length);
bool pg_prefix_holds(const pg_prefix *prefix, const pg_address *address);
pg_label pg_prefix_text(const pg_prefix *prefix);

/* Starts with the addresses that are local anywhere, and with `private_ranges`, those too. */
void pg_local_networks_init(pg_local_networks *local, bool private_ranges);
/* Fails only when it is full. */
bool pg_local_networks_add(pg_local_networks *local, pg_prefix prefix, pg_error *error);
/* A list with commas or spaces between, as --local takes. */
bool pg_local_networks_add_list(pg_local_networks *local, const char *text, pg_error *error);

PG_END_C
