/* The state file, which keeps totals, history, the baseline, alerts and metrics across restarts.
 * docs/install.md gives its format. One thread at a time. */
#pragma once

#include "portglow/output/metrics.h"
#include "portglow/playback/player.h"

/* All borrowed until the state is closed. */
typedef struct pg_state_desc {
    const char *path;
    bool set_aside_damaged; /* rename a damaged file and start afresh, rather than fail */
    uint64_t history_bytes;
    pg_detector *detector; /* new, and not yet given a tick; or NULL, which keeps what the file has of it */
    pg_metrics *metrics;   /* likewise */
    int64_t interval;      /* between saves; 0 means a minute, or longer for a large file */
} pg_state_desc;

typedef struct pg_state pg_state;

/* Takes the file for this process, and loads it or creates it. Returns NULL on failure. */
pg_state *pg_state_open(const pg_state_desc *desc, pg_error *error);
/* Hands the loaded model to a player that is about to start. */
void pg_state_resume(pg_state *state, pg_player_desc *desc);
/* From now on saves periodically, on a thread of its own. */
void pg_state_follow(pg_state *state, pg_player *player);
/* For a caller that keeps a model with no player. `origin` is the stamp of its time 0. */
bool pg_state_save(pg_state *state, pg_model *model, int64_t origin, pg_error *error);
/* Saves for the last time if it follows a player, and frees the state whatever the result. Call it after
 * pg_player_stop and pg_detector_finish, before either is destroyed. Accepts NULL. */
bool pg_state_close(pg_state *state, pg_error *error);
