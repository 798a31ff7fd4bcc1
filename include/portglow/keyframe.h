/* Models at other moments than the present: exact copies for seeking, and views for reset and rewind. */
#pragma once

#include "portglow/model.h"

/* A model's whole state, packed. It shares the model's slices, and may be restored from any thread. */
typedef struct pg_keyframe pg_keyframe;

pg_keyframe *pg_keyframe_take(const pg_model *model);
void pg_keyframe_destroy(pg_keyframe *keyframe); /* accepts NULL */
/* A view takes only the counters, and keeps the history that it borrows. */
void pg_keyframe_restore(const pg_keyframe *keyframe, pg_model *model);

/* For a set of keyframes that one thread keeps: the bytes that the set gains with this one, or loses without
 * it. A slice that several of them share counts once. */
uint64_t pg_keyframe_charge(const pg_keyframe *keyframe);
uint64_t pg_keyframe_refund(const pg_keyframe *keyframe);

/* A view has counters of its own, starting empty at `whole`'s time, and shows `whole`'s history from `since`
 * up to its own time. It must not outlive `whole`, and shares its one thread at a time. */
pg_model *pg_model_create_view(pg_model *whole, int64_t since);

/* Moves a view about in the past of another model, by way of that model's history. */
typedef struct pg_recall pg_recall;

/* The view starts as a copy of `front`, which must outlive the recall. */
pg_recall *pg_recall_create(pg_model *front);
void pg_recall_destroy(pg_recall *recall); /* accepts NULL */
pg_model *pg_recall_view(const pg_recall *recall);

/* Does a few milliseconds of the work of showing `time`, rounded down to a tick. True once that is done. */
bool pg_recall_move(pg_recall *recall, int64_t time);

/* The earliest time that history can show. */
int64_t pg_model_earliest(const pg_model *model);
