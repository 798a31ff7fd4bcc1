/* Which cell of the addresses view an IP address falls in. One table for host and device.
 *
 * A local IPv4 address has a cell of its own, in one of 256 rows of a /24 each. There are more local /24s
 * than rows, so each local /16 has a slot, and a packet also counts under its slot and row together. That
 * tells which /24s have used a row. Any other address shares a cell with its prefix. */
#pragma once

#include "portglow/packet/local_networks.h"

/* X(first 32 bits, length): the ranges of IPv6, each after those that hold it. A range is cut into prefixes
 * 12 bits longer than itself, so those that the registries hand out from have the finest. */
/* clang-format off */
#define PG_IPV6_RANGE_LIST(X) \
    X(0x00000000u, 0) \
    X(0xf0000000u, 4)  /* unique local, link-local and multicast */ \
    X(0x20000000u, 4) \
    X(0x24000000u, 12) /* APNIC */ \
    X(0x26000000u, 12) /* ARIN */ \
    X(0x28000000u, 12) /* LACNIC */ \
    X(0x2a000000u, 12) /* RIPE NCC */ \
    X(0x2c000000u, 12) /* AFRINIC */ \
    X(0x20010000u, 16) \
    X(0x20010000u, 20)

#define PG_PLUS_ONE(bits, length) + 1
enum {
    PG_SUBNET_ROWS = 256,
    PG_SUBNET_HOSTS = 256,
    PG_LOCAL_SLOTS = 352, /* the private ranges take 337 */
    PG_IPV6_RANGES = 0 PG_IPV6_RANGE_LIST(PG_PLUS_ONE),
    PG_IPV6_RANGE_BITS = 12,

    /* The first cell of each kind. */
    PG_CELL_HOSTS = 0,
    PG_CELL_IPV4 = PG_CELL_HOSTS + PG_SUBNET_ROWS * PG_SUBNET_HOSTS, /* by the first 16 bits */
    PG_CELL_IPV6 = PG_CELL_IPV4 + 65536,
    PG_CELL_LOCAL_IPV6 = PG_CELL_IPV6 + (PG_IPV6_RANGES << PG_IPV6_RANGE_BITS), /* by pg_local_networks.longer */
    PG_ADDRESS_CELLS = PG_CELL_LOCAL_IPV6 + PG_MOST_LOCAL_NETWORKS
};
#undef PG_PLUS_ONE
/* clang-format on */

/* All zero, addresses are not counted. */
typedef struct pg_address_cells {
    bool counted;
    uint16_t slot_of[65536];             /* by the first 16 bits: one more than the slot, or 0 for none */
    uint16_t slot_bits[PG_LOCAL_SLOTS];  /* and the reverse */
    uint8_t row_offsets[PG_LOCAL_SLOTS]; /* a /24's row is its third byte plus this, modulo 256 */
} pg_address_cells;

/* A cell and, for a local host, its slot, in one word so that a kernel spends one register on them. */
enum { PG_PLACE_CELL_BITS = 18 };

PG_SHARED uint32_t pg_place_cell(uint32_t place) {
    return (place & ((1u << PG_PLACE_CELL_BITS) - 1)) - 1;
}

/* The slot and row of a local host, as one number; PG_ABSENT for any other place. */
PG_SHARED uint32_t pg_place_subnet(uint32_t place) {
    const uint32_t slot = place >> PG_PLACE_CELL_BITS;
    return slot ? (slot - 1) * PG_SUBNET_ROWS + pg_place_cell(place) / PG_SUBNET_HOSTS : PG_ABSENT;
}

PG_SHARED_CALL uint32_t pg_ipv6_cell(const pg_local_networks *local, const uint8_t *address, bool is_local) {
    const uint32_t bits = (uint32_t)pg_load_big_endian(address, 4);
    const bool may_have_own = is_local && local->by_first_16_bits[true][bits >> 16] == PG_SOME_LOCAL;
    const uint32_t own = may_have_own ? pg_long_prefix_of(local, true, address) : PG_ABSENT;
    if (own != PG_ABSENT)
        return PG_CELL_LOCAL_IPV6 + own;
    uint32_t cell = 0, first = PG_CELL_IPV6;
#define PG_TRY(range, length)                                           \
    if ((uint64_t)(bits ^ (range)) >> (32 - (length)) == 0)             \
        cell = first + (bits << (length) >> (32 - PG_IPV6_RANGE_BITS)); \
    first += 1u << PG_IPV6_RANGE_BITS;
    PG_IPV6_RANGE_LIST(PG_TRY)
#undef PG_TRY
    (void)first;
    return cell;
}

/* Never 0. For a packet that has addresses and a direction. */
PG_SHARED uint32_t pg_address_place(const pg_address_cells *cells, const pg_local_networks *local,
                                    const uint8_t *bytes, const pg_decoded *packet, pg_side side) {
    const uint8_t *address = pg_address_in(bytes, packet, side);
    const bool is_local =
        (uint32_t)packet->direction & (side == PG_SIDE_SRC ? PG_DIRECTION_OUT : PG_DIRECTION_IN);
    if (packet->network == PG_NETWORK_IPV6)
        return pg_ipv6_cell(local, address, is_local) + 1;
    const uint32_t bits = (uint32_t)address[0] << 8 | address[1], slot = is_local ? cells->slot_of[bits] : 0u;
    if (!slot)
        return PG_CELL_IPV4 + bits + 1;
    const uint32_t row = ((uint32_t)address[2] + cells->row_offsets[slot - 1]) % PG_SUBNET_ROWS;
    return slot << PG_PLACE_CELL_BITS | (PG_CELL_HOSTS + row * PG_SUBNET_HOSTS + address[3] + 1);
}

PG_BEGIN_C

/* Turns counting on, for the local networks as they are by now. Narrower ones get their slots first, and a
 * /16 that gets none counts as any other /16 does. */
void pg_address_cells_init(pg_address_cells *cells, const pg_local_networks *local);

/* The same for two runs whose cells for local addresses mean the same. */
uint32_t pg_address_cells_digest(const pg_address_cells *cells, const pg_local_networks *local);

/* The /24 of a number from pg_place_subnet. */
pg_prefix pg_subnet_prefix(const pg_address_cells *cells, uint32_t subnet);
/* For any cell but a local host's. */
pg_prefix pg_cell_prefix(const pg_local_networks *local, uint32_t cell);

PG_END_C
