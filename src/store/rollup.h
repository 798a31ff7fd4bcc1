/* The finished buckets of a model, coarser with age and held under a cap. They change only when one is added,
 * so they depend on the ticks alone and not on when anybody looked. */
#pragma once

#include "bucket.h"
#include "portglow/base/ticket_lock.h"
#include "portglow/counters/serialize.h"

enum { PG_ROLLUP_LEVELS = 6 };

typedef struct pg_early_merge pg_early_merge;

/* Holds a reference to each of its buckets, oldest first. */
typedef struct pg_rollup_level {
    pg_bucket **buckets;
    uint32_t first, end, room;
    pg_early_merge *early; /* for its oldest spans, in order; or NULL */
} pg_rollup_level;

typedef struct pg_rollup {
    /* Ticks first; every bucket is later than all those on later levels. */
    pg_rollup_level levels[PG_ROLLUP_LEVELS];
    uint64_t cap, bytes;
    uint32_t count;
    int64_t horizon;  /* buckets before this time have been let go */
    int64_t squeezed; /* the end of the latest bucket that the cap has cost detail, or 0 */
    pg_gaps gaps;
    pg_ticket_lock *lock; /* or NULL; taken by pg_rollup_hold_cap and pg_rollup_age around each change */
} pg_rollup;

void pg_rollup_clear(pg_rollup *rollup);
void pg_rollup_free(pg_rollup *rollup);

int64_t pg_rollup_span(uint32_t level);
uint64_t pg_bucket_cost(const pg_bucket *bucket);

/* Takes over a reference, and puts the bucket last on its level. */
void pg_rollup_append(pg_rollup *rollup, uint32_t level, pg_bucket *bucket);
void pg_rollup_hold_cap(pg_rollup *rollup);
/* After each tick is appended: merges and drops what has grown old by its end, and holds the cap. */
void pg_rollup_age(pg_rollup *rollup, int64_t now);
void pg_rollup_age_fully(pg_rollup *rollup, pg_history_age age); /* the same, with no merge put off */

/* Merges that aging will soon want can be made beside it, on other threads. They change no result. */
enum { PG_MOST_EARLY_MERGES = 64 };

typedef struct pg_early_merges {
    uint32_t count;
    pg_early_merge *list[PG_MOST_EARLY_MERGES];
} pg_early_merges;

/* Lists those that aging to `later` will want and aging to `now` will not. Make each, and then keep them all.
 */
void pg_rollup_plan_early_merges(const pg_rollup *rollup, int64_t now, int64_t later,
                                 pg_early_merges *merges);
void pg_early_merge_make(pg_early_merge *early);
void pg_rollup_keep_early_merges(pg_rollup *rollup, const pg_early_merges *merges);

/* Where counts of a past time belong: in the bucket that has that time, or in one between two others. */
typedef struct pg_rollup_place {
    uint32_t level, index;
    int64_t start, end;
    bool taken;
} pg_rollup_place;

/* For a tick from the horizon on, and before the present, which is the start of the tick that is not over. */
pg_rollup_place pg_rollup_place_of(const pg_rollup *rollup, int64_t time, pg_history_age age);
/* The place must have been found since the last change. Takes the lock. */
void pg_rollup_add_at(pg_rollup *rollup, pg_rollup_place place, pg_delta delta);

/* Moves buckets that nothing else shares back in time, and drops those that would start before 0. */
void pg_rollup_move_back(pg_rollup *rollup, int64_t by);

/* The same for gaps. It drops those that end by `kept_from`, which is no less than `by`. */
void pg_gaps_move_back(pg_gaps *gaps, int64_t by, int64_t kept_from);
#define PG_SECTION_GAP_ORIGINS "gap origins"
void pg_gaps_serialize_origins(void *context, pg_serial *serial);

/* Walks the buckets oldest first, for as long as the rollup does not change. */
typedef struct pg_rollup_walk {
    const pg_rollup *rollup;
    uint32_t level, index;
} pg_rollup_walk;

/* From the first that ends after `time`. */
pg_rollup_walk pg_rollup_walk_from(const pg_rollup *rollup, int64_t time);
pg_bucket *pg_rollup_next(pg_rollup_walk *walk); /* borrowed; NULL after the last */
