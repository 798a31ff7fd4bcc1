#include "rollup.h"

#include <stdlib.h>
#include <string.h>

#include "bucket_builder.h"
#include "portglow/base/parallel.h"

#define MINUTE (60 * PG_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Merging and shrinking wait until there is enough to share among cores, but not so long that it holds the
 * picture up. */
enum {
    BUCKET_OVERHEAD = 48, /* the allocator's share, and the level's */
    ENTRY_BYTES = 8,      /* a generous mean */
    MOST_JOBS = 16,
    OVERDUE_SPANS = 12,
    OVERDUE_BYTES = 4 << 20,
    SHARED_BYTES = 64 << 10, /* fewer are not worth waking a thread for */
    FREED_SHARE = 16         /* shrinking aims at one part in this many below the cap */
};

/* Makes one bucket from some neighbours. */
typedef struct job {
    pg_bucket **sources;
    uint32_t count;
    int64_t start, end; /* for a merge */
    uint32_t entries;   /* for a shrink */
    pg_bucket *made;
} job;

/* It holds its sources, so a level that has the same ones has the same counts. */
struct pg_early_merge {
    pg_early_merge *next;
    uint32_t level;
    job work;
    pg_bucket *sources[];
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

/* A level's buckets move on once the next level's span around them ends by this time. */
static int64_t due_at(uint32_t level, pg_history_age age) {
    return age.present - (level_table[level + 1].span <= age.resolution ? 0 : level_table[level].keep);
}

uint64_t pg_bucket_cost(const pg_bucket *bucket) {
    return (uint64_t)bucket->size + BUCKET_OVERHEAD;
}

static void discard(pg_rollup *rollup, pg_bucket *bucket) {
    rollup->bytes -= pg_bucket_cost(bucket);
    rollup->count--;
    pg_bucket_release(bucket);
}

static void drop_early_merge(pg_rollup_level *list) {
    pg_early_merge *first = list->early;
    list->early = first->next;
    for (uint32_t at = 0; at < first->work.count; at++)
        pg_bucket_release(first->sources[at]);
    pg_bucket_release(first->work.made);
    free(first);
}

void pg_rollup_clear(pg_rollup *rollup) {
    for (pg_rollup_level *list = rollup->levels; list != rollup->levels + PG_ROLLUP_LEVELS; list++) {
        while (list->first < list->end)
            discard(rollup, list->buckets[list->first++]);
        while (list->early)
            drop_early_merge(list);
    }
    rollup->horizon = rollup->squeezed = 0;
}

void pg_rollup_free(pg_rollup *rollup) {
    pg_rollup_clear(rollup);
    for (uint32_t level = 0; level < PG_ROLLUP_LEVELS; level++)
        free(rollup->levels[level].buckets);
}

void pg_rollup_append(pg_rollup *rollup, uint32_t level, pg_bucket *bucket) {
    pg_rollup_level *list = &rollup->levels[level];
    if (list->end == list->room) {
        list->end -= list->first;
        if (list->first)
            memmove(list->buckets, list->buckets + list->first, list->end * sizeof(pg_bucket *));
        list->first = 0;
        list->room = 2 * list->end + 32;
        list->buckets = pg_realloc(list->buckets, list->room, sizeof(pg_bucket *));
    }
    list->buckets[list->end++] = bucket;
    rollup->bytes += pg_bucket_cost(bucket);
    rollup->count++;
}

pg_rollup_walk pg_rollup_walk_from(const pg_rollup *rollup, int64_t time) {
    for (uint32_t level = PG_ROLLUP_LEVELS - 1;; level--) {
        const pg_rollup_level *list = &rollup->levels[level];
        uint32_t low = list->first;
        for (uint32_t high = list->end; low < high;) {
            const uint32_t middle = (low + high) / 2;
            if (list->buckets[middle]->info.end <= time)
                low = middle + 1;
            else
                high = middle;
        }
        if (low < list->end || level == 0)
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

/* The end of the last bucket on this level before `index`, or else on an older one. */
static int64_t end_before(const pg_rollup *rollup, uint32_t level, uint32_t index) {
    for (; index == rollup->levels[level].first; index = rollup->levels[level].end)
        if (++level == PG_ROLLUP_LEVELS)
            return rollup->horizon;
    return rollup->levels[level].buckets[index - 1]->info.end;
}

static void merge(void *context, uint32_t index) {
    job *self = (job *)context + index;
    if (!self->made)
        self->made = pg_bucket_merge(self->sources, self->count, self->start, self->end);
}

/* Lists a level's spans from bucket `first` on that end by `due`, and returns how many. */
static uint32_t plan_merges(const pg_rollup *rollup, uint32_t level, uint32_t first, int64_t due, job *jobs,
                            uint64_t *bytes) {
    const pg_rollup_level *from = &rollup->levels[level];
    const int64_t span = level_table[level + 1].span;
    int64_t earliest = end_before(rollup, level, first);
    uint32_t count = 0;
    for (uint32_t stop = first; count < MOST_JOBS && first < from->end; first = stop) {
        const int64_t start = from->buckets[first]->info.start / span * span;
        if (start + span > due)
            break;
        for (; stop < from->end && from->buckets[stop]->info.start < start + span; stop++)
            *bytes += from->buckets[stop]->size;
        const pg_bucket *next = pg_rollup_next(&(pg_rollup_walk){rollup, level, stop});
        jobs[count] = (job){.sources = from->buckets + first,
                            .count = stop - first,
                            .start = PG_MAX(start, earliest),
                            .end = next ? PG_MIN(start + span, next->info.start) : start + span};
        earliest = jobs[count++].end;
    }
    return count;
}

/* Returns whether any job is left to be done. */
static bool take_early_merges(pg_rollup_level *list, job *jobs, uint32_t count) {
    bool any_left = false;
    for (job *wanted = jobs; wanted != jobs + count; wanted++) {
        for (; list->early && list->early->work.start < wanted->end; drop_early_merge(list)) {
            const job *early = &list->early->work;
            if (!wanted->made && early->start == wanted->start && early->end == wanted->end &&
                early->count == wanted->count &&
                memcmp((const void *)early->sources, (const void *)wanted->sources,
                       early->count * sizeof(pg_bucket *)) == 0)
                wanted->made = pg_bucket_retain(early->made);
        }
        any_left |= !wanted->made;
    }
    return any_left;
}

/* Merges a level's oldest buckets into the next level's, a span each. False where none is due, or where it
 * `may_wait` for more. */
static bool coarsen(pg_rollup *rollup, uint32_t level, int64_t due, bool may_wait) {
    pg_rollup_level *from = &rollup->levels[level];
    if (from->first == from->end || from->buckets[from->first]->info.end > due)
        return false;
    job jobs[MOST_JOBS];
    uint64_t bytes = 0;
    const uint32_t count = plan_merges(rollup, level, from->first, due, jobs, &bytes);
    if (count == 0 || (may_wait && bytes < OVERDUE_BYTES &&
                       due - jobs->start < OVERDUE_SPANS * level_table[level + 1].span))
        return false;
    pg_parallel_for(count, take_early_merges(from, jobs, count) && bytes >= SHARED_BYTES, merge, jobs);
    pg_ticket_lock_take(rollup->lock);
    for (const job *done = jobs; done != jobs + count; done++) {
        for (uint32_t index = 0; index < done->count; index++)
            discard(rollup, from->buckets[from->first++]);
        pg_rollup_append(rollup, level + 1, done->made);
    }
    pg_ticket_lock_release(rollup->lock);
    return true;
}

/* The first bucket of a level that is in no early merge, and that aging to `due` might leave there. */
static uint32_t first_unplanned(const pg_rollup *rollup, uint32_t level, int64_t due) {
    const pg_rollup_level *list = &rollup->levels[level];
    const int64_t span = level_table[level + 1].span;
    int64_t planned = due / span * span;
    for (const pg_early_merge *early = list->early; early; early = early->next)
        planned = PG_MAX(planned, early->work.end);
    uint32_t first = list->first;
    while (first < list->end && list->buckets[first]->info.start < planned)
        first++;
    return first;
}

/* A span that the next finer level may yet add to is not whole. */
void pg_rollup_plan_early_merges(const pg_rollup *rollup, int64_t now, int64_t later,
                                 pg_early_merges *merges) {
    merges->count = 0;
    for (uint32_t level = 0; level + 1 < PG_ROLLUP_LEVELS; level++) {
        const pg_rollup_level *list = &rollup->levels[level];
        const int64_t due =
            PG_MIN(due_at(level, (pg_history_age){later, 0}), end_before(rollup, level, list->end));
        uint32_t first = first_unplanned(rollup, level, due_at(level, (pg_history_age){now, 0}));
        job jobs[MOST_JOBS];
        uint64_t bytes = 0;
        for (uint32_t count; merges->count + MOST_JOBS <= PG_MOST_EARLY_MERGES &&
                             (count = plan_merges(rollup, level, first, due, jobs, &bytes));)
            for (const job *each = jobs; each != jobs + count; first += each++->count) {
                pg_early_merge *early = merges->list[merges->count++] =
                    pg_alloc(1, sizeof *early + each->count * sizeof(pg_bucket *));
                early->level = level;
                early->work = *each;
                early->work.sources = early->sources;
                for (uint32_t at = 0; at < each->count; at++)
                    early->sources[at] = pg_bucket_retain(each->sources[at]);
            }
    }
}

void pg_early_merge_make(pg_early_merge *early) {
    merge(&early->work, 0);
}

void pg_rollup_keep_early_merges(pg_rollup *rollup, const pg_early_merges *merges) {
    for (uint32_t at = 0; at < merges->count; at++) {
        pg_early_merge **last = &rollup->levels[merges->list[at]->level].early;
        while (*last)
            last = &(*last)->next;
        *last = merges->list[at];
    }
    /* The cap may have dropped their sources, and then nothing would call for them. */
    for (pg_rollup_level *list = rollup->levels; list != rollup->levels + PG_ROLLUP_LEVELS; list++)
        while (list->early && list->early->work.start < rollup->horizon)
            drop_early_merge(list);
}

/* Lets the oldest bucket go, if it ends by `time`. */
static bool drop_oldest(pg_rollup *rollup, int64_t time) {
    for (uint32_t level = PG_ROLLUP_LEVELS; level-- > 0;) {
        pg_rollup_level *list = &rollup->levels[level];
        if (list->first == list->end)
            continue;
        if (list->buckets[list->first]->info.end > time)
            return false;
        rollup->horizon = list->buckets[list->first]->info.end;
        discard(rollup, list->buckets[list->first++]);
        return true;
    }
    return false;
}

static void shrink(void *context, uint32_t index) {
    job *self = (job *)context + index;
    self->made = pg_bucket_shrink(*self->sources, self->entries);
}

/* Shrinks the oldest buckets that take more than an equal share to half of one, which leaves room for the
 * newest to stay whole. */
static bool shrink_oldest(pg_rollup *rollup) {
    const uint64_t equal_share = rollup->cap / rollup->count;
    const uint64_t excess = rollup->bytes - rollup->cap + rollup->cap / FREED_SHARE;
    const uint32_t entries = (uint32_t)PG_CLAMP(equal_share / 2 / ENTRY_BYTES, PG_FEWEST_ENTRIES, PG_PLACES);
    job jobs[MOST_JOBS];
    uint32_t count = 0;
    uint64_t bytes = 0;
    pg_rollup_walk walk = pg_rollup_walk_from(rollup, 0);
    for (pg_bucket *bucket; count < MOST_JOBS && bytes < excess && (bucket = pg_rollup_next(&walk));) {
        if (pg_bucket_cost(bucket) <= equal_share || bucket->mergeable <= PG_FEWEST_ENTRIES)
            continue;
        jobs[count++] =
            (job){.sources = &rollup->levels[walk.level].buckets[walk.index - 1],
                  .entries = PG_CLAMP(bucket->mergeable / 2, (uint32_t)PG_FEWEST_ENTRIES, entries)};
        bytes += bucket->size;
    }
    pg_parallel_for(count, bytes >= SHARED_BYTES, shrink, jobs);
    pg_ticket_lock_take(rollup->lock);
    for (const job *done = jobs; done != jobs + count; done++) {
        rollup->bytes += pg_bucket_cost(done->made) - pg_bucket_cost(*done->sources);
        rollup->squeezed = PG_MAX(rollup->squeezed, done->made->info.end);
        pg_bucket_release(*done->sources);
        *done->sources = done->made;
    }
    pg_ticket_lock_release(rollup->lock);
    return count > 0;
}

void pg_rollup_hold_cap(pg_rollup *rollup) {
    while (rollup->bytes > rollup->cap)
        if (!shrink_oldest(rollup)) {
            pg_ticket_lock_take(rollup->lock);
            drop_oldest(rollup, PG_FOREVER);
            rollup->squeezed = PG_MAX(rollup->squeezed, rollup->horizon);
            pg_ticket_lock_release(rollup->lock);
        }
}

static void grow_old(pg_rollup *rollup, pg_history_age age, bool may_wait) {
    const int64_t expired = age.present - level_table[PG_ROLLUP_LEVELS - 1].keep - HOUR;
    if (rollup->horizon < expired) {
        pg_ticket_lock_take(rollup->lock);
        while (drop_oldest(rollup, expired))
            continue;
        pg_ticket_lock_release(rollup->lock);
    }
    for (uint32_t level = 0; level + 1 < PG_ROLLUP_LEVELS; level++)
        while (coarsen(rollup, level, due_at(level, age), may_wait))
            continue;
    pg_rollup_hold_cap(rollup);
}

void pg_rollup_age(pg_rollup *rollup, int64_t now) {
    grow_old(rollup, (pg_history_age){now, 0}, true);
}

void pg_rollup_age_fully(pg_rollup *rollup, pg_history_age age) {
    grow_old(rollup, age, false);
}

static uint32_t level_of_age(int64_t time, pg_history_age age) {
    uint32_t level = 0;
    for (; level + 1 < PG_ROLLUP_LEVELS; level++) {
        const int64_t span = level_table[level + 1].span;
        if ((time / span + 1) * span > due_at(level, age))
            break;
    }
    return level;
}

int64_t pg_history_step(int64_t time, pg_history_age age) {
    return level_table[level_of_age(time, age)].span;
}

int64_t pg_history_first_tick(pg_history_age age) {
    const int64_t span = level_table[1].span;
    return PG_MAX(due_at(0, age), 0) / span * span;
}

pg_rollup_place pg_rollup_place_of(const pg_rollup *rollup, int64_t time, pg_history_age age) {
    pg_rollup_walk walk = pg_rollup_walk_from(rollup, time);
    const pg_rollup_walk found = walk;
    const pg_bucket *next = pg_rollup_next(&walk);
    if (next && next->info.start <= time)
        return (pg_rollup_place){found.level, found.index, next->info.start, next->info.end, true};
    /* It can be no finer than the next bucket, and no coarser than the one before. */
    uint32_t level = found.level;
    if (found.index == rollup->levels[level].first)
        for (const uint32_t wanted = level_of_age(time, age); level < wanted;) {
            level++;
            if (rollup->levels[level].first != rollup->levels[level].end)
                break;
        }
    const uint32_t index = level == found.level ? found.index : rollup->levels[level].end;
    const int64_t span = level_table[level].span, start = time / span * span;
    return (pg_rollup_place){level, index, PG_MAX(start, end_before(rollup, level, index)),
                             PG_MIN(start + span, next ? next->info.start : age.present), false};
}

void pg_rollup_add_at(pg_rollup *rollup, pg_rollup_place place, pg_delta delta) {
    pg_rollup_level *list = &rollup->levels[place.level];
    pg_bucket *parts[] = {pg_bucket_from_unsorted(delta, 0), place.taken ? list->buckets[place.index] : NULL};
    parts[0]->info.start = place.start;
    parts[0]->info.end = place.end;
    pg_bucket *sum =
        place.taken ? pg_bucket_merge(parts, 2, place.start, place.end) : pg_bucket_retain(parts[0]);
    pg_bucket_release(parts[0]);
    pg_ticket_lock_take(rollup->lock);
    if (place.taken) {
        rollup->bytes += pg_bucket_cost(sum) - pg_bucket_cost(parts[1]);
        list->buckets[place.index] = sum;
    } else {
        const uint32_t later = list->end - place.index;
        pg_rollup_append(rollup, place.level, sum);
        pg_bucket **at = list->buckets + list->end - 1 - later;
        memmove(at + 1, at, later * sizeof(pg_bucket *));
        *at = sum;
    }
    pg_ticket_lock_release(rollup->lock);
    pg_bucket_release(parts[1]);
}

void pg_rollup_move_back(pg_rollup *rollup, int64_t by) {
    while (drop_oldest(rollup, by))
        continue;
    pg_rollup_walk walk = pg_rollup_walk_from(rollup, 0);
    for (pg_bucket *bucket; (bucket = pg_rollup_next(&walk));) {
        bucket->info.start -= by;
        bucket->info.end -= by;
    }
    rollup->horizon = PG_MAX(rollup->horizon - by, 0);
    rollup->squeezed = PG_MAX(rollup->squeezed - by, 0);
    pg_gaps_move_back(&rollup->gaps, by, by);
}
