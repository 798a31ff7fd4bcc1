/* Turns bytes that may be compressed into plain ones: any number of frames, in any of the formats. */
#pragma once

#include "portglow/base/base.h"

/* Waits for at least one byte, and returns their number; 0 at the end, or -1 with errno set. */
typedef int64_t (*pg_byte_supply)(void *context, uint8_t *bytes, size_t size);

/* Why the bytes ended early, as parts of a message. */
typedef struct pg_decompress_fault {
    char cause[128]; /* follows the file's name; empty where there is no fault */
    char cure[96];
} pg_decompress_fault;

typedef struct pg_decompressor pg_decompressor; /* one thread at a time */

pg_decompressor *pg_decompressor_create(pg_byte_supply supply, void *context);
void pg_decompressor_destroy(pg_decompressor *self);

/* The next bytes, valid until the next call. Returns 0 at the end, and after all that precedes a fault. */
size_t pg_decompressor_read(pg_decompressor *self, const uint8_t **bytes);
pg_decompress_fault pg_decompressor_fault(const pg_decompressor *self);
