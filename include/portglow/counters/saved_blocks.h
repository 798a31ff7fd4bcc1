/* Counter blocks as saved state knows them: by name, whatever their keys are in this release. */
#pragma once

#include "portglow/base/text.h"
#include "portglow/counters/counters.h"

typedef struct pg_saved_block {
    pg_label name; /* "tcp_flags", "ports.udp.src" */
    uint32_t first, size;
} pg_saved_block;

/* One for each row of PG_BLOCK_LIST, but that the ports have one for each transport and side, and
 * PG_BLOCK_PERSONAL has none. */
/* clang-format off */
#define PG_PLUS_SAVED(name, keys, binned, uses) + !((uses) & PG_BLOCK_PERSONAL)
enum { PG_SAVED_BLOCKS = PG_PORT_TRANSPORTS * PG_PORT_SIDES - 1 PG_BLOCK_LIST(PG_PLUS_SAVED) };
/* clang-format on */

pg_saved_block pg_saved_block_at(uint32_t index); /* in key order */

/* Format 1 had one run of keys. Those below its first protocol class had baselines. */
enum { PG_FORMAT_1_LONG_FRAMES = 458752, PG_FORMAT_1_PROTO_CLASSES = 524289, PG_FORMAT_1_KEYS = 525665 };
uint32_t pg_key_from_format_1(uint32_t key);
