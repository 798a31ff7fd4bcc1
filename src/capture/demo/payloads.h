/* A packet's payload, written from a template that reads like the protocol's own diagram. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_payload {
    uint64_t random;
    uint32_t size;
    uint32_t noise; /* random bytes after the written ones, made only if the packet is */
    uint8_t bytes[1400];
} pg_payload;

/* Appends. In `layout`, a pair of lower-case hex digits is a byte, and spaces are ignored.
 *
 * A capital letter takes an argument:
 * - B, W, L: an integer of one, two or four bytes, most significant first.
 * - R, Z: so many random or zero bytes.
 * - S, N: a string, as it is or as a DNS name.
 *
 * Brackets write the length of what they enclose in front of it: (), [], {} and <> in 1 to 4 bytes. */
void pg_payload_put(pg_payload *payload, const char *layout, ...);
void pg_payload_print(pg_payload *payload, const char *format, ...) PG_PRINTF(2);
void pg_payload_append(pg_payload *payload, const pg_payload *other);

void pg_put_big_endian(uint8_t *bytes, uint32_t width, uint32_t value); /* most significant first */
void pg_put_noise(uint8_t *bytes, uint32_t count, uint64_t *random);
