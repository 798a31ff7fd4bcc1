/* Packs a model's counters, and shares its buckets, so that it can be put back exactly. */
#include <stdlib.h>
#include <string.h>

#include "model_state.h"
#include "portglow/base/parallel.h"
#include "varint.h"

/* A packed counter is its key's gap from the last with its state, then its total, then what that state needs.
 */
typedef enum counter_state {
    COUNTER_FADED,   /* nothing */
    COUNTER_FADING,  /* the ewma's rate and age */
    COUNTER_PRESENT, /* the carried rate and the present tick's count */
    COUNTER_STATES = 4
} counter_state;

enum {
    LONGEST_COUNTER = 5 * PG_LONGEST_VARINT + sizeof(pg_rate),
    RANGE_KEYS = 4096, /* that one thread packs at a time */
    RANGES = (PG_PAGES * PG_PAGE_KEYS + RANGE_KEYS - 1) / RANGE_KEYS,
    SHARED_KEYS = 65536 /* fewer are not worth waking a thread for */
};

static_assert(RANGE_KEYS % PG_PAGE_KEYS == 0, "a range is whole pages");

/* Its first gap is from the start of the range. */
typedef struct packed_range {
    uint8_t *bytes;
    size_t size;
} packed_range;

struct pg_snapshot {
    int64_t time, counted_from, horizon, squeezed;
    pg_gap *gaps;
    uint32_t gap_count;
    pg_conversation_history *conversations;
    packed_range ranges[RANGES];
    uint32_t level_counts[PG_ROLLUP_LEVELS], bucket_count;
    pg_bucket *buckets[];
};

static uint8_t *put_counter(uint8_t *at, pg_counter counter) {
    return pg_varint_put(pg_varint_put(at, counter.packets), counter.bytes);
}

static pg_counter get_counter(const uint8_t **at) {
    const uint64_t packets = pg_varint_get(at);
    return (pg_counter){packets, pg_varint_get(at)};
}

static uint8_t *pack_key(const pg_model *model, uint32_t key, uint32_t gap, uint8_t *at) {
    const pg_ewma *ewma = &model->ewmas[key];
    const int64_t tick = model->time / PG_TICK;
    const pg_counter present =
        ewma->tick == tick ? pg_delta_sum_counter(model->present, key) : (pg_counter){0};
    const bool fading = pg_model_carry(model, *ewma, tick).packets > 0;
    const counter_state state = present.packets ? COUNTER_PRESENT : fading ? COUNTER_FADING : COUNTER_FADED;
    at = put_counter(pg_varint_put(at, gap * COUNTER_STATES + state), model->totals[key]);
    if (state == COUNTER_FADED)
        return at;
    memcpy(at, state == COUNTER_PRESENT ? &model->carried[key] : &ewma->rate, sizeof(pg_rate));
    at += sizeof(pg_rate);
    return state == COUNTER_PRESENT ? put_counter(at, present)
                                    : pg_varint_put(at, (uint64_t)(tick - ewma->tick));
}

typedef struct packing {
    const pg_model *model;
    packed_range *ranges;
} packing;

static void pack_range(void *context, uint32_t range) {
    const packing *job = context;
    const pg_model *model = job->model;
    uint8_t room[RANGE_KEYS * LONGEST_COUNTER], *at = room;
    uint32_t previous = range * RANGE_KEYS;
    for (uint32_t first = previous, end = PG_MIN(first + RANGE_KEYS, (uint32_t)PG_KEYS); first < end;
         first += PG_PAGE_KEYS)
        for (uint32_t key = first; model->page_versions[first / PG_PAGE_KEYS] && key < first + PG_PAGE_KEYS;
             key++)
            if (model->totals[key].packets) {
                at = pack_key(model, key, key - previous, at);
                previous = key;
            }
    const size_t size = (size_t)(at - room);
    job->ranges[range] = (packed_range){size ? pg_copy(room, size) : NULL, size};
}

static void pack_counters(const pg_model *model, pg_snapshot *snapshot) {
    uint32_t keys = 0;
    for (uint32_t page = 0; page < PG_PAGES; page++)
        keys += model->page_versions[page] ? PG_PAGE_KEYS : 0;
    pg_parallel_for(RANGES, keys >= SHARED_KEYS, pack_range, &(packing){model, snapshot->ranges});
}

pg_snapshot *pg_snapshot_take(const pg_model *model) {
    const pg_rollup *rollup = &model->own_rollup;
    pg_snapshot *snapshot = pg_alloc(1, sizeof(pg_snapshot) + rollup->count * sizeof(pg_bucket *));
    snapshot->time = model->time;
    snapshot->counted_from = model->counted_from;
    snapshot->gap_count = rollup->gaps.count;
    if (snapshot->gap_count)
        snapshot->gaps = pg_copy(rollup->gaps.list, snapshot->gap_count * sizeof(pg_gap));
    snapshot->horizon = rollup->horizon;
    snapshot->squeezed = rollup->squeezed;
    for (uint32_t level = 0; level < PG_ROLLUP_LEVELS; level++) {
        const pg_rollup_level *list = &rollup->levels[level];
        snapshot->level_counts[level] = list->end - list->first;
        for (uint32_t index = list->first; index < list->end; index++)
            snapshot->buckets[snapshot->bucket_count++] = pg_bucket_retain(list->buckets[index]);
    }
    snapshot->conversations = pg_conversation_history_create();
    pg_conversation_history_assign(snapshot->conversations, model->conversations);
    pack_counters(model, snapshot);
    return snapshot;
}

void pg_snapshot_destroy(pg_snapshot *snapshot) {
    if (!snapshot)
        return;
    for (uint32_t index = 0; index < snapshot->bucket_count; index++)
        pg_bucket_release(snapshot->buckets[index]);
    pg_conversation_history_destroy(snapshot->conversations);
    for (uint32_t range = 0; range < RANGES; range++)
        free(snapshot->ranges[range].bytes);
    free(snapshot->gaps);
    free(snapshot);
}

static void unpack_range(const pg_snapshot *snapshot, uint32_t range, pg_model *model) {
    const packed_range *const packed = &snapshot->ranges[range];
    const int64_t tick = snapshot->time / PG_TICK;
    pg_counter_update present[256];
    uint32_t key = range * RANGE_KEYS, waiting = 0;
    for (const uint8_t *at = packed->bytes; at != packed->bytes + packed->size;) {
        const uint32_t head = (uint32_t)pg_varint_get(&at);
        const counter_state state = (counter_state)(head % COUNTER_STATES);
        key += head / COUNTER_STATES;
        pg_model_touch(model, key);
        model->totals[key] = get_counter(&at);
        if (state == COUNTER_FADED)
            continue;
        memcpy(state == COUNTER_PRESENT ? &model->carried[key] : &model->ewmas[key].rate, at,
               sizeof(pg_rate));
        at += sizeof(pg_rate);
        if (state == COUNTER_FADING) {
            model->ewmas[key].tick = tick - (int64_t)pg_varint_get(&at);
            continue;
        }
        /* The present tick is counted again, which restores its sum and its ewmas. */
        const pg_counter counter = get_counter(&at);
        model->ewmas[key].tick = tick;
        model->totals[key].packets -= counter.packets;
        model->totals[key].bytes -= counter.bytes;
        present[waiting++] = (pg_counter_update){key, counter};
        if (waiting == PG_COUNT(present)) {
            pg_model_count(model, (pg_delta){present, waiting});
            waiting = 0;
        }
    }
    pg_model_count(model, (pg_delta){present, waiting});
}

static void restore_history(const pg_snapshot *snapshot, pg_model *model) {
    pg_conversation_history_assign(model->conversations, snapshot->conversations);
    pg_rollup_clear(model->rollup);
    model->rollup->horizon = snapshot->horizon;
    model->rollup->squeezed = snapshot->squeezed;
    model->rollup->gaps.count = 0;
    for (uint32_t at = 0; at < snapshot->gap_count; at++)
        pg_gaps_add(&model->rollup->gaps, snapshot->gaps[at]);
    pg_bucket *const *bucket = snapshot->buckets;
    for (uint32_t level = 0; level < PG_ROLLUP_LEVELS; level++)
        for (uint32_t index = 0; index < snapshot->level_counts[level]; index++)
            pg_rollup_append(model->rollup, level, pg_bucket_retain(*bucket++));
}

void pg_snapshot_restore(const pg_snapshot *snapshot, pg_model *model) {
    pg_model_clear_counters(model);
    model->time = snapshot->time;
    model->counted_from = snapshot->counted_from;
    for (uint32_t range = 0; range < RANGES; range++)
        if (snapshot->ranges[range].size)
            unpack_range(snapshot, range, model);
    if (!pg_model_is_overlay(model))
        restore_history(snapshot, model);
}

static uint64_t own_bytes(const pg_snapshot *snapshot) {
    uint64_t bytes = sizeof(pg_snapshot) + snapshot->bucket_count * sizeof(pg_bucket *) +
                     snapshot->gap_count * sizeof(pg_gap);
    for (uint32_t range = 0; range < RANGES; range++)
        bytes += snapshot->ranges[range].size;
    return bytes;
}

uint64_t pg_snapshot_charge(const pg_snapshot *snapshot) {
    uint64_t bytes = own_bytes(snapshot) + pg_conversation_history_charge(snapshot->conversations, 1);
    for (uint32_t index = 0; index < snapshot->bucket_count; index++)
        if (snapshot->buckets[index]->charges++ == 0)
            bytes += pg_bucket_cost(snapshot->buckets[index]);
    return bytes;
}

uint64_t pg_snapshot_refund(const pg_snapshot *snapshot) {
    uint64_t bytes = own_bytes(snapshot) + pg_conversation_history_charge(snapshot->conversations, -1);
    for (uint32_t index = 0; index < snapshot->bucket_count; index++)
        if (--snapshot->buckets[index]->charges == 0)
            bytes += pg_bucket_cost(snapshot->buckets[index]);
    return bytes;
}
