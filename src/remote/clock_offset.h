/* How far one clock is ahead of another, from messages that each have a stamp by both. The message that came
 * quickest says most, so this is the least difference among the recent ones. Start it zeroed. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_clock_offset {
    int64_t least, earlier_least, began;
    uint32_t samples;
} pg_clock_offset;

static inline int64_t pg_clock_offset_value(const pg_clock_offset *offset) {
    return PG_MIN(offset->least, offset->earlier_least);
}

static inline void pg_clock_offset_add(pg_clock_offset *offset, int64_t sent, int64_t received) {
    enum { FEWEST_SAMPLES = 10, FEWEST_SECONDS = 5 };
    const int64_t difference = received - sent;
    if (offset->samples == 0)
        *offset = (pg_clock_offset){difference, difference, received, 0};
    else if (offset->samples >= FEWEST_SAMPLES &&
             (uint64_t)(received - offset->began) >= FEWEST_SECONDS * PG_SECOND)
        *offset = (pg_clock_offset){difference, offset->least, received, 0};
    offset->least = PG_MIN(offset->least, difference);
    offset->samples++;
}
