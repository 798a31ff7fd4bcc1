#include "portglow/length_ranges.h"

#include <inttypes.h>
#include <stdio.h>

pg_label pg_length_range_name(uint32_t range) {
    pg_label label;
    if (range + 1 < PG_LENGTH_RANGES)
        snprintf(label.text, sizeof label.text, "%" PRIu32 "-%" PRIu32, pg_length_range_start(range),
                 pg_length_range_start(range + 1) - 1);
    else
        snprintf(label.text, sizeof label.text, "%" PRIu32 "+", pg_length_range_start(range));
    return label;
}
