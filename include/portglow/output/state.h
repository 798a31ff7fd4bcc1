/* The state file, which keeps totals, history, the baseline, alerts and metrics across restarts.
 * docs/install.md gives its format. One thread at a time. */
#pragma once

#include "portglow/base/path.h"
#include "portglow/output/metrics.h"
#include "portglow/playback/player.h"

#define PG_STATE_MAGIC "PGSTATE\n"

/* Links are followed, so that two names share one lock and a link stays a link. */
typedef struct pg_state_names {
    pg_path file, draft, lock;
    pg_path aside; /* the first free name for a damaged file */
} pg_state_names;

bool pg_state_names_of(const char *path, pg_state_names *names); /* false where no file can have that name */

/* All borrowed until the state is closed. */
typedef struct pg_state_desc {
    const char *path;
    bool read_only;         /* take no lock and never save; the file must exist */
    bool set_aside_damaged; /* rename a damaged file and start afresh, rather than fail */
    uint64_t history_bytes;
    pg_detector *detector; /* new, and not yet given a tick; or NULL, which keeps what the file has of it */
    pg_metrics *metrics;   /* likewise */
    int64_t interval;      /* between saves; 0 means a minute, or longer for a large file */
} pg_state_desc;

typedef struct pg_state pg_state;

/* Loads the file if there is one, and changes nothing on the disk. Returns NULL on failure. */
pg_state *pg_state_open(const pg_state_desc *desc, pg_error *error);
/* Takes the file for this process, sets a damaged one aside, and saves for the first time. */
bool pg_state_start(pg_state *state, pg_error *error);
pg_counter pg_state_earlier(const pg_state *state); /* the packets and bytes that were loaded */
/* Hands the loaded model to a player that is about to start. */
void pg_state_resume(pg_state *state, pg_player_desc *desc);
/* From now on saves periodically, on a thread of its own. */
void pg_state_follow(pg_state *state, pg_player *player);
/* For a caller that keeps a model with no player. `origin` is the stamp of its time 0. */
bool pg_state_save(pg_state *state, pg_model *model, int64_t origin, pg_error *error);
/* Saves for the last time if it follows a player, and frees the state whatever the result. Call it after
 * pg_player_stop and pg_detector_finish, before either is destroyed. Accepts NULL. */
bool pg_state_close(pg_state *state, pg_error *error);
