/* Adds whole ticks to a model, for input that comes flat out. With a whole tick at hand, neither the present
 * sum nor the carried rates are needed. The work is a cache miss or two for each entry, so ranges of keys are
 * shared among threads. */
#include "model_state.h"
#include "portglow/base/parallel.h"

enum {
    ENTRIES_A_RANGE = 8192,
    RANGES_A_HOLD = 16, /* of the readers' lock */
    TICKS_A_GROUP = 128,
    MOST_RANGES = PG_KEYS / ENTRIES_A_RANGE + 1,
    TICKS_WORTH_SHARING = 20,    /* whose conversations are merged beside the counting */
    ENTRIES_WORTH_SHARING = 256, /* a tick, for the counters' history too */
    PREFETCH_AHEAD = 16
};

typedef struct tick_group {
    pg_model *model;
    const pg_whole_tick *ticks;
    uint32_t count;
    uint32_t first_range;                 /* of this hold */
    uint32_t first_keys[MOST_RANGES + 1]; /* of each range; whole pages */
} tick_group;

/* Each tick's first entry from `key` on. Other cores wrote the entries, so the searches go side by side and
 * their cache misses overlap. */
static void find_firsts(const tick_group *group, uint32_t key, const pg_counter_update **firsts) {
    uint32_t left[TICKS_A_GROUP], any_left = 0;
    for (uint32_t at = 0; at < group->count; at++) {
        firsts[at] = group->ticks[at].delta.entries;
        any_left |= left[at] = key ? group->ticks[at].delta.count : 0;
    }
    for (; any_left; any_left /= 2)
        for (uint32_t at = 0; at < group->count; at++)
            if (left[at]) {
                const uint32_t half = left[at] / 2;
                firsts[at] += (size_t)(firsts[at][half].key < key) * (left[at] - half);
                left[at] = half;
            }
}

static void count_range(void *context, uint32_t range) {
    const tick_group *group = context;
    pg_model *model = group->model;
    const float gain = pg_model_gain(model);
    const uint64_t version = model->version;
    const pg_counter_update *firsts[TICKS_A_GROUP], *ends[TICKS_A_GROUP];
    find_firsts(group, group->first_keys[group->first_range + range], firsts);
    find_firsts(group, group->first_keys[group->first_range + range + 1], ends);
    for (uint32_t at = 0; at < group->count; at++) {
        const int64_t tick = group->ticks[at].bucket->info.start / PG_TICK;
        const uint32_t next = PG_MIN(at + 1, group->count - 1);
        const pg_counter_update *const end = ends[at], *coming = firsts[next];
        for (const pg_counter_update *entry = firsts[at]; entry != end; entry++) {
            const uint32_t key = entry->key, ahead = entry[PG_MIN(PREFETCH_AHEAD, end - entry - 1)].key;
            __builtin_prefetch(coming);
            coming += coming != ends[next];
            __builtin_prefetch(&model->ewmas[ahead], 1);
            __builtin_prefetch(&model->totals[ahead], 1);
            model->ewmas[key] =
                pg_ewma_after(pg_model_carry(model, model->ewmas[key], tick), entry->counter, gain, tick);
            pg_counter_add(&model->totals[key], entry->counter);
            model->page_versions[key / PG_PAGE_KEYS] = version;
        }
    }
}

/* The first tick is taken to show how the keys of all are spread. Only a lone tick needs several holds, which
 * go from the end as in pg_model_add. */
static void count_group(pg_model *model, const pg_whole_tick *ticks, uint32_t count, uint32_t entries) {
    const uint32_t ranges = (entries + ENTRIES_A_RANGE - 1) / ENTRIES_A_RANGE;
    tick_group group = {model, ticks, count, 0, {0}};
    for (uint32_t range = 1; range < ranges; range++)
        group.first_keys[range] =
            ticks->delta.entries[ticks->delta.count * range / ranges].key / PG_PAGE_KEYS * PG_PAGE_KEYS;
    group.first_keys[ranges] = PG_KEYS;
    for (uint32_t end = ranges; end > 0; end = group.first_range) {
        group.first_range = end - PG_MIN(end, (uint32_t)RANGES_A_HOLD);
        pg_ticket_lock_take(model->own_rollup.lock);
        model->version++;
        pg_parallel_for(end - group.first_range, true, count_range, &group);
        if (group.first_range == 0)
            model->time = ticks[count - 1].bucket->info.end;
        pg_ticket_lock_release(model->own_rollup.lock);
    }
}

/* History goes first, since readers look no further into it than the model's time. */
static void count_ticks(pg_model *model, const pg_whole_tick *ticks, uint32_t count) {
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        uint32_t entries = 0;
        for (; end < PG_MIN(count, first + TICKS_A_GROUP) &&
               (end == first || entries + ticks[end].delta.count <= RANGES_A_HOLD * ENTRIES_A_RANGE);
             end++) {
            entries += ticks[end].delta.count;
            if (pg_model_is_overlay(model))
                continue;
            pg_ticket_lock_take(model->own_rollup.lock);
            pg_rollup_append(model->rollup, 0, pg_bucket_retain(ticks[end].bucket));
            pg_ticket_lock_release(model->own_rollup.lock);
            pg_rollup_age(model->rollup, ticks[end].bucket->info.end);
        }
        count_group(model, ticks + first, end - first, entries);
    }
}

typedef struct addition {
    pg_model *model;
    const pg_whole_tick *ticks;
    uint32_t count;
    pg_early_merges merges;
} addition;

enum { COUNTING, CONVERSATIONS, FIRST_MERGE };

static void do_part(void *context, uint32_t part) {
    const addition *all = context;
    if (part == COUNTING)
        count_ticks(all->model, all->ticks, all->count);
    else if (part >= FIRST_MERGE)
        pg_early_merge_make(all->merges.list[part - FIRST_MERGE]);
    else if (!pg_model_is_overlay(all->model))
        pg_conversation_history_advance(all->model->conversations,
                                        all->ticks[all->count - 1].bucket->info.end);
}

/* While these ticks are counted, other threads make the merges that half as many again will call for. */
void pg_model_add_ticks(pg_model *model, const pg_whole_tick *ticks, uint32_t count) {
    const int64_t end = ticks[count - 1].bucket->info.end;
    const bool shared = count >= TICKS_WORTH_SHARING;
    addition all = {.model = model, .ticks = ticks, .count = count};
    pg_model_advance_counters(model, ticks->bucket->info.start);
    if (shared && !pg_model_is_overlay(model) && ticks->delta.count >= ENTRIES_WORTH_SHARING)
        pg_rollup_plan_early_merges(model->rollup, end, pg_time_sum(end, count * PG_TICK * 3 / 2),
                                    &all.merges);
    pg_parallel_for(FIRST_MERGE + all.merges.count, shared, do_part, &all);
    pg_rollup_keep_early_merges(model->rollup, &all.merges);
}
