#include "portglow/counters/conversation_table.h"

#include <stdlib.h>

#include "portglow/counters/distinct_sketch.h"

enum {
    FEWEST_RECORDS = 256,
    GROWTH = 4,
    HUGE_PAGE = 2 << 20,
    SAMPLES = 256,
    MARKS_A_RECORD = 32,
    LOOK_AHEAD = 12
};

struct pg_forgotten {
    uint64_t random;
    bool any_distinct; /* any that `distinct` counts */
    pg_distinct_sketch distinct;
    uint8_t marks[]; /* a Bloom filter with one hash: a key whose bit is clear is truly new */
};

static void index_records(pg_conversation_table *table) {
    const uint32_t mask = table->mask;
    memset(table->slots, 0, ((size_t)mask + 1) * sizeof *table->slots);
    for (uint32_t number = 0; number < table->count; number++) {
        const uint32_t hash = table->list[number].hash;
        uint32_t at = hash & mask;
        while (table->slots[at])
            at = (at + 1) & mask;
        table->slots[at] = (hash & ~mask) | (number + 1);
    }
}

/* Not zeroed, so that it takes memory only as it fills. */
static void *allocate(size_t size) {
    const size_t rounded = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    void *memory = size >= HUGE_PAGE / 2 ? aligned_alloc(HUGE_PAGE, rounded) : NULL;
    if (!memory)
        return pg_realloc(NULL, size, 1);
    pg_use_huge_pages(memory, rounded);
    return memory;
}

static void set_room(pg_conversation_table *table, uint32_t room) {
    pg_conversation *const old = table->list;
    table->room = PG_MAX(PG_MIN(room, table->desc.capacity), 1);
    table->list = allocate(table->room * sizeof *old);
    if (old)
        memcpy(table->list, old, table->count * sizeof *old);
    free(old);
    if (table->desc.extra)
        table->extras = pg_realloc(table->extras, table->room, table->desc.extra);
    for (table->mask = 1; table->mask < 2 * table->room - 1;)
        table->mask = 2 * table->mask + 1;
    free(table->slots);
    table->slots = allocate(((size_t)table->mask + 1) * sizeof *table->slots);
    index_records(table);
}

void pg_conversation_table_init(pg_conversation_table *table, const pg_conversation_table_desc *desc) {
    *table = (pg_conversation_table){.desc = *desc};
    set_room(table, PG_MAX(desc->expected, (uint32_t)FEWEST_RECORDS));
}

void pg_conversation_table_free(pg_conversation_table *table) {
    free(table->list);
    free(table->extras);
    free(table->slots);
    free(table->errors);
    free(table->forgotten);
    *table = (pg_conversation_table){0};
}

void pg_conversation_table_clear(pg_conversation_table *table) {
    free(table->errors);
    free(table->forgotten);
    table->errors = NULL;
    table->forgotten = NULL;
    table->floor = (pg_counter){0};
    table->count = 0;
    index_records(table);
}

/* Mixed once more, since an estimate needs every bit to be sound. */
static uint64_t repeatable_hash(const pg_conversation_key *key) {
    return pg_random(&(uint64_t){pg_conversation_hash(key, 0)});
}

static uint64_t mark_of(const pg_conversation_table *table, uint64_t hash) {
    return (hash >> 32) * table->desc.capacity * MARKS_A_RECORD >> 32;
}

static bool is_distinct(const pg_conversation *record) {
    return pg_conversation_kind(&record->key) != PG_KIND_NO_PORTS;
}

static int ascending(const void *one, const void *other) {
    const uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;
    return (a > b) - (a < b);
}

/* A record is kept for what it may have had, which bounds the error, or for what it is known to have had. The
 * second saves it from a flood, whose records may each have had more and more. */
enum { MOST_PACKETS, MOST_BYTES, KNOWN_PACKETS, KNOWN_BYTES, WEIGHTS };

static void weigh(const pg_conversation_table *table, uint32_t number, uint64_t weights[WEIGHTS]) {
    const pg_counter known = pg_conversation_total(&table->list[number]);
    weights[MOST_PACKETS] = known.packets + table->errors[number].packets;
    weights[MOST_BYTES] = known.bytes + table->errors[number].bytes;
    weights[KNOWN_PACKETS] = known.packets;
    weights[KNOWN_BYTES] = known.bytes;
}

/* Between them the bars keep three quarters of the samples at most, so some record always goes. */
static void choose_bars(pg_conversation_table *table, uint64_t bars[WEIGHTS]) {
    uint64_t samples[WEIGHTS][SAMPLES];
    for (uint32_t at = 0; at < SAMPLES; at++) {
        weigh(table, (uint32_t)(pg_random(&table->forgotten->random) % table->count), bars);
        for (uint32_t weight = 0; weight < WEIGHTS; weight++)
            samples[weight][at] = bars[weight];
    }
    for (uint32_t weight = 0; weight < WEIGHTS; weight++) {
        qsort(samples[weight], SAMPLES, sizeof(uint64_t), ascending);
        bars[weight] = samples[weight][SAMPLES - 1 - SAMPLES / (weight < KNOWN_PACKETS ? 4 : 8)];
    }
}

static void forget(pg_conversation_table *table, const pg_conversation *record) {
    pg_forgotten *forgotten = table->forgotten;
    const uint64_t hash = repeatable_hash(&record->key), mark = mark_of(table, hash);
    forgotten->marks[mark / 8] |= (uint8_t)(1u << mark % 8);
    if (is_distinct(record)) {
        forgotten->any_distinct = true;
        pg_distinct_sketch_add(&forgotten->distinct, hash);
    }
    if (table->desc.forget)
        table->desc.forget(table->desc.context, record,
                           table->extras ? pg_conversation_table_extra(table, record) : NULL);
}

static void forget_lighter(pg_conversation_table *table) {
    if (!table->errors) {
        table->errors = pg_alloc(table->room, sizeof *table->errors);
        table->forgotten = pg_alloc(1, sizeof(pg_forgotten) + (size_t)table->room * MARKS_A_RECORD / 8);
    }
    uint64_t bars[WEIGHTS], weights[WEIGHTS];
    choose_bars(table, bars);
    const size_t extra = table->desc.extra;
    uint32_t kept = 0;
    for (uint32_t number = 0; number < table->count; number++) {
        weigh(table, number, weights);
        bool heavy = false;
        for (uint32_t weight = 0; weight < WEIGHTS; weight++)
            heavy |= weights[weight] > bars[weight];
        if (!heavy) {
            table->floor.packets = PG_MAX(table->floor.packets, weights[MOST_PACKETS]);
            table->floor.bytes = PG_MAX(table->floor.bytes, weights[MOST_BYTES]);
            forget(table, &table->list[number]);
            continue;
        }
        if (extra)
            memmove(table->extras + kept * extra, table->extras + number * extra, extra);
        table->errors[kept] = table->errors[number];
        table->list[kept++] = table->list[number];
    }
    table->count = kept;
    index_records(table);
}

uint32_t *pg_conversation_table_prepare(pg_conversation_table *table, const pg_conversation_key *key,
                                        uint32_t hash) {
    if (table->count == table->room && table->room < table->desc.capacity)
        set_room(table, table->room * GROWTH);
    else if (table->count == table->room)
        forget_lighter(table);
    if (table->extras)
        memset(pg_conversation_table_extra(table, &table->list[table->count]), 0, table->desc.extra);
    if (table->errors) {
        const uint64_t mark = mark_of(table, repeatable_hash(key));
        const bool maybe_forgotten = table->forgotten->marks[mark / 8] >> mark % 8 & 1;
        table->errors[table->count] = maybe_forgotten ? table->floor : (pg_counter){0};
    }
    return pg_conversation_table_slot(table, key, hash);
}

/* A slot is fetched first, and a little later the record that it leads to, or the room for a new one. */
void pg_conversation_table_add_all(pg_conversation_table *table, const pg_conversation *const *parts,
                                   uint32_t count) {
    for (uint32_t at = 0; at < count + 2 * LOOK_AHEAD; at++) {
        if (at < count)
            __builtin_prefetch(&table->slots[parts[at]->hash & table->mask]);
        if (at - LOOK_AHEAD < count) {
            const uint32_t hash = parts[at - LOOK_AHEAD]->hash, mask = table->mask;
            const uint32_t first = table->slots[hash & mask], second = table->slots[(hash + 1) & mask];
            const uint32_t slot = (first ^ hash) <= mask ? first : second;
            const uint32_t number =
                slot && (slot ^ hash) <= mask ? (slot & mask) - 1 : PG_MIN(table->count + 2, table->room - 1);
            __builtin_prefetch(&table->list[number], 1);
            __builtin_prefetch(&table->list[number].last, 1);
        }
        if (at >= 2 * LOOK_AHEAD)
            pg_conversation_table_add(table, parts[at - 2 * LOOK_AHEAD]);
    }
}

static uint64_t estimate(const pg_conversation_table *const *tables, uint32_t count) {
    pg_distinct_sketch all = {0};
    for (const pg_conversation_table *const *end = tables + count; tables != end; tables++) {
        const pg_conversation_table *table = *tables;
        if (table->forgotten)
            pg_distinct_sketch_merge(&all, &table->forgotten->distinct);
        for (const pg_conversation *record = table->list; record != table->list + table->count; record++)
            if (is_distinct(record))
                pg_distinct_sketch_add(&all, repeatable_hash(&record->key));
    }
    return pg_distinct_sketch_estimate(&all);
}

pg_distinct pg_conversation_tables_distinct(const pg_conversation_table *const *tables, uint32_t count,
                                            bool overlap) {
    for (uint32_t at = 0; at < count; at++)
        if (tables[at]->forgotten && tables[at]->forgotten->any_distinct)
            return (pg_distinct){estimate(tables, count), false};
    pg_distinct distinct = {0, true};
    for (uint32_t at = 0; at < count; at++)
        for (uint32_t number = 0; number < tables[at]->count; number++) {
            const pg_conversation *record = &tables[at]->list[number];
            bool counts = is_distinct(record);
            for (uint32_t earlier = 0; overlap && earlier < at; earlier++)
                counts &= !*pg_conversation_table_slot(tables[earlier], &record->key, record->hash);
            distinct.count += counts;
        }
    return distinct;
}
