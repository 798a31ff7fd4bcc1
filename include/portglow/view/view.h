/* What the user has chosen to see. Keys and scripts change it; the renderer only reads it. */
#pragma once

#include "portglow/query/hosts_file.h"
#include "portglow/query/selection.h"
#include "portglow/store/model.h"

/* In the order of Tab. */
/* clang-format off */
#define PG_VIEW_LIST(X) \
    X(OVERVIEW, "overview") \
    X(PORTS, "ports") \
    X(LENGTHS, "lengths") \
    X(WATERFALL, "waterfall") \
    X(PROTOCOLS, "protocols") \
    X(HOSTS, "hosts") \
    X(MATCHES, "matches") \
    X(UNUSUAL, "unusual") \
    X(ALERTS, "alerts") \
    X(LINKS, "links") \
    X(ADDRESSES, "addresses")
/* clang-format on */
#define PG_VIEW_KEYS "123456789L@" /* one for each of those */

#define PG_ENUMERATE(id, name) PG_VIEW_##id,
typedef enum pg_view_id { PG_VIEW_LIST(PG_ENUMERATE) PG_VIEWS } pg_view_id;
#undef PG_ENUMERATE

typedef enum pg_layout { PG_LAYOUT_WELL_KNOWN, PG_LAYOUT_ROWS, PG_LAYOUT_HILBERT, PG_LAYOUTS } pg_layout;
typedef enum pg_measure { PG_MEASURE_RATE, PG_MEASURE_TOTAL, PG_MEASURES } pg_measure;
typedef enum pg_bins { PG_BINS_WIRESHARK, PG_BINS_128, PG_BINS_EXACT } pg_bins;
typedef enum pg_period { PG_PERIOD_HOUR, PG_PERIOD_DAY, PG_PERIOD_MONTH } pg_period;
typedef enum pg_theme { PG_THEME_DARK, PG_THEME_LIGHT } pg_theme;

/* The part of a chart in sight: `scale` 1 is all of it, and the centre runs from 0 to 1. */
typedef struct pg_zoom {
    float scale, x, y;
} pg_zoom;

typedef struct pg_help_row {
    const char *group, *keys, *action;
} pg_help_row;

typedef struct pg_bookmark {
    int64_t time;      /* within the pass */
    const char *label; /* perhaps empty */
} pg_bookmark;

enum { PG_LONGEST_LABEL = 128, PG_LONGEST_CARD = 512 };

/* The inspector covers the view while it is open. */
typedef struct pg_inspection {
    bool open;
    pg_selection subject; /* its choices replace those of their kind in the view's selection */
    bool pinned; /* to the span around `pinned_time`, within the pass, rather than the moment shown */
    int64_t pinned_time;
    int64_t pinned_span; /* unless this is 0, it covers so long from that time on */
    pg_address chosen;   /* in its lists, or the hosts view's; version 0 is none */
    pg_side chosen_side; /* in the hosts view, PG_SIDE_SRC is the local column */
} pg_inspection;

/* The search typed in the window, or named by a script. */
typedef struct pg_search_input {
    char text[1024]; /* empty where there is none */
    int32_t errors;
    bool ignore_case;
} pg_search_input;

typedef struct pg_view {
    pg_view_id id;
    pg_layout layout;
    pg_sides sides;
    pg_transports transports;
    pg_unit unit;
    pg_measure measure;
    pg_bins bins;
    bool udp_lengths; /* rather than frame lengths */
    bool linear;      /* rather than log bars */
    pg_period period; /* of the links' graphs */
    pg_theme theme;
    float font_scale;
    const char *title; /* or NULL */
    bool show_hosts;   /* on the overview, in the banner and in the rotation */
    bool in_browser, in_video;

    pg_zoom zoom[PG_VIEWS];
    pg_pick cursor; /* under the pointer, or moved there by keys */

    pg_inspection inspection;
    pg_selection selection; /* which narrows every view */

    pg_search_input search;
    bool reveals_hits;     /* their hosts and bytes */
    uint64_t chosen_alert; /* its id, or 0 */

    bool timing, frozen;
    const pg_help_row *help; /* the overlay's rows while it is open, else NULL */
    uint32_t help_count;
    const pg_bookmark *bookmarks; /* in order */
    uint32_t bookmark_count;
    char
        card[PG_LONGEST_CARD]; /* covers the picture: a title and further lines, each ended by \n; or empty */
    char notice[256];          /* confirms a key; empty once it has expired */
    char caption[512];         /* lines end with \n */
    char prompt[32];           /* names what is being typed; empty when nothing is */
    char typed[1024];
    char typed_error[256];
    bool has_captions; /* at any time, so that their band is kept for them */
} pg_view;

/* Whether whoever sees it has keys to be told of. */
static inline bool pg_view_has_keys(const pg_view *view) {
    return !view->in_browser && !view->in_video;
}

bool pg_view_needs_conversations(const pg_view *view);
/* Detail is the rates or history of ports or lengths, whatever the measure. A hover needs it too. */
bool pg_view_leads_with_detail(pg_view_id id);
bool pg_view_needs_detail(const pg_view *view);
bool pg_view_shows_hosts(const pg_view *view);
bool pg_view_is_personal(pg_view_id id); /* it has addresses, so it shows only when asked for */

/* The view's choices as masks: a bit for each pg_transport, or pg_side. */
uint32_t pg_transport_bits(pg_transports transports);
uint32_t pg_side_bits(pg_sides sides);

typedef struct pg_key_range {
    uint32_t first, count;
} pg_key_range;

/* The counters of picked ports, lengths or addresses. Returns how many ranges; none for any other pick. */
enum { PG_MOST_PICK_RANGES = PG_PORT_TRANSPORTS * PG_SIDES };
uint32_t pg_pick_keys(pg_pick pick, pg_key_range ranges[PG_MOST_PICK_RANGES]);
