#include "live_clock.h"

#include <stdlib.h>

#include "portglow/base/time_sum.h"

pg_live_moment pg_live_moment_now(int64_t start) {
    enum { TRIES = 4 }; /* to read both clocks without being preempted in between */
    for (uint32_t tries = 1;; tries++) {
        const int64_t before = pg_now(), stamp = pg_stamp_now(), after = pg_now();
        if (after - before < PG_MILLISECOND / 10 || tries == TRIES)
            return (pg_live_moment){after - start, stamp - (before - start)};
    }
}

void pg_live_clock_init(pg_live_clock *clock, uint32_t queues, int64_t origin) {
    *clock = (pg_live_clock){.queue_count = queues};
    for (uint32_t queue = 0; queue < queues; queue++)
        clock->queues[queue].origin = origin;
}

/* How far the stamp is from the queue's last packet, or PG_FOREVER where it cannot be right. */
static int64_t distance(const pg_queue_clock *own, int64_t stamp, int64_t origin, int64_t now) {
    const int64_t time = pg_stamp_sum(stamp, -origin);
    return time < own->last - PG_SECOND || time > now + PG_LIVE_LAG ? PG_FOREVER : llabs(time - own->last);
}

pg_live_timing pg_live_clock_begin_batch(pg_live_clock *clock, uint32_t queue, int64_t last_stamp,
                                         pg_live_moment now) {
    pg_queue_clock *own = &clock->queues[queue];
    own->reached = own->last - PG_LIVE_LAG;
    /* Packets that were waiting when the wall clock moved have stamps from before. */
    if (llabs(now.origin - own->origin) <= PG_LIVE_LAG ||
        distance(own, last_stamp, now.origin, now.time) <= distance(own, last_stamp, own->origin, now.time))
        own->origin = now.origin;
    if (distance(own, last_stamp, own->origin, now.time) == PG_FOREVER)
        return (pg_live_timing){now.origin, now.time, now.time};
    return (pg_live_timing){own->origin, own->last, PG_MIN(last_stamp - own->origin, now.time)};
}

/* The queue's other interfaces may still have earlier ones in the kernel. */
void pg_live_clock_note_packets(pg_live_clock *clock, uint32_t queue, int64_t last_time) {
    clock->queues[queue].last = last_time;
    clock->queues[queue].reached = last_time - PG_LIVE_LAG;
}

void pg_live_clock_note_empty(pg_live_clock *clock, uint32_t queue, pg_live_moment moment) {
    clock->queues[queue].reached = moment.time - PG_LIVE_LAG;
    clock->queues[queue].origin = moment.origin;
}

void pg_live_clock_advance(pg_live_clock *clock, int64_t now) {
    int64_t reached = now - PG_LIVE_LAG;
    for (uint32_t queue = 0; queue < clock->queue_count; queue++)
        reached = PG_MIN(reached, clock->queues[queue].reached);
    clock->time = PG_MAX(clock->time, reached);
}

void pg_live_clock_force(pg_live_clock *clock, int64_t time) {
    clock->forced = PG_MAX(clock->forced, time);
    clock->time = PG_MAX(clock->time, time);
}
