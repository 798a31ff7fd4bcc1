/* Fills a pg_frame_data from the player, the detector, searches and queries, as a view asks. Nothing else
 * writes to one, and every call leaves it redacted. One thread. */
#pragma once

#include "portglow/view/frame_data.h"

/* All is borrowed, and must outlive the collector. */
typedef struct pg_collector_desc {
    pg_player *player;
    pg_detector *detector;
    struct pg_alert_index *alert_index; /* or NULL */
    pg_source *source;                  /* which describes the archive's links */
    pg_packet_archive archive;
    pg_recording *recording;
    pg_search_job *search_job;   /* for the view's own pattern */
    const pg_patterns *patterns; /* of --match, or NULL */
    pg_search *search;           /* of those, over what has been played */
    pg_backend_config backend;

    bool is_private, show_payload;
    bool repeatable; /* waits for every answer, so that the same input gives the same frames */
} pg_collector_desc;

typedef struct pg_collector pg_collector;

pg_collector *pg_collector_create(const pg_collector_desc *desc);
void pg_collector_destroy(pg_collector *collector);        /* accepts NULL */
pg_frame_data *pg_collector_data(pg_collector *collector); /* the same one for as long as it lives */

/* Between frames. `now` is any steady clock. Unless `at_once`, the detector and a running search are read
 * only a few times a second, and the detector is waited for only as the unusual view opens. */
void pg_collector_update(pg_collector *collector, const pg_view *view, int64_t now, bool at_once);
void pg_collector_settle(pg_collector *collector, const pg_view *view, int64_t now); /* waits for searches */
/* Whether the alerts view is to name every alert's victim and culprit, and not only the chosen one's. */
void pg_collector_list_parties(pg_collector *collector, bool listed);
/* As the next frame would have them. */
const pg_conversation_data *pg_collector_conversations(pg_collector *collector, const pg_view *view);

/* Narrows all that follows to the selection, which is the view's or what it is about to be. Its filter must
 * compile. */
void pg_collector_select(pg_collector *collector, const pg_selection *selection, const pg_view *view);
/* A NULL inspection closes the queries. Outside the inspector there is one, about the chosen host. Returns
 * whether a query is new. */
bool pg_collector_update_hosts(pg_collector *collector, const pg_inspection *inspection, pg_unit unit,
                               int64_t now);

typedef struct pg_frame_desc {
    const pg_view *view;
    uint32_t width, height;
    uint32_t timeline_columns;
    const char *counted_on;
} pg_frame_desc;

/* Completes the data for one frame, with the models locked only while they are copied. End the frame once it
 * is drawn; until the next begins, its `model` is not to be read. */
const pg_frame_data *pg_collector_begin_frame(pg_collector *collector, const pg_frame_desc *desc);
void pg_collector_end_frame(pg_collector *collector);

/* Of the traffic shown; no pick where no port has had any. */
pg_pick pg_collector_busiest_port(pg_collector *collector, const pg_view *view);
/* The one that the addresses view names at the cursor, or with no cursor its busiest. Version 0 is none. */
pg_address pg_collector_local_host(pg_collector *collector, const pg_view *view);

/* Moves through the list of patterns. The choice stays with its pattern as the order changes. */
void pg_collector_choose_pattern(pg_collector *collector, int64_t row);
/* A packet that a search has found. */
typedef struct pg_search_hit {
    int64_t time; /* within the pass; negative where there is no hit */
    pg_transport transport;
    uint32_t service; /* its port */
    uint64_t frame;
} pg_search_hit;

/* The nearest strictly after, or before, `time`. */
pg_search_hit pg_collector_nearest_hit(const pg_collector *collector, int64_t time, bool after);

/* As pg_inspector_save and pg_inspector_saved, for the query in focus. */
bool pg_collector_save(pg_collector *collector, const char *stem);
pg_outcome pg_collector_saved(pg_collector *collector, pg_saved *saved, pg_error *error);
