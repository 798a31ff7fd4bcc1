#include "prefilter.h"

#include <stdlib.h>

enum { FEW_PATTERNS = 256 /* with more, even a poor filter is tried first */ };

static void fill_column(pg_prefilter *prefilter, uint32_t pattern) {
    const pg_string_pool *pool = &prefilter->queries.pool;
    const uint32_t length = pg_string_pool_length(pool, pattern), words = prefilter->columns.words;
    uint32_t *equal = prefilter->columns.equal + pattern;
    for (uint32_t cell = 0; cell < 256 * words; cell++)
        equal[cell * prefilter->columns.stride] = ~pg_pattern_rows(words, cell % words, length);
    for (uint32_t i = 0; i < length; i++) {
        const uint32_t row = words * 32 - length + i, byte = pool->bytes[pool->starts[pattern] + i];
        equal[(byte * words + row / 32) * prefilter->columns.stride] |= 1u << row % 32;
        if (prefilter->queries.ignore_case && byte >= 'a' && byte <= 'z')
            equal[((byte - 0x20) * words + row / 32) * prefilter->columns.stride] |= 1u << row % 32;
    }
}

static void add_columns(pg_prefilter *prefilter) {
    const uint32_t count = prefilter->queries.pool.count;
    const uint32_t stride = (count + PG_COLUMN_GROUP - 1) / PG_COLUMN_GROUP * PG_COLUMN_GROUP;
    uint32_t words = 1;
    while (words * 32 < prefilter->longest)
        words *= 2;
    prefilter->columns =
        (pg_columns){pg_alloc((size_t)256 * words * stride, sizeof(uint32_t)), words, stride};
    for (uint32_t pattern = 0; pattern < count; pattern++)
        fill_column(prefilter, pattern);
}

static void add_filter(pg_prefilter *prefilter) {
    const uint32_t count = prefilter->queries.pool.count * (prefilter->queries.errors + 1);
    pg_seed *seeds = pg_seeds_choose(&prefilter->queries);
    prefilter->shortest_seed = PG_LONGEST_SEED;
    for (uint32_t i = 0; i < count; i++)
        prefilter->shortest_seed = PG_MIN(prefilter->shortest_seed, seeds[i].length);
    for (prefilter->bucket_bits = 4; 1u << prefilter->bucket_bits < 2 * count;)
        prefilter->bucket_bits++;
    prefilter->gate_bits = PG_CLAMP(prefilter->bucket_bits + 4, 15u, 22u);
    prefilter->gate_factor = PG_HASH_FACTOR << (64 - 8 * prefilter->shortest_seed);
    prefilter->gate = pg_alloc((size_t)1 << prefilter->gate_bits, 1);

    const uint32_t buckets = 1u << prefilter->bucket_bits;
    prefilter->buckets = pg_alloc(buckets + 1, sizeof(uint32_t));
    prefilter->seeds = pg_alloc(count, sizeof(pg_seed));
    for (uint32_t i = 0; i < count; i++) {
        prefilter->gate[pg_gate_index(prefilter, seeds[i].bytes)] |= (uint8_t)(1u << (seeds[i].length - 1));
        prefilter->buckets[pg_seed_hash(seeds[i].bytes, seeds[i].length, prefilter->bucket_bits)]++;
    }
    for (uint32_t bucket = 1; bucket <= buckets; bucket++)
        prefilter->buckets[bucket] += prefilter->buckets[bucket - 1];
    for (uint32_t i = 0; i < count; i++)
        prefilter->seeds[--prefilter->buckets[pg_seed_hash(seeds[i].bytes, seeds[i].length,
                                                           prefilter->bucket_bits)]] = seeds[i];
    free(seeds);
}

pg_prefilter pg_prefilter_create(const pg_queries *queries) {
    pg_prefilter prefilter = {.queries = *queries, .few = queries->pool.count <= FEW_PATTERNS};
    for (uint32_t pattern = 0; pattern < queries->pool.count; pattern++)
        prefilter.longest = PG_MAX(prefilter.longest, pg_string_pool_length(&queries->pool, pattern));
    if (prefilter.few)
        add_columns(&prefilter);
    else
        prefilter.trie = pg_pattern_trie_create(&queries->pool);
    add_filter(&prefilter);
    return prefilter;
}

void pg_prefilter_destroy(pg_prefilter *prefilter) {
    free(prefilter->columns.equal);
    free(prefilter->trie.leaves);
    free(prefilter->gate);
    free(prefilter->buckets);
    free(prefilter->seeds);
    *prefilter = (pg_prefilter){0};
}
