/* One run of portglow: the input and everything that watches it, wired up as the options ask. */
#pragma once

#include "portglow/app/options.h"
#include "portglow/capture/links.h"
#include "portglow/capture/writer.h"
#include "portglow/classify/conversation_totals.h"
#include "portglow/classify/names.h"
#include "portglow/output/state.h"
#include "portglow/playback/alert_index.h"
#include "portglow/playback/player.h"
#include "portglow/query/inspector.h"
#include "portglow/remote/publisher.h"
#include "portglow/remote/wall.h"
#include "portglow/search/search_job.h"

typedef enum pg_front_end {
    PG_FRONT_WINDOW,
    PG_FRONT_EXPORT, /* --screenshot and --video */
    PG_FRONT_PROBE,  /* --no-window */
    PG_FRONT_BATCH   /* --report or -w alone: as fast as the input can be read */
} pg_front_end;

typedef struct pg_session {
    const pg_options *options;
    pg_front_end front_end;
    struct pg_run_files *files;
    pg_rx_queues queues;
    pg_rules *rules;
    pg_link_table *links;
    pg_backend_config backend;
    pg_gpu_info gpu;   /* where backend.cuda is set */
    bool implied_demo; /* no input was named */
    pg_player *player; /* set by pg_session_play */
    pg_recording *recording;
    pg_counter *totals;        /* in place of a player, where nothing but totals is wanted */
    pg_player_status totalled; /* the figures that a player would give then */
    bool told_of_index;

    /* Each is NULL unless the options and the front end call for it. */
    pg_patterns *patterns;
    pg_search *search;         /* of `patterns`, over what has been played */
    pg_search_job *search_job; /* for patterns typed in a window */
    pg_matched_packets *matched;
    pg_kept_headers *kept_headers;
    pg_conversation_totals *conversations; /* for the report */
    pg_names *traffic_names;
    pg_names *index_names; /* of the reader that runs ahead in a file */
    pg_hosts_file *names;
    pg_writer *writer;
    pg_packet_archive buffered; /* where alerts find their packets */
    pg_detector *detector;
    pg_alert_index *alert_index;
    pg_metrics *metrics;
    pg_state *state;
    pg_broker *broker;
    pg_publisher *publisher;
    pg_wall *wall;
    pg_probe_counts *probe_counts;
    char probe_name[PG_PROBE_NAME_SIZE];
    struct pg_web *web;
} pg_session;

/* Opens the input and chooses the back end, but makes and changes no file. Finish and close the session
 * whatever the result. */
bool pg_session_open(pg_session *session, const pg_options *options, pg_error *error);
void pg_session_close(pg_session *session);

/* Ends the input and completes every output, the report included. Says each fault, and returns the exit
 * status. `fault` is the front end's, or NULL. */
int pg_session_finish(pg_session *session, const pg_error *fault);

/* Whatever wants to see each packet once. */
pg_batch_consumers pg_session_consumers(pg_session *session);
/* Where selections find packets again, once the player has started. */
pg_packet_archive pg_session_archive(const pg_session *session);

/* The player as the options describe it. A front end may adjust the pace or give a clock, then plays it. That
 * is when the outputs are made, so it should be the last step of a start that can fail. */
pg_player_desc pg_session_player_desc(pg_session *session);
bool pg_session_play(pg_session *session, const pg_player_desc *desc, pg_error *error);

/* Front ends call this from their loop, a few times a second or more, with the model unlocked. */
void pg_session_poll(pg_session *session);

const char *pg_session_counted_on(const pg_session *session); /* the device's name, or "CPU" */

/* The front ends. Each starts the player, and returns at its end, on Esc or on pg_interrupted(). They fail
 * only for faults of their own: the caller stops the player and asks it how the input ended. */
bool pg_window_run(pg_session *session, pg_error *error);
bool pg_export_run(pg_session *session, pg_error *error);
bool pg_headless_run(pg_session *session, pg_error *error); /* a probe, or a batch */
/* In place of the window, for --write-tour alone. It starts no player. */
bool pg_tour_run(pg_session *session, pg_error *error);

/* --doctor, which needs no session. Fails where something that is present does not work. */
bool pg_doctor_run(const pg_options *options, pg_error *error);
