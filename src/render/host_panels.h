/* The panels of the inspector, the hosts view and the display filter. */
#pragma once

#include "panels.h"

/* panels/inspector.c */
void pg_draw_inspector(pg_frame *frame, pg_rect rect);
void pg_draw_hosts(pg_frame *frame, pg_rect rect);

/* panels/talkers.c */
void pg_draw_talkers(pg_frame *frame, pg_rect rect, pg_side side);
pg_label pg_distinct_label(pg_distinct distinct);
pg_label pg_counter_label(const pg_frame *frame, pg_counter cell); /* to the packet, where that is short */
/* True where there is an answer with packets. Otherwise it says why not, in `rect`. */
bool pg_has_packets(pg_frame *frame, pg_rect rect, const pg_host_query *query);

/* panels/host_details.c: of the query in focus. */
void pg_draw_selected_lengths(pg_frame *frame, pg_rect rect);
void pg_draw_selected_flags(pg_frame *frame, pg_rect rect);
void pg_draw_selected_ports(pg_frame *frame, pg_rect rect, pg_side side);

/* panels/filter.c */
void pg_draw_filter(pg_frame *frame, pg_rect *rect); /* takes a strip off the top while there is a filter */
