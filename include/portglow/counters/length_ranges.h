/* The ranges of Wireshark's Packet Lengths statistic: 0-19, 20-39, 40-79 and so on, to 5120 and more. */
#pragma once

#include "portglow/base/text.h"
#include "portglow/counters/blocks.h"

/* PG_LENGTH_RANGES gives one past PG_LONGEST_FRAME. */
PG_SHARED uint32_t pg_length_range_start(uint32_t range) {
    return range == 0 ? 0 : range < PG_LENGTH_RANGES ? 10u << range : PG_LONGEST_FRAME + 1;
}

PG_SHARED uint32_t pg_length_range_of(uint32_t length) {
    const uint32_t range = 31 - (uint32_t)__builtin_clz(length / 10 | 1);
    return PG_MIN(range, (uint32_t)PG_LENGTH_RANGES - 1);
}

pg_label pg_length_range_name(uint32_t range);
