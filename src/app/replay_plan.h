/* What is settled before play, from the options, the script and a first look at the input: the speed, the
 * script's times, and how long it will all take. */
#pragma once

#include "portglow/app/session.h"
#include "portglow/ui/ui.h"

/* Completes the player's description and the ui's script. For a video, it says the length. */
bool pg_replay_plan(pg_ui *ui, const pg_session *session, pg_player_desc *desc, pg_error *error);
