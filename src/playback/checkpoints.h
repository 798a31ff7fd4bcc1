/* The places in one pass of a file from which a seek can read on, thinned evenly to stay under a cap.
 * A full checkpoint has the model's counters and history. A waypoint has history alone, and so is small. */
#pragma once

#include "portglow/pipeline/ordered_counter.h"
#include "portglow/store/snapshot.h"

typedef enum pg_checkpoint_kind {
    PG_CHECKPOINT_FULL,
    PG_CHECKPOINT_WAYPOINT,
    PG_CHECKPOINT_KINDS
} pg_checkpoint_kind;

typedef struct pg_checkpoint {
    pg_ordered_counter_mark *mark;
    pg_snapshot *snapshot;
    pg_ordered_counter_place place;
    int64_t time;   /* the earliest in the pass that it serves for */
    int64_t work;   /* the processor time that it took to read up to here */
    uint32_t users; /* the store and its borrowers; guarded by the store */
} pg_checkpoint;

typedef struct pg_checkpoints pg_checkpoints;

/* The cap counts the buckets of history that checkpoints hold. */
pg_checkpoints *pg_checkpoints_create(uint64_t cap);
void pg_checkpoints_destroy(pg_checkpoints *store); /* once everything borrowed is given back */

/* These three are for one thread at a time: the one that fills the store. */
void pg_checkpoints_clear(pg_checkpoints *store);
/* Takes over the mark and the snapshot. Checkpoints come in order. */
void pg_checkpoints_add(pg_checkpoints *store, pg_checkpoint_kind kind, pg_checkpoint checkpoint);
/* The work to leave before the next of a kind. It grows as they are thinned. */
int64_t pg_checkpoints_spacing(const pg_checkpoints *store, pg_checkpoint_kind kind);

/* The rest are for any thread. What is borrowed lasts until it is given back, even if the store drops it. */

/* The last full checkpoint with at most `packets` of the pass, all before `time`, or NULL. */
pg_checkpoint *pg_checkpoints_borrow(pg_checkpoints *store, int64_t time, uint64_t packets);
/* The same among the waypoints that `from` reaches: see pg_snapshot_reaches. */
pg_checkpoint *pg_checkpoints_borrow_waypoint(pg_checkpoints *store, const pg_checkpoint *from, int64_t time,
                                              uint64_t packets);
void pg_checkpoints_give_back(pg_checkpoints *store, pg_checkpoint *checkpoint); /* accepts a NULL one */
