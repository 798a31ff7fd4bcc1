/* All that is known of the traffic up to one moment: totals, fading rates, top ports and bounded history.
 * It is a function of the ticks it was given and of its time, however the ticks were split into parts.
 * One thread at a time. */
#pragma once

#include <math.h>
#include <stdio.h>

#include "portglow/base/time_sum.h"
#include "portglow/counters/counters.h"
#include "portglow/store/coverage.h"

#define PG_EWMA_SECONDS 2.0f                /* a fading rate falls to 1/e in this time */
#define PG_EWMA_FLOOR 1e-6f                 /* packets a second, below which it is 0 */
#define PG_EWMA_MOST_EARLY (40 * PG_SECOND) /* that one is ever read, before the end of its tick */

#define PG_HISTORY_BYTES (UINT64_C(256) << 20) /* the cap, where 0 is given */
#define PG_HISTORY_SPAN (PG_SECOND * 60 * 60 * 24 * 31)

typedef struct pg_rate {
    float packets, bytes; /* a second */
} pg_rate;

/* A counter's fading rate as of the end of `tick`. It is only written when the counter counts a packet.
 * Read it with pg_ewma_at, at pg_model_rate_time: a seek may blank one that has run out. */
typedef struct pg_ewma {
    pg_rate rate;
    int64_t tick;
} pg_ewma;

PG_SHARED pg_rate pg_ewma_at(pg_ewma ewma, int64_t time) {
    const int64_t age = time - (ewma.tick + 1) * PG_TICK;
    const float left = expf((float)PG_MAX(age, -PG_EWMA_MOST_EARLY) * (-1e-9f / PG_EWMA_SECONDS));
    const pg_rate rate = {ewma.rate.packets * left, ewma.rate.bytes * left};
    const pg_rate none = {0, 0};
    return rate.packets < PG_EWMA_FLOOR ? none : rate;
}

enum { PG_TOP_WINDOWS = 3 /* 2, 10 and 40 seconds */, PG_MOST_TOPS = 32 };

enum { PG_FLOODING_PPS = 1000 /* from which a port that is only knocked on is worth naming */ };

typedef struct pg_top_query {
    uint32_t transports; /* a bit for each pg_transport */
    uint32_t sides;      /* a bit for each pg_side; with both, a port's two sides are summed */
    pg_unit unit;
    bool by_total; /* rank by total rather than by recent rate */
} pg_top_query;

typedef struct pg_top {
    pg_transport transport;
    uint32_t port;
    pg_rate rates[PG_TOP_WINDOWS]; /* means over the last finished ticks, or as many as there have been */
    pg_counter total;
    pg_counter lesser_side; /* of a total over both sides: no more than this was counted on both */
} pg_top;

/* A run of keys in history. `width` is 1 unless memory ran short and neighbours were merged. The busiest keys
 * within a wide run still have runs of their own, which it does not include. */
typedef struct pg_run {
    uint32_t key, width;
    uint32_t active; /* at most this many of the keys counted anything */
    pg_counter counter;
} pg_run;

/* One stretch of history: a tick when recent, longer with age. Stretches with no packets are left out. */
typedef struct pg_bucket pg_bucket;

typedef struct pg_bucket_info {
    int64_t start, end;
    uint64_t identity; /* differs between buckets whose contents differ, for caches */
    pg_counter transport[PG_TRANSPORTS];
    uint64_t direction_bytes[PG_DIRECTIONS]; /* on all links */
    bool merged;                             /* some of its keys were merged into runs */
} pg_bucket_info;

static inline pg_counter pg_bucket_total(const pg_bucket_info *info) {
    pg_counter total = {0, 0};
    for (uint32_t transport = 0; transport < PG_TRANSPORTS; transport++)
        pg_counter_add(&total, info->transport[transport]);
    return total;
}

/* Both are borrowed. */
typedef struct pg_whole_tick {
    pg_delta delta;    /* in key order */
    pg_bucket *bucket; /* made from it */
} pg_whole_tick;

/* Counts of a time that the model has passed, spread evenly over it. */
typedef struct pg_late_counts {
    int64_t from, to; /* whole ticks; either may be below 0 */
    pg_delta delta;
} pg_late_counts;

typedef struct pg_model pg_model;
typedef struct pg_conversation_history pg_conversation_history;

PG_BEGIN_C

pg_model *pg_model_create(uint64_t history_bytes);
void pg_model_destroy(pg_model *model); /* accepts NULL */
/* For a model that may be filled flat out, where speed matters more than the memory of unused keys. */
void pg_model_set_dense(pg_model *model);
/* The same, and it has the system back the totals of UDP's and TCP's ports now, which takes milliseconds. */
void pg_model_prepare_for_all_ports(pg_model *model);
void pg_model_set_cap(pg_model *model, uint64_t history_bytes);

/* Time never goes back: a tick before the model's time counts in the present one. */
void pg_model_add(pg_model *model, int64_t tick, pg_delta delta);
void pg_model_advance(pg_model *model, int64_t time);
/* For counts whose time is not known. Rates and history do not have them. */
void pg_model_add_totals(pg_model *model, pg_delta delta);
/* The quick way to add and advance, for whole ticks in order. It leaves the model at the last one's end. The
 * model has counted nothing in the first, and is not past it. */
void pg_model_add_ticks(pg_model *model, const pg_whole_tick *ticks, uint32_t count);

/* Adds them at their own time, which is then no gap, and which must be over by the present tick's start.
 * What history does not reach goes into the totals alone. It costs least with the list in order of time. */
void pg_model_add_late(pg_model *model, const pg_late_counts *list, uint32_t count);

/* What history will be like once a model is at `present`. Steps up to `resolution` are made as soon as they
 * are over, rather than with age. */
typedef struct pg_history_age {
    int64_t present, resolution;
} pg_history_age;

/* It has `time` in a step of this length, which starts on a multiple of it. The second is the time from which
 * those are ticks. */
int64_t pg_history_step(int64_t time, pg_history_age age);
int64_t pg_history_first_tick(pg_history_age age);

/* Spares a model the work of making ticks and merging them. Each of the list is one step that is longer than
 * a tick. The model is moved on to `counted_to` or to the first tick, and its history made as old as it will
 * be. */
void pg_model_add_old(pg_model *model, const pg_late_counts *list, uint32_t count, int64_t counted_to,
                      pg_history_age age);

/* For a model just loaded. Counting goes on from `time`, which is in a later tick; rates start afresh there,
 * and the time between is a gap. `origin` is the stamp of time 0 as the last run had it, or 0. */
void pg_model_resume(pg_model *model, int64_t time, int64_t origin);
/* For a model that has counted nothing, and will be given no packet from before `time`. */
void pg_model_start_at(pg_model *model, int64_t time);
/* Where the model has every packet before some other moment of its tick than its time. Set it after each
 * move. */
void pg_model_set_counted_to(pg_model *model, int64_t time);

/* A summed model stands for all of its time, and not for its last moment. Floods go by the mean rate. */
void pg_model_set_summed(pg_model *model, bool summed);
bool pg_model_is_summed(const pg_model *model);

int64_t pg_model_time(const pg_model *model);
const pg_counter *pg_model_totals(const pg_model *model); /* PG_KEYS of them */
const pg_ewma *pg_model_ewmas(const pg_model *model);     /* PG_KEYS of them */
/* It follows the model's time and snapshots, lasts as long as the model, and has a lock of its own. */
pg_conversation_history *pg_model_conversations(const pg_model *model);
bool pg_model_gave_up_detail(const pg_model *model);
/* It is a past that was rebuilt from buckets, so its PG_BLOCK_PERSONAL counters mean nothing. */
bool pg_model_is_from_history(const pg_model *model);
int64_t pg_model_earliest(const pg_model *model); /* time that history can show */
int64_t pg_model_since(const pg_model *model);    /* likewise, had no bucket been dropped */
void pg_model_coverage(const pg_model *model, pg_coverage *coverage);
/* The time to give pg_ewma_at. An ewma lacks the rest of the present tick, and the time before rates began.
 * Both lower every ewma by the same factor, and reading them this much earlier makes up for it. In a gap,
 * nothing is left of them. */
int64_t pg_model_rate_time(const pg_model *model);
/* All that the present tick has counted so far. Valid until the model next changes. */
pg_delta pg_model_present_tick(const pg_model *model);
/* The same by transport and direction, without the work of packing it. It has no identity. */
pg_bucket_info pg_model_describe_present(const pg_model *model);

enum { PG_PAGE_KEYS = 64, PG_PAGES = (PG_KEYS + PG_PAGE_KEYS - 1) / PG_PAGE_KEYS };

/* How far one reader's copy of the totals and rates has got. Start it zeroed. */
typedef struct pg_change_cursor {
    uint64_t epoch, version;
} pg_change_cursor;

/* Lists, in order, the pages of PG_PAGE_KEYS keys that have changed since the cursor, and moves it on.
 * Returns false where the reader must first empty its copy: at the first call, after a seek, or if the cursor
 * came from another model. The list is then of every page in use. Totals and rates have room for whole pages.
 */
bool pg_model_changed_pages(const pg_model *model, pg_change_cursor *cursor, uint32_t pages[PG_PAGES],
                            uint32_t *count);

/* The busiest ports by their 10-second rate, in an order that does not flicker: one passes another only when
 * it is 2% ahead. Earlier calls make no difference to it. Cheap enough for every frame. It leaves out
 * services that were only knocked on, unless a total of 100 packets is ranked. Returns how many. */
uint32_t pg_model_top(pg_model *model, const pg_top_query *query, pg_top *tops, uint32_t most);
bool pg_model_is_only_knocked_on(const pg_model *model, pg_transport transport, uint32_t port);

/* Visits the buckets that overlap [from, to), oldest first, the present tick included. */
void pg_model_history(pg_model *model, int64_t from, int64_t to,
                      void (*visit)(void *context, const pg_bucket *bucket), void *context);
/* Buckets never change, so any thread may make, hold and read one. They leave out PG_BLOCK_PERSONAL. */
pg_bucket *pg_bucket_from_tick(pg_delta sorted, int64_t tick);
pg_bucket *pg_bucket_retain(pg_bucket *bucket);
void pg_bucket_release(pg_bucket *bucket); /* accepts NULL */
pg_bucket_info pg_bucket_describe(const pg_bucket *bucket);
/* Visits the runs within `count` keys from `first_key`, in key order. A wide run is cut to that range. */
void pg_bucket_runs(const pg_bucket *bucket, uint32_t first_key, uint32_t count,
                    void (*visit)(void *context, const pg_run *run), void *context);
/* What pg_bucket_runs ends on for each of a few keys, which must not descend. */
enum { PG_MOST_LOOKED_UP = 32 };
void pg_bucket_look_up(const pg_bucket *bucket, const uint32_t *keys, uint32_t count, pg_counter *counters);
/* For one that is to be searched soon. Another core usually wrote it. */
void pg_bucket_prefetch(const pg_bucket *bucket);
/* False where some of those keys were merged with keys outside them, so that their own count is lost. */
bool pg_bucket_is_exact(const pg_bucket *bucket, uint32_t first_key, uint32_t count);

PG_END_C
