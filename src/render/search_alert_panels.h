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

/* On every view. These two take their room off the stage, so that they cover nothing. */
void pg_draw_alert_banner(pg_frame *frame, pg_rect *stage);
void pg_draw_search_strip(pg_frame *frame, pg_rect *stage);
void pg_draw_marked_ports(pg_frame *frame, pg_rect rect); /* with the search's hits */
