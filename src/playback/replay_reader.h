/* The reel reads a file, a stream or the demo into the scenery, as far as the deck tells it to. It is a feed
 * placed on the model's clock: it knows the passes of a loop, limits across them, consumers, and jumps to
 * checkpoints, and nothing of speed. All times here are the model's. The player's thread only. */
#pragma once

#include "scenery.h"
#include "seek_index.h"
#include "shifter.h"

typedef struct pg_replay_reader {
    pg_scenery *scenery;
    pg_seek_index *index; /* or NULL */
    pg_ordered_counter *feed;
    uint64_t feed_limit;            /* on packets, which the feed was made with */
    pg_ordered_counter_place place; /* the feed's, after the last call */
    pg_pass pass;
    int64_t limit; /* the time that a duration names, or PG_LATEST_TIME */

    pg_snapshot *base; /* the model at the start of `base_pass` */
    pg_pass base_pass;

    uint64_t tapped;   /* packets before the place, over all passes */
    uint64_t furthest; /* the most that `tapped` has been */
    uint64_t counted;  /* those counted again after a seek included */
    pg_shifter shifter;
} pg_replay_reader;

/* The first pass starts at the model's time. It borrows `scenery` and `index`. Close it whatever the
 * result. */
bool pg_replay_reader_open(pg_replay_reader *reel, pg_scenery *scenery, pg_seek_index *index,
                           pg_error *error);
void pg_replay_reader_close(pg_replay_reader *reel);

/* As pg_ordered_counter_step. */
pg_step pg_replay_reader_step(pg_replay_reader *reel, int64_t until, int64_t wait, pg_error *error);
int64_t pg_replay_reader_counted_to(const pg_replay_reader *reel); /* just after the last packet counted */
int64_t
pg_replay_reader_next(const pg_replay_reader *reel); /* the next packet's time; PG_FOREVER where not known */
bool pg_replay_reader_used_up(const pg_replay_reader *reel); /* the limit on packets is reached */

/* At the end of a pass. */
int64_t pg_replay_reader_next_pass_start(const pg_replay_reader *reel);
bool pg_replay_reader_begin_next_pass(pg_replay_reader *reel, pg_error *error);

/* Jumps to the best place from which to read up to `time` in this pass. Unless it must go `back`, that may be
 * where it is. */
bool pg_replay_reader_cue(pg_replay_reader *reel, int64_t time, bool back, pg_error *error);
