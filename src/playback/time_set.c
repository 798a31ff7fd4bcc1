#include "portglow/playback/time_set.h"

#include <string.h>

size_t pg_time_set_before(const pg_time_set *set, int64_t time) {
    size_t low = 0, high = set->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (set->list[middle].to <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void pg_time_set_add(pg_time_set *set, pg_time_range part, int64_t gap) {
    if (part.from >= part.to)
        return;
    const size_t first = pg_time_set_before(set, part.from - gap - 1);
    size_t end = first;
    for (; end < set->count && set->list[end].from - gap <= part.to; end++)
        part = (pg_time_range){PG_MIN(part.from, set->list[end].from), PG_MAX(part.to, set->list[end].to)};
    if (set->count == set->room)
        set->list = pg_realloc(set->list, set->room = 2 * set->room + 16, sizeof part);
    memmove(set->list + first + 1, set->list + end, (set->count - end) * sizeof part);
    set->list[first] = part;
    set->count = set->count - (end - first) + 1;
}

int64_t pg_time_set_outside(const pg_time_set *set, int64_t from, int64_t to) {
    int64_t left = to - from;
    for (size_t at = pg_time_set_before(set, from); at < set->count && set->list[at].from < to; at++)
        left -= PG_MIN(set->list[at].to, to) - PG_MAX(set->list[at].from, from);
    return left;
}
