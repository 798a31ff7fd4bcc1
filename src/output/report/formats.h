/* What the formats share. They write freely: pg_report_write checks the stream once, at the end. */
#pragma once

#include "portglow/output/report.h"

/* Counters that belong together. JSON and CSV both come from these, so the two hold the same figures. */
typedef struct pg_group {
    const char *section;
    const char *transport, *side; /* or NULL */
    const pg_counter *counters;
    uint32_t count;
    const char *const *names; /* NULL where a counter goes by its number */
    bool sparse;              /* empty counters are left out */
    bool with_bytes;          /* JSON gives both figures of a counter, and not its packets alone */
} pg_group;

/* A group is valid for the one call. */
void pg_report_groups(const pg_counter *totals, void (*visit)(void *context, const pg_group *group),
                      void *context);

typedef struct pg_report_link {
    const pg_link_status *status;
    const pg_counter *directions; /* PG_DIRECTIONS of them */
    pg_counter total;
} pg_report_link;

/* By name, those that have packets or drops, or are captured live. Returns how many. */
uint32_t pg_report_links(const pg_report *report, pg_report_link links[PG_MOST_LINKS]);

pg_counter pg_report_this_run(const pg_report *report);

/* A TCP flag byte as "syn+ack", or "none". */
pg_label pg_report_flag_set(uint32_t flags);

/* These return lists for the caller to free. */
pg_match_port *pg_report_match_ports(pg_search *search, uint32_t pattern, uint32_t *count);
pg_alert *pg_report_alerts(pg_detector *detector, uint32_t *count);

pg_ranking pg_report_hosts(const pg_report *report, pg_side side);
pg_name pg_report_conversation_name(const pg_report *report, const pg_conversation_info *row);
bool pg_report_names_complete(const pg_report *report);
pg_label pg_report_end(const pg_address *address, uint16_t port); /* "192.0.2.1:80", "[2001:db8::1]:80" */
pg_label pg_report_time(const pg_report *report, int64_t time);   /* seconds from the run's first stamp */

/* A pattern as typed, but with control characters and stray bytes as escapes, which mean the same. */
typedef struct pg_pattern_text {
    char text[4 * PG_LONGEST_PATTERN + 1];
} pg_pattern_text;
pg_pattern_text pg_report_pattern(pg_search *search, uint32_t pattern);

pg_label pg_report_date(int64_t stamp);       /* "2024-05-01T12:00:00Z" */
pg_label pg_report_exact_date(int64_t stamp); /* the same, to the nanosecond */

void pg_report_text(const pg_report *report, FILE *out);
void pg_report_json(const pg_report *report, FILE *out);
void pg_report_csv(const pg_report *report, FILE *out);
void pg_report_ias(const pg_report *report, FILE *out);
