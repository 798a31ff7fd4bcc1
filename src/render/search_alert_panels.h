/* The panels of search, of what is unusual and of alerts. */
#pragma once

#include "panels.h"

void pg_draw_matches(pg_frame *frame, pg_rect rect);
void pg_draw_positions(pg_frame *frame, pg_rect rect);
pg_label pg_allowance_label(const pg_pattern_row *row);     /* "up to 2 errors, any case" */
void pg_draw_search_status(pg_frame *frame, pg_rect *line); /* taken off the line's right */
void pg_draw_unusual(pg_frame *frame, pg_rect rect);
void pg_draw_alerts(pg_frame *frame, pg_rect rect);
uint32_t pg_alert_severity(pg_alert_kind kind); /* from 0; the most severe open alert has the banner */
pg_color pg_alert_color(const pg_frame *frame, pg_alert_kind kind);
uint32_t pg_unmuted_alerts(const pg_frame *frame); /* that have begun */

/* "culprit 10.0.0.66, victim 10.0.0.20", or as much of that as is known and asked for. */
typedef struct pg_parties_text {
    char text[2 * sizeof(pg_label) + sizeof "culprit , victim "];
} pg_parties_text;

pg_parties_text pg_parties_shown(const pg_frame *frame, const pg_alert *alert);

/* On every view, for as long as they have something to say. */
bool pg_has_alert_banner(const pg_frame *frame);
void pg_draw_alert_banner(pg_frame *frame, pg_rect line);
bool pg_has_search_strip(const pg_frame *frame);
void pg_draw_search_strip(pg_frame *frame, pg_rect line);
void pg_draw_marked_ports(pg_frame *frame, pg_rect rect); /* with the search's hits */
