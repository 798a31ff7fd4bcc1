/* The reel reads a file, a stream or the demo into the scenery, as far as the deck tells it to. It is a feed
 * placed on the model's clock: it knows the passes of a loop, limits across them, taps, and jumps to
 * checkpoints, and nothing of speed. All times here are the model's. The player's thread only. */
#pragma once

#include "index.h"
#include "scenery.h"
#include "shifter.h"

typedef struct pg_reel {
    pg_scenery *scenery;
    pg_seek_index *index; /* or NULL */
    pg_feed *feed;
    uint64_t feed_limit; /* on packets, which the feed was made with */
    pg_feed_place place; /* the feed's, after the last call */
    pg_pass pass;
    int64_t limit; /* the time that a duration names, or PG_LATEST_TIME */

    pg_keyframe *base; /* the model at the start of `base_pass` */
    pg_pass base_pass;

    uint64_t tapped;   /* packets before the place, over all passes */
    uint64_t furthest; /* the most that `tapped` has been */
    uint64_t counted;  /* those counted again after a seek included */
    pg_shifter shifter;
} pg_reel;

/* The first pass starts at the model's time. It borrows `scenery` and `index`. Close it whatever the
 * result. */
bool pg_reel_open(pg_reel *reel, pg_scenery *scenery, pg_seek_index *index, pg_error *error);
void pg_reel_close(pg_reel *reel);

/* As pg_feed_step. */
pg_step pg_reel_step(pg_reel *reel, int64_t until, int64_t wait, pg_error *error);
int64_t pg_reel_counted_to(const pg_reel *reel); /* just after the last packet counted */
int64_t pg_reel_next(const pg_reel *reel);       /* the next packet's time; PG_FOREVER where not known */
bool pg_reel_used_up(const pg_reel *reel);       /* the limit on packets is reached */

/* At the end of a pass. */
int64_t pg_reel_next_pass_start(const pg_reel *reel);
bool pg_reel_begin_next_pass(pg_reel *reel, pg_error *error);

/* Jumps to the best place from which to read up to `time` in this pass. Unless it must go `back`, that may be
 * where it is. */
bool pg_reel_cue(pg_reel *reel, int64_t time, bool back, pg_error *error);
