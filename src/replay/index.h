/* Reads one pass of a file ahead of the player, on a clone of its source, to fill the timeline and to leave
 * checkpoints for seeks. */
#pragma once

#include "portglow/feed.h"
#include "portglow/keyframe.h"
#include "timeline.h"

/* One time through the input. Every pass has the same packets, so marks serve in any of them. */
typedef struct pg_pass {
    uint64_t number;
    int64_t start;           /* on the model's clock; a whole number of ticks */
    uint64_t packets_before; /* in the passes before it */
} pg_pass;

typedef struct pg_checkpoint {
    pg_feed_mark *mark;
    pg_keyframe *keyframe;
    pg_feed_place place;
    int64_t time;   /* the earliest in the pass that it serves for */
    int64_t work;   /* the time that it took to read up to here */
    uint32_t users; /* guarded by the index */
} pg_checkpoint;

typedef struct pg_seek_index_desc {
    pg_source *source; /* to clone */
    pg_tunnels tunnels;
    pg_timeline *timeline;
    uint64_t history_bytes;    /* the same as the player's model has */
    uint64_t checkpoint_bytes; /* with the slices that they hold */
    bool threaded;
} pg_seek_index_desc;

typedef struct pg_seek_index pg_seek_index;

pg_seek_index *pg_seek_index_create(const pg_seek_index_desc *desc);
void pg_seek_index_destroy(pg_seek_index *index); /* accepts NULL */

/* Drops the checkpoints and starts on a pass, unless it is on that one already. `base` is the model at the
 * pass's start, and `limits` are what is left of them by then. One thread only, as are the next two. */
void pg_seek_index_start(pg_seek_index *index, pg_pass pass, const pg_keyframe *base, pg_limits limits);
void pg_seek_index_stop(pg_seek_index *index);
void pg_seek_index_work(
    pg_seek_index *index); /* where it has no thread: reads to the end, unless pg_interrupted() */

/* The last checkpoint with at most `packets` of the pass, all before `time`, or NULL. Any thread. */
pg_checkpoint *pg_seek_index_borrow(pg_seek_index *index, int64_t time, uint64_t packets);
/* The same among waypoints, which are checkpoints with history alone: the last that `from` reaches, or NULL.
 */
pg_checkpoint *pg_seek_index_borrow_waypoint(pg_seek_index *index, const pg_keyframe *from, int64_t time,
                                             uint64_t packets);
void pg_seek_index_give_back(pg_seek_index *index, pg_checkpoint *checkpoint); /* accepts NULL */
