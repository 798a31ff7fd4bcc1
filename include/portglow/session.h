/* One run of portglow: the input and everything that watches it, wired up as the options ask. */
#pragma once

#include "portglow/options.h"
#include "portglow/player.h"

typedef struct pg_session {
    const pg_options *options;
    pg_lanes lanes;
    pg_backend backend;
    pg_gpu_info gpu;   /* where backend.cuda is set */
    bool implied_demo; /* no input was named */
    pg_player *player; /* set by pg_session_play */
} pg_session;

/* Opens the input and chooses the back end. Close the session whatever the result. */
bool pg_session_open(pg_session *session, const pg_options *options, pg_error *error);
void pg_session_close(pg_session *session);

/* The player as the options describe it. A front end may adjust the pace or give a clock, then plays it. */
pg_player_desc pg_session_player_desc(pg_session *session);
bool pg_session_play(pg_session *session, const pg_player_desc *desc, pg_error *error);

/* Front ends call this from their loop, a few times a second or more, with the model unlocked. */
void pg_session_poll(pg_session *session);

const char *pg_session_counted_on(const pg_session *session); /* the device's name, or "CPU" */

/* The front ends. Each starts the player, and returns at its end, on Esc or on pg_interrupted(). They fail
 * only for faults of their own: the caller stops the player and asks it how the input ended. */
bool pg_window_run(pg_session *session, pg_error *error);
bool pg_film_run(pg_session *session, pg_error *error); /* --screenshot and --video */

/* --doctor, which needs no session. Fails where something that is present does not work. */
bool pg_doctor_run(const pg_options *options, pg_error *error);
