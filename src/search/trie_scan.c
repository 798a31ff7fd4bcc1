/* Walks the patterns' trie over a piece of text. A node has, for each number of errors, the set of places in
 * the text where its bytes can end (Wu and Manber 1992, with the bits standing for the text instead of the
 * pattern). A tail has the places where it can start, and a pattern matches where its head's meet its tail's.
 */
#include "edit_distance.h"
#include "pattern_trie.h"

enum {
    ROW_BITS = 256,
    MOST_ROWS = 8,
    LONGEST_PIECE = MOST_ROWS * ROW_BITS - 1, /* there is a place after the last byte too */
    LEVELS = PG_MOST_ERRORS + 1
};

/* Place p of a set is bit p / rows of row p % rows, so moving all by one place shifts the bits of one row
 * only. */
typedef uint64_t row __attribute__((vector_size(ROW_BITS / 8), aligned(8)));

typedef struct node {
    uint32_t least; /* errors; the sets for fewer are empty, and are not kept */
    row *sets;      /* [errors][row] */
} node;

struct pg_trie_scan {
    const pg_pattern_trie *trie;
    const pg_queries *queries;
    pg_distance_consumer consumer;
    uint32_t rows;
    node path[PG_LONGEST_PATTERN + 1], tails[2];
    row sets[(PG_LONGEST_PATTERN + 3) * LEVELS * MOST_ROWS];
    row bytes[256 * MOST_ROWS]; /* by byte: the places before it */
};

PG_SHARED bool is_empty(const row *bits) {
    return !((*bits)[0] | (*bits)[1] | (*bits)[2] | (*bits)[3]);
}

PG_SHARED void load_piece(pg_trie_scan *scan, const uint8_t *text, uint32_t length) {
    const size_t rows = scan->rows = length / ROW_BITS + 1, each = (scan->queries->errors + 1) * rows;
    memset(scan->bytes, 0, 256 * rows * sizeof(row));
    for (uint32_t at = 0, bit = 0; at < length; bit++)
        for (size_t i = 0; i < rows && at < length; i++, at++) {
            const uint8_t byte = scan->queries->ignore_case ? pg_fold(text[at]) : text[at];
            scan->bytes[byte * rows + i][bit / 64] |= UINT64_C(1) << bit % 64;
        }
    for (size_t i = 0; i < PG_COUNT(scan->path); i++)
        scan->path[i] = (node){0, scan->sets + (i + 2) * each};
    scan->tails[0].sets = scan->sets;
    scan->tails[1].sets = scan->sets + each;
    memset(scan->path[0].sets, 0xff, each * sizeof(row));
}

/* `to` becomes `from` with one more byte after it. */
PG_SHARED void append(const pg_trie_scan *scan, const node *from, uint8_t byte, uint32_t most, node *to) {
    const size_t rows = scan->rows;
    const row *equal = scan->bytes + byte * rows, *old = from->sets + from->least * rows;
    row *fresh = to->sets + from->least * rows, moved = {0}, any = {0};
    for (size_t i = 0; i < rows; i++) {
        fresh[i] = moved;
        any |= moved = old[i] & equal[i];
    }
    fresh[0] = moved << 1 | (row){0, moved[0], moved[1], moved[2]} >> 63;
    for (uint32_t errors = from->least; errors < most; errors++, old += rows, fresh += rows) {
        moved = (row){0};
        for (size_t i = 0; i < rows; i++) {
            fresh[rows + i] = moved | old[i];
            moved = (old[rows + i] & equal[i]) | old[i] | fresh[i];
        }
        fresh[rows] |= moved << 1 | (row){0, moved[0], moved[1], moved[2]} >> 63;
    }
    to->least = from->least + is_empty(&any);
}

/* Likewise with one more before it, for the places where it starts. */
PG_SHARED void prepend(const pg_trie_scan *scan, const node *from, uint8_t byte, node *to) {
    const size_t rows = scan->rows;
    const row *equal = scan->bytes + byte * rows, *old = from->sets + from->least * rows;
    row *fresh = to->sets + from->least * rows, any = {0};
    row next = old[0] >> 1 | (row){old[0][1], old[0][2], old[0][3], 0} << 63;
    for (size_t i = rows; i-- > 0; next = old[i])
        any |= fresh[i] = next & equal[i];
    for (uint32_t errors = from->least; errors < scan->queries->errors;
         errors++, old += rows, fresh += rows) {
        row fewer = old[0] | fresh[0];
        fewer = fewer >> 1 | (row){fewer[1], fewer[2], fewer[3], 0} << 63;
        next = old[rows] >> 1 | (row){old[rows][1], old[rows][2], old[rows][3], 0} << 63;
        for (size_t i = rows; i-- > 0; next = old[rows + i], fewer = old[i] | fresh[i])
            fresh[rows + i] = (next & equal[i]) | fewer | old[i];
    }
    to->least = from->least + is_empty(&any);
}

PG_SHARED const node *match_tail(pg_trie_scan *scan, const pg_trie_leaf *leaf) {
    const pg_string_pool *pool = &scan->queries->pool;
    const node *tail = &scan->path[0];
    for (uint32_t at = pool->starts[leaf->pattern + 1];
         at-- > pool->starts[leaf->pattern] + leaf->head && tail->least <= scan->queries->errors;) {
        prepend(scan, tail, pool->bytes[at], &scan->tails[at % 2]);
        tail = &scan->tails[at % 2];
    }
    return tail;
}

PG_SHARED void join(const pg_trie_scan *scan, const node *head, const node *tail, uint32_t pattern) {
    const size_t rows = scan->rows;
    for (uint32_t errors = head->least + tail->least; errors <= scan->queries->errors; errors++) {
        row any = {0};
        for (uint32_t in_head = head->least; in_head + tail->least <= errors; in_head++)
            for (size_t i = 0; i < rows; i++)
                any |= head->sets[in_head * rows + i] & tail->sets[(errors - in_head) * rows + i];
        if (!is_empty(&any)) {
            scan->consumer.consume(scan->consumer.context, pattern, errors);
            return;
        }
    }
}

PG_SHARED void walk(pg_trie_scan *scan) {
    const pg_string_pool *pool = &scan->queries->pool;
    const pg_trie_leaf *leaves = scan->trie->leaves;
    const node *tail = NULL;
    uint32_t depth = 0; /* of the path; where that ended short of a head, its last node has too many errors */
    for (const pg_trie_leaf *leaf = leaves; leaf < leaves + pool->count; leaf++) {
        if (!tail || leaf->group != leaf[-1].group)
            tail = match_tail(scan, leaf);
        if (tail->least > scan->queries->errors)
            continue;
        const uint32_t most = scan->queries->errors - tail->least;
        for (depth = PG_MIN(depth, (uint32_t)leaf->shared);
             depth < leaf->head && scan->path[depth].least <= most; depth++)
            append(scan, &scan->path[depth], pool->bytes[pool->starts[leaf->pattern] + depth], most,
                   &scan->path[depth + 1]);
        if (scan->path[depth].least <= most)
            join(scan, &scan->path[depth], tail, leaf->pattern);
    }
}

static void walk_plainly(pg_trie_scan *scan) {
    walk(scan);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void walk_with_avx2(pg_trie_scan *scan) {
    walk(scan);
}
#endif

pg_trie_scan *pg_trie_scan_create(const pg_pattern_trie *trie, const pg_queries *queries,
                                  pg_distance_consumer consumer) {
    pg_trie_scan *scan = pg_realloc(NULL, 1, sizeof *scan);
    scan->trie = trie;
    scan->queries = queries;
    scan->consumer = consumer;
    return scan;
}

void pg_trie_scan_text(pg_trie_scan *scan, const uint8_t *text, uint32_t length) {
    void (*walk_piece)(pg_trie_scan *) = walk_plainly;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        walk_piece = walk_with_avx2;
#endif
    for (uint32_t at = 0;; at += LONGEST_PIECE - PG_LONGEST_MATCH) {
        load_piece(scan, text + at, PG_MIN(length - at, (uint32_t)LONGEST_PIECE));
        walk_piece(scan);
        if (length - at <= LONGEST_PIECE)
            return;
    }
}
