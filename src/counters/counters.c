#include "portglow/counters/counters.h"

#include <assert.h>
#include <stdlib.h>

static_assert(PG_PROTO_CLASSES == PG_DST_TYPES * PG_NETWORKS * PG_TRANSPORTS * (PG_LOW_PORT_SIDES + 1),
              "a protocol class for each combination");

enum { FEW_ENTRIES = 48, WORDS = (PG_KEYS + 63) / 64 };

static void insertion_sort(pg_delta delta, pg_counter_update *sorted) {
    for (uint32_t index = 0; index < delta.count; index++) {
        uint32_t place = index;
        for (; place > 0 && sorted[place - 1].key > delta.entries[index].key; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = delta.entries[index];
    }
}

/* Keys are distinct, so a key's place is the number of bits below its own in a bitmap of them. */
void pg_delta_sort(pg_delta delta, pg_counter_update *sorted) {
    if (delta.count <= FEW_ENTRIES) {
        insertion_sort(delta, sorted);
        return;
    }
    struct {
        uint64_t bits[WORDS];
        uint32_t before[WORDS];
    } *map = pg_alloc(1, sizeof *map);
    const pg_counter_update *const end = delta.entries + delta.count;
    for (const pg_counter_update *entry = delta.entries; entry != end; entry++)
        map->bits[entry->key / 64] |= UINT64_C(1) << entry->key % 64;
    for (uint32_t word = 0, sum = 0; word < WORDS; word++)
        if (map->bits[word]) {
            map->before[word] = sum;
            sum += (uint32_t)__builtin_popcountll(map->bits[word]);
        }
    for (const pg_counter_update *entry = delta.entries; entry != end; entry++) {
        const uint64_t below = map->bits[entry->key / 64] & ((UINT64_C(1) << entry->key % 64) - 1);
        sorted[map->before[entry->key / 64] + (uint32_t)__builtin_popcountll(below)] = *entry;
    }
    free(map);
}

const pg_counter_update *pg_delta_first_from(pg_delta delta, uint32_t key) {
    while (delta.count > 0) {
        const uint32_t half = delta.count / 2;
        delta = delta.entries[half].key < key ? (pg_delta){delta.entries + half + 1, delta.count - half - 1}
                                              : (pg_delta){delta.entries, half};
    }
    return delta.entries;
}

void pg_delta_keep(pg_delta *delta, bool (*wanted)(const pg_counter_update *entry, const void *context),
                   const void *context) {
    pg_counter_update *entries = (pg_counter_update *)delta->entries;
    uint32_t kept = 0;
    for (uint32_t at = 0; at < delta->count; at++)
        if (wanted(&entries[at], context))
            entries[kept++] = entries[at];
    delta->count = kept;
}

bool pg_update_has_packets(const pg_counter_update *entry, const void *unused) {
    (void)unused;
    return entry->counter.packets > 0;
}

pg_delta pg_delta_copy(pg_delta delta) {
    return (pg_delta){pg_copy(delta.entries, delta.count * sizeof *delta.entries), delta.count};
}

/* Every packet counts in one protocol class. */
pg_counter pg_delta_total(pg_delta sorted) {
    pg_counter sum = {0};
    for (const pg_counter_update *entry = pg_delta_first_from(sorted, PG_KEY_PROTO_CLASSES);
         entry != sorted.entries + sorted.count && entry->key <= PG_LAST_KEY_PROTO_CLASSES; entry++)
        pg_counter_add(&sum, entry->counter);
    return sum;
}
