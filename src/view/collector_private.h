/* The inside of a collector, for the files that fill each part of the frame data. */
#pragma once

#include "alert_merge.h"
#include "portglow/view/collector.h"

typedef struct pg_model_reader pg_model_reader;
typedef struct pg_search_reader pg_search_reader;
typedef struct pg_alert_reader pg_alert_reader;
typedef struct pg_conversation_reader pg_conversation_reader;

struct pg_collector {
    pg_collector_desc desc;
    pg_frame_data *data;
    pg_model_reader *model;
    pg_search_reader *search;
    int64_t search_due;
    pg_alert_reader *alerts;
    bool lists_parties;

    pg_inspector *all_hosts, *chosen_host; /* made when first needed */
    int64_t hosts_read_at;
    bool asked_in_seek;
    pg_conversation_reader *conversations;
    pg_question question; /* the last, with the selection as it is and not redacted */
    pg_selected_model *selected;
    int64_t progress_due; /* on the steady clock */
};

/* model_reader.c. From the end of one frame to the reading for the next, the copy is the reader's alone.
 * `selected` is NULL where nothing is. */
pg_model_reader *pg_model_reader_create(const pg_collector_desc *inputs, pg_model_copy *copy);
void pg_model_reader_destroy(pg_model_reader *self);
void pg_model_reader_read(pg_model_reader *self, pg_frame_data *data, pg_selected_model *selected);
void pg_model_reader_end_frame(pg_model_reader *self, const pg_frame_data *data);

/* selection_data.c */
typedef struct pg_shown_models {
    pg_model *all, *selected; /* the second may be NULL */
    pg_selected_status status;
} pg_shown_models;

pg_selected_model *pg_selected_model_in_use(const pg_collector *collector); /* or NULL */
pg_shown_models pg_shown_models_lock(pg_player *player, pg_selected_model *selected);
void pg_shown_models_unlock(pg_player *player, pg_selected_model *selected);
void pg_collector_note_waiting(pg_collector *collector);
bool pg_questions_cover_all(const pg_player_status *status); /* of the input, and not only the moment shown */

/* search_data.c: the view's own search, and that of --match. Both calls return whether anything changed. */
pg_search_reader *pg_search_reader_create(const pg_collector_desc *inputs);
void pg_search_reader_destroy(pg_search_reader *self);
bool pg_search_reader_ask(pg_search_reader *self, const pg_view *view); /* starts or withdraws the view's */
bool pg_search_reader_read(pg_search_reader *self, pg_search_data *search);
void pg_search_reader_settle(pg_search_reader *self);

/* alert_data.c. Returns whether the screen would differ by more than the passing of time. */
pg_alert_reader *pg_alert_reader_create(const pg_collector_desc *inputs);
void pg_alert_reader_destroy(pg_alert_reader *self);
bool pg_alert_reader_read(pg_alert_reader *self, pg_frame_data *data, const pg_view *view, bool at_once);
const pg_merged_alerts *pg_alert_reader_merged(const pg_alert_reader *self); /* until the next reading */

/* host_data.c: how far back from the moment shown hosts and conversations are summed. */
int64_t pg_host_data_span(pg_player *player);

/* conversation_data.c. Unless frames are repeatable, it reads in the background, a few times a second at
 * most. */
pg_conversation_reader *pg_conversation_reader_create(const pg_collector_desc *inputs);
void pg_conversation_reader_destroy(pg_conversation_reader *self);
void pg_conversation_reader_read(pg_conversation_reader *self, pg_frame_data *data, const pg_view *view,
                                 const pg_selection *selection);

/* flow_diagram.c. Needs the rest of the conversation data. Services' totals come from `selected`, a summed
 * model of just those packets, or if that is NULL from the player's history. */
void pg_flow_diagram_fill(pg_conversation_data *data, const pg_collector_desc *desc, pg_model *selected);

/* timeline_data.c. Needs the rest of the data. */
void pg_timeline_data_read(pg_frame_data *data, pg_player *player, const pg_merged_alerts *alerts,
                           uint32_t columns);
void pg_timeline_data_narrow(pg_frame_data *data, pg_player *player, pg_selected_model *selected,
                             pg_stretch stretch);

/* redact.c. The first returns whether the view is to have none. */
bool pg_conversation_data_redact(pg_conversation_data *data, const pg_view *view,
                                 const pg_collector_desc *desc);
void pg_collector_redact(pg_collector *collector);

/* Those with an open alert, where the view maps services: a scanned port would otherwise stay off its lists.
 */
pg_service_keys pg_alerted_services(const pg_frame_data *data);
