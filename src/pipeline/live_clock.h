/* The clock of live input. A packet's time is its kernel stamp, carried over to the steady clock, so it does
 * not depend on when the packet is read. The clock is the time before which no more packets are expected: it
 * waits for the rx queue that is furthest behind. Times count from the start of capture. */
#pragma once

#include "portglow/packet/batch.h"

/* The kernel hands a part-filled block of packets over within this time. */
#define PG_LIVE_LAG (30 * PG_MILLISECOND)

typedef struct pg_queue_clock {
    int64_t reached; /* it has no more packets before this time */
    int64_t last;    /* the time of its last packet, before which it gives no other */
    int64_t origin;  /* that its stamps last went by */
} pg_queue_clock;

typedef struct pg_live_clock {
    int64_t time;
    int64_t forced; /* nothing before this time is waited for */
    uint32_t queue_count;
    pg_queue_clock queues[PG_MOST_WORKERS];
} pg_live_clock;

typedef struct pg_live_moment {
    int64_t time;
    int64_t origin; /* the stamp of time 0, which moves when the wall clock is set or the machine sleeps */
} pg_live_moment;

/* `start` is time 0 on the steady clock. */
pg_live_moment pg_live_moment_now(int64_t start);

/* How the stamps of one batch become times. */
typedef struct pg_live_timing {
    int64_t origin, earliest, latest;
} pg_live_timing;

static inline int64_t pg_live_time_of(const pg_live_timing *timing, int64_t stamp) {
    const int64_t time = (int64_t)((uint64_t)stamp - (uint64_t)timing->origin);
    return PG_MAX(PG_MIN(time, timing->latest), timing->earliest);
}

void pg_live_clock_init(pg_live_clock *clock, uint32_t queues, int64_t origin);
/* For a batch that ends with this stamp. The clock then waits for the queue to count it. */
pg_live_timing pg_live_clock_begin_batch(pg_live_clock *clock, uint32_t queue, int64_t last_stamp,
                                         pg_live_moment now);
void pg_live_clock_note_packets(pg_live_clock *clock, uint32_t queue, int64_t last_time);
/* The kernel had nothing for the queue at that moment, which may be one to come. */
void pg_live_clock_note_empty(pg_live_clock *clock, uint32_t queue, pg_live_moment moment);
/* It waits for a queue however long that takes, since a backlog that it had passed would count as a peak. */
void pg_live_clock_advance(pg_live_clock *clock, int64_t now);
void pg_live_clock_force(pg_live_clock *clock, int64_t time);
