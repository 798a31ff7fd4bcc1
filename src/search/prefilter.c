#include "prefilter.h"

#include <stdlib.h>

enum {
    FEW_PATTERNS = 256, /* with more, even a poor filter is tried first */
    MOST_WORDS = 16384  /* of all patterns together, at a KiB each */
};

static void fill_column(pg_prefilter *plan, uint32_t pattern) {
    const pg_string_pool *pool = &plan->queries.pool;
    const uint32_t length = pg_string_pool_length(pool, pattern), words = plan->columns.words;
    uint32_t *equal = plan->columns.equal + pattern;
    for (uint32_t counter = 0; counter < 256 * words; counter++)
        equal[counter * plan->columns.stride] = ~pg_pattern_rows(words, counter % words, length);
    for (uint32_t i = 0; i < length; i++) {
        const uint32_t row = words * 32 - length + i, byte = pool->bytes[pool->starts[pattern] + i];
        equal[(byte * words + row / 32) * plan->columns.stride] |= 1u << row % 32;
        if (plan->queries.ignore_case && byte >= 'a' && byte <= 'z')
            equal[((byte - 0x20) * words + row / 32) * plan->columns.stride] |= 1u << row % 32;
    }
}

static void add_columns(pg_prefilter *plan) {
    const uint32_t count = plan->queries.pool.count;
    const uint32_t stride = (count + PG_COLUMN_GROUP - 1) / PG_COLUMN_GROUP * PG_COLUMN_GROUP;
    uint32_t words = 1;
    while (words * 32 < plan->longest)
        words *= 2;
    if (count * words > MOST_WORDS)
        return;
    plan->columns = (pg_columns){pg_alloc((size_t)256 * words * stride, sizeof(uint32_t)), words, stride};
    for (uint32_t pattern = 0; pattern < count; pattern++)
        fill_column(plan, pattern);
    plan->few = count <= FEW_PATTERNS;
}

static void add_filter(pg_prefilter *plan) {
    const uint32_t count = plan->queries.pool.count * (plan->queries.errors + 1);
    pg_piece *pieces = pg_seeds_choose(&plan->queries);
    plan->shortest_piece = PG_LONGEST_PIECE;
    for (uint32_t i = 0; i < count; i++)
        plan->shortest_piece = PG_MIN(plan->shortest_piece, pieces[i].length);
    for (plan->bucket_bits = 4; 1u << plan->bucket_bits < 2 * count;)
        plan->bucket_bits++;
    plan->gate_bits = PG_CLAMP(plan->bucket_bits + 4, 15u, 22u);
    plan->gate_factor = PG_HASH_FACTOR << (64 - 8 * plan->shortest_piece);
    plan->gate = pg_alloc((size_t)1 << plan->gate_bits, 1);

    const uint32_t buckets = 1u << plan->bucket_bits;
    plan->buckets = pg_alloc(buckets + 1, sizeof(uint32_t));
    plan->pieces = pg_alloc(count, sizeof(pg_piece));
    for (uint32_t i = 0; i < count; i++) {
        plan->gate[pg_gate_index(plan, pieces[i].bytes)] |= (uint8_t)(1u << (pieces[i].length - 1));
        plan->buckets[pg_seed_hash(pieces[i].bytes, pieces[i].length, plan->bucket_bits)]++;
    }
    for (uint32_t bucket = 1; bucket <= buckets; bucket++)
        plan->buckets[bucket] += plan->buckets[bucket - 1];
    for (uint32_t i = 0; i < count; i++)
        plan->pieces[--plan->buckets[pg_seed_hash(pieces[i].bytes, pieces[i].length, plan->bucket_bits)]] =
            pieces[i];
    free(pieces);
}

pg_prefilter pg_prefilter_create(const pg_queries *queries) {
    pg_prefilter plan = {.queries = *queries};
    for (uint32_t pattern = 0; pattern < queries->pool.count; pattern++)
        plan.longest = PG_MAX(plan.longest, pg_string_pool_length(&queries->pool, pattern));
    add_columns(&plan);
    add_filter(&plan);
    return plan;
}

void pg_prefilter_destroy(pg_prefilter *plan) {
    free(plan->columns.equal);
    free(plan->gate);
    free(plan->buckets);
    free(plan->pieces);
    *plan = (pg_prefilter){0};
}
