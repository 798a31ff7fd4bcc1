/* When packets matched, for stepping from hit to hit. */
#include "results.h"

static int64_t bin_of(const pg_hit_times *moments, int64_t time) {
    return time / PG_MILLISECOND >> moments->doublings;
}

static void double_bins(pg_hit_times *moments) {
    uint32_t kept = 1;
    moments->doublings++;
    for (uint32_t i = 1; i < moments->count; i++) {
        if (bin_of(moments, moments->list[i].time) == bin_of(moments, moments->list[kept - 1].time))
            moments->list[kept - 1].packets += moments->list[i].packets;
        else
            moments->list[kept++] = moments->list[i];
    }
    moments->count = kept;
}

uint32_t pg_hit_times_before(const pg_hit_times *moments, int64_t time) {
    uint32_t low = 0, high = moments->count;
    if (high > 0 && moments->list[high - 1].time < time)
        return high;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (moments->list[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void pg_hit_times_add(pg_hit_times *moments, int64_t time) {
    if (!moments->list)
        moments->list = pg_realloc(NULL, PG_MOST_HIT_TIMES + 1, sizeof *moments->list);
    const uint32_t earlier = pg_hit_times_before(moments, time);
    pg_hit_time *next = moments->list + earlier;
    if (earlier > 0 && bin_of(moments, next[-1].time) == bin_of(moments, time)) {
        next[-1].packets++;
    } else if (earlier < moments->count && bin_of(moments, next->time) == bin_of(moments, time)) {
        *next = (pg_hit_time){time, next->packets + 1};
    } else {
        memmove(next + 1, next, (moments->count++ - earlier) * sizeof *next);
        *next = (pg_hit_time){time, 1};
    }
    while (moments->count > PG_MOST_HIT_TIMES)
        double_bins(moments);
}
