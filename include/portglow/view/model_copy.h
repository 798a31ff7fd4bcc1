/* What one frame shows of a model, copied while the model is locked so that drawing needs no lock. Only what
 * the view shows is copied, and of that only what has changed. One thread at a time. */
#pragma once

#include "portglow/counters/derived_figures.h"
#include "portglow/view/address_summary.h"
#include "portglow/view/link_history.h"
#include "portglow/view/port_history.h"

/* How far back charts may reach, until the input has ended: of transports, and of single counters. */
#define PG_TRANSPORT_HISTORY (120 * PG_SECOND)
#define PG_COUNTER_HISTORY (60 * PG_SECOND)

enum { PG_RANKED_WINDOW = 1 /* of a pg_top's rates */ };
enum { PG_DECAY_TICKS = 1024 /* after which nothing is left of any rate */ };

/* What some keys have counted. */
typedef struct pg_reading {
    pg_rate rate;
    pg_counter total;
} pg_reading;

typedef struct pg_traffic_sums {
    pg_summary summary;
    pg_rate rate, rates[PG_TRANSPORTS];
} pg_traffic_sums;

/* The busiest ports by the copy's measure, then those with the largest totals, to make up the number. */
typedef struct pg_top_list {
    pg_top list[PG_MOST_TOPS];
    uint32_t count;
} pg_top_list;

/* A row whose one rate is the fading one, in place of the means that the model keeps for its own rows. */
pg_top pg_top_of_reading(pg_transport transport, uint32_t port, pg_reading reading);
bool pg_top_has_means(const pg_top *top);
/* Puts a row that the list lacks before the first with less. A full list loses its last. */
void pg_top_list_add(pg_top_list *tops, const pg_top *top, pg_unit unit, pg_measure measure);

/* Of every transport's services, by their totals. */
typedef struct pg_service_summary {
    uint32_t used, knocked; /* how many have had traffic, and how many only knocks */
    pg_counter knocks;      /* on the latter */
    uint64_t replies;       /* packets among those that came back */
    uint64_t tcp_knocks;    /* and that are TCP's */
    pg_top_list tops;
    bool only_knocked_on[PG_MOST_TOPS]; /* of those */
    uint64_t top_replies[PG_MOST_TOPS];
    pg_change_cursor counted_at;
} pg_service_summary;

typedef struct pg_service_keys {
    uint32_t list[PG_MOST_TOPS], count;
} pg_service_keys;

/* Start it zeroed. */
typedef struct pg_model_copy {
    /* Ports are up to date only where the view shows them: see `needs` in model_copy.c. */
    pg_counter totals[PG_PAGES * PG_PAGE_KEYS];
    pg_ewma ewmas[PG_PAGES * PG_PAGE_KEYS];

    int64_t time, rate_time; /* see pg_model_rate_time */
    pg_coverage coverage;
    int64_t history_end; /* the present tick is left out, unless it is all that there is, or the last */
    pg_measure measure;  /* the view's, or totals where it is summed or ended with too little left to fade */
    bool ended;          /* its input has, or it is summed: charts show all of its history, */
    int64_t start;       /* from this time */
    bool whole;          /* it stands for all of a capture: see pg_model_copy_sum_up */
    bool gave_up_detail;
    pg_traffic_sums sums;
    uint32_t length_limits[2];          /* one more than the longest frame, and UDP length, counted */
    pg_top_list tops[PG_SHOW_BOTH + 1]; /* by pg_sides */
    pg_top_list busy; /* those that stand out, for the view's discs, lanes or bands; the busiest first */

    pg_reading port_classes[PG_SIDES][PG_CLASSES];
    pg_service_summary services;  /* only where it is whole, for the overview */
    pg_address_summary addresses; /* only for their view */
    float decays[PG_DECAY_TICKS]; /* what is left of a rate from so many ticks ago */

    pg_history_item *history; /* oldest first */
    uint32_t history_count, history_room;
    pg_port_history ports; /* of the first of `busy`, only in the views that chart them */
    pg_link_history links; /* up to date only in the links view */

    /* By pg_measure, for mirrors of the rates and totals. Pages with the same number and version are the
     * same, in any copy; version 0 is all zeroes. */
    uint64_t versions[PG_MEASURES][PG_PAGES];

    pg_change_cursor cursor;
    uint32_t changed_pages; /* of the model, between the last two updates */
    bool stale[PG_MEASURES][PG_PAGES];
} pg_model_copy;

/* With the model locked. `ended` is the input's state. */
void pg_model_copy_update(pg_model_copy *copy, pg_model *model, const pg_view *view, bool ended);
/* After that, where the model has all of a capture. */
void pg_model_copy_sum_up(pg_model_copy *copy, pg_model *model, const pg_view *view);
/* Also after that: lists those that were only knocked on among the tops and the busy. */
void pg_model_copy_list_services(pg_model_copy *copy, const pg_model *model, pg_unit unit,
                                 const pg_service_keys *services);
/* Last, and with no lock. */
void pg_model_copy_look_up_ports(pg_model_copy *copy, const pg_view *view);
void pg_model_copy_release(pg_model_copy *copy); /* lets go of the history, once the frame is drawn */
void pg_model_copy_free(pg_model_copy *copy);    /* what it holds, and not the copy itself */

/* Adds some of the copy's counters to `sum`. */
void pg_model_copy_read(const pg_model_copy *copy, pg_key_range keys, pg_reading *sum);

/* With the model locked. */
void pg_decays_of(const pg_model *model, float decays[PG_DECAY_TICKS]); /* as in a copy */
pg_traffic_sums pg_traffic_sums_of(const pg_model *model);
pg_measure pg_measure_shown(const pg_model *model, const pg_view *view, bool ended);
pg_top_list pg_top_list_of(pg_model *model, const pg_view *view, pg_sides sides, pg_measure measure);
