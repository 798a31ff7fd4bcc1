/* Reads a message from its start. A read past the end gives zeros and marks the cursor, so that a parser
 * checks once after several reads. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_cursor {
    const uint8_t *bytes;
    uint32_t left;
    bool overrun;
} pg_cursor;

static inline pg_cursor pg_cursor_over(const uint8_t *bytes, uint32_t length) {
    return (pg_cursor){.bytes = bytes, .left = length};
}

/* Moves past `count` bytes and returns them; NULL where they are not all there. */
static inline const uint8_t *pg_cursor_take(pg_cursor *cursor, uint64_t count) {
    if (cursor->overrun || count > cursor->left) {
        cursor->overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *const taken = cursor->bytes;
    cursor->bytes += count;
    cursor->left -= (uint32_t)count;
    return taken;
}

/* A big-endian number of up to four bytes. */
static inline uint32_t pg_cursor_be(pg_cursor *cursor, uint32_t width) {
    const uint8_t *const bytes = pg_cursor_take(cursor, width);
    uint32_t value = 0;
    for (uint32_t at = 0; bytes && at < width; at++)
        value = value << 8 | bytes[at];
    return value;
}

/* Moves past a field that starts with its length in `width` bytes, and returns a cursor over the rest of it.
 */
static inline pg_cursor pg_cursor_field(pg_cursor *cursor, uint32_t width) {
    const uint32_t length = pg_cursor_be(cursor, width);
    const uint8_t *const bytes = pg_cursor_take(cursor, length);
    return (pg_cursor){.bytes = bytes, .left = bytes ? length : 0, .overrun = !bytes};
}
