/* The totals of a run, for people and for scripts. docs/reports.md describes each format. */
#pragma once

#include <stdio.h>

#include "portglow/capture/links.h"
#include "portglow/classify/conversation_totals.h"
#include "portglow/classify/names.h"
#include "portglow/detect/detector.h"
#include "portglow/query/hosts_file.h"
#include "portglow/search/search.h"

typedef enum pg_report_format {
    PG_FORMAT_NONE = -1,
    PG_FORMAT_TEXT,
    PG_FORMAT_JSON,
    PG_FORMAT_CSV,
    PG_FORMAT_IAS
} pg_report_format;

/* Everything is borrowed. */
typedef struct pg_report {
    const pg_counter *totals; /* PG_KEYS of them */
    const char *backend;      /* "cpu" or "cuda" */
    bool resumed;             /* they go on from saved state, though all else but alerts is this run's */
    pg_counter earlier;       /* the part of them that it brought */
    pg_counter from_format_1; /* the part of that which has no services, directions, links or VLANs */
    bool complete, drops_known;
    bool services_estimated; /* some of this run's conversations went by their ports alone */
    uint64_t dropped;
    bool timed;                    /* this run had packets, so the next two have a meaning */
    int64_t first_stamp, duration; /* on the capture's clock */
    int64_t run_start;             /* the time of that stamp, as conversations have it */

    /* Optional sections, left out where NULL. */
    const pg_link_list *links;
    const pg_conversation_totals *conversations; /* finished */
    uint32_t top_conversations, top_hosts;       /* how many to list from it, or 0; hosts on each side */
    pg_unit unit;                                /* that ranks the hosts */
    pg_names *traffic_names;
    const pg_hosts_file *names;
    pg_search *search;     /* with every worker flushed */
    pg_detector *detector; /* finished */
} pg_report;

/* Flushes `out`, and fails where any of the report could not be written. */
bool pg_report_write(pg_report_format format, const pg_report *report, FILE *out, pg_error *error);
