#include "unheard_ticks.h"

#include <string.h>

pg_unheard_ticks pg_unheard_ticks_from(int64_t tick) {
    return (pg_unheard_ticks){1, {{tick, PG_FOREVER}}};
}

static void drop(pg_unheard_ticks *set, uint32_t at) {
    memmove(&set->list[at], &set->list[at + 1], (--set->count - at) * sizeof(pg_ticks));
}

bool pg_unheard_ticks_take(pg_unheard_ticks *set, pg_ticks range, pg_ticks *taken) {
    uint32_t at = set->count - 1;
    while (at > 0 && set->list[at - 1].end > range.first)
        at--;
    pg_ticks *whole = &set->list[at];
    *taken = (pg_ticks){PG_MAX(whole->first, range.first), PG_MIN(whole->end, range.end)};
    if (taken->first >= taken->end)
        return false;
    if (whole->first < taken->first) {
        memmove(whole + 1, whole, (set->count++ - at++) * sizeof(pg_ticks));
        whole++->end = taken->first;
    }
    whole->first = taken->end;
    if (whole->first == whole->end)
        drop(set, at);
    if (set->count > PG_MOST_RANGES)
        drop(set, 0);
    return true;
}
