/* Counts a file, a stream or the demo in order, cut into ticks of the capture's clock. It has no thread and
 * reads no real clock, so what it yields depends on the input alone.
 *
 * A packet's time is the highest timestamp so far, less the first. After a jump back of over a second,
 * time goes on from where it was. */
#pragma once

#include "portglow/capture/source.h"
#include "portglow/classify/classifier.h"

/* Zero means no limit. */
typedef struct pg_limits {
    uint64_t packets;
    int64_t duration; /* packets at this time or later are not counted */
} pg_limits;

typedef struct pg_ordered_counter_desc {
    pg_source *source; /* borrowed */
    pg_backend_config backend;
    pg_limits limits;
    pg_batch_consumers consumers; /* on worker 0 */
    void *context;
    /* Ticks come in order; one may come in several parts. NULL counts nothing, for a feed that only
     * consumers. */
    void (*take)(void *context, int64_t tick, pg_delta delta);
} pg_ordered_counter_desc;

typedef enum pg_step {
    PG_STEP_MORE,    /* call again */
    PG_STEP_REACHED, /* every packet before `until` is counted and handed on */
    PG_STEP_IDLE,    /* a stream had nothing within the wait; all it gave is handed on */
    PG_STEP_END,
    PG_STEP_FAILED /* what was read before the fault is handed on */
} pg_step;

typedef struct pg_ordered_counter_place {
    int64_t last_time; /* of the last packet counted; 0 before the first */
    int64_t next_time; /* of the next packet; PG_FOREVER until it has been read, and at the end */
    int64_t origin;    /* origin + time is the stamp, near last_time; 0 until a packet has been read */
    uint64_t packets;  /* counted so far */
} pg_ordered_counter_place;

typedef struct pg_ordered_counter pg_ordered_counter;           /* one thread at a time */
typedef struct pg_ordered_counter_mark pg_ordered_counter_mark; /* immutable */

pg_ordered_counter *pg_ordered_counter_create(const pg_ordered_counter_desc *desc, pg_error *error);
void pg_ordered_counter_destroy(pg_ordered_counter *feed);

/* Counts at most one batch's packets of one tick, with times before `until`. After PG_STEP_MORE the newest
 * tick's counts may be held back; pg_ordered_counter_flush hands them on. END and FAILED repeat until a seek.
 */
pg_step pg_ordered_counter_step(pg_ordered_counter *feed, int64_t until, int64_t wait, pg_error *error);
bool pg_ordered_counter_flush(pg_ordered_counter *feed, pg_error *error);
pg_ordered_counter_place pg_ordered_counter_where(const pg_ordered_counter *feed);

/* The place just before the next packet. Flush first, so that the counts handed on match it. */
pg_ordered_counter_mark *pg_ordered_counter_mark_create(pg_ordered_counter *feed);
void pg_ordered_counter_mark_destroy(pg_ordered_counter_mark *mark);
/* To a mark of any feed over the same source or a clone; NULL is the beginning. Drops unflushed counts. */
bool pg_ordered_counter_seek(pg_ordered_counter *feed, const pg_ordered_counter_mark *mark, pg_error *error);
