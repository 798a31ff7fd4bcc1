/* Chooses the filter's seeds. Any disjoint ones are correct; rare ones are fast. The patterns themselves are
 * the only sample of the traffic that there is: what many of them share, such as "www." or " the ", is common
 * there too, and would crowd one bucket besides. */
#include <math.h>
#include <stdlib.h>

#include "prefilter.h"

enum { SELECTIVE_LENGTH = 5 /* no seed is shorter unless it has to be */ };

typedef struct histogram {
    uint16_t *counts; /* by hash */
    uint32_t bits;
    float weight; /* of one occurrence */
} histogram;

static uint32_t shortest_allowed(const pg_queries *queries, uint32_t length) {
    return PG_MIN(length / (queries->errors + 1), (uint32_t)SELECTIVE_LENGTH);
}

static histogram count_substrings(const pg_queries *queries) {
    const pg_string_pool *pool = &queries->pool;
    histogram seen = {.bits = 12, .weight = 1.0f / (float)pg_string_pool_size(pool)};
    while (seen.bits < 24 && (1u << seen.bits) / 32 < pg_string_pool_size(pool))
        seen.bits++;
    seen.counts = pg_alloc((size_t)1 << seen.bits, sizeof(uint16_t));
    for (uint32_t pattern = 0; pattern < pool->count; pattern++) {
        const uint32_t shortest = shortest_allowed(queries, pg_string_pool_length(pool, pattern));
        for (uint32_t at = pool->starts[pattern], end = pool->starts[pattern + 1]; at < end; at++)
            for (uint32_t length = shortest; length <= PG_LONGEST_SEED && at + length <= end; length++) {
                uint16_t *count =
                    &seen.counts[pg_seed_hash(pg_load8(pool->bytes + at, false), length, seen.bits)];
                *count = (uint16_t)(*count + (*count < UINT16_MAX));
            }
    }
    return seen;
}

/* A guess at the chance of meeting these bytes at any one place. */
static float frequency(const histogram *seen, uint64_t bytes, uint32_t length) {
    static const float unseen[PG_LONGEST_SEED + 1] = {1,     1e-1f, 1e-2f, 1e-3f, 1e-4f,
                                                      1e-5f, 1e-6f, 1e-7f, 1e-8f};
    const bool run = ((bytes ^ PG_EACH_BYTE(bytes & 0xff)) & pg_first_bytes(length)) == 0;
    return unseen[length] + (run ? 1e-2f : 0) +
           seen->weight * (float)(seen->counts[pg_seed_hash(bytes, length, seen->bits)] - 1);
}

static pg_seed cut_seed(const pg_string_pool *pool, uint32_t pattern, uint32_t offset, uint32_t length) {
    const uint8_t *at = pool->bytes + pool->starts[pattern] + offset;
    return (pg_seed){.bytes = pg_load8(at, false) & pg_first_bytes(length),
                     .before = pg_load8(at - 8, false),
                     .after = pg_load8(at + length, false),
                     .pattern = pattern,
                     .offset = (uint8_t)offset,
                     .length = (uint8_t)length,
                     .before_count = (uint8_t)PG_MIN(offset, 8u),
                     .after_count =
                         (uint8_t)PG_MIN(pg_string_pool_length(pool, pattern) - offset - length, 8u)};
}

static void choose(const histogram *seen, const pg_queries *queries, uint32_t pattern, pg_seed *seeds) {
    const uint8_t *bytes = queries->pool.bytes + queries->pool.starts[pattern];
    const uint32_t size = pg_string_pool_length(&queries->pool, pattern), wanted = queries->errors + 1;
    /* The least frequency of so many seeds before `end`, and the length of one that ends there, or 0. */
    float least[PG_LONGEST_PATTERN + 1][PG_MOST_ERRORS + 2];
    uint8_t last[PG_LONGEST_PATTERN + 1][PG_MOST_ERRORS + 2] = {{0}};
    for (uint32_t count = 0; count < PG_COUNT(least[0]); count++)
        least[0][count] = count ? INFINITY : 0;
    for (uint32_t end = 1; end <= size; end++) {
        memcpy(least[end], least[end - 1], sizeof least[end]);
        for (uint32_t length = shortest_allowed(queries, size);
             length <= PG_MIN(end, (uint32_t)PG_LONGEST_SEED); length++) {
            const float cost = frequency(seen, pg_load8(bytes + end - length, false), length);
            for (uint32_t count = 1; count <= wanted; count++)
                if (least[end - length][count - 1] + cost < least[end][count]) {
                    least[end][count] = least[end - length][count - 1] + cost;
                    last[end][count] = (uint8_t)length;
                }
        }
    }
    for (uint32_t end = size, count = wanted; count > 0 && end > 0;) {
        const uint32_t length = last[end][count];
        end -= PG_MAX(length, 1u);
        if (length)
            seeds[--count] = cut_seed(&queries->pool, pattern, end, length);
    }
}

pg_seed *pg_seeds_choose(const pg_queries *queries) {
    const size_t each = queries->errors + 1;
    pg_seed *seeds = pg_alloc(queries->pool.count * each, sizeof *seeds);
    const histogram seen = count_substrings(queries);
    for (uint32_t pattern = 0; pattern < queries->pool.count; pattern++)
        choose(&seen, queries, pattern, seeds + pattern * each);
    free(seen.counts);
    return seeds;
}
