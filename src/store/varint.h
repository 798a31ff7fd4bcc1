/* Unsigned LEB128 in memory that this process wrote, so without bounds checks. */
#pragma once

#include <stdint.h>

enum { PG_LONGEST_VARINT = 10 };

static inline uint8_t *pg_varint_put(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline uint64_t pg_varint_get(const uint8_t **at) {
    uint64_t value = *(*at)++;
    if (value < 0x80)
        return value;
    value &= 0x7f;
    for (uint32_t shift = 7;; shift += 7) {
        const uint64_t byte = *(*at)++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}
