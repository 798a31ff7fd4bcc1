/* What a wall knows of one probe: its clock, its records that wait, and how much of each run has been
 * counted. Times are the wall's, and so are the numbers of links. */
#pragma once

#include "clock_offset.h"
#include "portglow/remote/broker.h"
#include "record.h"

enum { PG_PROBE_RUNS = 4096 /* that a backlog may hold, and send twice */ };

typedef struct pg_arrival {
    struct pg_arrival *next;
    pg_record record;
    int64_t from, to; /* whole ticks */
    pg_stream_position position;
    uint32_t weight; /* in entries, for the limit on those that wait */
    const struct pg_probe *probe;
    pg_delta missed; /* by the wall, of the running totals before it; set when it is taken */
} pg_arrival;

typedef struct pg_probe_run {
    uint64_t id, next;
    pg_delta totals;
} pg_probe_run;

typedef struct pg_probe {
    char name[PG_PROBE_NAME_SIZE];
    pg_clock_offset to_broker;
    int64_t clock_offset; /* as in pg_link_status */
    int64_t shift;        /* from its stamps to times */
    int64_t heard;        /* when the broker took its last message */
    int64_t reached;      /* the end of its latest record */
    bool busy;            /* that had packets */
    bool said_trimmed, said_twin, alerts_ended;
    pg_arrival *first, *last;

    int64_t counted_to; /* 0 before the first */
    pg_link_gaps gaps;
    uint32_t run_count;
    pg_probe_run *runs; /* the latest first */
    uint64_t last_run;  /* that had anything new; or 0 */
    int64_t twin_heard; /* when two runs last took turns, as two probes with one name do; or 0 */
} pg_probe;

void pg_probe_destroy(pg_probe *probe);
void pg_arrival_destroy(pg_arrival *arrival);

typedef struct pg_wall_clock {
    int64_t present, origin;
} pg_wall_clock;

void pg_probe_hear(pg_probe *probe, int64_t sent, const pg_delivery *delivery, pg_wall_clock clock);
/* Gives it its times, and puts it last. */
void pg_probe_queue(pg_probe *probe, pg_arrival *arrival, pg_wall_clock clock);
/* Takes the first that waits, less whatever has been counted before. `joined` is the stamp of the wall's
 * first start, before which it has missed nothing. Returns NULL for one that is nothing new. */
pg_arrival *pg_probe_take(pg_probe *probe, int64_t joined);

void pg_link_gaps_add(pg_link_gaps *gaps, int64_t from, int64_t to);
void pg_link_gaps_serialize(pg_link_gaps *gaps, pg_serial *serial);
void pg_probe_serialize(pg_probe *probe, pg_serial *serial);
