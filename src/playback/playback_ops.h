/* A driver moves a player's models through the input. It is run by one thread at a time. The player's parts:
 *
 *   queue    passes callers' orders to the driver, and its status back
 *   deck       the driver for a file, a stream or the demo: it decides what time is due
 *   reel       reads that input up to the deck's time, and jumps about in it
 *   index      reads a file ahead, to fill the timeline and leave checkpoints for those jumps
 *   link       the driver for live capture
 *   rewinder   a driver in front of a link or a stream's deck, which shows their past from history
 *   scenery    the models that drivers fill and frames read, and their lock */
#pragma once

#include "pace.h"
#include "scenery.h"
#include "seek_index.h"

#define PG_FRAME_WAIT (8 * PG_MILLISECOND) /* between turns, while the picture moves */
#define PG_STALL (5 * PG_SECOND) /* with no packets, after which a stream or link shows as stalled */

typedef enum pg_player_command_kind {
    PG_PLAYER_COMMAND_PAUSE,
    PG_PLAYER_COMMAND_PLAY,
    PG_PLAYER_COMMAND_SPEED,
    PG_PLAYER_COMMAND_STEP,
    PG_PLAYER_COMMAND_SEEK,
    PG_PLAYER_COMMAND_NEXT_ACTIVITY,
    PG_PLAYER_COMMAND_END,
    PG_PLAYER_COMMAND_RESET
} pg_player_command_kind;

typedef struct pg_player_command {
    pg_player_command_kind kind;
    int64_t clock; /* when it was given */
    int64_t time;  /* within the pass, for a seek */
    double speed;
} pg_player_command;

typedef struct pg_playback pg_playback;

typedef struct pg_playback_ops {
    void (*obey)(pg_playback *driver, const pg_player_command *order);
    /* Works for a few milliseconds, and may wait for input up to `patience`. Returns how long until there is
     * more to do: 0 while work is due, PG_FOREVER where only an order can bring any. */
    int64_t (*turn)(pg_playback *driver, int64_t clock, int64_t patience);
    void (*stop)(pg_playback *driver); /* ends the input, with all that was read counted */
    void (*destroy)(pg_playback *driver);
} pg_playback_ops;

struct pg_playback {
    const pg_playback_ops *ops;
    /* Up to date after each turn, but for `kind`, `source`, `length`, `place`, `indexed` and
     * `paused`, and `speed` unless the input is live. */
    pg_player_status status;
    pg_error fault; /* where status.failed */
};

/* A file or the demo, rather than a stream or a link. */
static inline bool pg_can_read_again(pg_source_kind kind) {
    return kind == PG_SOURCE_FILE || kind == PG_SOURCE_DEMO;
}

/* They borrow `scenery` and `index`, which may be NULL. The first two return NULL on failure. */
pg_playback *pg_playback_file_create(pg_scenery *scenery, pg_seek_index *index, int64_t clock,
                                     pg_error *error);
pg_playback *pg_playback_live_create(pg_scenery *scenery, pg_error *error);
pg_playback *pg_timeshift_create(pg_scenery *scenery, pg_playback *head,
                                 int64_t clock); /* takes over `head` */
