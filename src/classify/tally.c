#include "portglow/tally.h"

#include <stdlib.h>

struct pg_tally {
    uint32_t count;
    uint32_t places[PG_KEYS]; /* one more than the key's index in `entries`; 0 where it has none */
    pg_entry entries[PG_KEYS];
};

pg_tally *pg_tally_create(void) {
    return pg_alloc(1, sizeof(pg_tally));
}

void pg_tally_destroy(pg_tally *tally) {
    free(tally);
}

void pg_tally_add(pg_tally *tally, pg_delta delta) {
    for (const pg_entry *entry = delta.entries; entry != delta.entries + delta.count; entry++) {
        uint32_t *place = &tally->places[entry->key];
        if (*place) {
            pg_cell_add(&tally->entries[*place - 1].cell, entry->cell);
        } else {
            tally->entries[tally->count] = *entry;
            *place = ++tally->count;
        }
    }
}

pg_cell pg_tally_cell(const pg_tally *tally, uint32_t key) {
    return tally->places[key] ? tally->entries[tally->places[key] - 1].cell : (pg_cell){0};
}

pg_delta pg_tally_sum(const pg_tally *tally) {
    return (pg_delta){tally->entries, tally->count};
}

void pg_tally_clear(pg_tally *tally) {
    for (uint32_t index = 0; index < tally->count; index++)
        tally->places[tally->entries[index].key] = 0;
    tally->count = 0;
}
