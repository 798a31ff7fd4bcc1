/* The first bytes of a stream, put together from pieces in any order. */
#pragma once

#include "parsers.h"

/* Zero is empty. */
typedef struct pg_reassembly {
    uint64_t present[PG_LONGEST_OPENING / 64]; /* a bit a byte */
} pg_reassembly;

/* The size that `bytes` must have for this piece. What lies past PG_LONGEST_OPENING is left out. */
uint32_t pg_reassembly_room(uint64_t offset, uint32_t length);
void pg_reassembly_add(pg_reassembly *stream, uint8_t *bytes, uint64_t offset, const uint8_t *piece,
                       uint32_t length);
/* How many bytes there are before the first hole. */
uint32_t pg_reassembly_length(const pg_reassembly *stream);
