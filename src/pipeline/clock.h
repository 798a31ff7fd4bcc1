/* The capture's clock: gives each packet a time that never runs backwards, whatever its stamp. The result
 * depends on the packets alone, and not on how they are cut into batches. docs/history.md has the rules. */
#pragma once

#include "portglow/packet/batch.h"

enum {
    PG_CLOCK_LOOKAHEAD = 64,          /* packets, that decide whether a step forward was a stray */
    PG_CLOCK_LONGEST_LOOKAHEAD = 4096 /* for the first packet of an interface */
};

/* Packets in a row whose stamps are more than a second behind. */
typedef struct pg_late_run {
    uint32_t packets;
    int64_t highest, span; /* of their stamps */
    int64_t began;         /* on the clock */
} pg_late_run;

typedef struct pg_interface_clock {
    bool known;
    int64_t offset;         /* stamp less time */
    int64_t first, highest; /* stamps, since the offset was set */
    pg_late_run behind_itself, behind_others;
} pg_interface_clock;

/* Start it zeroed. */
typedef struct pg_clock {
    bool running;
    int64_t time;
    int64_t furthest;    /* that `time` was before a file set it back: see pg_batch.overlap_start */
    int64_t first_stamp; /* of time 0 */
    int64_t origin;      /* the offset of the lead interface, which is the first one in the file */
    uint32_t file, lead, interface_count;
    pg_interface_clock interfaces[PG_MOST_BATCH_INTERFACES];
} pg_clock;

/* The part in use, which is all that a copy needs. */
static inline size_t pg_clock_size(const pg_clock *clock) {
    return offsetof(pg_clock, interfaces) + clock->interface_count * sizeof(pg_interface_clock);
}

/* What any thread can tell of a batch by itself, so that the usual one is timed in a single step. */
typedef struct pg_stamp_summary {
    bool regular; /* one interface, and no step of over a second either way */
    int64_t lowest;
    const int64_t *highest; /* for each packet, the highest stamp so far */
} pg_stamp_summary;

/* `room` holds a stamp for each packet. The batch is not empty. */
pg_stamp_summary pg_clock_summarize(const pg_batch *batch, int64_t *room);

/* Packet i's time is the greater of `floor` and values[i] + shift, or `floor` where there are no values. */
typedef struct pg_batch_times {
    const int64_t *values;
    int64_t shift, floor;
    const int64_t *origins; /* for each packet; or NULL, where `origin` is that of all */
    int64_t origin;
} pg_batch_times;

static inline int64_t pg_batch_time(const pg_batch_times *times, uint32_t packet) {
    return times->values ? PG_MAX(times->floor, times->values[packet] + times->shift) : times->floor;
}

/* Times a batch that goes on from the last in the ordinary way. Otherwise returns false, and does nothing. */
bool pg_clock_time_regular(pg_clock *clock, const pg_batch *batch, const pg_stamp_summary *summary,
                           pg_batch_times *times);

/* Packets to be timed one by one. */
typedef struct pg_clock_input {
    const pg_batch *batch;
    const uint32_t *files; /* for each packet; or NULL, where the batch's is that of all */
    bool last;             /* decide now, with no more packets to look at */
} pg_clock_input;

/* Returns how many it timed. It stops at a step forward that only later packets can explain, with at most
 * PG_CLOCK_LONGEST_LOOKAHEAD left: give those again, with the next batch behind them. */
uint32_t pg_clock_time_each(pg_clock *clock, const pg_clock_input *input, int64_t *times, int64_t *origins);
