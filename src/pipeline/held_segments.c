#include "held_segments.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ENTRIES = 2000000 /* 48 MB */ };

void pg_held_segments_add(pg_held_segments *held, const pg_pending_segment *segment) {
    if (held->count == held->room)
        held->list = pg_realloc(held->list, held->room = 2 * held->room + 16, sizeof *held->list);
    uint32_t place = held->count++;
    for (; place > 0 && held->list[place - 1].last_time > segment->last_time; place--)
        held->list[place] = held->list[place - 1];
    held->list[place] = *segment;
    held->entries += pg_segment_entries(segment);
}

uint32_t pg_held_segments_take(pg_held_segments *held, int64_t time, pg_pending_segment *taken,
                               uint32_t most) {
    uint32_t count = 0;
    for (; count < PG_MIN(held->count, most) && held->list[count].last_time <= time; count++) {
        taken[count] = held->list[count];
        held->entries -= pg_segment_entries(&taken[count]);
    }
    held->count -= count;
    if (count)
        memmove(held->list, held->list + count, held->count * sizeof *held->list);
    return count;
}

int64_t pg_held_segments_first_time(const pg_held_segments *held) {
    int64_t first = PG_FOREVER;
    for (uint32_t index = 0; index < held->count; index++)
        first = PG_MIN(first, held->list[index].first_time);
    return first;
}

int64_t pg_held_segments_overflow(const pg_held_segments *held) {
    uint32_t count = 0;
    for (uint64_t left = held->entries; left > MOST_ENTRIES; count++)
        left -= pg_segment_entries(&held->list[count]);
    return count ? held->list[count - 1].last_time : -1;
}

void pg_held_segments_free(pg_held_segments *held, pg_buffer_pool *pool) {
    while (held->count > 0)
        pg_segment_free(&held->list[--held->count], pool);
    free(held->list);
}
