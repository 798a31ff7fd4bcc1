/* The checkpoints of one pass of a file. The player leaves them as it reads. While it is paced, a second
 * reader runs ahead of it for more, and to fill the timeline and the index of alerts. For the player's thread
 * only. */
#pragma once

#include "checkpoints.h"
#include "playback_ops.h"

typedef struct pg_seek_index pg_seek_index;

/* `history_bytes` is the same as the player's model has. It borrows `parts`. */
pg_seek_index *pg_seek_index_create(const pg_playback_parts *parts, uint64_t history_bytes,
                                    uint64_t checkpoint_bytes);
void pg_seek_index_destroy(pg_seek_index *index); /* accepts NULL */

/* Starts on a pass, unless it has. `base` is the model at the pass's start, and is borrowed until the next
 * call of pg_seek_index_clear. `limits` are what is left of them by then. */
void pg_seek_index_begin(pg_seek_index *index, int64_t pass_start, const pg_snapshot *base, pg_limits limits);
void pg_seek_index_clear(pg_seek_index *index);
pg_checkpoints *pg_seek_index_checkpoints(pg_seek_index *index); /* NULL until it has begun */

/* Whether the second reader should run. */
void pg_seek_index_read_ahead(pg_seek_index *index, bool wanted);
void pg_seek_index_complete(pg_seek_index *index); /* the player has met the end itself */
/* Waits until the second reader has nothing to do, unless pg_interrupted(). */
void pg_seek_index_wait_idle(pg_seek_index *index);
/* When the first pass was all read, by the steady clock, or 0. Any thread. */
int64_t pg_seek_index_completed_at(pg_seek_index *index);
