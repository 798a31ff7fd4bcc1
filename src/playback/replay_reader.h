/* Counts a file, a pipe or the demo into the store, as far as it is told to. It knows the passes of a loop,
 * limits across them, and jumps to checkpoints, and nothing of speed. All times here are the model's. */
#pragma once

#include "seek_index.h"

/* One time through the input. Every pass has the same packets, so positions serve in any of them. */
typedef struct pg_pass {
    uint64_t number;
    int64_t start;           /* a whole number of ticks */
    uint64_t packets_before; /* in the passes before it */
} pg_pass;

typedef struct pg_replay_reader {
    const pg_playback_parts *parts;
    pg_pipeline *pipeline;
    pg_pipeline_progress progress; /* the pipeline's, after the last call */
    pg_pass pass;
    int64_t limit; /* the time that a duration names, or PG_LATEST_TIME */

    pg_snapshot *base; /* the model at the start of `base_pass` */
    pg_pass base_pass;
    pg_reading_effort effort;

    uint64_t furthest; /* packets up to the furthest point played, over all passes */
    uint64_t counted;  /* those counted again after a seek included */
} pg_replay_reader;

/* The first pass starts at the model's time. Close it whatever the result. */
bool pg_replay_reader_open(pg_replay_reader *self, const pg_playback_parts *parts, pg_error *error);
void pg_replay_reader_close(pg_replay_reader *self);

/* As those of the pipeline. The last returns false at a fault. */
pg_step pg_replay_reader_step(pg_replay_reader *self, int64_t until, int64_t wait, pg_error *error);
void pg_replay_reader_pause(pg_replay_reader *self);
bool pg_replay_reader_finish(pg_replay_reader *self, int64_t spell, pg_error *error);

int64_t pg_replay_reader_counted_to(const pg_replay_reader *self); /* just after the last packet counted */
int64_t pg_replay_reader_next(const pg_replay_reader *self);       /* the next packet's time, or PG_FOREVER */
bool pg_replay_reader_used_up(const pg_replay_reader *self);       /* the limit on packets is reached */

/* At the end of a pass. */
int64_t pg_replay_reader_next_pass_start(const pg_replay_reader *self);
bool pg_replay_reader_begin_next_pass(pg_replay_reader *self, pg_error *error);

/* Once paused: jumps to the best place from which to read up to `time` in this pass. Unless it must go
 * `back`, that may be where it is. */
bool pg_replay_reader_jump(pg_replay_reader *self, int64_t time, bool back, pg_error *error);
