/* On an ordinary link nearly every key of a second is a client's port with a packet or two, so the loops here
 * are bound by the cache and by branches that cannot be foretold. They go in key order, and without such
 * branches. */
#include "second_sum.h"

#include <string.h>

enum {
    WORDS = (PG_SUMMED_KEYS + 511) / 512 * 8,
    USUAL_BITS = 3, /* in a word, at most */
    PREFETCH_AHEAD = 32
};

struct pg_second_sum {
    pg_counter counters[WORDS * 64];
    uint64_t touched[WORDS];      /* a bit for each key with packets */
    uint8_t touched_words[WORDS]; /* 1 for each of those that is not 0 */
    uint32_t keys[PG_SUMMED_KEYS + PREFETCH_AHEAD];
};

pg_second_sum *pg_second_sum_create(bool dense) {
    pg_second_sum *self = pg_alloc(1, sizeof *self);
    if (dense)
        pg_use_huge_pages(self->counters, sizeof self->counters);
    return self;
}

static inline void add(pg_second_sum *self, const pg_counter_update *entry) {
    const size_t key = entry->key;
    self->touched[key / 64] |= (uint64_t)(entry->counter.packets != 0) << key % 64;
    pg_counter_add(&self->counters[key], entry->counter);
    self->touched_words[key / 64] = 1;
}

void pg_second_sum_add(pg_second_sum *self, pg_delta sorted) {
    const pg_counter_update *entry = sorted.entries, *const end = pg_delta_first_from(sorted, PG_SUMMED_KEYS);
    for (; end - entry > PREFETCH_AHEAD; entry++) {
        __builtin_prefetch(&self->counters[entry[PREFETCH_AHEAD].key], 0, 2);
        add(self, entry);
    }
    for (; entry != end; entry++)
        add(self, entry);
}

/* Moves a word's keys to `keys`, and returns their end. */
static inline uint32_t *take_word(pg_second_sum *self, uint32_t word, uint32_t *keys) {
    uint64_t bits = self->touched[word];
    self->touched[word] = 0;
#pragma GCC unroll 4
    for (uint32_t turn = 0; turn < USUAL_BITS; turn++) {
        *keys = word * 64 + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
        keys += bits != 0;
        bits &= bits - 1;
    }
    for (; bits; bits &= bits - 1)
        *keys++ = word * 64 + (uint32_t)__builtin_ctzll(bits);
    return keys;
}

/* Lists the keys with packets, in order, and returns how many. */
static uint32_t take_keys(pg_second_sum *self) {
    uint32_t *keys = self->keys;
    for (uint32_t first = 0; first < WORDS; first += 8) {
        uint64_t words;
        memcpy(&words, &self->touched_words[first], sizeof words);
        for (; words; words &= words - 1)
            keys = take_word(self, first + (uint32_t)__builtin_ctzll(words) / 8, keys);
    }
    memset(self->touched_words, 0, sizeof self->touched_words);
    return (uint32_t)(keys - self->keys);
}

pg_delta pg_second_sum_take(pg_second_sum *self, pg_buffer_pool *pool) {
    const uint32_t count = take_keys(self);
    pg_counter_update *const entries = pg_buffer_pool_take(pool, (count + PG_SUM_SLACK) * sizeof *entries);
    for (uint32_t at = 0; at < count; at++) {
        __builtin_prefetch(&self->counters[self->keys[at + PREFETCH_AHEAD]], 1);
        pg_counter *const counter = &self->counters[self->keys[at]];
        entries[at] = (pg_counter_update){self->keys[at], *counter};
        *counter = (pg_counter){0};
    }
    memset(entries + count, 0, PG_SUM_SLACK * sizeof *entries);
    return (pg_delta){entries, count};
}
