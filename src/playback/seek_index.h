/* Reads one pass of a file ahead of the player, on a clone of its source, to fill the timeline and to leave
 * checkpoints for seeks. */
#pragma once

#include "checkpoints.h"
#include "timeline.h"

/* One time through the input. Every pass has the same packets, so marks serve in any of them. */
typedef struct pg_pass {
    uint64_t number;
    int64_t start;           /* on the model's clock; a whole number of ticks */
    uint64_t packets_before; /* in the passes before it */
} pg_pass;

typedef struct pg_seek_index_desc {
    pg_source *source; /* borrowed, to clone */
    pg_tunnels tunnels;
    pg_timeline *timeline;     /* borrowed */
    uint64_t history_bytes;    /* the same as the player's model has */
    uint64_t checkpoint_bytes; /* with the buckets that they hold */
    bool threaded;
} pg_seek_index_desc;

typedef struct pg_seek_index pg_seek_index;

pg_seek_index *pg_seek_index_create(const pg_seek_index_desc *desc);
void pg_seek_index_destroy(pg_seek_index *index); /* accepts NULL */

/* Drops the checkpoints and starts on a pass, unless it is on that one already. `base` is the model at the
 * pass's start, and `limits` are what is left of them by then. One thread only, as are the next two. */
void pg_seek_index_start(pg_seek_index *index, pg_pass pass, const pg_snapshot *base, pg_limits limits);
void pg_seek_index_stop(pg_seek_index *index);
/* For an index with no thread: reads to the end, unless pg_interrupted(). */
void pg_seek_index_work(pg_seek_index *index);

pg_checkpoints *
pg_seek_index_checkpoints(pg_seek_index *index); /* any thread; it lasts as long as the index */
