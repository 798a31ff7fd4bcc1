/* A model's whole state, packed, for seeking and saving. It shares the model's buckets, and may be restored
 * from any thread. */
#pragma once

#include "portglow/store/model.h"

typedef struct pg_snapshot pg_snapshot;

pg_snapshot *pg_snapshot_take(const pg_model *model);
void pg_snapshot_destroy(pg_snapshot *snapshot); /* accepts NULL */
/* An overlay takes only the counters, and keeps the history that it borrows. */
void pg_snapshot_restore(const pg_snapshot *snapshot, pg_model *model);

/* For a set of snapshots that one thread at a time keeps: the bytes that the set gains with this one, or
 * loses without it. A bucket that several of them share counts once. */
uint64_t pg_snapshot_charge(const pg_snapshot *snapshot);
uint64_t pg_snapshot_refund(const pg_snapshot *snapshot);
