/* A playback moves the store through the input. It is run by one thread at a time. The player's parts:
 *
 *   command_queue    passes callers' commands to the playback, and its status back
 *   playback_file    for a file, a pipe or the demo: decides what time is due
 *   replay_reader    counts that input up to that time, loops it, and jumps about in it
 *   seek_index       keeps checkpoints for those jumps, and reads ahead for more while play is paced
 *   playback_live    for live capture
 *   playback_saved   for saved history with no input
 *   timeshift        in front of a playback of live input or a pipe: shows its past from history */
#pragma once

#include "portglow/pipeline/tick_dispatch.h"
#include "portglow/playback/player.h"

#define PG_FRAME_WAIT (8 * PG_MILLISECOND) /* between steps, while the picture moves */
#define PG_STALL (5 * PG_SECOND)           /* with no packets, after which a pipe or link shows as stalled */

typedef enum pg_player_command_kind {
    PG_PLAYER_COMMAND_PAUSE,
    PG_PLAYER_COMMAND_PLAY,
    PG_PLAYER_COMMAND_SPEED,
    PG_PLAYER_COMMAND_STEP,
    PG_PLAYER_COMMAND_SEEK,
    PG_PLAYER_COMMAND_GO_ON,
    PG_PLAYER_COMMAND_NEXT_ACTIVITY,
    PG_PLAYER_COMMAND_END,
    PG_PLAYER_COMMAND_RESET
} pg_player_command_kind;

typedef struct pg_player_command {
    pg_player_command_kind kind;
    int64_t clock; /* when it was given */
    int64_t time;  /* within the pass, for a seek or the next stop */
    double speed;
    int64_t late;
} pg_player_command;

/* What a playback works on. The player owns it all. */
typedef struct pg_playback_parts {
    const pg_player_desc *desc;
    pg_source *source; /* the first rx queue */
    pg_store *store;
    pg_timeline *timeline;
    pg_tick_dispatch *dispatch;
    pg_recording *recording;
    struct pg_seek_index *index; /* or NULL */
} pg_playback_parts;

static inline int64_t pg_present_time(const pg_playback_parts *parts) {
    return pg_model_time(pg_store_present(parts->store));
}

typedef struct pg_playback pg_playback;

typedef struct pg_playback_ops {
    void (*apply)(pg_playback *playback, const pg_player_command *command);
    /* Works for a few milliseconds, and may wait for input up to `patience`. Returns how long until there is
     * more to do: 0 while work is due, PG_FOREVER where only a command can bring any. */
    int64_t (*step)(pg_playback *playback, int64_t clock, int64_t patience);
    void (*stop)(pg_playback *playback); /* ends the input, with all that was read counted */
    void (*destroy)(pg_playback *playback);
} pg_playback_ops;

struct pg_playback {
    const pg_playback_ops *ops;
    /* Up to date after each step, but for `kind`, `source`, `length`, `place`, `indexed` and `paused`, and
     * `speed` unless the input is live. */
    pg_player_status status;
    pg_error fault;          /* where status.failed */
    const pg_playback *head; /* of a timeshift; otherwise NULL */
};

/* They borrow `parts`. The first two return NULL on failure. */
pg_playback *pg_playback_file_create(const pg_playback_parts *parts, pg_error *error);
pg_playback *pg_playback_live_create(const pg_playback_parts *parts, pg_error *error);
pg_playback *pg_playback_saved_create(const pg_playback_parts *parts);
pg_playback *pg_timeshift_create(const pg_playback_parts *parts, pg_playback *head); /* takes over `head` */

static inline int64_t pg_playback_clock(const pg_player_desc *desc) {
    return desc->clock ? desc->clock(desc->clock_context) : pg_now();
}
