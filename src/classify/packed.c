/* Keeps a back end's packed counters from overflowing; see backend.h. */
#include "portglow/classify/backend.h"

uint32_t pg_packed_admit(pg_counter *held, const pg_descriptor *descriptors, uint32_t count) {
    uint64_t bytes = held->bytes;
    count = (uint32_t)PG_MIN(count, PG_PACKED_MOST_PACKETS - held->packets);
#pragma GCC unroll 8
    for (uint32_t index = 0; index < count; index++)
        bytes += descriptors[index].length;
    while (bytes > PG_PACKED_MOST_BYTES)
        bytes -= descriptors[--count].length;
    held->packets += count;
    held->bytes = bytes;
    return count;
}
