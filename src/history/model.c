/* Counts ticks into totals and fades, and hands each finished one to the tiers. */
#include <stdlib.h>
#include <string.h>

#include "model_state.h"

#define TICK_SECONDS ((double)PG_TICK / (double)PG_SECOND)

enum { KEYS_A_HOLD = 8192 /* of the readers' lock: about a tenth of a millisecond */ };

static pg_model *create_counters(void) {
    pg_model *model = pg_alloc(1, sizeof(pg_model));
    model->present = pg_tally_create();
    for (uint32_t ticks = 0; ticks < PG_FADE_TICKS; ticks++)
        model->left[ticks] = (float)exp(-(double)ticks * TICK_SECONDS / (double)PG_FADE_SECONDS);
    return model;
}

pg_model *pg_model_create(uint64_t history_bytes) {
    pg_model *model = create_counters();
    model->tiers = &model->own_tiers;
    pg_tiers_init(model->tiers, history_bytes ? history_bytes : PG_HISTORY_BYTES);
    return model;
}

pg_model *pg_model_create_view(pg_model *whole, int64_t since) {
    pg_model *view = create_counters();
    view->tiers = whole->tiers;
    view->time = whole->time;
    view->since = (since + PG_TICK - 1) / PG_TICK * PG_TICK;
    return view;
}

void pg_model_destroy(pg_model *model) {
    if (!model)
        return;
    pg_rankings_destroy(model->rankings);
    pg_slice_release(model->present_slice);
    pg_mixer_destroy(model->present_mixer);
    pg_tally_destroy(model->spare);
    pg_tally_destroy(model->present);
    pg_tiers_free(&model->own_tiers);
    free(model);
}

void pg_model_set_cap(pg_model *model, uint64_t history_bytes) {
    model->tiers->cap = history_bytes;
    pg_tiers_hold_cap(model->tiers);
}

void pg_model_set_guard(pg_model *model, pg_guard guard) {
    model->own_tiers.guard = guard;
}

static void drop_present_slice(pg_model *model) {
    pg_slice_release(model->present_slice);
    model->present_slice = NULL;
}

void pg_model_clear_counters(pg_model *model) {
    for (uint32_t page = 0; page < PG_PAGES; page++)
        if (model->page_versions[page]) {
            memset(&model->totals[page * PG_PAGE_KEYS], 0, PG_PAGE_KEYS * sizeof(pg_cell));
            memset(&model->fades[page * PG_PAGE_KEYS], 0, PG_PAGE_KEYS * sizeof(pg_fade));
            memset(&model->carried[page * PG_PAGE_KEYS], 0, PG_PAGE_KEYS * sizeof(pg_rate));
            model->page_versions[page] = 0;
        }
    pg_tally_clear(model->present);
    drop_present_slice(model);
    model->cursor = 0;
    model->version++;
}

void pg_model_advance(pg_model *model, int64_t time) {
    if (time <= model->time)
        return;
    time = PG_MIN(time, PG_LATEST_TIME);
    const pg_guard *guard = &model->own_tiers.guard;
    const pg_delta finished =
        time / PG_TICK != model->time / PG_TICK ? pg_tally_sum(model->present) : (pg_delta){0};
    if (finished.count && !pg_model_is_view(model))
        pg_tiers_add_tick(model->tiers, model->time / PG_TICK, finished);
    pg_tally *full = guard->lock && finished.count > KEYS_A_HOLD ? model->present : NULL;
    if (full && !model->spare)
        model->spare = pg_tally_create();

    pg_guard_lock(guard);
    if (full)
        model->present = model->spare;
    if (finished.count) {
        pg_tally_clear(model->present);
        drop_present_slice(model);
    }
    model->time = time;
    pg_guard_unlock(guard);
    if (full)
        pg_tally_clear(model->spare = full);
}

/* `sum` is all that the key has counted in `tick`. */
static inline void set_fade(pg_model *model, uint32_t key, int64_t tick, pg_cell sum, float gain) {
    pg_fade *fade = &model->fades[key];
    pg_rate *carried = &model->carried[key];
    if (fade->tick != tick)
        *carried = pg_model_carry(model, *fade, tick);
    *fade = (pg_fade){
        {carried->packets + (float)sum.packets * gain, carried->bytes + (float)sum.bytes * gain}, tick};
    pg_model_touch(model, key);
}

/* With this gain, steady traffic settles at its true rate. */
static float gain_of(const pg_model *model) {
    return (1.0f - model->left[1]) / (float)TICK_SECONDS;
}

void pg_model_count(pg_model *model, pg_delta delta) {
    const int64_t tick = model->time / PG_TICK;
    const float gain = gain_of(model);
    model->version++;
    drop_present_slice(model);
    pg_tally_add(model->present, delta);
    for (const pg_entry *entry = delta.entries; entry != delta.entries + delta.count; entry++) {
        set_fade(model, entry->key, tick, pg_tally_cell(model->present, entry->key), gain);
        pg_cell_add(&model->totals[entry->key], entry->cell);
    }
}

void pg_model_count_slice(pg_model *model, const pg_slice *slice) {
    const pg_delta counted = pg_tally_sum(model->present);
    for (const pg_entry *entry = counted.entries; entry != counted.entries + counted.count; entry++) {
        model->totals[entry->key].packets -= entry->cell.packets;
        model->totals[entry->key].bytes -= entry->cell.bytes;
    }
    pg_tally_clear(model->present);
    drop_present_slice(model);
    model->version++;
    const int64_t tick = slice->info.start / PG_TICK;
    const float gain = gain_of(model);
    pg_row_reader reader = pg_slice_read_from(slice, 0);
    for (pg_row row; pg_row_read(&reader, &row);) {
        set_fade(model, row.place, tick, row.cell, gain);
        pg_cell_add(&model->totals[row.place], row.cell);
    }
    model->time = slice->info.end;
}

/* From the end, where the keys that sum all packets are, so that readers see no part above its whole. */
void pg_model_add(pg_model *model, int64_t tick, pg_delta delta) {
    pg_model_advance(model, PG_CLAMP(tick, 0, PG_LATEST_TIME / PG_TICK) * PG_TICK);
    for (uint32_t left = delta.count; left > 0;) {
        const uint32_t count = PG_MIN(left, (uint32_t)KEYS_A_HOLD);
        left -= count;
        pg_guard_lock(&model->own_tiers.guard);
        pg_model_count(model, (pg_delta){delta.entries + left, count});
        pg_guard_unlock(&model->own_tiers.guard);
    }
}

int64_t pg_model_time(const pg_model *model) {
    return model->time;
}

int64_t pg_model_earliest(const pg_model *model) {
    const int64_t earliest = PG_MAX(model->since, model->tiers->horizon);
    pg_tiers_walk walk = pg_tiers_walk_from(model->tiers, earliest);
    const pg_slice *first = pg_tiers_next(&walk);
    /* A slice that has come to straddle a view's start belongs to neither side. */
    return PG_MIN(first && first->info.start < earliest ? first->info.end : earliest, model->time);
}

const pg_cell *pg_model_totals(const pg_model *model) {
    return model->totals;
}

const pg_fade *pg_model_fades(const pg_model *model) {
    return model->fades;
}

pg_delta pg_model_present_tick(const pg_model *model) {
    return pg_tally_sum(model->present);
}

bool pg_model_gave_up_detail(const pg_model *model) {
    const int64_t squeezed = model->tiers->squeezed;
    return squeezed > model->since && squeezed > model->time - PG_HISTORY_SPAN;
}

uint64_t pg_model_history_bytes(const pg_model *model) {
    return model->tiers->bytes;
}

bool pg_model_changes(pg_model *model, uint64_t *cursor, const uint32_t **keys, uint32_t *count) {
    static atomic_uint_fast64_t cursors;
    const bool listed = *cursor != 0 && *cursor == model->cursor;
    *cursor = model->cursor = atomic_fetch_add_explicit(&cursors, 1, memory_order_relaxed) + 1;
    *keys = model->changes;
    *count = listed ? model->change_count : 0;
    for (uint32_t index = 0; index < model->change_count; index++)
        model->changed[model->changes[index] / PG_PAGE_KEYS] = 0;
    model->change_count = 0;
    return listed;
}

void pg_model_history(pg_model *model, int64_t from, int64_t to,
                      void (*visit)(void *context, const pg_slice *slice), void *context) {
    /* The tiers of a view may run on past its time. */
    const int64_t present = model->time / PG_TICK * PG_TICK;
    pg_tiers_walk walk = pg_tiers_walk_from(model->tiers, from);
    for (const pg_slice *slice; (slice = pg_tiers_next(&walk)) && slice->info.start < PG_MIN(to, present);)
        if (slice->info.start >= model->since)
            visit(context, slice);

    const pg_delta delta = pg_tally_sum(model->present);
    if (delta.count == 0 || present >= to || present + PG_TICK <= from)
        return;
    if (!model->present_slice) {
        if (!model->present_mixer)
            model->present_mixer = pg_mixer_create();
        pg_mixer_add_delta(model->present_mixer, delta);
        model->present_slice = pg_mixer_pack(model->present_mixer, present, present + PG_TICK);
    }
    visit(context, model->present_slice);
}
