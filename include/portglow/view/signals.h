/* What search and the detector have to show at one moment. The app gathers it, and the renderer only reads
 * it. Whatever must stay off the screen, payload bytes and hosts, is left out here. */
#pragma once

#include "portglow/detect/detector.h"
#include "portglow/search/search_job.h"

enum {
    PG_PATTERN_ROWS = 128,
    PG_ROW_PORTS = 4,
    PG_MARKED_PORTS = 1024,
    PG_MARKED_TIMES = 512,
};

typedef struct pg_pattern_row {
    char text[256]; /* as typed, but cut short, and with no address under --private */
    bool typed;     /* in the window or a script, rather than on the command line */
    uint32_t errors;
    bool ignore_case;
    pg_match match;
    pg_match_port ports[PG_ROW_PORTS]; /* the first of match.port_count */
} pg_pattern_row;

/* Times are within the pass, as the player's seek takes them. */
typedef struct pg_matches {
    uint32_t patterns, matched;  /* no patterns means no search */
    pg_search_job_status status; /* of whichever search has the most to say */
    uint64_t packets;            /* one that matches both a typed and a listed pattern counts twice */

    /* The list has the typed pattern first, then the others by packets. These are the rows near `chosen`. */
    uint32_t chosen, first_row, row_count;
    pg_pattern_row rows[PG_PATTERN_ROWS];

    bool has_bytes; /* otherwise every position's bytes are zeroes */
    uint32_t position_count;
    pg_position positions[PG_MOST_POSITIONS]; /* of the chosen pattern */

    uint32_t port_count, time_count;
    pg_match_port ports[2 * PG_MARKED_PORTS]; /* of any pattern; a key may come twice */
    int64_t times[PG_MARKED_TIMES];           /* one hit in each part of the timeline that has any */
} pg_matches;

typedef struct pg_alarms {
    pg_detector_status status;
    /* Those begun by the moment shown, newest first, and `open` as of that moment. None has its hosts. */
    uint32_t count;
    pg_alert list[PG_MOST_ALERTS];
    int32_t chosen; /* an index, or -1 */
    bool is_private, has_hosts;
    pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS]; /* of the chosen one */
} pg_alarms;

typedef struct pg_signals {
    pg_matches matches;
    pg_alarms alarms;
    float normals[PG_LEARNED_KEYS]; /* kept up only while the view shows them */
} pg_signals;
