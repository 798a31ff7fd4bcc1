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

void pg_delta_sum_destroy(pg_delta_sum *sum) {
    free(sum);
}

void pg_delta_sum_add(pg_delta_sum *sum, pg_delta delta) {
    for (const pg_counter_update *entry = delta.entries; entry != delta.entries + delta.count; entry++) {
        uint32_t *place = &sum->places[entry->key];
        if (*place) {
            pg_counter_add(&sum->entries[*place - 1].counter, entry->counter);
        } else {
            sum->entries[sum->count] = *entry;
            *place = ++sum->count;
        }
    }
}

pg_counter pg_delta_sum_counter(const pg_delta_sum *sum, uint32_t key) {
    return sum->places[key] ? sum->entries[sum->places[key] - 1].counter : (pg_counter){0};
}

pg_delta pg_delta_sum_get(const pg_delta_sum *sum) {
    return (pg_delta){sum->entries, sum->count};
}

void pg_delta_sum_clear(pg_delta_sum *sum) {
    for (uint32_t index = 0; index < sum->count; index++)
        sum->places[sum->entries[index].key] = 0;
    sum->count = 0;
}

pg_delta pg_delta_sum_take(pg_delta_sum *sum) {
    const pg_delta unsorted = pg_delta_sum_get(sum);
    pg_counter_update *sorted = pg_realloc(NULL, unsorted.count, sizeof *sorted);
    pg_delta_sort(unsorted, sorted);
    pg_delta_sum_clear(sum);
    return (pg_delta){sorted, unsorted.count};
}
