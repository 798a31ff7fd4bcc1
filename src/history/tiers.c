#include "tiers.h"

#include <stdlib.h>
#include <string.h>

#define MINUTE (60 * PG_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

enum {
    SLICE_OVERHEAD = 48,        /* the allocator's share, and the shelf's */
    COARSENING_BYTES = 2 << 20, /* read for one tick: a few milliseconds */
    ROW_BYTES = 8               /* a generous mean */
};

/* A slice moves on once the next tier's span around it is older than `keep`. Each span divides the next. */
static const struct {
    int64_t span, keep;
} tier_table[PG_TIERS] = {
    {PG_TICK, 2 * MINUTE}, {PG_SECOND, 10 * MINUTE}, {10 * PG_SECOND, HOUR},
    {MINUTE, 6 * HOUR},    {10 * MINUTE, 2 * DAY},   {HOUR, PG_HISTORY_SPAN},
};

int64_t pg_tier_span(uint32_t tier) {
    return tier_table[tier].span;
}

uint64_t pg_slice_cost(const pg_slice *slice) {
    return (uint64_t)slice->size + SLICE_OVERHEAD;
}

void pg_tiers_init(pg_tiers *tiers, uint64_t cap) {
    *tiers = (pg_tiers){.cap = cap, .mixer = pg_mixer_create()};
}

static void discard(pg_tiers *tiers, pg_slice *slice) {
    tiers->bytes -= pg_slice_cost(slice);
    tiers->count--;
    pg_slice_release(slice);
}

void pg_tiers_clear(pg_tiers *tiers) {
    for (pg_shelf *shelf = tiers->shelves; shelf != tiers->shelves + PG_TIERS; shelf++)
        while (shelf->first < shelf->end)
            discard(tiers, shelf->slices[shelf->first++]);
    tiers->horizon = tiers->squeezed = 0;
}

void pg_tiers_free(pg_tiers *tiers) {
    pg_tiers_clear(tiers);
    for (uint32_t tier = 0; tier < PG_TIERS; tier++)
        free(tiers->shelves[tier].slices);
    pg_mixer_destroy(tiers->mixer);
}

void pg_tiers_shelve(pg_tiers *tiers, uint32_t tier, pg_slice *slice) {
    pg_shelf *shelf = &tiers->shelves[tier];
    if (shelf->end == shelf->room) {
        shelf->end -= shelf->first;
        if (shelf->first)
            memmove(shelf->slices, shelf->slices + shelf->first, shelf->end * sizeof(pg_slice *));
        shelf->first = 0;
        shelf->room = 2 * shelf->end + 32;
        shelf->slices = pg_realloc(shelf->slices, shelf->room, sizeof(pg_slice *));
    }
    shelf->slices[shelf->end++] = slice;
    tiers->bytes += pg_slice_cost(slice);
    tiers->count++;
}

pg_tiers_walk pg_tiers_walk_from(const pg_tiers *tiers, int64_t time) {
    for (uint32_t tier = PG_TIERS - 1;; tier--) {
        const pg_shelf *shelf = &tiers->shelves[tier];
        uint32_t low = shelf->first;
        for (uint32_t high = shelf->end; low < high;) {
            const uint32_t middle = (low + high) / 2;
            if (shelf->slices[middle]->info.end <= time)
                low = middle + 1;
            else
                high = middle;
        }
        if (low < shelf->end || tier == 0)
            return (pg_tiers_walk){tiers, tier, low};
    }
}

pg_slice *pg_tiers_next(pg_tiers_walk *walk) {
    while (walk->index == walk->tiers->shelves[walk->tier].end) {
        if (walk->tier == 0)
            return NULL;
        walk->index = walk->tiers->shelves[--walk->tier].first;
    }
    return walk->tiers->shelves[walk->tier].slices[walk->index++];
}

/* The end of the last slice on this shelf before `index`, or else on an older one. */
static int64_t end_before(const pg_tiers *tiers, uint32_t tier, uint32_t index) {
    for (; index == tiers->shelves[tier].first; index = tiers->shelves[tier].end)
        if (++tier == PG_TIERS)
            return tiers->horizon;
    return tiers->shelves[tier].slices[index - 1]->info.end;
}

static void mix(pg_tiers *tiers, const pg_slice *slice, int64_t *budget) {
    pg_mixer_add_slice(tiers->mixer, slice);
    *budget -= slice->size;
}

/* Moves a shelf's oldest slices into the next tier's slice for [start, end). When the budget runs out, that
 * slice stops short and a later call goes on with it. Two at least are moved, to outpace new ticks. */
static void promote(pg_tiers *tiers, uint32_t tier, int64_t start, int64_t end, int64_t *budget) {
    pg_shelf *from = &tiers->shelves[tier], *to = from + 1;
    const bool begun = to->first < to->end && to->slices[to->end - 1]->info.start >= start;
    if (begun)
        mix(tiers, to->slices[to->end - 1], budget);
    uint32_t stop = from->first;
    while (stop < from->end && from->slices[stop]->info.start < end &&
           (stop - from->first < 2 || *budget > 0))
        mix(tiers, from->slices[stop++], budget);
    const pg_slice *next = pg_tiers_next(&(pg_tiers_walk){tiers, tier, stop});
    pg_slice *merged =
        pg_mixer_pack(tiers->mixer, PG_MAX(start, end_before(tiers, tier + 1, to->end - begun)),
                      next ? PG_MIN(end, next->info.start) : end);
    pg_guard_lock(&tiers->guard);
    if (begun)
        discard(tiers, to->slices[--to->end]);
    while (from->first < stop)
        discard(tiers, from->slices[from->first++]);
    pg_tiers_shelve(tiers, tier + 1, merged);
    pg_guard_unlock(&tiers->guard);
}

static void coarsen(pg_tiers *tiers, uint32_t tier, int64_t now, int64_t *budget) {
    const pg_shelf *shelf = &tiers->shelves[tier];
    const int64_t span = tier_table[tier + 1].span, due = now - tier_table[tier].keep;
    while (shelf->first < shelf->end && shelf->slices[shelf->first]->info.end <= due) {
        const int64_t start = shelf->slices[shelf->first]->info.start / span * span;
        if (start + span > due)
            return;
        promote(tiers, tier, start, start + span, budget);
        if (*budget <= 0)
            return;
    }
}

/* Lets the oldest slice go, if it ends by `time`. */
static bool forget_oldest(pg_tiers *tiers, int64_t time) {
    for (uint32_t tier = PG_TIERS; tier-- > 0;) {
        pg_shelf *shelf = &tiers->shelves[tier];
        if (shelf->first == shelf->end)
            continue;
        if (shelf->slices[shelf->first]->info.end > time)
            return false;
        tiers->horizon = shelf->slices[shelf->first]->info.end;
        discard(tiers, shelf->slices[shelf->first++]);
        return true;
    }
    return false;
}

/* Shrinks the oldest slice that takes more than an equal share to half of one, which leaves room for the
 * newest to stay whole. */
static bool shrink_oldest(pg_tiers *tiers) {
    const uint64_t equal_share = tiers->cap / tiers->count;
    const uint32_t rows = (uint32_t)PG_CLAMP(equal_share / 2 / ROW_BYTES, PG_FEWEST_ROWS, PG_PLACES);
    pg_tiers_walk walk = pg_tiers_walk_from(tiers, 0);
    for (pg_slice *slice; (slice = pg_tiers_next(&walk));) {
        if (pg_slice_cost(slice) <= equal_share || slice->mergeable <= PG_FEWEST_ROWS)
            continue;
        pg_slice *small = pg_mixer_shrink(tiers->mixer, slice,
                                          PG_CLAMP(slice->mergeable / 2, (uint32_t)PG_FEWEST_ROWS, rows));
        pg_guard_lock(&tiers->guard);
        tiers->shelves[walk.tier].slices[walk.index - 1] = small;
        tiers->bytes += pg_slice_cost(small) - pg_slice_cost(slice);
        tiers->squeezed = PG_MAX(tiers->squeezed, small->info.end);
        pg_guard_unlock(&tiers->guard);
        pg_slice_release(slice);
        return true;
    }
    return false;
}

void pg_tiers_hold_cap(pg_tiers *tiers) {
    while (tiers->bytes > tiers->cap)
        if (!shrink_oldest(tiers)) {
            pg_guard_lock(&tiers->guard);
            forget_oldest(tiers, PG_FOREVER);
            tiers->squeezed = PG_MAX(tiers->squeezed, tiers->horizon);
            pg_guard_unlock(&tiers->guard);
        }
}

void pg_tiers_add_tick(pg_tiers *tiers, int64_t tick, pg_delta delta) {
    const int64_t now = (tick + 1) * PG_TICK;
    pg_mixer_add_delta(tiers->mixer, delta);
    pg_slice *slice = pg_mixer_pack(tiers->mixer, now - PG_TICK, now);
    pg_guard_lock(&tiers->guard);
    pg_tiers_shelve(tiers, 0, slice);
    while (forget_oldest(tiers, now - tier_table[PG_TIERS - 1].keep - HOUR)) {
    }
    pg_guard_unlock(&tiers->guard);
    int64_t budget = COARSENING_BYTES;
    for (uint32_t tier = 0; tier + 1 < PG_TIERS; tier++)
        coarsen(tiers, tier, now, &budget);
    pg_tiers_hold_cap(tiers);
}
