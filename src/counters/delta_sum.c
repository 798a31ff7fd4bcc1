#include "portglow/counters/delta_sum.h"

#include <stdlib.h>

struct pg_delta_sum {
    uint32_t count;
    uint32_t places[PG_KEYS]; /* one more than the key's index in `entries`; 0 where it has none */
    pg_counter_update entries[PG_KEYS];
};

pg_delta_sum *pg_delta_sum_create(void) {
    return pg_alloc(1, sizeof(pg_delta_sum));
}

void pg_delta_sum_destroy(pg_delta_sum *tally) {
    free(tally);
}

void pg_delta_sum_add(pg_delta_sum *tally, pg_delta delta) {
    for (const pg_counter_update *entry = delta.entries; entry != delta.entries + delta.count; entry++) {
        uint32_t *place = &tally->places[entry->key];
        if (*place) {
            pg_counter_add(&tally->entries[*place - 1].counter, entry->counter);
        } else {
            tally->entries[tally->count] = *entry;
            *place = ++tally->count;
        }
    }
}

pg_counter pg_delta_sum_counter(const pg_delta_sum *tally, uint32_t key) {
    return tally->places[key] ? tally->entries[tally->places[key] - 1].counter : (pg_counter){0};
}

pg_delta pg_delta_sum_get(const pg_delta_sum *tally) {
    return (pg_delta){tally->entries, tally->count};
}

void pg_delta_sum_clear(pg_delta_sum *tally) {
    for (uint32_t index = 0; index < tally->count; index++)
        tally->places[tally->entries[index].key] = 0;
    tally->count = 0;
}
