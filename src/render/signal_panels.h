/* The panels of search, of what is unusual and of alerts. They show the scene's signals. */
#pragma once

#include "panels.h"
#include "portglow/signals.h"

const pg_signals *pg_signals_of(const pg_frame *frame); /* empty ones where the scene has none */

/* The first row to show of `count`, so that `chosen` is in the middle of the `room` that fit. */
uint32_t pg_first_row(uint32_t chosen, uint32_t count, uint32_t room);
uint32_t pg_rows_left(const pg_table *table);
/* Makes the table's row one that a click chooses, and shades it if it is chosen or pointed at. */
void pg_choice_row(pg_frame *frame, const pg_table *table, pg_target_kind kind, uint32_t row, bool chosen);
/* Pairs of a key and what it does, ending with NULL, along a line taken off the bottom of `*body`. */
void pg_draw_hints(pg_frame *frame, pg_rect *body, const char *const *pairs);
/* A heading and some lines, in the middle of `rect`. */
void pg_draw_advice(pg_frame *frame, pg_rect rect, const char *title, const char *lines);
pg_label pg_plural(uint64_t count, const char *noun); /* "1 port", "1,200 ports" */
pg_label pg_stamp_label(const pg_frame *frame,
                        int64_t stamp); /* with its date where that is not the day shown */

void pg_draw_matches(pg_frame *frame, pg_rect rect);
void pg_draw_positions(pg_frame *frame, pg_rect rect);
pg_label pg_allowance_label(const pg_pattern_row *row);     /* "up to 2 errors, any case" */
void pg_draw_search_status(pg_frame *frame, pg_rect *line); /* taken off the line's right */
void pg_draw_unusual(pg_frame *frame, pg_rect rect);
void pg_draw_alerts(pg_frame *frame, pg_rect rect);
pg_color pg_alert_color(const pg_frame *frame, const pg_alert *alert);
pg_label pg_alert_title(const pg_alert *alert); /* "FLOOD" */

/* On every view. These two take their room off the stage, so that they cover nothing. */
void pg_draw_alert_banner(pg_frame *frame, pg_rect *stage);
void pg_draw_search_strip(pg_frame *frame, pg_rect *stage);
void pg_draw_marked_ports(pg_frame *frame, pg_rect rect);    /* with the search's hits */
void pg_draw_marked_timeline(pg_frame *frame, pg_rect rect); /* with those, and alerts */
