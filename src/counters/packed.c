#include "portglow/counters/packed.h"

#include <string.h>

#include "portglow/base/simd.h"

enum {
    WINDOW = 2048, /* keys summed at a time, in the first-level cache */
    GROUP = 4,     /* keys with one mark, which is a line of sums */
    LINE_ENTRIES = 8
};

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

/* A sum of whole values, which may wrap, and the sum of their packets. The bytes follow from the two. */
typedef uint64_t wide_sum __attribute__((vector_size(2 * sizeof(uint64_t))));

typedef struct window {
    wide_sum sums[WINDOW];
    uint8_t used[WINDOW / GROUP]; /* 1 or 0 */
} window;

static inline void skip(pg_packed_delta *delta, uint32_t count) {
    *delta = (pg_packed_delta){delta->keys + count, delta->values + count, delta->count - count};
}

static inline void prefetch(const pg_packed_delta *delta, uint32_t most) {
    for (uint32_t index = 0; index < PG_MIN(delta->count, most); index += LINE_ENTRIES) {
        __builtin_prefetch(delta->keys + index, 0, 2);
        __builtin_prefetch(delta->values + index, 0, 2);
    }
}

/* Takes the delta's keys in the window from `first`, and returns its next. The processor cannot follow so
 * many deltas, so each fetches as many again for its next window. */
static uint32_t gather(window *keys, pg_packed_delta *delta, uint32_t first) {
    const pg_packed_delta from = *delta;
    size_t index = 0;
    for (size_t place; index < from.count && (place = from.keys[index] - first) < WINDOW; index++) {
        const uint64_t value = from.values[index];
        keys->sums[place] += (wide_sum){value, value >> PG_PACKED_SHIFT};
        keys->used[place / GROUP] = 1;
    }
    skip(delta, (uint32_t)index);
    prefetch(delta, (uint32_t)index + LINE_ENTRIES);
    return delta->count ? *delta->keys : PG_ABSENT;
}

/* Which of its keys are in use cannot be foretold, so that takes no branch. */
static inline pg_counter_update *drain_group(wide_sum *sums, uint32_t first, pg_counter_update *sum) {
#pragma GCC unroll 4
    for (uint32_t place = 0; place < GROUP; place++) {
        const uint64_t whole = sums[place][0], packets = sums[place][1];
        *sum = (pg_counter_update){first + place, {packets, whole - (packets << PG_PACKED_SHIFT)}};
        sum += packets != 0;
        sums[place] = (wide_sum){0};
    }
    return sum;
}

/* Empties the window, and returns the end of its entries. */
static pg_counter_update *drain(window *keys, uint32_t first, pg_counter_update *sum) {
    for (uint32_t word = 0; word < WINDOW / GROUP; word += 64) {
        for (uint64_t groups = pg_bits_of_bytes(&keys->used[word]); groups; groups &= groups - 1) {
            const uint32_t place = (word + (uint32_t)__builtin_ctzll(groups)) * GROUP;
            sum = drain_group(&keys->sums[place], first + place, sum);
        }
    }
    memset(keys->used, 0, sizeof keys->used);
    return sum;
}

/* Neither side is in this core's cache, and both may be too short for the processor to notice. */
static void unpack(pg_packed_delta delta, pg_counter_update *sum) {
    enum { AHEAD = 64 };
    prefetch(&delta, AHEAD);
    for (size_t index = 0; index < delta.count; index++) {
        const size_t ahead = PG_MIN(index + AHEAD, delta.count);
        __builtin_prefetch(delta.keys + ahead);
        __builtin_prefetch(delta.values + ahead);
        __builtin_prefetch(sum + ahead, 1);
        sum[index] = (pg_counter_update){delta.keys[index], pg_packed_counter(delta.values[index])};
    }
}

/* A quiet tick has one part or two, and too few keys to fill windows. Which part comes next takes no branch.
 */
static uint32_t merge_two(pg_packed_delta one, pg_packed_delta other, pg_counter_update *sum) {
    pg_counter_update *end = sum;
    for (; one.count && other.count; end++) {
        const uint32_t from_one = *one.keys <= *other.keys, from_other = *other.keys <= *one.keys;
        pg_counter counter = pg_packed_counter(*one.values & (0 - (uint64_t)from_one));
        pg_counter_add(&counter, pg_packed_counter(*other.values & (0 - (uint64_t)from_other)));
        *end = (pg_counter_update){PG_MIN(*one.keys, *other.keys), counter};
        skip(&one, from_one);
        skip(&other, from_other);
    }
    unpack(one.count ? one : other, end);
    return (uint32_t)(end - sum) + one.count + other.count;
}

uint32_t pg_packed_merge(pg_packed_delta *deltas, uint32_t count, pg_counter_update *sum) {
    if (count <= 2)
        return merge_two(deltas[0], count == 2 ? deltas[1] : (pg_packed_delta){0}, sum);
    window keys = {0};
    pg_counter_update *end = sum;
    for (uint32_t next = 0; next != PG_ABSENT;) {
        const uint32_t first = next / WINDOW * WINDOW;
        next = PG_ABSENT;
        for (pg_packed_delta *delta = deltas; delta != deltas + count; delta++) {
            const uint32_t its_next = gather(&keys, delta, first);
            next = PG_MIN(next, its_next);
        }
        end = drain(&keys, first, end);
    }
    return (uint32_t)(end - sum);
}
