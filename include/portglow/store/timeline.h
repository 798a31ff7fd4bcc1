/* The rate over a whole input, in a fixed number of bins that double in width as it grows. Any thread. */
#pragma once

#include "portglow/store/tick_series.h"

/* A gap between packets longer than PG_SILENCE is cut to its first PG_LINGER and its last PG_RUN_UP. */
#define PG_SILENCE (10 * PG_SECOND)
#define PG_LINGER (3 * PG_SECOND)
#define PG_RUN_UP (500 * PG_MILLISECOND)

typedef struct pg_timeline pg_timeline;

typedef struct pg_timeline_extent {
    int64_t length;
    double known; /* the share of the input that it covers */
} pg_timeline_extent;

/* The most that `known` may be until the input's end has been met: 1 says that the length is final. */
#define PG_NEARLY_KNOWN 0.999

pg_timeline *pg_timeline_create(void);
/* A live timeline starts with the history of `past`. It keeps its silences, and forgets as history does. */
pg_timeline *pg_timeline_create_live(pg_model *past);
/* Starts a live one again from that history before `to`, once its past has changed. */
void pg_timeline_refill(pg_timeline *timeline, pg_model *past, int64_t to);
void pg_timeline_destroy(pg_timeline *timeline);

/* Takes whole ticks in order, and ignores one that it has passed, so two readers may race to fill it. */
void pg_timeline_add(pg_timeline *timeline, int64_t tick, pg_counter counter);
/* Neither figure ever shrinks. */
void pg_timeline_extend(pg_timeline *timeline, pg_timeline_extent extent);
pg_timeline_extent pg_timeline_measure(pg_timeline *timeline);

/* In place of a rate. */
#define PG_RATE_UNREAD (-1.0f)
#define PG_RATE_GAP (-2.0f) /* between two runs */

/* A place on the timeline runs from 0 to 1. */
void pg_timeline_rates(pg_timeline *timeline, pg_rate *rates, uint32_t count);
/* The same for a part of the traffic, in the same columns. Those past what it has are PG_RATE_UNREAD. */
void pg_timeline_series_rates(pg_timeline *timeline, const pg_tick_series *series, pg_rate *rates,
                              uint32_t count);
double pg_timeline_place_of(pg_timeline *timeline, int64_t time);
int64_t pg_timeline_time_at(pg_timeline *timeline, double place);
/* The time `by` earlier, not counting what is cut from silences. Never below 0. */
int64_t pg_timeline_time_before(pg_timeline *timeline, int64_t time, int64_t by);

/* The end of the first tick of the next burst that starts after `time`, or -1. */
int64_t pg_timeline_next_burst(pg_timeline *timeline, int64_t time);
