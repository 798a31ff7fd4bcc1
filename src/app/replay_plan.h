/* What is settled before play, from the options, the script and a first look at the input: the speed, the
 * script's times, and how long it will all take. */
#pragma once

#include "portglow/app/session.h"
#include "portglow/ui/ui.h"

typedef struct pg_replay_extent {
    int64_t length;      /* of the first pass */
    int64_t pass_length; /* from one start of a loop to the next; 0 where there is no second */
    int64_t first_stamp;
    bool whole; /* no limit cuts the input short */
    pg_time_set skips;
    pg_time_set last_skips; /* those of a loop's last pass, which --duration may end within a silence */
} pg_replay_extent;

/* Reads a file or the demo up to `until`, for how that player would go through it. */
pg_replay_extent pg_replay_measure(const pg_player_desc *desc, int64_t until);
void pg_replay_extent_free(pg_replay_extent *extent);

/* Completes the player's description and the ui's script. For a video, it says the length. */
bool pg_replay_plan(pg_ui *ui, const pg_session *session, pg_player_desc *desc, pg_error *error);
