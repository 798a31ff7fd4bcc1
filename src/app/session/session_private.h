/* What the files of a session share. */
#pragma once

#include "portglow/app/session.h"

enum { PG_CORES_TO_SPARE_ONE = 12 /* with so many, a window has one to itself */ };

/* Whether the input is files of which only the totals are wanted, so that they can be read in no order. */
bool pg_session_totals_only(const pg_session *session);
bool pg_session_draws(const pg_session *session);
bool pg_session_detects(const pg_session *session);                   /* for alerts */
int64_t pg_session_conversation_retention(const pg_session *session); /* in history; 0 keeps none */
bool pg_session_reads_names(const pg_session *session);               /* from payloads */
uint32_t pg_default_threads(void);                                    /* for work that can use many */
uint32_t pg_session_threads(const pg_session *session);

/* Steps of opening it, in their order. */
bool pg_session_make_links(pg_session *session, pg_error *error);
bool pg_session_open_input(pg_session *session, pg_error *error);
bool pg_session_open_live(pg_session *session, pg_error *error); /* part of the step before */
void pg_session_open_no_packets(pg_session *session); /* in its place, for saved history or a wall */
bool pg_session_choose_backend(pg_session *session, pg_error *error);
bool pg_session_open_detector(pg_session *session, pg_error *error);
bool pg_session_open_remote(pg_session *session, pg_error *error); /* part of the step before */

/* For the state file: the names of the links, and the metrics' VLANs where there are metrics. */
pg_state_section pg_session_link_section(pg_session *session);
pg_state_section pg_session_vlan_section(pg_session *session);
pg_state_section pg_session_remote_section(pg_session *session); /* a probe's backlog, or a wall's probes */

/* Ends open alerts, and publishes the last counts. Beside no tick. */
void pg_session_end_input(const pg_session *session);

/* Once counting is over. The first returns a list to free(). */
pg_link_list *pg_session_read_links(pg_session *session);
void pg_session_tell_of_unused_capacities(pg_session *session);

/* The first change to any file, just before counting. */
bool pg_session_start_outputs(pg_session *session, pg_error *error);
