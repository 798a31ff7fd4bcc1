/* The panels that show frame or UDP lengths, whichever the view has. */
#pragma once

#include "direction_panels.h"

enum { PG_COMMON_LENGTHS = 16 };

typedef struct pg_common_length {
    uint32_t length;
    float amount; /* in the frame's measure and the view's unit */
} pg_common_length;

/* Weighted by packets in the frame's measure. */
typedef struct pg_length_figures {
    bool known;
    float mean;
    uint32_t least, median, p90, p99, most;

    float amount; /* of all lengths */
    uint32_t common_count;
    pg_common_length common[PG_COMMON_LENGTHS]; /* the largest amounts first */
} pg_length_figures;

/* panels/length_figures.c */
pg_length_figures pg_length_figures_of(const pg_frame *frame);
void pg_draw_length_figures(pg_frame *frame, pg_rect rect, const pg_length_figures *figures);
void pg_draw_common_lengths(pg_frame *frame, pg_rect rect, const pg_length_figures *figures);
/* The keys of the view's lengths from `first` to `last`, without those past the longest ever counted. */
pg_key_range pg_length_keys(const pg_frame *frame, uint32_t first, uint32_t last);

/* How the bars of Wireshark's ranges divide by direction. */
typedef struct pg_length_split {
    bool shown; /* it is known of all that the bars hold, and has something to say */
    pg_reading readings[PG_LENGTH_RANGES][PG_BANDS], sums[PG_BANDS];
} pg_length_split;

/* panels/length_split.c */
pg_length_split pg_length_split_of(const pg_frame *frame);
/* The heat texture's bar of that index, with its width shared among the range's directions. */
void pg_draw_split_bar(pg_frame *frame, pg_rect rect, uint32_t index, const pg_length_split *split,
                       uint32_t range);
void pg_draw_split_legend(pg_frame *frame, pg_rect *line, const pg_length_split *split); /* off its right */

/* Where lengths lie across a plot. */
typedef struct pg_length_axis {
    pg_bins bins;
    pg_rect plot, viewport;
} pg_length_axis;

/* panels/histogram.c */
float pg_length_x(const pg_length_axis *axis, double length);
/* One a frame. The view's main chart zooms, and is split by direction. */
pg_length_axis pg_draw_histogram(pg_frame *frame, pg_rect rect, const pg_length_figures *figures,
                                 bool main_chart);

/* panels/length_waterfall.c. It goes under the histogram, whose axis it shares. */
void pg_draw_length_waterfall(pg_frame *frame, pg_rect rect, pg_length_axis axis,
                              const pg_length_figures *figures);
