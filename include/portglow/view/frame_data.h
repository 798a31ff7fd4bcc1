/* All that one frame shows, as plain values. The collector fills it and redacts it; the renderer reads it and
 * nothing else. The modules named below lend their value types, and the renderer calls none of them. */
#pragma once

#include "portglow/capture/links.h"
#include "portglow/detect/detector.h"
#include "portglow/playback/player.h"
#include "portglow/query/inspector.h"
#include "portglow/query/selected_model.h"
#include "portglow/search/search_job.h"
#include "portglow/view/conversation_data.h"
#include "portglow/view/model_copy.h"

enum {
    PG_PATTERN_ROWS = 128,
    PG_ROW_PORTS = 4,
    PG_MARKED_PORTS = 1024,
    PG_MARKED_TIMES = 512,
    PG_MARKED_BOOKMARKS = 256,
    PG_MOST_TIMELINE_COLUMNS = 512,
    PG_MOST_LISTED_ALERTS = 2 * PG_MOST_ALERTS /* those played, and those indexed */
};

typedef struct pg_pattern_row {
    char text[256]; /* as typed, but cut short */
    bool typed;     /* in the window or a script, rather than on the command line */
    uint32_t errors;
    bool ignore_case;
    pg_match match;
    pg_match_port ports[PG_ROW_PORTS]; /* the first of match.port_count */
} pg_pattern_row;

/* Times are within the pass, as the player's seek takes them. */
typedef struct pg_search_data {
    uint32_t patterns, matched;  /* no patterns means no search */
    pg_search_job_status status; /* of whichever search has the most to say */
    uint64_t packets;            /* one that matches both a typed and a listed pattern counts twice */

    /* The list has the typed pattern first, then the others by packets. These are the rows near `chosen`. */
    uint32_t chosen, first_row, row_count;
    pg_pattern_row rows[PG_PATTERN_ROWS];

    bool has_bytes, has_hosts; /* otherwise those of every position are zeroes */
    uint32_t position_count;
    pg_position positions[PG_MOST_POSITIONS]; /* of the chosen pattern */

    uint32_t port_count, time_count;
    pg_match_port ports[2 * PG_MARKED_PORTS]; /* of any pattern; a key may come twice */
    int64_t times[PG_MARKED_TIMES];           /* one hit in each part of the timeline that has any */
} pg_search_data;

/* How long an open alert's traffic has been gone before it is shown as calm. */
#define PG_ALERT_CALM (3 * PG_SECOND)

typedef struct pg_alert_data {
    pg_detector_status status;
    /* Latest first. One that has been played is `open`, and has its `end`, as of the moment shown; no other
     * is open. The first `ahead` begin after that moment, and only a file has any. */
    uint32_t count, ahead;
    pg_alert list[PG_MOST_LISTED_ALERTS];
    /* An index, or -1. Unless the view has `show_hosts`, no other alert has its hosts, nor its parties unless
     * the list was asked for. */
    int32_t chosen;

    /* PG_LEARNED_KEYS rates, kept up only while the view shows them. The version changes when they do. */
    const float *normals;
    uint64_t normals_version;
} pg_alert_data;

/* A question to the inspector, and its answer. */
typedef struct pg_host_query {
    pg_outcome outcome;
    pg_selection selection;
    int64_t span, pinned; /* these and the unit are as asked for */
    pg_unit unit;
    pg_query_result result; /* where DONE */
    pg_error error;         /* where FAILED */

    char title[512], expression[PG_LONGEST_EXPRESSION]; /* the selection in words, and for tcpdump */
    /* From --hosts, or NULL: of the selected host, and of each one listed. */
    const char *host_name, *names[PG_SIDES][PG_QUERY_RESULT_HOSTS];
} pg_host_query;

typedef struct pg_host_data {
    pg_host_query all;    /* of the inspector's selection; NONE while it is closed */
    pg_host_query chosen; /* the same, narrowed to the chosen host; NONE with no such host */
    char saved[96];       /* the file last saved from this selection, or empty */
} pg_host_data;

typedef struct pg_selection_data {
    uint32_t choices; /* a bit for each pg_choice; with none, the rest has no meaning */
    pg_selected_status status;
    char chips[PG_CHOICES][PG_LONGEST_FILTER]; /* each choice in words */
    char expression[PG_LONGEST_EXPRESSION];    /* for tcpdump */
    pg_probe_share probes;
} pg_selection_data;

/* Places on the timeline run from 0 to 1. */
typedef struct pg_timeline_mark {
    float from, to;
    bool is_alert; /* or else a search hit */
    pg_alert_kind kind;
} pg_timeline_mark;

typedef struct pg_timeline_bookmark {
    float place;
    char label[PG_LONGEST_LABEL];
} pg_timeline_bookmark;

typedef struct pg_timeline_data {
    uint32_t column_count;                       /* 0 means no timeline */
    pg_rate rates[PG_MOST_TIMELINE_COLUMNS];     /* or PG_RATE_UNREAD or PG_RATE_GAP */
    int64_t times[PG_MOST_TIMELINE_COLUMNS + 1]; /* of the columns' edges, within the pass */
    bool narrowed;                               /* a selection has only some of those packets, */
    pg_rate selected[PG_MOST_TIMELINE_COLUMNS];  /* at these rates, or PG_RATE_UNREAD */
    pg_timeline_mark stretch;                    /* the selection's, where it has one */
    uint32_t mark_count;
    pg_timeline_mark marks[PG_MOST_LISTED_ALERTS + PG_MARKED_TIMES];
    uint32_t bookmark_count; /* in order; of those that lie close together, the first */
    pg_timeline_bookmark bookmarks[PG_MARKED_BOOKMARKS];
    int64_t cursor_time; /* where the cursor is on the timeline */
} pg_timeline_data;

typedef struct pg_frame_data {
    uint32_t width, height;
    pg_view view;
    pg_player_status status;
    const char *counted_on; /* "NVIDIA H100" or "CPU", for the timing column; or NULL */
    bool is_private;        /* it holds no address */
    const pg_rules *rules;  /* that the traffic was counted by */
    uint64_t changes;       /* rises when search, alerts, hosts or the selection call for a new frame */
    bool awaits_answer;     /* to the selection, which may come at any moment */

    _Alignas(64) pg_model_copy model; /* the selection's, once there is one */
    pg_traffic_sums unfiltered;       /* of all traffic */
    pg_link_list links;
    pg_selection_data selection;
    pg_timeline_data timeline;
    pg_search_data search;
    pg_alert_data alerts;
    pg_host_data hosts;
    pg_conversation_data conversations;
} pg_frame_data;

/* With nothing to show, and no normals learned. */
pg_frame_data *pg_frame_data_create(void);
void pg_frame_data_destroy(pg_frame_data *data); /* accepts NULL */

void pg_frame_data_set_view(pg_frame_data *data, const pg_view *view); /* after the alerts */
/* Takes what the view shows of the models, which are locked. `selected` may be NULL. Set the status first,
 * and call pg_model_copy_look_up_ports once they are unlocked. */
void pg_frame_data_read_models(pg_frame_data *data, pg_model *all, pg_model *selected);

/* The query whose figures are shown, and whose packets are saved. */
const pg_host_query *pg_host_data_focus(const pg_host_data *hosts);
/* The chosen host's rank on its side, or -1. */
int32_t pg_host_data_chosen_row(const pg_host_data *hosts, const pg_inspection *inspection);

/* The chosen row; or else the latest that has begun, or the first to come. Needs an alert. */
uint32_t pg_alert_data_focus(const pg_alert_data *alerts);
int64_t pg_pass_length(const pg_player_status *status); /* of a loop; 0 during its first pass */
/* A model's time as a time within the pass shown, whichever pass of a loop it is in. Negative for one of an
 * earlier run. */
int64_t pg_time_within_pass(const pg_player_status *status, int64_t time);

/* Each label is empty where the alert has none. */
typedef struct pg_alert_labels {
    pg_label culprit, victim, vector;
    pg_label mac;     /* of a culprit that has an IP address too */
    const char *noun; /* what its rates and its total count: "packet", "port", "host" or "probe" */
    bool of_packets, has_bytes;
} pg_alert_labels;

pg_alert_labels pg_alert_labels_of(const pg_alert *alert);
pg_label pg_alert_title(const pg_alert *alert); /* "FLOOD" */
pg_label pg_payload_byte_label(uint8_t byte);   /* as it would be typed in a pattern */
