/* Numbers at any address, in either byte order. For the host only. */
#pragma once

#include <string.h>

#include "portglow/base/base.h"

static inline uint32_t pg_load16(const uint8_t *bytes, bool big_endian) {
    return (uint32_t)(big_endian ? bytes[0] << 8 | bytes[1] : bytes[1] << 8 | bytes[0]);
}

static inline uint32_t pg_load32(const uint8_t *bytes, bool big_endian) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) ? value : __builtin_bswap32(value);
}
