/* The table of counter blocks. A new counter is a row here, a rule in PG_FOR_EACH_KEY and a panel. */
#pragma once

#include "portglow/packet/address_cells.h"
#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

enum {
    PG_VLAN_IDS = 4096,
    PG_LENGTH_RANGES = 10,                                            /* see length_ranges.h */
    PG_LONGEST_FRAME = 65536,                                         /* longer frames share its counter */
    PG_PROTO_CLASSES = PG_DST_TYPES * PG_NETWORKS * PG_TRANSPORTS * 5 /* see pg_proto_class */
};

typedef enum pg_block_use {
    PG_BLOCK_MERGED = 1,  /* history may sum neighbouring keys when short of memory */
    PG_BLOCK_LEARNED = 2, /* each key has a baseline */
    PG_BLOCK_DRAWN = 4,   /* the display device has a copy, to make heat from */
    PG_BLOCK_PERSONAL = 8 /* it tells of addresses, so neither history nor saved state has it */
} pg_block_use;

#define PG_BLOCK_HEAT (PG_BLOCK_LEARNED | PG_BLOCK_DRAWN)

/* X(name, keys, binned, uses). The first `binned` keys are common enough for bins in the GPU's shared memory.
 * Saved state finds a block by its name. So a released one keeps its name, its size, the meaning of its keys
 * and PG_BLOCK_MERGED, and anything more is a new row. */
/* clang-format off */
#define PG_BLOCK_LIST(X) \
    X(PORTS, PG_PORT_TRANSPORTS * PG_PORT_SIDES * PG_PORTS, 0, PG_BLOCK_MERGED | PG_BLOCK_HEAT) \
    X(FRAME_LENGTHS, PG_LONGEST_FRAME, 1536, PG_BLOCK_MERGED | PG_BLOCK_HEAT) \
    X(LONG_FRAMES, 1, 0, PG_BLOCK_HEAT) \
    X(UDP_LENGTHS, 65536, 1536, PG_BLOCK_MERGED | PG_BLOCK_HEAT) \
    X(PROTO_CLASSES, PG_PROTO_CLASSES, PG_PROTO_CLASSES, 0) /* every packet counts in exactly one */ \
    X(TCP_FLAGS, 256, 256, 0) \
    X(ICMP_TYPES, 256, 256, 0) \
    X(ICMPV6_TYPES, 256, 256, 0) \
    X(SIGNATURES, 16, 16, 0) \
    X(REASONS, 32, 32, 0) \
    X(FRAGMENTS, 1, 1, 0) \
    X(LINKS, PG_MOST_BATCH_INTERFACES * PG_DIRECTIONS, 16 * PG_DIRECTIONS, 0) /* and in exactly one of these */ \
    X(VLANS, PG_VLAN_IDS, 0, 0) \
    X(KNOCKS, 2 * PG_PORTS, 0, PG_BLOCK_MERGED) /* by UDP or TCP service: see pg_is_knock */ \
    X(IPV4_CELLS, PG_CELL_IPV6, 0, PG_BLOCK_PERSONAL | PG_BLOCK_DRAWN) /* these two: see pg_key_cell */ \
    X(IPV6_CELLS, PG_ADDRESS_CELLS - PG_CELL_IPV6, 0, PG_BLOCK_PERSONAL) \
    X(SUBNETS, PG_LOCAL_SLOTS * PG_SUBNET_ROWS, 0, PG_BLOCK_PERSONAL) /* by pg_place_subnet */ \
    X(LENGTH_DIRECTIONS, PG_LENGTH_RANGES * PG_DIRECTIONS, PG_LENGTH_RANGES * PG_DIRECTIONS, 0)

/* PG_KEY_NAME is a block's first key, and PG_LAST_KEY_NAME its last. */
#define PG_FIRST_AND_LAST(name, keys, binned, uses) PG_KEY_##name, PG_LAST_KEY_##name = PG_KEY_##name + (keys) - 1,
#define PG_PLUS_MERGED(name, keys, binned, uses) + ((uses) & PG_BLOCK_MERGED ? (keys) : 0)
#define PG_PLUS_LEARNED(name, keys, binned, uses) + ((uses) & PG_BLOCK_LEARNED ? (keys) : 0)
#define PG_PLUS_BINNED(name, keys, binned, uses) + (binned)
enum {
    PG_BLOCK_LIST(PG_FIRST_AND_LAST)
    PG_KEYS,
    PG_MERGED_KEYS = 0 PG_BLOCK_LIST(PG_PLUS_MERGED),
    PG_LEARNED_KEYS = 0 PG_BLOCK_LIST(PG_PLUS_LEARNED),
    PG_BINNED_KEYS = 0 PG_BLOCK_LIST(PG_PLUS_BINNED)
};
/* clang-format on */

/* The few keys that charts of protocols, directions and links over time are made from. */
enum { PG_FIRST_SERIES_KEY = PG_KEY_PROTO_CLASSES, PG_LAST_SERIES_KEY = PG_LAST_KEY_VLANS };

/* The keys of all blocks with one use are numbered from 0, in key order, so that a table for that use has no
 * holes. With a constant `use` these fold to a comparison or two. PG_ABSENT where the key lacks the use. */
PG_SHARED uint32_t pg_key_index(uint32_t key, pg_block_use use) {
    uint32_t left_out = 0;
#define PG_TRY(name, keys, binned, uses)                \
    if (key <= PG_LAST_KEY_##name)                      \
        return (uses)&use ? key - left_out : PG_ABSENT; \
    left_out += (uses)&use ? 0 : (keys);
    PG_BLOCK_LIST(PG_TRY)
#undef PG_TRY
    (void)left_out;
    return PG_ABSENT;
}

PG_SHARED uint32_t pg_key_at_index(uint32_t index, pg_block_use use) {
#define PG_SKIP(name, keys, binned, uses) index += !((uses)&use) && index + 1 > PG_KEY_##name ? (keys) : 0;
    PG_BLOCK_LIST(PG_SKIP)
#undef PG_SKIP
    return index;
}
