/* The panels that show which way traffic goes, and on which link. They measure in bits whatever the view's
 * unit, since that is what fills a link. */
#pragma once

#include "panels.h"

#define PG_BUSY 0.7f /* shares of a link's capacity */
#define PG_FULL 0.9f

/* Bits a second. All but the last stack upwards, and that one hangs below. */
typedef enum pg_band {
    PG_BAND_IN,
    PG_BAND_LOCAL,
    PG_BAND_TRANSIT,
    PG_BAND_OTHER,
    PG_BAND_OUT,
    PG_BANDS
} pg_band;

typedef struct pg_band_series {
    pg_span span;
    float values[PG_BANDS][PG_MOST_STEPS];
} pg_band_series;

extern const pg_band pg_legend_bands[PG_BANDS]; /* in the order that legends name them */

pg_band pg_band_of(pg_direction direction);
const char *pg_band_name(const pg_frame *frame, pg_band band);
pg_color pg_band_color(const pg_frame *frame, pg_band band);
float pg_band_total(const pg_band_series *series, uint32_t step); /* of all bands */
float pg_band_peak(const pg_band_series *series, pg_band band);

/* direction_chart.c. The chart has its scale at the left, and returns the plot, for a time axis to go under.
 */
pg_rect pg_draw_direction_chart(pg_frame *frame, pg_rect rect, const pg_band_series *series,
                                pg_capacity capacity);
/* A chart's peak at the right of `*line`, and at its left the names of the bands that have any traffic. */
void pg_draw_direction_legend(pg_frame *frame, pg_rect *line, const pg_band_series *series);

/* How much goes in, or out. */
typedef struct pg_direction_figure {
    pg_band band;
    pg_reading reading;
    uint64_t capacity; /* or 0 */
    float load;        /* bits a second that are held against it; negative where there is no such figure */
    bool load_is_peak;
    const char *link; /* that has the capacity, where the reading is of several; or NULL */
} pg_direction_figure;

/* panels/directions.c */
/* Of all links. The bands add up to all traffic. */
pg_reading pg_read_band(const pg_frame *frame, pg_band band);
pg_reading pg_read_link(const pg_frame *frame, uint32_t link, pg_direction direction);
bool pg_link_is_shown(const pg_frame *frame, uint32_t link);
pg_label pg_bits_label(const pg_frame *frame, pg_reading reading); /* in the frame's measure */
pg_color pg_load_color(const pg_frame *frame, float share, pg_color usual);
void pg_draw_direction_figure(pg_frame *frame, pg_rect rect, const pg_direction_figure *figure);
void pg_draw_transit_hint(pg_frame *frame, pg_rect *rect, float transit,
                          float all); /* takes a line off the bottom, where it is much */

/* The overview's. The headline has something to say once in and out are more than a trace beside transit. */
void pg_read_recent_directions(const pg_frame *frame, pg_band_series *series);
bool pg_has_directions(const pg_frame *frame);
/* Takes its card off the top of `*column`. */
void pg_draw_direction_headline(pg_frame *frame, pg_rect *column, const pg_band_series *series);
void pg_draw_recent_directions(pg_frame *frame, pg_rect rect, const pg_band_series *series);

/* bulk_transfer.c. A burst of large packets that has half of an ended input's bytes, or more. */
typedef struct pg_bulk_transfer {
    pg_time_range time;
    pg_band band; /* that most of it is in */
    double bytes; /* in that band; 0 where there is no such burst */
} pg_bulk_transfer;

pg_bulk_transfer pg_find_bulk_transfer(const pg_frame *frame, const pg_band_series *series);

/* panels/capture_summary.c. It takes its room off the top. */
void pg_draw_capture_summary(pg_frame *frame, pg_rect *rect, const pg_band_series *series);

/* panels/sparse_traffic.c. It takes the place of that chart where the series would say little of an ended
 * file. */
bool pg_traffic_is_sparse(const pg_frame *frame, const pg_band_series *series);
void pg_draw_sparse_traffic(pg_frame *frame, pg_rect rect);

/* link_series.c. The links' history, in no more steps than so many pixels can show. */
pg_span pg_link_span(const pg_frame *frame, float width);
void pg_read_key_history(const pg_frame *frame, pg_span span, uint32_t key, float *values);
void pg_read_link_history(const pg_frame *frame, pg_span span, uint32_t link, pg_band_series *series);
/* Saved history does not say which links each run captured. One that a run has no packet of may not have
 * been, so that time must not look quiet. */
void pg_hatch_empty_runs(pg_frame *frame, pg_rect plot, pg_span span, const float (*values)[PG_MOST_STEPS],
                         uint32_t rows, bool in_last_run);

/* panels/link_table.c: a row each, for VLANs and for more links than can have a card. */
uint32_t pg_vlans_seen(const pg_frame *frame);
void pg_draw_vlan_table(pg_frame *frame, pg_rect rect);
void pg_draw_link_table(pg_frame *frame, pg_rect rect, const uint32_t *links, uint32_t count);

/* panels/links.c */
typedef struct pg_link_state {
    const char *name;
    pg_color color;
} pg_link_state;

pg_link_state pg_link_state_of(const pg_frame *frame, uint32_t link);
void pg_draw_links(pg_frame *frame, pg_rect rect);

/* pg_hatch_empty_runs, or on a wall the times for which it lacks this link's counts. */
void pg_hatch_link(pg_frame *frame, pg_rect plot, const pg_band_series *series, uint32_t link);

typedef struct pg_figure_text {
    pg_label label;
    pg_color color;
} pg_figure_text;

/* Of a probe's link. */
bool pg_link_rate_is_unknown(const pg_frame *frame, uint32_t link); /* since its probe is silent */
pg_figure_text pg_link_lag(const pg_frame *frame, const pg_link_status *status);
pg_figure_text pg_link_clock(const pg_frame *frame, const pg_link_status *status);
