/* The display filter: a second model that holds only the packets that a BPF expression accepts. It starts
 * from the recent past and follows the moment shown; the player's model is untouched. One thread makes the
 * calls. */
#pragma once

#include "portglow/query/inspector.h"

typedef struct pg_display_filter pg_display_filter;

/* Returns NULL for a bad expression. For another expression, make another display filter. */
pg_display_filter *pg_display_filter_create(const pg_packet_archive *archive, const char *expression,
                                            pg_error *error);
void pg_display_filter_destroy(
    pg_display_filter *filter); /* accepts NULL; before the player and the buffer */

typedef struct pg_display_filter_status {
    int64_t since;    /* the model's totals and history count from this time */
    bool catching_up; /* it does not yet hold everything up to the moment shown */
    bool missed;      /* the buffer of recent packets dropped some before they were read */
    char fault[256];  /* why it has stopped, or empty */
} pg_display_filter_status;

/* Leaves out the packets before `time`, as after a reset. */
void pg_display_filter_start_at(pg_display_filter *filter, int64_t time);

/* The model to draw in place of the player's, brought up to `time`, that model's time. Hold it briefly. It
 * may be another model at each call, and is never NULL. The player's lock may be held. */
pg_model *pg_display_filter_lock(pg_display_filter *filter, int64_t time, pg_display_filter_status *status);
void pg_display_filter_unlock(pg_display_filter *filter);

/* Waits until the model holds everything up to `time`: for screenshots, with both models unlocked. */
void pg_display_filter_wait(pg_display_filter *filter, int64_t time);
