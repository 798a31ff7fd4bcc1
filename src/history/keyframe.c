/* Packs a model's counters, and shares its slices, so that it can be put back exactly. */
#include <stdlib.h>
#include <string.h>

#include "model_state.h"
#include "varint.h"

/* A packed cell is its key's gap from the last with its state, then its total, then what that state needs. */
typedef enum cell_state {
    CELL_FADED,   /* nothing */
    CELL_FADING,  /* the fade's rate and age */
    CELL_PRESENT, /* the carried rate and the present tick's count */
    CELL_STATES = 4
} cell_state;

enum { LONGEST_CELL = 5 * PG_LONGEST_VARINT + sizeof(pg_rate) };

struct pg_keyframe {
    int64_t time, horizon, squeezed;
    uint8_t *cells;
    size_t cells_size;
    uint32_t shelved[PG_TIERS], slice_count;
    pg_slice *slices[];
};

static uint8_t *put_cell(uint8_t *at, pg_cell cell) {
    return pg_varint_put(pg_varint_put(at, cell.packets), cell.bytes);
}

static pg_cell get_cell(const uint8_t **at) {
    const uint64_t packets = pg_varint_get(at);
    return (pg_cell){packets, pg_varint_get(at)};
}

static uint8_t *pack_key(const pg_model *model, uint32_t key, uint32_t gap, uint8_t *at) {
    const pg_fade *fade = &model->fades[key];
    const int64_t tick = model->time / PG_TICK;
    const pg_cell present = fade->tick == tick ? pg_tally_cell(model->present, key) : (pg_cell){0};
    const bool fading = pg_model_carry(model, *fade, tick).packets > 0;
    const cell_state state = present.packets ? CELL_PRESENT : fading ? CELL_FADING : CELL_FADED;
    at = put_cell(pg_varint_put(at, gap * CELL_STATES + state), model->totals[key]);
    if (state == CELL_FADED)
        return at;
    memcpy(at, state == CELL_PRESENT ? &model->carried[key] : &fade->rate, sizeof(pg_rate));
    at += sizeof(pg_rate);
    return state == CELL_PRESENT ? put_cell(at, present) : pg_varint_put(at, (uint64_t)(tick - fade->tick));
}

static void pack_cells(const pg_model *model, pg_keyframe *keyframe) {
    size_t pages = 0;
    for (uint32_t page = 0; page < PG_PAGES; page++)
        pages += model->page_versions[page] != 0;
    uint8_t *const cells = pg_realloc(NULL, pages * PG_PAGE_KEYS + 1, LONGEST_CELL), *at = cells;
    uint32_t previous = 0;
    for (uint32_t first = 0; first < PG_KEYS; first += PG_PAGE_KEYS)
        for (uint32_t key = first; model->page_versions[first / PG_PAGE_KEYS] && key < first + PG_PAGE_KEYS;
             key++)
            if (model->totals[key].packets) {
                at = pack_key(model, key, key - previous, at);
                previous = key;
            }
    keyframe->cells_size = (size_t)(at - cells);
    keyframe->cells = pg_realloc(cells, keyframe->cells_size + 1, 1);
}

pg_keyframe *pg_keyframe_take_history(const pg_model *model) {
    const pg_tiers *tiers = &model->own_tiers;
    pg_keyframe *keyframe = pg_alloc(1, sizeof(pg_keyframe) + tiers->count * sizeof(pg_slice *));
    keyframe->time = model->time;
    keyframe->horizon = tiers->horizon;
    keyframe->squeezed = tiers->squeezed;
    for (uint32_t tier = 0; tier < PG_TIERS; tier++) {
        const pg_shelf *shelf = &tiers->shelves[tier];
        keyframe->shelved[tier] = shelf->end - shelf->first;
        for (uint32_t index = shelf->first; index < shelf->end; index++)
            keyframe->slices[keyframe->slice_count++] = pg_slice_retain(shelf->slices[index]);
    }
    return keyframe;
}

pg_keyframe *pg_keyframe_take(const pg_model *model) {
    pg_keyframe *keyframe = pg_keyframe_take_history(model);
    pack_cells(model, keyframe);
    return keyframe;
}

void pg_keyframe_destroy(pg_keyframe *keyframe) {
    if (!keyframe)
        return;
    for (uint32_t index = 0; index < keyframe->slice_count; index++)
        pg_slice_release(keyframe->slices[index]);
    free(keyframe->cells);
    free(keyframe);
}

static void unpack_cells(const pg_keyframe *keyframe, pg_model *model) {
    const int64_t tick = keyframe->time / PG_TICK;
    pg_entry present[256];
    uint32_t key = 0, waiting = 0;
    for (const uint8_t *at = keyframe->cells; at != keyframe->cells + keyframe->cells_size;) {
        const uint32_t head = (uint32_t)pg_varint_get(&at);
        const cell_state state = (cell_state)(head % CELL_STATES);
        key += head / CELL_STATES;
        pg_model_touch(model, key);
        model->totals[key] = get_cell(&at);
        if (state == CELL_FADED)
            continue;
        memcpy(state == CELL_PRESENT ? &model->carried[key] : &model->fades[key].rate, at, sizeof(pg_rate));
        at += sizeof(pg_rate);
        if (state == CELL_FADING) {
            model->fades[key].tick = tick - (int64_t)pg_varint_get(&at);
            continue;
        }
        /* The present tick is counted again, which restores its tally and its fades. */
        const pg_cell cell = get_cell(&at);
        model->fades[key].tick = tick;
        model->totals[key].packets -= cell.packets;
        model->totals[key].bytes -= cell.bytes;
        present[waiting++] = (pg_entry){key, cell};
        if (waiting == PG_COUNT(present)) {
            pg_model_count(model, (pg_delta){present, waiting});
            waiting = 0;
        }
    }
    pg_model_count(model, (pg_delta){present, waiting});
}

static void restore_history(const pg_keyframe *keyframe, pg_model *model) {
    pg_tiers_clear(model->tiers);
    model->tiers->horizon = keyframe->horizon;
    model->tiers->squeezed = keyframe->squeezed;
    pg_slice *const *slice = keyframe->slices;
    for (uint32_t tier = 0; tier < PG_TIERS; tier++)
        for (uint32_t index = 0; index < keyframe->shelved[tier]; index++)
            pg_tiers_shelve(model->tiers, tier, pg_slice_retain(*slice++));
}

void pg_keyframe_restore(const pg_keyframe *keyframe, pg_model *model) {
    pg_model_clear_counters(model);
    model->time = keyframe->time;
    unpack_cells(keyframe, model);
    if (!pg_model_is_view(model))
        restore_history(keyframe, model);
}

/* The finest tier comes first. A slice of a coarser one is never taken for a tick's own. */
bool pg_keyframe_reaches(const pg_keyframe *keyframe, const pg_keyframe *history) {
    const int64_t from = keyframe->time / PG_TICK * PG_TICK;
    if (history->time < from + PG_TICK || history->horizon > from)
        return false;
    for (uint32_t index = 0; index < history->slice_count; index++) {
        const pg_slice_info *info = &history->slices[index]->info;
        if (info->end > from && (info->merged || index >= history->shelved[0]))
            return false;
    }
    return true;
}

void pg_keyframe_go_on(const pg_keyframe *history, pg_model *model) {
    for (uint32_t index = 0; index < history->shelved[0]; index++)
        if (history->slices[index]->info.end > model->time)
            pg_model_count_slice(model, history->slices[index]);
    model->time = history->time;
    restore_history(history, model);
}

static uint64_t own_bytes(const pg_keyframe *keyframe) {
    return sizeof(pg_keyframe) + keyframe->slice_count * sizeof(pg_slice *) + keyframe->cells_size;
}

uint64_t pg_keyframe_charge(const pg_keyframe *keyframe) {
    uint64_t bytes = own_bytes(keyframe);
    for (uint32_t index = 0; index < keyframe->slice_count; index++)
        if (keyframe->slices[index]->charges++ == 0)
            bytes += pg_slice_cost(keyframe->slices[index]);
    return bytes;
}

uint64_t pg_keyframe_refund(const pg_keyframe *keyframe) {
    uint64_t bytes = own_bytes(keyframe);
    for (uint32_t index = 0; index < keyframe->slice_count; index++)
        if (--keyframe->slices[index]->charges == 0)
            bytes += pg_slice_cost(keyframe->slices[index]);
    return bytes;
}
