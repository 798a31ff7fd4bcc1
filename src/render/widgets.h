/* The pieces that panels are made of. Sizes are in units (pg_frame.u) unless they are rectangles. */
#pragma once

#include "panel_context.h"

#define PG_GAP 8.0f /* between cards */

/* The few kinds of text. */
typedef enum pg_text_role {
    PG_TINY,
    PG_SMALL,
    PG_BODY,
    PG_STRONG,
    PG_HEADING,
    PG_LARGE,
    PG_HUGE,
    PG_MUTED /* a row with nothing in it */
} pg_text_role;

pg_style pg_text_style(const pg_frame *frame, pg_text_role role, pg_align align);
pg_style pg_tinted(pg_style style, pg_color color);
float pg_write(pg_frame *frame, pg_rect box, pg_text_role role, pg_align align, const char *text);
/* Writes at the left or right end of `*line`, as the style aligns, and takes that and a gap off it. Text that
 * does not fit whole is left out. */
bool pg_write_next(pg_frame *frame, pg_rect *line, pg_style style, const char *text, float gap);
/* In smaller type, down to two thirds, where it would not fit otherwise. Returns the width used. */
float pg_write_fitted(pg_frame *frame, pg_rect box, pg_style style, const char *text);
/* Breaks `text` into lines, each `line_height` pixels high. Returns their extent; with no height, only
 * measures. */
pg_point pg_write_lines(pg_frame *frame, pg_rect box, pg_style style, float line_height, const char *text);
void pg_swatch(pg_frame *frame, pg_rect *line, pg_color color); /* a dot, taken off the line's left */
bool pg_badge(pg_frame *frame, pg_rect *line, pg_align align, pg_color color, const char *text);

/* Cuts a card's place and a gap off one side of `*rect`. */
pg_rect pg_take_left(const pg_frame *frame, pg_rect *rect, float pixels);
pg_rect pg_take_right(const pg_frame *frame, pg_rect *rect, float pixels);
pg_rect pg_take_top(const pg_frame *frame, pg_rect *rect, float pixels);
pg_rect pg_take_bottom(const pg_frame *frame, pg_rect *rect, float pixels);
/* The first of `count` equal columns or rows that `*rect` is still to be cut into. */
pg_rect pg_take_column(const pg_frame *frame, pg_rect *rect, uint32_t count);
pg_rect pg_take_row(const pg_frame *frame, pg_rect *rect, uint32_t count);

typedef struct pg_card {
    pg_rect body, heading; /* `heading` is what the title left of its line */
} pg_card;

pg_card pg_card_draw(pg_frame *frame, pg_rect rect, const char *title,
                     const char *subtitle); /* either may be NULL */
/* A card above everything drawn so far, which hides what it covers from the pointer if `solid`. Returns its
 * inside. */
pg_rect pg_overlay(pg_frame *frame, pg_rect rect, bool solid);
void pg_say_empty(pg_frame *frame, pg_rect rect, const char *text);
/* A heading and some lines, in the middle of `rect`. */
void pg_draw_advice(pg_frame *frame, pg_rect rect, const char *title, const char *lines);
/* Under --private, says that addresses are hidden and returns true. */
bool pg_draw_refusal(pg_frame *frame, pg_rect rect);
pg_rect pg_draw_cursor_ring(pg_frame *frame, pg_rect cell); /* returns its place */
/* Pairs of a key and what it does, ending with NULL, along a line taken off the bottom of `*body`. */
void pg_draw_hints(pg_frame *frame, pg_rect *body, const char *const *pairs);
void pg_meter(pg_frame *frame, pg_rect rect, float share, pg_color color); /* a thin bar, centred on `rect` */

/* The width of the one column that takes what the others leave. They give way to keep it this wide. */
#define PG_FREE(least) (-(least))

/* Columns are dropped, highest `spare` first, to fit. */
typedef struct pg_column {
    const char *title;
    float width;
    pg_align align;
    uint32_t spare;
} pg_column;

enum { PG_MOST_COLUMNS = 9 };

typedef struct pg_table {
    pg_rect rest, row;
    float row_height;
    pg_rect cells[PG_MOST_COLUMNS]; /* of the present row; no width where dropped */
    const pg_column *columns;
    uint32_t column_count;
} pg_table;

/* Writes the titles, unless the first is NULL. Rows stretch a little, so that up to `rows` fill the space. */
pg_table pg_table_begin(pg_frame *frame, pg_rect rect, const pg_column *columns, uint32_t column_count,
                        uint32_t rows);
bool pg_table_next(pg_table *table); /* false when no more rows fit */
void pg_table_write(pg_frame *frame, const pg_table *table, uint32_t column, pg_text_role role,
                    const char *text);
uint32_t pg_rows_left(const pg_table *table);
/* The first row to show of `count`, so that `chosen` is in the middle of the `room` that fit. */
uint32_t pg_first_row(uint32_t chosen, uint32_t count, uint32_t room);

/* A row that the cursor can rest on, by pointer or keys, which shades it and puts the hover card beside it.
 */
void pg_cursor_row(pg_frame *frame, pg_rect row, pg_pick target);
/* Row `target.first` of a list with a choice of its own, which a click makes. Shaded if chosen or pointed at.
 */
void pg_choice_row(pg_frame *frame, pg_rect row, pg_pick target, bool chosen);
/* A bar along the foot of a table's row, clear of its words. */
void pg_row_bar(pg_frame *frame, pg_rect row, float share, pg_color color);

/* Keeps the labels along an axis apart: one that would touch an earlier one, or leave the strip, is left out.
 */
typedef struct pg_ruler {
    pg_rect strip, taken[64];
    bool vertical, strong;
    uint32_t count;
} pg_ruler;

bool pg_ruler_label(pg_frame *frame, pg_ruler *ruler, float at, const char *text);
float pg_round_up(float value); /* to 1, 2 or 5 times a power of ten */
/* Labels a scale at the left of `*plot`, which shrinks, and rules lines across it. */
void pg_value_axis(pg_frame *frame, pg_rect *plot, pg_scale scale, const char *unit);
/* Labels a span as time before now, or from the start once the input has ended. A vertical one runs upwards.
 */
void pg_time_axis(pg_frame *frame, pg_rect strip, bool vertical, pg_span span);
/* Labels a span with the time of day, or the date. */
void pg_clock_axis(pg_frame *frame, pg_rect strip, pg_span span);
/* The heat colours against their scale, taken off the right of `*line`. */
void pg_legend(pg_frame *frame, pg_rect *line, pg_scale scale, const char *unit, bool afterglow);
void pg_legend_entry(pg_frame *frame, pg_rect *line, pg_color color,
                     const char *name); /* one more, beside it */
/* Stacks `count` rows of a span's values, in those colours. With a negative `high`, the stack hangs from
 * the plot's top. */
void pg_plot_stack(pg_frame *frame, pg_rect plot, pg_span span, float high,
                   const float (*values)[PG_MOST_STEPS], const pg_color *colors, uint32_t count);

#define PG_NOT_RUNNING "not running"
#define PG_NOT_KEPT "no longer kept"

/* Marks an area as unknown, and gives the reason where that fits. */
void pg_hatch(pg_frame *frame, pg_rect rect, const char *reason);
/* The same for a part of a span, in a plot with pg_time_axis. */
void pg_hatch_time(pg_frame *frame, pg_rect plot, bool vertical, pg_span span, pg_time_range range,
                   const char *reason);
/* And for all the parts that history does not cover. */
void pg_hatch_uncounted(pg_frame *frame, pg_rect plot, bool vertical, pg_span span);
