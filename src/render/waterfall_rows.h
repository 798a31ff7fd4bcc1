/* A waterfall's rows with their time axis and legend, whether ports or lengths run across them. One a frame.
 */
#pragma once

#include "waterfall_cache.h"

typedef struct pg_waterfall_rows {
    pg_span span;
    pg_scale scale;
    float row_height; /* in pixels */
} pg_waterfall_rows;

/* The shape's step and unit are filled in. */
pg_waterfall_rows pg_draw_waterfall_rows(pg_frame *frame, pg_rect plot, pg_span span,
                                         pg_waterfall_shape shape);
/* Marks what `plot` lacks, and labels time in `left` and the colours in `*heading`. `values` is "ports" or
 * "lengths". */
void pg_label_waterfall_rows(pg_frame *frame, const pg_waterfall_rows *rows, pg_rect plot, pg_rect left,
                             pg_rect *heading, const char *values);
