/* The past of live input. Totals are the present ones less the buckets since; ewmas come from playing the
 * buckets of the seconds before. A bucket longer than a tick plays at an even rate. */
#include <stdlib.h>

#include "bucket_builder.h"
#include "model_state.h"
#include "rewind.h"

#define LEAD_IN (10 * (int64_t)PG_EWMA_SECONDS * PG_SECOND)

enum { STEP_KEYS = 1 << 19 /* worked on in one call */ };

struct pg_rewind {
    pg_model *front, *overlay;
    bool built;        /* false while the overlay is still the copy that it began as */
    int64_t played;    /* the overlay counts history up to here */
    int64_t run_start; /* of the run that it was built to show; earlier buckets give no rates */
    uint64_t partial;  /* the identity of the bucket that `played` falls inside, if any */

    /* Buckets still to be taken off the totals, or NULL. They are held, since the rollup moves on between
     * calls. */
    pg_bucket **later;
    uint32_t later_count;
    pg_counter *totals; /* the front's, when those buckets were listed */
    int64_t listed_from;
};

pg_rewind *pg_rewind_create(pg_model *front) {
    pg_rewind *rewind = pg_alloc(1, sizeof(pg_rewind));
    rewind->front = front;
    rewind->overlay = pg_model_create_overlay(front, front->since);
    pg_snapshot *copy = pg_snapshot_take(front);
    pg_snapshot_restore(copy, rewind->overlay);
    pg_snapshot_destroy(copy);
    return rewind;
}

static void end_rebuild(pg_rewind *rewind) {
    while (rewind->later_count > 0)
        pg_bucket_release(rewind->later[--rewind->later_count]);
    free(rewind->later);
    free(rewind->totals);
    rewind->later = NULL;
    rewind->totals = NULL;
}

void pg_rewind_destroy(pg_rewind *rewind) {
    if (!rewind)
        return;
    end_rebuild(rewind);
    pg_model_destroy(rewind->overlay);
    free(rewind);
}

pg_model *pg_rewind_model(const pg_rewind *rewind) {
    return rewind->overlay;
}

/* Of `parts` even parts of a counter, those in [from, to). All the parts add up to it exactly. */
static pg_counter portion(pg_counter counter, uint64_t from, uint64_t to, uint64_t parts) {
    if (to - from == parts)
        return counter;
    return (pg_counter){pg_even_share(counter.packets, to, parts) -
                            pg_even_share(counter.packets, from, parts),
                        pg_even_share(counter.bytes, to, parts) - pg_even_share(counter.bytes, from, parts)};
}

typedef void key_visitor(pg_rewind *rewind, uint32_t key, pg_counter counter, const void *context);

/* Spreads each block over those of its keys that have ever counted a packet. Returns the keys looked at. */
static uint64_t for_each_key(pg_rewind *rewind, const pg_bucket *bucket, key_visitor *visit,
                             const void *context) {
    const pg_counter *ever = rewind->front->totals;
    uint64_t work = 0;
    pg_bucket_reader reader = pg_bucket_read_from(bucket, 0);
    for (pg_bucket_entry entry; pg_bucket_entry_read(&reader, &entry);) {
        const pg_run run = pg_bucket_entry_run(&entry, bucket->shift);
        uint64_t keys = 0, done = 0;
        for (uint32_t key = run.key; key < run.key + run.width; key++)
            keys += ever[key].packets > 0;
        for (uint32_t key = run.key; done < keys; key++)
            if (ever[key].packets) {
                visit(rewind, key, portion(run.counter, done, done + 1, keys), context);
                done++;
            }
        work += run.width;
    }
    return work;
}

static void take_off(pg_rewind *rewind, uint32_t key, pg_counter counter, const void *context) {
    (void)context;
    pg_counter *total = &rewind->totals[key];
    total->packets -= PG_MIN(total->packets, counter.packets);
    total->bytes -= PG_MIN(total->bytes, counter.bytes);
}

static void begin_rebuild(pg_rewind *rewind, int64_t time) {
    const pg_model *front = rewind->front;
    rewind->totals = pg_copy(front->totals, sizeof front->totals);
    rewind->later = pg_alloc(front->rollup->count + 1, sizeof(pg_bucket *));
    rewind->later[rewind->later_count++] = pg_bucket_from_unsorted(pg_delta_sum_get(front->present), 0);
    rewind->run_start = pg_gaps_run_start(&front->rollup->gaps, time);
    rewind->listed_from = PG_MAX(time - LEAD_IN, pg_model_earliest(front)) / PG_TICK * PG_TICK;
    pg_rollup_walk walk = pg_rollup_walk_from(front->rollup, rewind->listed_from);
    for (pg_bucket *bucket; (bucket = pg_rollup_next(&walk));) {
        rewind->listed_from = PG_MIN(rewind->listed_from, bucket->info.start);
        rewind->later[rewind->later_count++] = pg_bucket_retain(bucket);
    }
}

static void go_on_rebuilding(pg_rewind *rewind) {
    uint32_t first = rewind->later_count - 1;
    for (uint64_t work = 0; first > 0 && work <= STEP_KEYS;)
        work += rewind->later[--first]->entries;
    pg_bucket *sum = pg_bucket_merge(rewind->later + first, rewind->later_count - first, 0, 0);
    while (rewind->later_count > first)
        pg_bucket_release(rewind->later[--rewind->later_count]);
    rewind->later[rewind->later_count++] = sum;
    if (first > 0)
        return;
    for_each_key(rewind, sum, take_off, NULL);

    pg_model *overlay = rewind->overlay;
    pg_model_clear_counters(overlay);
    for (uint32_t key = 0; key < PG_KEYS; key++)
        if (rewind->totals[key].packets) {
            overlay->totals[key] = rewind->totals[key];
            pg_model_touch(overlay, key);
        }
    overlay->time = rewind->played = rewind->listed_from;
    overlay->lead = 0;
    overlay->counted_from = PG_MIN(pg_model_earliest(rewind->front), rewind->listed_from);
    rewind->partial = 0;
    rewind->built = overlay->from_history = true;
    end_rebuild(rewind);
}

/* The ticks [from, to) of a bucket of `ticks`, not counting gaps. */
typedef struct tick_range {
    uint64_t from, to, ticks;
    int64_t last_tick;
    float gain; /* what one packet of the whole bucket adds to an EWMA by the end of the range */
} tick_range;

static void play_key(pg_rewind *rewind, uint32_t key, pg_counter counter, const void *context) {
    const tick_range *part = context;
    pg_model *overlay = rewind->overlay;
    pg_ewma *ewma = &overlay->ewmas[key];
    const float left = pg_model_left(overlay, part->last_tick - ewma->tick);
    *ewma = (pg_ewma){{ewma->rate.packets * left + (float)counter.packets * part->gain,
                       ewma->rate.bytes * left + (float)counter.bytes * part->gain},
                      part->last_tick};
    pg_counter_add(&overlay->totals[key], portion(counter, part->from, part->to, part->ticks));
    pg_model_touch(overlay, key);
}

static uint64_t ticks_before(const pg_gaps *gaps, const pg_bucket_info *info, int64_t time) {
    const uint64_t ticks =
        (uint64_t)(pg_tick_ceiling(pg_gaps_time_outside(gaps, info->start, time)) / PG_TICK);
    return PG_MAX(ticks, (uint64_t)(time == info->end));
}

static uint64_t play_bucket(pg_rewind *rewind, const pg_bucket *bucket, int64_t time) {
    const pg_bucket_info *info = &bucket->info;
    const int64_t from = PG_MAX(rewind->played, info->start), to = PG_MIN(time, info->end);
    const pg_gaps *gaps = &rewind->front->rollup->gaps;
    const double seconds =
        (double)PG_MAX(pg_gaps_time_outside(gaps, info->start, info->end), 1) / (double)PG_SECOND;
    const tick_range part = {ticks_before(gaps, info, from), ticks_before(gaps, info, to),
                             ticks_before(gaps, info, info->end), to / PG_TICK - 1,
                             (float)(pg_ewma_weight(PG_MAX(from, rewind->run_start), to) / seconds)};
    rewind->overlay->version++;
    rewind->overlay->time = rewind->played = to;
    rewind->overlay->lead = 0;
    rewind->partial = to < info->end ? info->identity : 0;
    return for_each_key(rewind, bucket, play_key, &part);
}

/* False where coarsening has merged what was played with what was not. */
static bool can_play_on(const pg_rewind *rewind, int64_t time) {
    if (!rewind->built || time < rewind->played || rewind->played < rewind->front->rollup->horizon ||
        rewind->run_start != pg_gaps_run_start(&rewind->front->rollup->gaps, time))
        return false;
    pg_rollup_walk walk = pg_rollup_walk_from(rewind->front->rollup, rewind->played);
    const pg_bucket *next = pg_rollup_next(&walk);
    if (!next || time == rewind->played)
        return true;
    /* Over a long way, summing buckets is far quicker than playing them. */
    const bool far = time - rewind->played > 2 * LEAD_IN && next->info.end < time - 2 * LEAD_IN;
    return !far && (next->info.start >= rewind->played || next->info.identity == rewind->partial);
}

bool pg_rewind_move(pg_rewind *rewind, int64_t time) {
    time = PG_CLAMP(time, pg_model_earliest(rewind->front), rewind->front->time);
    const int64_t whole = time / PG_TICK * PG_TICK;
    if (!rewind->later && !rewind->built && whole == rewind->overlay->time / PG_TICK * PG_TICK) {
        const int64_t copied_at = rewind->overlay->time + rewind->overlay->lead;
        rewind->overlay->time = time;
        pg_model_set_counted_to(rewind->overlay, copied_at);
        return true;
    }
    if (!rewind->later && !can_play_on(rewind, whole))
        begin_rebuild(rewind, whole);
    if (rewind->later) {
        go_on_rebuilding(rewind);
        return false;
    }
    uint64_t work = 0;
    pg_rollup_walk walk = pg_rollup_walk_from(rewind->front->rollup, rewind->played);
    for (const pg_bucket *bucket;
         rewind->played < whole && (bucket = pg_rollup_next(&walk)) && bucket->info.start < whole;) {
        if (work > STEP_KEYS)
            return false;
        work += play_bucket(rewind, bucket, whole);
    }
    rewind->played = whole;
    rewind->overlay->time = time;
    pg_model_set_counted_to(rewind->overlay, whole);
    return true;
}
