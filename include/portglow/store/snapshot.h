/* Models at other moments than the present: exact copies for seeking, and views for reset and rewind. */
#pragma once

#include "portglow/store/model.h"

/* A model's whole state, packed. It shares the model's buckets, and may be restored from any thread. */
typedef struct pg_snapshot pg_snapshot;

pg_snapshot *pg_snapshot_take(const pg_model *model);
void pg_snapshot_destroy(pg_snapshot *snapshot); /* accepts NULL */
/* A view takes only the counters, and keeps the history that it borrows. */
void pg_snapshot_restore(const pg_snapshot *snapshot, pg_model *model);

/* A snapshot with no counters, and so small, of a model whose present tick is empty. It can be reached from
 * an earlier snapshot of the same play, if its history still has each tick since then whole. */
pg_snapshot *pg_snapshot_take_history(const pg_model *model);
bool pg_snapshot_reaches(const pg_snapshot *snapshot, const pg_snapshot *history);
/* Goes on to `history`, in a model just restored from a snapshot that reaches it. */
void pg_snapshot_go_on(const pg_snapshot *history, pg_model *model);

/* For a set of snapshots that one thread keeps: the bytes that the set gains with this one, or loses without
 * it. A bucket that several of them share counts once. */
uint64_t pg_snapshot_charge(const pg_snapshot *snapshot);
uint64_t pg_snapshot_refund(const pg_snapshot *snapshot);

/* The lock that a model's readers hold, while one other thread changes it. All zero where there are none. */
typedef struct pg_guard {
    void (*lock)(void *context), (*unlock)(void *context);
    void *context;
} pg_guard;

static inline void pg_guard_lock(const pg_guard *guard) {
    if (guard->lock)
        guard->lock(guard->context);
}

static inline void pg_guard_unlock(const pg_guard *guard) {
    if (guard->unlock)
        guard->unlock(guard->context);
}

/* From now on pg_model_add, pg_model_advance and pg_model_set_cap take the lock themselves, briefly, and do
 * their heavy work without it. Meanwhile a reader may find part of a large delta counted, and history over
 * its cap. */
void pg_model_set_guard(pg_model *model, pg_guard guard);

/* For the thread that changes the model: answers the top queries that readers have lately asked, with the
 * lock free. They get those answers until the next call, so make one before leaving the model at rest. */
void pg_model_rank_ahead(pg_model *model, const pg_guard *guard);

/* A view has counters of its own, starting empty at `whole`'s time, and shows `whole`'s history from `since`
 * up to its own time. It must not outlive `whole`, and shares its one thread at a time. */
pg_model *pg_model_create_overlay(pg_model *whole, int64_t since);

/* Moves a view about in the past of another model, by way of that model's history. */
typedef struct pg_rewind pg_rewind;

/* The view starts as a copy of `front`, which must outlive the rewind. */
pg_rewind *pg_rewind_create(pg_model *front);
void pg_rewind_destroy(pg_rewind *rewind); /* accepts NULL */
pg_model *pg_rewind_model(const pg_rewind *rewind);

/* Does a few milliseconds of the work of showing `time`, rounded down to a tick. True once that is done. */
bool pg_rewind_move(pg_rewind *rewind, int64_t time);

/* The earliest time that history can show. */
int64_t pg_model_earliest(const pg_model *model);
