/* Counts ticks into totals and ewmas, and hands each finished one to the rollup. */
#include <stdlib.h>
#include <string.h>

#include "bucket_builder.h"
#include "model_state.h"
#include "portglow/base/parallel.h"

uint64_t pg_model_new_epoch(void) {
    static atomic_uint_fast64_t epochs;
    return atomic_fetch_add_explicit(&epochs, 1, memory_order_relaxed) + 1;
}

static pg_model *create_counters(void) {
    pg_model *model = pg_alloc(1, sizeof(pg_model));
    model->epoch = pg_model_new_epoch();
    model->present = pg_delta_sum_create();
    for (uint32_t ticks = 0; ticks < PG_EWMA_TICKS; ticks++)
        model->left[ticks] = (float)exp(-(double)ticks * PG_TICK_SECONDS / (double)PG_EWMA_SECONDS);
    return model;
}

pg_model *pg_model_create(uint64_t history_bytes) {
    pg_model *model = create_counters();
    model->rollup = &model->own_rollup;
    model->rollup->cap = history_bytes ? history_bytes : PG_HISTORY_BYTES;
    model->conversations = pg_conversation_history_create();
    return model;
}

pg_model *pg_model_create_overlay(pg_model *whole, int64_t since) {
    pg_model *overlay = create_counters();
    overlay->rollup = whole->rollup;
    overlay->conversations = whole->conversations;
    overlay->time = whole->time;
    pg_model_start_at(overlay, since);
    return overlay;
}

void pg_model_destroy(pg_model *model) {
    if (!model)
        return;
    if (!pg_model_is_overlay(model))
        pg_conversation_history_destroy(model->conversations);
    pg_rankings_destroy(model->rankings);
    pg_bucket_release(model->present_bucket);
    pg_delta_sum_destroy(model->spare);
    pg_delta_sum_destroy(model->present);
    pg_rollup_free(&model->own_rollup);
    free(model);
}

void pg_model_set_dense(pg_model *model) {
    pg_use_huge_pages(model->totals, sizeof model->totals + sizeof model->ewmas);
}

void pg_model_prepare_for_all_ports(pg_model *model) {
    enum { SMALLEST_PAGE = 4096 / sizeof(pg_counter) };
    pg_model_set_dense(model);
    for (uint32_t key = PG_KEY_PORTS; key < pg_key_port(PG_TRANSPORT_SCTP, PG_SIDE_SRC, 0);
         key += SMALLEST_PAGE)
        __atomic_fetch_add(&model->totals[key].packets, 0, __ATOMIC_RELAXED);
}

void pg_model_set_cap(pg_model *model, uint64_t history_bytes) {
    model->rollup->cap = history_bytes;
    pg_rollup_hold_cap(model->rollup);
}

static void drop_present_bucket(pg_model *model) {
    pg_bucket_release(model->present_bucket);
    model->present_bucket = NULL;
}

void pg_model_clear_counters(pg_model *model) {
    for (uint32_t page = 0; page < PG_PAGES; page++)
        if (model->page_versions[page]) {
            memset(&model->totals[page * PG_PAGE_KEYS], 0, PG_PAGE_KEYS * sizeof(pg_counter));
            memset(&model->ewmas[page * PG_PAGE_KEYS], 0, PG_PAGE_KEYS * sizeof(pg_ewma));
            memset(&model->carried[page * PG_PAGE_KEYS], 0, PG_PAGE_KEYS * sizeof(pg_rate));
            model->page_versions[page] = 0;
        }
    pg_delta_sum_clear(model->present);
    drop_present_bucket(model);
    model->epoch = pg_model_new_epoch();
    model->version++;
}

void pg_model_advance_counters(pg_model *model, int64_t time) {
    if (time <= model->time)
        return;
    time = PG_MIN(time, PG_LATEST_TIME);
    pg_ticket_lock *lock = model->own_rollup.lock;
    const int64_t tick = model->time / PG_TICK;
    const pg_delta finished = time / PG_TICK != tick ? pg_delta_sum_get(model->present) : (pg_delta){0};
    pg_bucket *bucket =
        finished.count && !pg_model_is_overlay(model) ? pg_bucket_from_unsorted(finished, tick) : NULL;
    pg_delta_sum *full = lock && finished.count > PG_KEYS_A_HOLD ? model->present : NULL;
    if (full && !model->spare)
        model->spare = pg_delta_sum_create();

    pg_ticket_lock_take(lock);
    if (bucket)
        pg_rollup_append(model->rollup, 0, bucket);
    if (full)
        model->present = model->spare;
    if (finished.count) {
        pg_delta_sum_clear(model->present);
        drop_present_bucket(model);
    }
    model->time = time;
    pg_ticket_lock_release(lock);
    if (full)
        pg_delta_sum_clear(model->spare = full);
    if (bucket)
        pg_rollup_age(model->rollup, (tick + 1) * PG_TICK);
}

void pg_model_advance(pg_model *model, int64_t time) {
    pg_model_advance_counters(model, time);
    if (!pg_model_is_overlay(model))
        pg_conversation_history_advance(model->conversations, model->time);
}

void pg_model_resume(pg_model *model, int64_t time, int64_t origin) {
    pg_gaps *gaps = &model->rollup->gaps;
    const int64_t stopped = model->time;
    const pg_delta last = pg_delta_sum_get(model->present); /* the only keys that loading gives an ewma */
    model->version++;
    for (uint32_t at = 0; at < last.count; at++) {
        model->ewmas[last.entries[at].key] = (pg_ewma){0};
        pg_model_touch(model, last.entries[at].key);
    }
    pg_model_advance(model, time);
    pg_gaps_move_back(gaps, 0, model->rollup->horizon);
    /* A tick that holds packets keeps some time for them. */
    const int64_t from = stopped + (last.count && stopped % PG_TICK == 0);
    if (from < model->time)
        pg_gaps_add(gaps, (pg_gap){from, model->time, origin});
    model->counted_from = model->time;
    pg_conversation_history_resume(model->conversations, model->time, origin);
}

void pg_model_start_at(pg_model *model, int64_t time) {
    model->counted_from = time;
    model->since = pg_tick_ceiling(time);
}

void pg_model_set_counted_to(pg_model *model, int64_t time) {
    model->lead = time - model->time;
}

static inline void set_ewma(pg_model *model, uint32_t key, int64_t tick, pg_counter sum, float gain) {
    pg_ewma *ewma = &model->ewmas[key];
    if (ewma->tick != tick)
        model->carried[key] = pg_model_carry(model, *ewma, tick);
    *ewma = pg_ewma_after(model->carried[key], sum, gain, tick);
    pg_model_touch(model, key);
}

void pg_model_count(pg_model *model, pg_delta delta) {
    const int64_t tick = model->time / PG_TICK;
    const float gain = pg_model_gain(model);
    model->version++;
    drop_present_bucket(model);
    pg_delta_sum_add(model->present, delta);
    for (const pg_counter_update *entry = delta.entries; entry != delta.entries + delta.count; entry++) {
        set_ewma(model, entry->key, tick, pg_delta_sum_counter(model->present, entry->key), gain);
        pg_counter_add(&model->totals[entry->key], entry->counter);
    }
}

/* From the end, where the keys that sum all packets are, so that readers see no part above its whole. */
void pg_model_add(pg_model *model, int64_t tick, pg_delta delta) {
    pg_model_advance(model, PG_CLAMP(tick, 0, PG_LATEST_TIME / PG_TICK) * PG_TICK);
    while (delta.count > 0) {
        const uint32_t count = PG_MIN(delta.count, (uint32_t)PG_KEYS_A_HOLD);
        delta.count -= count;
        pg_ticket_lock_take(model->own_rollup.lock);
        pg_model_count(model, (pg_delta){delta.entries + delta.count, count});
        pg_ticket_lock_release(model->own_rollup.lock);
    }
}

typedef struct totals_addition {
    pg_model *model;
    pg_delta delta;
    uint32_t parts;
} totals_addition;

/* Parts may share a page. */
static void add_part_of_totals(void *context, uint32_t part) {
    const totals_addition *job = context;
    pg_model *model = job->model;
    const uint64_t count = job->delta.count, version = model->version;
    const pg_counter_update *const end = job->delta.entries + count * (part + 1) / job->parts;
    for (const pg_counter_update *entry = job->delta.entries + count * part / job->parts; entry < end;
         entry++) {
        pg_counter_add(&model->totals[entry->key], entry->counter);
        __atomic_store_n(&model->page_versions[entry->key / PG_PAGE_KEYS], version, __ATOMIC_RELAXED);
    }
}

void pg_model_add_totals(pg_model *model, pg_delta delta) {
    enum { ENTRIES_A_PART = 4 * PG_KEYS_A_HOLD };
    totals_addition job = {model, delta, delta.count / ENTRIES_A_PART + 1};
    pg_ticket_lock_take(model->own_rollup.lock);
    model->version++;
    pg_parallel_for(job.parts, true, add_part_of_totals, &job);
    pg_ticket_lock_release(model->own_rollup.lock);
}

void pg_model_set_summed(pg_model *model, bool summed) {
    model->version += summed != model->summed;
    model->summed = summed;
}

bool pg_model_is_summed(const pg_model *model) {
    return model->summed;
}

int64_t pg_model_time(const pg_model *model) {
    return model->time;
}

int64_t pg_model_since(const pg_model *model) {
    return model->since;
}

int64_t pg_model_earliest(const pg_model *model) {
    const int64_t earliest = PG_MAX(model->since, model->rollup->horizon);
    pg_rollup_walk walk = pg_rollup_walk_from(model->rollup, earliest);
    const pg_bucket *first = pg_rollup_next(&walk);
    /* A wall's time begins with a gap, for the probes' past to be filled in. */
    const pg_gaps *gaps = &model->rollup->gaps;
    if (gaps->count && gaps->list->from == 0 && gaps->list->to > earliest &&
        !(first && first->info.start < earliest))
        return PG_MIN(first ? PG_MIN(first->info.start, gaps->list->to) : gaps->list->to, model->time);
    /* A bucket that has come to straddle an overlay's start belongs to neither side. */
    return PG_MIN(first && first->info.start < earliest ? first->info.end : earliest, model->time);
}

const pg_counter *pg_model_totals(const pg_model *model) {
    return model->totals;
}

const pg_ewma *pg_model_ewmas(const pg_model *model) {
    return model->ewmas;
}

pg_conversation_history *pg_model_conversations(const pg_model *model) {
    return model->conversations;
}

pg_delta pg_model_present_tick(const pg_model *model) {
    return pg_delta_sum_get(model->present);
}

pg_bucket_info pg_model_describe_present(const pg_model *model) {
    const int64_t start = model->time / PG_TICK * PG_TICK;
    pg_bucket_info info = {.start = start, .end = start + PG_TICK};
    for (uint32_t key = PG_KEY_PROTO_CLASSES; key <= PG_LAST_KEY_PROTO_CLASSES; key++)
        pg_counter_add(&info.transport[pg_key_to_proto_class(key).transport],
                       pg_delta_sum_counter(model->present, key));
    for (uint32_t key = PG_KEY_LINKS; key <= PG_LAST_KEY_LINKS; key++)
        info.direction_bytes[(key - PG_KEY_LINKS) % PG_DIRECTIONS] +=
            pg_delta_sum_counter(model->present, key).bytes;
    return info;
}

bool pg_model_gave_up_detail(const pg_model *model) {
    const int64_t squeezed = model->rollup->squeezed;
    return squeezed > model->since && squeezed > model->time - PG_HISTORY_SPAN;
}

bool pg_model_is_from_history(const pg_model *model) {
    return model->from_history;
}

bool pg_model_changed_pages(const pg_model *model, pg_change_cursor *cursor, uint32_t pages[PG_PAGES],
                            uint32_t *count) {
    const bool follows = cursor->epoch == model->epoch;
    const uint64_t known = follows ? cursor->version : 0;
    *count = 0;
    for (uint32_t page = 0; known != model->version && page < PG_PAGES; page++)
        if (model->page_versions[page] > known)
            pages[(*count)++] = page;
    *cursor = (pg_change_cursor){model->epoch, model->version};
    return follows;
}

void pg_model_history(pg_model *model, int64_t from, int64_t to,
                      void (*visit)(void *context, const pg_bucket *bucket), void *context) {
    /* The rollup of an overlay may run on past its time. */
    const int64_t present = model->time / PG_TICK * PG_TICK;
    pg_rollup_walk walk = pg_rollup_walk_from(model->rollup, from);
    for (const pg_bucket *bucket;
         (bucket = pg_rollup_next(&walk)) && bucket->info.start < PG_MIN(to, present);)
        if (bucket->info.start >= model->since)
            visit(context, bucket);

    const pg_delta delta = pg_delta_sum_get(model->present);
    if (delta.count == 0 || present >= to || present + PG_TICK <= from)
        return;
    if (!model->present_bucket)
        model->present_bucket = pg_bucket_from_unsorted(delta, present / PG_TICK);
    visit(context, model->present_bucket);
}
