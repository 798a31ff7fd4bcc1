#include "rollup.h"

#include <stdlib.h>
#include <string.h>

#define MINUTE (60 * PG_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

enum {
    BUCKET_OVERHEAD = 48,       /* the allocator's share, and the shelf's */
    COARSENING_BYTES = 2 << 20, /* read for one tick: a few milliseconds */
    ROW_BYTES = 8               /* a generous mean */
};

/* A bucket moves on once the next level's span around it is older than `keep`. Each span divides the next. */
static const struct {
    int64_t span, keep;
} level_table[PG_ROLLUP_LEVELS] = {
    {PG_TICK, 2 * MINUTE}, {PG_SECOND, 10 * MINUTE}, {10 * PG_SECOND, HOUR},
    {MINUTE, 6 * HOUR},    {10 * MINUTE, 2 * DAY},   {HOUR, PG_HISTORY_SPAN},
};

int64_t pg_rollup_span(uint32_t level) {
    return level_table[level].span;
}

uint64_t pg_bucket_cost(const pg_bucket *bucket) {
    return (uint64_t)bucket->size + BUCKET_OVERHEAD;
}

void pg_rollup_init(pg_rollup *rollup, uint64_t cap) {
    *rollup = (pg_rollup){.cap = cap, .builder = pg_bucket_builder_create()};
}

static void discard(pg_rollup *rollup, pg_bucket *bucket) {
    rollup->bytes -= pg_bucket_cost(bucket);
    rollup->count--;
    pg_bucket_release(bucket);
}

void pg_rollup_clear(pg_rollup *rollup) {
    for (pg_rollup_level *shelf = rollup->levels; shelf != rollup->levels + PG_ROLLUP_LEVELS; shelf++)
        while (shelf->first < shelf->end)
            discard(rollup, shelf->buckets[shelf->first++]);
    rollup->horizon = rollup->squeezed = 0;
}

void pg_rollup_free(pg_rollup *rollup) {
    pg_rollup_clear(rollup);
    for (uint32_t level = 0; level < PG_ROLLUP_LEVELS; level++)
        free(rollup->levels[level].buckets);
    pg_bucket_builder_destroy(rollup->builder);
}

void pg_rollup_append(pg_rollup *rollup, uint32_t level, pg_bucket *bucket) {
    pg_rollup_level *shelf = &rollup->levels[level];
    if (shelf->end == shelf->room) {
        shelf->end -= shelf->first;
        if (shelf->first)
            memmove(shelf->buckets, shelf->buckets + shelf->first, shelf->end * sizeof(pg_bucket *));
        shelf->first = 0;
        shelf->room = 2 * shelf->end + 32;
        shelf->buckets = pg_realloc(shelf->buckets, shelf->room, sizeof(pg_bucket *));
    }
    shelf->buckets[shelf->end++] = bucket;
    rollup->bytes += pg_bucket_cost(bucket);
    rollup->count++;
}

pg_rollup_walk pg_rollup_walk_from(const pg_rollup *rollup, int64_t time) {
    for (uint32_t level = PG_ROLLUP_LEVELS - 1;; level--) {
        const pg_rollup_level *shelf = &rollup->levels[level];
        uint32_t low = shelf->first;
        for (uint32_t high = shelf->end; low < high;) {
            const uint32_t middle = (low + high) / 2;
            if (shelf->buckets[middle]->info.end <= time)
                low = middle + 1;
            else
                high = middle;
        }
        if (low < shelf->end || level == 0)
            return (pg_rollup_walk){rollup, level, low};
    }
}

pg_bucket *pg_rollup_next(pg_rollup_walk *walk) {
    while (walk->index == walk->rollup->levels[walk->level].end) {
        if (walk->level == 0)
            return NULL;
        walk->index = walk->rollup->levels[--walk->level].first;
    }
    return walk->rollup->levels[walk->level].buckets[walk->index++];
}

/* The end of the last bucket on this shelf before `index`, or else on an older one. */
static int64_t end_before(const pg_rollup *rollup, uint32_t level, uint32_t index) {
    for (; index == rollup->levels[level].first; index = rollup->levels[level].end)
        if (++level == PG_ROLLUP_LEVELS)
            return rollup->horizon;
    return rollup->levels[level].buckets[index - 1]->info.end;
}

static void mix(pg_rollup *rollup, const pg_bucket *bucket, int64_t *budget) {
    pg_bucket_builder_add_bucket(rollup->builder, bucket);
    *budget -= bucket->size;
}

/* Moves a shelf's oldest buckets into the next level's bucket for [start, end). When the budget runs out,
 * that bucket stops short and a later call goes on with it. Two at least are moved, to outpace new ticks. */
static void promote(pg_rollup *rollup, uint32_t level, int64_t start, int64_t end, int64_t *budget) {
    pg_rollup_level *from = &rollup->levels[level], *to = from + 1;
    const bool begun = to->first < to->end && to->buckets[to->end - 1]->info.start >= start;
    if (begun)
        mix(rollup, to->buckets[to->end - 1], budget);
    uint32_t stop = from->first;
    while (stop < from->end && from->buckets[stop]->info.start < end &&
           (stop - from->first < 2 || *budget > 0))
        mix(rollup, from->buckets[stop++], budget);
    const pg_bucket *next = pg_rollup_next(&(pg_rollup_walk){rollup, level, stop});
    pg_bucket *merged =
        pg_bucket_builder_pack(rollup->builder, PG_MAX(start, end_before(rollup, level + 1, to->end - begun)),
                               next ? PG_MIN(end, next->info.start) : end);
    pg_guard_lock(&rollup->guard);
    if (begun)
        discard(rollup, to->buckets[--to->end]);
    while (from->first < stop)
        discard(rollup, from->buckets[from->first++]);
    pg_rollup_append(rollup, level + 1, merged);
    pg_guard_unlock(&rollup->guard);
}

static void coarsen(pg_rollup *rollup, uint32_t level, int64_t now, int64_t *budget) {
    const pg_rollup_level *shelf = &rollup->levels[level];
    const int64_t span = level_table[level + 1].span, due = now - level_table[level].keep;
    while (shelf->first < shelf->end && shelf->buckets[shelf->first]->info.end <= due) {
        const int64_t start = shelf->buckets[shelf->first]->info.start / span * span;
        if (start + span > due)
            return;
        promote(rollup, level, start, start + span, budget);
        if (*budget <= 0)
            return;
    }
}

/* Lets the oldest bucket go, if it ends by `time`. */
static bool forget_oldest(pg_rollup *rollup, int64_t time) {
    for (uint32_t level = PG_ROLLUP_LEVELS; level-- > 0;) {
        pg_rollup_level *shelf = &rollup->levels[level];
        if (shelf->first == shelf->end)
            continue;
        if (shelf->buckets[shelf->first]->info.end > time)
            return false;
        rollup->horizon = shelf->buckets[shelf->first]->info.end;
        discard(rollup, shelf->buckets[shelf->first++]);
        return true;
    }
    return false;
}

/* Shrinks the oldest bucket that takes more than an equal share to half of one, which leaves room for the
 * newest to stay whole. */
static bool shrink_oldest(pg_rollup *rollup) {
    const uint64_t equal_share = rollup->cap / rollup->count;
    const uint32_t rows = (uint32_t)PG_CLAMP(equal_share / 2 / ROW_BYTES, PG_FEWEST_ROWS, PG_PLACES);
    pg_rollup_walk walk = pg_rollup_walk_from(rollup, 0);
    for (pg_bucket *bucket; (bucket = pg_rollup_next(&walk));) {
        if (pg_bucket_cost(bucket) <= equal_share || bucket->mergeable <= PG_FEWEST_ROWS)
            continue;
        pg_bucket *small = pg_bucket_builder_shrink(
            rollup->builder, bucket, PG_CLAMP(bucket->mergeable / 2, (uint32_t)PG_FEWEST_ROWS, rows));
        pg_guard_lock(&rollup->guard);
        rollup->levels[walk.level].buckets[walk.index - 1] = small;
        rollup->bytes += pg_bucket_cost(small) - pg_bucket_cost(bucket);
        rollup->squeezed = PG_MAX(rollup->squeezed, small->info.end);
        pg_guard_unlock(&rollup->guard);
        pg_bucket_release(bucket);
        return true;
    }
    return false;
}

void pg_rollup_hold_cap(pg_rollup *rollup) {
    while (rollup->bytes > rollup->cap)
        if (!shrink_oldest(rollup)) {
            pg_guard_lock(&rollup->guard);
            forget_oldest(rollup, PG_FOREVER);
            rollup->squeezed = PG_MAX(rollup->squeezed, rollup->horizon);
            pg_guard_unlock(&rollup->guard);
        }
}

void pg_rollup_add_tick(pg_rollup *rollup, int64_t tick, pg_delta delta) {
    const int64_t now = (tick + 1) * PG_TICK;
    pg_bucket_builder_add_delta(rollup->builder, delta);
    pg_bucket *bucket = pg_bucket_builder_pack(rollup->builder, now - PG_TICK, now);
    pg_guard_lock(&rollup->guard);
    pg_rollup_append(rollup, 0, bucket);
    while (forget_oldest(rollup, now - level_table[PG_ROLLUP_LEVELS - 1].keep - HOUR)) {
    }
    pg_guard_unlock(&rollup->guard);
    int64_t budget = COARSENING_BYTES;
    for (uint32_t level = 0; level + 1 < PG_ROLLUP_LEVELS; level++)
        coarsen(rollup, level, now, &budget);
    pg_rollup_hold_cap(rollup);
}
