/* When packets matched, for stepping from hit to hit. */
#include "results.h"

static int64_t bin_of(const pg_hit_times *hit_times, int64_t time) {
    return time / PG_MILLISECOND >> hit_times->doublings;
}

static void double_bins(pg_hit_times *hit_times) {
    uint32_t kept = 1;
    hit_times->doublings++;
    for (uint32_t i = 1; i < hit_times->count; i++) {
        if (bin_of(hit_times, hit_times->list[i].time) == bin_of(hit_times, hit_times->list[kept - 1].time))
            hit_times->list[kept - 1].packets += hit_times->list[i].packets;
        else
            hit_times->list[kept++] = hit_times->list[i];
    }
    hit_times->count = kept;
}

uint32_t pg_hit_times_before(const pg_hit_times *hit_times, int64_t time) {
    uint32_t low = 0, high = hit_times->count;
    if (high > 0 && hit_times->list[high - 1].time < time)
        return high;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (hit_times->list[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static pg_hit_time starting_with(const pg_payload_meta *meta, uint64_t packets) {
    return (pg_hit_time){meta->time, packets, meta->frame,
                         pg_key_port(meta->transport, PG_SIDE_SERVICE, meta->port[PG_SIDE_SERVICE])};
}

void pg_hit_times_add(pg_hit_times *hit_times, const pg_payload_meta *meta) {
    const int64_t time = meta->time;
    if (!hit_times->list)
        hit_times->list = pg_realloc(NULL, PG_MOST_HIT_TIMES + 1, sizeof *hit_times->list);
    const uint32_t earlier = pg_hit_times_before(hit_times, time);
    pg_hit_time *next = hit_times->list + earlier;
    if (earlier > 0 && bin_of(hit_times, next[-1].time) == bin_of(hit_times, time)) {
        next[-1].packets++;
    } else if (earlier < hit_times->count && bin_of(hit_times, next->time) == bin_of(hit_times, time)) {
        if (time < next->time || meta->frame < next->frame)
            *next = starting_with(meta, next->packets);
        next->packets++;
    } else {
        memmove(next + 1, next, (hit_times->count++ - earlier) * sizeof *next);
        *next = starting_with(meta, 1);
    }
    while (hit_times->count > PG_MOST_HIT_TIMES)
        double_bins(hit_times);
}
