/* What the files of a session share. */
#pragma once

#include "portglow/session.h"

/* Whether the input is files of which only the totals are wanted, so that they can be read in no order. */
bool pg_session_totals_only(const pg_session *session);
bool pg_session_draws(const pg_session *session);
bool pg_session_watches(const pg_session *session); /* for alerts */
uint32_t pg_session_threads(const pg_session *session);

/* Steps of opening it, in their order. */
bool pg_session_open_input(pg_session *session, pg_error *error);
bool pg_session_choose_backend(pg_session *session, pg_error *error);
bool pg_session_open_watch(pg_session *session, pg_error *error);
