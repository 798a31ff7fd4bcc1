#include "pattern_trie.h"

#include <stdlib.h>

#include "edit_distance.h"

enum {
    GROUP = 64,       /* patterns that share a tail */
    SHORTEST_TAIL = 8 /* with less in common, more is gained by staying in the one group that has no tail */
};

/* The bytes that two patterns have in common at their starts, or at their ends. */
static uint32_t common(const pg_string_pool *pool, uint32_t one, uint32_t other, bool at_end) {
    const pg_outlook outlook = {pool->bytes + pool->starts[one + at_end],
                                pool->bytes + pool->starts[other + at_end],
                                (int32_t)pg_string_pool_length(pool, one),
                                (int32_t)pg_string_pool_length(pool, other),
                                at_end,
                                false};
    return (uint32_t)pg_slide(&outlook, 0, 0);
}

/* The byte so far from a pattern's start or end, or -1 past the other. */
static int32_t byte_at(const pg_string_pool *pool, uint32_t pattern, uint32_t depth, bool from_end) {
    if (depth == pg_string_pool_length(pool, pattern))
        return -1;
    return pool->bytes[from_end ? pool->starts[pattern + 1] - 1 - depth : pool->starts[pattern] + depth];
}

static int compare(const pg_string_pool *pool, uint32_t one, uint32_t other, bool from_end) {
    const uint32_t depth = common(pool, one, other, from_end);
    return byte_at(pool, one, depth, from_end) - byte_at(pool, other, depth, from_end);
}

static int compare_ends(const void *a, const void *b, void *pool) {
    return compare(pool, ((const pg_trie_leaf *)a)->pattern, ((const pg_trie_leaf *)b)->pattern, true);
}

static int compare_starts(const void *a, const void *b, void *pool) {
    const pg_trie_leaf *one = a, *other = b;
    if (one->group != other->group)
        return one->group < other->group ? -1 : 1;
    return compare(pool, one->pattern, other->pattern, false);
}

pg_pattern_trie pg_pattern_trie_create(const pg_string_pool *patterns) {
    pg_string_pool pool = *patterns;
    pg_pattern_trie trie = {pg_alloc(pool.count, sizeof(pg_trie_leaf)), 0};
    pg_trie_leaf *leaves = trie.leaves;
    for (uint32_t i = 0; i < pool.count; i++)
        leaves[i].pattern = i;
    qsort_r(leaves, pool.count, sizeof *leaves, compare_ends, &pool);
    for (uint32_t first = 0; first < pool.count; first += GROUP) {
        const uint32_t end = PG_MIN(first + GROUP, pool.count);
        const uint32_t alike = common(&pool, leaves[first].pattern, leaves[end - 1].pattern, true);
        const uint32_t tail = alike >= SHORTEST_TAIL ? alike : 0;
        trie.nodes += tail;
        for (pg_trie_leaf *leaf = leaves + first; leaf < leaves + end; leaf++) {
            leaf->group = tail ? end : 0;
            leaf->head = (uint16_t)(pg_string_pool_length(&pool, leaf->pattern) - tail);
        }
    }
    qsort_r(leaves, pool.count, sizeof *leaves, compare_starts, &pool);
    for (pg_trie_leaf *leaf = leaves; leaf < leaves + pool.count; leaf++) {
        if (leaf > leaves && leaf[-1].group == leaf->group) {
            const uint32_t alike = common(&pool, leaf[-1].pattern, leaf->pattern, false);
            leaf->shared = (uint16_t)PG_MIN(alike, (uint32_t)PG_MIN(leaf[-1].head, leaf->head));
        }
        trie.nodes += (uint32_t)(leaf->head - leaf->shared);
    }
    return trie;
}
