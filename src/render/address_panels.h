/* The panels of the addresses view, and the words that they share. */
#pragma once

#include "panels.h"

/* address_labels.c */
typedef struct pg_cell_words {
    pg_label name; /* "10.0.0.5", "198.51.0.0/16" */
    pg_label note; /* "multicast", "or 10.4.9.5"; may be empty */
    bool doubtful; /* the note is of other hosts whose traffic it may be */
} pg_cell_words;

pg_cell_words pg_cell_words_of(const pg_frame *frame, pg_busy_cell cell);
void pg_name_cell_pick(const pg_frame *frame, pg_pick target, pg_label *title,
                       pg_label *detail); /* for hover */

/* These read the scale from the frame's request. */
pg_color pg_cell_color(const pg_frame *frame, float amount);
/* Of a cell's glow: 0 for one that has faded, and next to none where it does not stand out from the rest. */
float pg_cell_strength(const pg_frame *frame, const pg_busy_cells *busy, uint32_t rank);

/* Takes as much off the top of `*rect` as the subnets in use need, up to two fifths. */
void pg_draw_subnets(pg_frame *frame, pg_rect *rect);
void pg_draw_addresses(pg_frame *frame, pg_rect rect);
