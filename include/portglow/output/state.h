/* The state file, which keeps totals, history, the baseline, alerts and metrics across restarts.
 * docs/state.md gives its format. One thread at a time. */
#pragma once

#include "portglow/base/path.h"
#include "portglow/counters/sections.h"
#include "portglow/output/metrics.h"
#include "portglow/playback/player.h"

#define PG_STATE_MAGIC "PGSTATE\n"

/* Links are followed, so that two names share one lock and a link stays a link. */
typedef struct pg_state_paths {
    pg_path file, draft, lock;
    pg_path aside;    /* the first free name for a damaged file */
    pg_path old_copy; /* for a file in format 1: the first name that is free, or holds a copy of it already */
} pg_state_paths;

bool pg_state_paths_of(const char *path, pg_state_paths *names); /* false where no file can have that name */

/* A module's own section of the file. Once released, a section keeps its layout and its meaning, and whatever
 * is added goes in one with a new name: a run keeps, unchanged, each section that it has no owner for. So a
 * section holds no keys, and may come back older than the rest of the file. */
typedef struct pg_state_section {
    const char *name; /* at most 63 bytes; NULL in an unused row */
    /* Reads once, in pg_state_open, if the file has the section; a failed serial makes the file damaged.
     * Writes at each save, on any thread and with nothing locked. */
    pg_serializer *serialize;
    void (*reset)(void *context);                      /* undoes a read, where the file is set aside */
    void (*set_clock_back)(void *context, int64_t by); /* optional: see pg_model_set_clock_back */
    /* Optional, for a section that must agree with the totals: it is written, and they are copied, while
     * held. */
    void (*hold)(void *context, bool held);
    void *context;
    bool last_save_only; /* a crash is to lose it, rather than leave an earlier one */
} pg_state_section;

enum { PG_MOST_STATE_SECTIONS = 8 };

/* All borrowed until the state is closed. */
typedef struct pg_state_desc {
    const char *path;
    bool read_only;          /* take no lock and never save; the file must exist */
    bool set_aside_damaged;  /* rename a damaged file and start afresh, rather than fail */
    bool drop_conversations; /* those in the file are in no save, not even the first */
    uint64_t history_bytes;
    pg_detector *detector; /* new, and not yet given a tick; or NULL, which keeps what the file has of it */
    pg_metrics *metrics;   /* likewise */
    int64_t interval;      /* between saves; 0 means a minute, or longer for a large file */
    pg_state_section sections[PG_MOST_STATE_SECTIONS]; /* of other modules, in any rows */
} pg_state_desc;

typedef struct pg_state pg_state;

/* Loads the file if there is one, and changes nothing on the disk. Returns NULL on failure. */
pg_state *pg_state_open(const pg_state_desc *desc, pg_error *error);
/* Takes the file for this process, sets a damaged one aside or copies one in format 1, and saves for the
 * first time. */
bool pg_state_start(pg_state *state, pg_error *error);
pg_counter pg_state_earlier(const pg_state *state); /* the packets and bytes that were loaded */
/* The packets and bytes among those that were counted under format 1, and so have no service, direction, link
 * or VLAN. */
pg_counter pg_state_from_format_1(const pg_state *state);
/* A copy of a model's totals without the destination ports that stand in for those services. free() it. */
pg_counter *pg_state_counted_totals(const pg_state *state, const pg_counter *totals);
/* Hands the loaded model to a player that is about to start. */
void pg_state_resume(pg_state *state, pg_player_desc *desc);
/* From now on saves periodically, on a thread of its own. */
void pg_state_follow(pg_state *state, pg_player *player);
/* For a caller that keeps a model with no player. `origin` is the stamp of its time 0. */
bool pg_state_save(pg_state *state, pg_model *model, int64_t origin, pg_error *error);
/* Saves for the last time if it follows a player, and frees the state whatever the result. Call it after
 * pg_player_stop and pg_detector_finish, before either is destroyed. Accepts NULL. */
bool pg_state_close(pg_state *state, pg_error *error);
