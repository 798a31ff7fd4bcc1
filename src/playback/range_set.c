#include "range_set.h"

#include <string.h>

pg_range_set pg_range_set_from(int64_t tick) {
    return (pg_range_set){1, {{tick, PG_FOREVER}}};
}

static void drop(pg_range_set *unseen, uint32_t at) {
    memmove(&unseen->list[at], &unseen->list[at + 1], (--unseen->count - at) * sizeof(pg_ticks));
}

bool pg_range_set_take(pg_range_set *unseen, pg_ticks range, pg_ticks *taken) {
    uint32_t at = unseen->count - 1;
    while (at > 0 && unseen->list[at - 1].end > range.first)
        at--;
    pg_ticks *whole = &unseen->list[at];
    *taken = (pg_ticks){PG_MAX(whole->first, range.first), PG_MIN(whole->end, range.end)};
    if (taken->first >= taken->end)
        return false;
    if (whole->first < taken->first) {
        memmove(whole + 1, whole, (unseen->count++ - at++) * sizeof(pg_ticks));
        whole++->end = taken->first;
    }
    whole->first = taken->end;
    if (whole->first == whole->end)
        drop(unseen, at);
    if (unseen->count > PG_MOST_RANGES)
        drop(unseen, 0);
    return true;
}
