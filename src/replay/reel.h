/* A feed placed on the model's clock: passes of a loop, limits across them, taps, and jumps to checkpoints.
 * All times here are the model's. */
#pragma once

#include "index.h"
#include "scenery.h"

/* Hands on batches with their times moved later. */
typedef struct pg_shifter {
    int64_t *times;
    uint32_t room;
} pg_shifter;

typedef struct pg_reel {
    pg_scenery *scenery;
    pg_seek_index *index; /* or NULL */
    pg_feed *feed;
    uint64_t feed_limit;
    pg_feed_place place; /* the feed's, after the last call */
    pg_pass pass;
    int64_t limit; /* the time that a duration names, or PG_LATEST_TIME */

    pg_keyframe *base; /* the model at the start of `base_pass` */
    pg_pass base_pass;

    uint64_t tapped, furthest; /* packets, over all passes */
    uint64_t counted;          /* those counted again included */
    pg_shifter shifter;
} pg_reel;

/* The first pass starts at the model's time. Close the reel whatever the result. */
bool pg_reel_open(pg_reel *reel, pg_scenery *scenery, pg_seek_index *index, pg_error *error);
void pg_reel_close(pg_reel *reel);

pg_step pg_reel_step(pg_reel *reel, int64_t until, int64_t wait, pg_error *error);
int64_t pg_reel_counted_to(const pg_reel *reel); /* just after the last packet counted */
int64_t pg_reel_next(const pg_reel *reel);       /* PG_FOREVER where it is not known */
bool pg_reel_used_up(const pg_reel *reel);       /* the limit on packets is reached */

/* At the end of a pass. */
int64_t pg_reel_next_pass_start(const pg_reel *reel);
bool pg_reel_begin_next_pass(pg_reel *reel, pg_error *error);

/* Jumps to the best place from which to read up to `time` in this pass. Unless it must go `back`, that may be
 * where it is. */
bool pg_reel_cue(pg_reel *reel, int64_t time, bool back, pg_error *error);

pg_batch pg_shifter_shift(pg_shifter *shifter, const pg_batch *batch, int64_t by);
