#include "portglow/counters/length_ranges.h"

#include <inttypes.h>

pg_label pg_length_range_name(uint32_t range) {
    const uint32_t first = pg_length_range_start(range);
    return range + 1 < PG_LENGTH_RANGES
               ? pg_format("%" PRIu32 "-%" PRIu32, first, pg_length_range_start(range + 1) - 1)
               : pg_format("%" PRIu32 "+", first);
}
