/* The panels of the inspector, the hosts view and the selection. */
#pragma once

#include "direction_panels.h"

/* panels/inspector.c */
void pg_draw_inspector(pg_frame *frame, pg_rect rect);

/* panels/hosts.c */
void pg_draw_hosts(pg_frame *frame, pg_rect rect);

/* panels/flow_diagram.c, and panels/conversations.c, the table. Both need a conversation. */
void pg_draw_flow_diagram(pg_frame *frame, pg_rect rect);
pg_color pg_unlisted_color(const pg_frame *frame);
void pg_draw_conversations(pg_frame *frame, pg_rect rect);

/* conversation_labels.c. Amounts are those of the flow diagram. */
pg_label pg_flow_label(const pg_frame *frame, uint64_t amount, uint64_t error); /* in the frame's measure */
/* A name that does not fit loses its start, since its end says whose it is. Returns the width used. */
float pg_write_machine(pg_frame *frame, pg_rect box, pg_style style, const pg_machine *machine);
const char *pg_flow_column_title(const pg_frame *frame, pg_flow_column column);
bool pg_conversation_is_chosen(const pg_frame *frame,
                               const pg_conversation_row *row); /* all, with no choice */
/* Of what the local end receives, or else sends. */
pg_band pg_conversation_band(const pg_conversation_row *row, bool received);
bool pg_conversation_mostly_receives(const pg_conversation_row *row);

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

/* panels/selection.c */
void pg_draw_selection(pg_frame *frame, pg_rect strip); /* while there is one */
void pg_dim_stale_picture(pg_frame *frame);             /* while its answer is slow in coming */
