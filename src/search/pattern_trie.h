/* The CPU's way to work out every distance for many patterns, doing once what they have in common.
 *
 * Each pattern is cut into a head and a tail, which may be empty. A group of patterns has one tail, and its
 * heads in order, so that going through them walks their trie. */
#pragma once

#include "string_pool.h"

typedef struct pg_trie_leaf {
    uint32_t pattern, group;
    uint16_t head;   /* its length */
    uint16_t shared; /* bytes that it has in common with the head before it in the group */
} pg_trie_leaf;

typedef struct pg_pattern_trie {
    pg_trie_leaf *leaves; /* one for each pattern, by group */
    uint64_t nodes;       /* bytes of tails, and of heads that are not shared */
} pg_pattern_trie;

/* May be told of a pattern more than once; its least distance is the true one. */
typedef struct pg_distance_consumer {
    void *context;
    void (*consume)(void *context, uint32_t pattern, uint32_t distance);
} pg_distance_consumer;

typedef struct pg_trie_scan pg_trie_scan; /* one thread's working memory */

PG_BEGIN_C

pg_pattern_trie pg_pattern_trie_create(const pg_string_pool *patterns); /* the caller frees the leaves */

/* Borrows the trie and the queries. The caller frees it. */
pg_trie_scan *pg_trie_scan_create(const pg_pattern_trie *trie, const pg_queries *queries,
                                  pg_distance_consumer consumer);
/* Gives the patterns that are within the errors of some substring of the text. */
void pg_trie_scan_text(pg_trie_scan *scan, const uint8_t *text, uint32_t length);

PG_END_C
