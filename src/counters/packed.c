#include "portglow/counters/packed.h"

enum { WINDOW = 1024 /* keys summed at a time, in the first-level cache */, PREFETCH_AHEAD = 96 };

uint32_t pg_packed_admit(pg_counter *held, const pg_descriptor *descriptors, uint32_t count) {
    uint64_t bytes = held->bytes;
    count = (uint32_t)PG_MIN(count, PG_PACKED_MOST_PACKETS - held->packets);
#pragma GCC unroll 8
    for (uint32_t index = 0; index < count; index++)
        bytes += descriptors[index].length;
    while (bytes > PG_PACKED_MOST_BYTES)
        bytes -= descriptors[--count].length;
    held->packets += count;
    held->bytes = bytes;
    return count;
}

void pg_packed_add_to(pg_counter counters[PG_KEYS], pg_packed_delta delta) {
    for (uint32_t index = 0; index < delta.count; index++)
        pg_counter_add(&counters[delta.keys[index]], pg_packed_counter(delta.values[index]));
}

typedef struct window {
    pg_counter sums[WINDOW];
    uint64_t used[WINDOW / 64];
} window;

/* Takes the delta's keys below `end`, and returns its next. The processor cannot follow so many deltas, so
 * each fetches its next window's. */
static uint32_t gather(window *keys, pg_packed_delta *delta, uint32_t end) {
    uint32_t index = 0;
    for (const pg_packed_delta from = *delta; index < from.count && from.keys[index] < end; index++) {
        const uint32_t place = from.keys[index] % WINDOW, ahead = PG_MIN(index + PREFETCH_AHEAD, from.count);
        __builtin_prefetch(from.keys + ahead, 0, 2);
        __builtin_prefetch(from.values + ahead, 0, 2);
        pg_counter_add(&keys->sums[place], pg_packed_counter(from.values[index]));
        keys->used[place / 64] |= UINT64_C(1) << place % 64;
    }
    *delta = (pg_packed_delta){delta->keys + index, delta->values + index, delta->count - index};
    return delta->count ? *delta->keys : PG_ABSENT;
}

uint32_t pg_packed_merge(pg_packed_delta *deltas, uint32_t count, pg_counter_update *sum) {
    if (count == 1) {
        for (uint32_t index = 0; index < deltas->count; index++)
            sum[index] = (pg_counter_update){deltas->keys[index], pg_packed_counter(deltas->values[index])};
        return deltas->count;
    }
    window keys = {0};
    uint32_t found = 0;
    for (uint32_t next = 0; next != PG_ABSENT;) {
        const uint32_t first = next / WINDOW * WINDOW;
        next = PG_ABSENT;
        for (pg_packed_delta *delta = deltas; delta != deltas + count; delta++) {
            const uint32_t its_next = gather(&keys, delta, first + WINDOW);
            next = PG_MIN(next, its_next);
        }
        for (uint32_t word = 0; word < WINDOW / 64; word++) {
            for (uint64_t bits = keys.used[word]; bits; bits &= bits - 1) {
                const uint32_t place = word * 64 + (uint32_t)__builtin_ctzll(bits);
                sum[found++] = (pg_counter_update){first + place, keys.sums[place]};
                keys.sums[place] = (pg_counter){0};
            }
            keys.used[word] = 0;
        }
    }
    return found;
}
