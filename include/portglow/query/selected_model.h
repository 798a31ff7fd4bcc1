/* A second model that holds only a selection's packets, worked out in the background. It follows the moment
 * shown, or stands for a stretch or a whole input; the player's model is untouched. One thread makes the
 * calls. */
#pragma once

#include "portglow/query/archive.h"
#include "portglow/store/tick_series.h"

typedef struct pg_selected_model pg_selected_model;

/* Times are the model's, but for `length`. */
typedef struct pg_question {
    pg_selection selection; /* everything is no question: all work stops, and the memory is given back */
    int64_t time;           /* the moment shown */
    int64_t pass_start,
        length;             /* of the pass being played, as far as known; for live input, 0 and the present */
    int64_t reset_at;       /* without a stretch, packets before this are left out */
    bool ended;             /* charts show all of history */
    bool covers_all;        /* it has ended, and the question is about all of it */
    bool wants_detail;      /* ports and lengths need their rates and history, even in a summed model */
    bool wants_addresses;   /* their counters */
    int64_t shortest_chart; /* where one has only so much of the last time; else 0 */
} pg_question;

typedef struct pg_selected_status {
    int64_t from, to; /* what the model shown has counted */
    uint64_t packets;
    bool tagged;         /* some of those have a VLAN tag */
    bool has_detail;     /* as much as is wanted */
    bool dropped;        /* it was to begin earlier, but those packets are no longer kept */
    bool missed;         /* the ring dropped some later ones before they were read */
    bool lacks_payloads; /* the filter looks at bytes that the ring does not have */
    char fault[256];     /* why it has stopped, or empty */

    bool stale;     /* that model is of another selection, or of a later moment */
    bool answered;  /* it is of the last question, but may trail a moving playhead by a moment */
    bool working;   /* on it, on its detail or on its timeline */
    float progress; /* of an answer that is under way, from 0 to 1 */
    int64_t waited; /* for that, by the steady clock */
} pg_selected_status;

pg_selected_model *pg_selected_model_create(const pg_packet_archive *archive);
void pg_selected_model_destroy(pg_selected_model *self); /* accepts NULL; before the player and the archive */

/* For each frame. It returns at once. */
void pg_selected_model_ask(pg_selected_model *self, const pg_question *question);
void pg_selected_model_wait(pg_selected_model *self); /* until it is not working; with both models unlocked */

/* The model to draw in place of the player's, which is the last one until the next is ready, and NULL before
 * the first. Hold it briefly, and unlock either way. The player's lock may be held. */
pg_model *pg_selected_model_lock(pg_selected_model *self, pg_selected_status *status);
/* While locked: the selection over the whole pass, stretch or not, in times within it. NULL where that is all
 * traffic, or there is no model. */
const pg_tick_series *pg_selected_model_series(const pg_selected_model *self);
void pg_selected_model_unlock(pg_selected_model *self);
