/* One frame being laid out: what panels read, where they draw, and what they leave for the pointer. */
#pragma once

#include "axes.h"
#include "draw_list.h"
#include "heatmap_texture.h"
#include "portglow/base/text.h"
#include "portglow/counters/derived_figures.h"

/* The chart that a view zooms, and that the keyboard's cursor moves on. */
typedef enum pg_chart {
    PG_CHART_NONE,
    PG_CHART_MAP,
    PG_CHART_LENGTHS,
    PG_CHART_WATERFALL,
    PG_CHART_NETWORKS, /* the map of /16s */
    PG_CHART_SUBNETS   /* only to point at: its viewport is in the request's subnet rows */
} pg_chart;

/* A part of the screen that can be pointed at. Later ones cover earlier ones. */
typedef struct pg_hit {
    pg_rect rect;
    pg_pick target;
    pg_chart chart; /* where the target depends on the place within `viewport` */
    pg_rect viewport;
    bool zooms, round; /* only the circle within `rect` counts */
    pg_layout layout;
    pg_bins bins;
    uint32_t columns; /* of a waterfall, of ports or of lengths */
} pg_hit;

/* Rates of each transport over the recent past, in steps of equal length. */
enum { PG_RECENT_STEPS = 160, PG_MOST_STEPS = PG_LINK_HISTORY_STEPS };

typedef struct pg_span {
    int64_t from, to; /* shown; `from` may be negative */
    int64_t step;     /* whole ticks */
    int64_t first;    /* the first step's number: step k starts at k * step */
    uint32_t count;   /* steps from there: the finished ones, unless it is young or its input has ended */
    int64_t end;      /* of the last of them */
    const pg_coverage *coverage; /* NULL for steps that are not of history */
} pg_span;

typedef struct pg_series {
    pg_span span;
    float values[PG_TRANSPORTS][PG_MOST_STEPS];
} pg_series;

enum { PG_MOST_HITS = 256 };

typedef struct pg_waterfall_cache pg_waterfall_cache;
typedef struct pg_stage_log pg_stage_log;

typedef struct pg_frame {
    /* Kept from one frame to the next. */
    pg_draw_list *draw_list;
    pg_heatmap_texture *heatmap;
    pg_waterfall_cache *waterfall;
    pg_stage_log *stage_log;
    pg_render_info info;
    bool hurried;                   /* see pg_render_hurry */
    pg_transports named_transports; /* whose services the staging has, once `named` */
    bool named;

    /* Only while composing. */
    const pg_frame_data *data;
    const pg_view *view;
    const pg_model_copy *model;
    const pg_palette *palette;
    const pg_counter *totals;
    const pg_ewma *ewmas;
    int64_t time;
    const pg_gap *gap; /* that the moment shown is in, or NULL */
    float u;           /* pixels to a unit; a 1280x720 window at font scale 1 has one */
    pg_measure measure;
    pg_summary summary;
    pg_rate rate, rates[PG_TRANSPORTS];
    pg_rect stage;                      /* between the header and the timeline: where overlays go */
    pg_rect anchor;                     /* where the cursor's target was drawn; empty if it was not */
    bool caption_placed, notice_placed; /* in room of their own, so that they need not cover the stage */

    /* Kept until the next frame. */
    pg_heat_request request;
    pg_hit hits[PG_MOST_HITS];
    uint32_t hit_count;
    bool lively;
} pg_frame;

void pg_frame_set_scale(pg_frame *frame, const pg_view *view, uint32_t width, uint32_t height);
void pg_frame_begin(pg_frame *frame, const pg_frame_data *data);
bool pg_frame_is_wall(const pg_frame *frame);
bool pg_frame_is_live(const pg_frame *frame);    /* its input is a link or a pipe */
bool pg_frame_is_upright(const pg_frame *frame); /* on a phone */

bool pg_same_pick(pg_pick a, pg_pick b);
void pg_frame_hit(pg_frame *frame, pg_hit hit);

/* Of ports, only what the model's copy has up to date is meaningful. */
void pg_read_keys(const pg_frame *frame, uint32_t first, uint32_t count, pg_reading *sum);
pg_reading pg_read_port(const pg_frame *frame, pg_sides sides, uint32_t port); /* on the transports shown */
pg_reading pg_read_transport(const pg_frame *frame, pg_transport transport);
pg_reading pg_read_pick(const pg_frame *frame, pg_pick target);
float pg_amount(const pg_frame *frame, pg_reading reading); /* in the frame's measure and the view's unit */

const char *pg_all_traffic_label(const pg_frame *frame); /* that the picture has */
const char *pg_rate_unit(const pg_frame *frame);
const char *pg_amount_unit(const pg_frame *frame);
const char *pg_amount_name(const pg_frame *frame);     /* "packets a second" */
pg_label pg_rate_label(double rate, const char *unit); /* shows a rate that has all but faded as 0 */
pg_label pg_peak_label(const pg_frame *frame, float peak, bool known);
pg_label pg_packets_label(uint64_t packets); /* exact while that is as short as a rounded figure */
pg_label pg_total_label(const pg_frame *frame, pg_counter total);
pg_label pg_amount_label(const pg_frame *frame, float amount);
pg_label pg_round_label(double value, const char *unit); /* for ticks: "10 kpps" */
pg_label pg_share_label(double share);
#define PG_LONGEST_CLOCK (PG_SECOND * 3600 * 100)
pg_label pg_clock_label(int64_t time); /* "1:05", "2:03:04"; from that time on, "5 days" */
/* The stamp of a model's time, by the run that counted it. */
int64_t pg_stamp_at(const pg_frame *frame, int64_t time);
int64_t pg_stamp_shown(const pg_frame *frame); /* of the playhead; 0 where the input has none */
bool pg_stamp_has_date(int64_t stamp);         /* a clock that was never set starts in 1970 */
/* A model's time, on the header's clock. */
pg_label pg_moment_label(const pg_frame *frame, int64_t time, bool dated);
/* A packet's timestamp, with its date where that is not the day shown. */
pg_label pg_stamp_label(const pg_frame *frame, int64_t stamp);
pg_label pg_plural(uint64_t count, const char *noun); /* "1 port", "1,200 ports" */
const char *pg_transport_title(pg_transport transport);
/* The same for the frame's own traffic, of which what is not IP may be ARP. */
const char *pg_transport_title_in(const pg_frame *frame, pg_transport transport);
pg_label pg_selection_label(pg_transports transports, pg_sides sides); /* "UDP source" */
pg_label pg_ports_title(pg_transports transports, pg_sides sides);     /* "UDP source ports", "Services" */
/* "https", "UDP 28681", or "https over UDP" where the list has that name twice. */
pg_label pg_service_title(const pg_top_list *tops, const pg_top *top);
const char *pg_service_among(pg_transports transports, uint32_t port);

/* A logarithmic scale of whole decades, from the faintest amount worth showing to `highest` or more. */
pg_scale pg_log_scale(const pg_frame *frame, pg_measure measure, float highest);

/* The same for the maps, which need the history of transports for it. Its top may lie between decades. */
pg_scale pg_map_scale(const pg_frame *frame, float highest);

float pg_top_amount(const pg_frame *frame, const pg_top *top); /* that it is ranked by */
pg_pick pg_top_pick(const pg_top *top, pg_sides sides);
/* The first `most` of a list, in an order that seldom changes: the largest totals first. */
pg_top_list pg_by_seniority(const pg_top_list *tops, uint32_t most);

#define PG_LEAST_PART 0.03f /* of all traffic, to be worth a mention */
/* ARP, ICMP, fragments and the like. Each has a `port` past the last, and its fading rate as its only one. */
pg_top_list pg_portless_traffic(const pg_frame *frame);
const char *pg_portless_name(const pg_top *top);            /* NULL for a port */
const char *pg_portless_word(const pg_top *top);            /* a shorter name */
bool pg_portless_is_of_a_port_transport(const pg_top *top); /* as a datagram's later fragments are */
/* Adds those that are much of the traffic, in their places, where the view shows all services. */
pg_top_list pg_with_portless_traffic(const pg_frame *frame, const pg_top_list *services);

/* The last `longest` of history, less when the input is young, or all of it once it has ended. */
pg_span pg_span_of(const pg_frame *frame, int64_t longest, uint32_t most_steps);
pg_counter pg_history_total(const pg_model_copy *model,
                            pg_time_range time); /* of the buckets that overlap it */
/* `usual`, or where an ended input is longer than history is kept for, what its charts have of it. */
pg_label pg_history_subtitle(const pg_frame *frame, const char *usual);
/* The items of the copy's history that overlap a span's steps, as [*first, *end). */
void pg_span_buckets(const pg_model_copy *model, pg_span span, uint32_t *first, uint32_t *end);
/* What a step's rate is taken over. An unfinished one reaches back into the one before, to be as long. */
pg_time_range pg_span_window(pg_span span, uint32_t step);
bool pg_span_is_counted(pg_span span); /* in any part */
/* Turns an amount in a bucket into a rate over a step. */
float pg_span_weight(pg_span span, uint32_t step, pg_bucket_info bucket);
/* The steps whose windows a stretch of history overlaps, as [*first, *end). */
void pg_span_steps(pg_span span, pg_bucket_info bucket, uint32_t *first, uint32_t *end);
/* Adds what was counted over a bucket, as rates, to a row of `values` for each counter. */
void pg_span_spread(pg_span span, pg_bucket_info bucket, const pg_counter *counters, uint32_t count,
                    pg_unit unit, float (*values)[PG_MOST_STEPS]);

typedef struct pg_step_history {
    uint64_t identity; /* differs between steps whose rates may differ, for caches */
    uint32_t first_bucket, bucket_count;
} pg_step_history;

void pg_span_history(const pg_model_copy *model, pg_span span,
                     pg_step_history *steps); /* one for each step */
/* Fills a row of `values` for each of the ports, which are among those that the model's copy has charted. */
void pg_port_series_read(const pg_frame *frame, pg_span span, const pg_top_list *ports,
                         float (*values)[PG_MOST_STEPS]);
void pg_series_read(const pg_frame *frame, int64_t longest, pg_series *series);
