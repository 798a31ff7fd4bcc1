/* The finished buckets of a model, coarser with age and held under a cap. They change only when one is added,
 * so they depend on the ticks alone and not on when anybody looked. */
#pragma once

#include "bucket.h"
#include "portglow/store/snapshot.h"

enum { PG_ROLLUP_LEVELS = 6 };

/* Holds a reference to each of its buckets, oldest first. */
typedef struct pg_rollup_level {
    pg_bucket **buckets;
    uint32_t first, end, room;
} pg_rollup_level;

typedef struct pg_rollup {
    pg_rollup_level
        levels[PG_ROLLUP_LEVELS]; /* ticks first; every bucket is later than all those on later levels */
    uint64_t cap, bytes;
    uint32_t count;
    int64_t horizon;            /* buckets before this time have been let go */
    int64_t squeezed;           /* the end of the latest bucket that the cap has cost detail, or 0 */
    pg_bucket_builder *builder; /* not for readers */
    pg_guard guard; /* taken by pg_rollup_hold_cap and pg_rollup_add_tick, around each change to the levels */
} pg_rollup;

void pg_rollup_init(pg_rollup *rollup, uint64_t cap);
void pg_rollup_clear(pg_rollup *rollup);
void pg_rollup_free(pg_rollup *rollup);

int64_t pg_rollup_span(uint32_t level);
uint64_t pg_bucket_cost(const pg_bucket *bucket);

/* Takes over a reference, and puts the bucket last on its shelf. */
void pg_rollup_append(pg_rollup *rollup, uint32_t level, pg_bucket *bucket);
void pg_rollup_hold_cap(pg_rollup *rollup);
/* Levels a finished tick, then does a bounded amount of coarsening and holds the cap. */
void pg_rollup_add_tick(pg_rollup *rollup, int64_t tick, pg_delta delta);

/* Walks the buckets oldest first, for as long as the rollup do not change. */
typedef struct pg_rollup_walk {
    const pg_rollup *rollup;
    uint32_t level, index;
} pg_rollup_walk;

pg_rollup_walk pg_rollup_walk_from(const pg_rollup *rollup,
                                   int64_t time); /* the first that ends after `time` */
pg_bucket *pg_rollup_next(pg_rollup_walk *walk);  /* borrowed; NULL after the last */
