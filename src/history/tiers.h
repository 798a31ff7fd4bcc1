/* The finished slices of a model, coarser with age and held under a cap. They change only when one is added,
 * so they depend on the ticks alone and not on when anybody looked. */
#pragma once

#include "portglow/keyframe.h"
#include "slice.h"

enum { PG_TIERS = 6 };

/* Holds a reference to each of its slices, oldest first. */
typedef struct pg_shelf {
    pg_slice **slices;
    uint32_t first, end, room;
} pg_shelf;

typedef struct pg_tiers {
    pg_shelf shelves[PG_TIERS]; /* ticks first; every slice is later than all those on later shelves */
    uint64_t cap, bytes;
    uint32_t count;
    int64_t horizon;  /* slices before this time have been let go */
    int64_t squeezed; /* the end of the latest slice that the cap has cost detail, or 0 */
    pg_mixer *mixer;  /* not for readers */
    pg_guard guard; /* taken by pg_tiers_hold_cap and pg_tiers_add_tick, around each change to the shelves */
} pg_tiers;

void pg_tiers_init(pg_tiers *tiers, uint64_t cap);
void pg_tiers_clear(pg_tiers *tiers);
void pg_tiers_free(pg_tiers *tiers);

int64_t pg_tier_span(uint32_t tier);
uint64_t pg_slice_cost(const pg_slice *slice);

/* Takes over a reference, and puts the slice last on its shelf. */
void pg_tiers_shelve(pg_tiers *tiers, uint32_t tier, pg_slice *slice);
void pg_tiers_hold_cap(pg_tiers *tiers);
/* Shelves a finished tick, then does a bounded amount of coarsening and holds the cap. */
void pg_tiers_add_tick(pg_tiers *tiers, int64_t tick, pg_delta delta);

/* Walks the slices oldest first, for as long as the tiers do not change. */
typedef struct pg_tiers_walk {
    const pg_tiers *tiers;
    uint32_t tier, index;
} pg_tiers_walk;

pg_tiers_walk pg_tiers_walk_from(const pg_tiers *tiers, int64_t time); /* the first that ends after `time` */
pg_slice *pg_tiers_next(pg_tiers_walk *walk);                          /* borrowed; NULL after the last */
