/* The scan engine's tables, and the steps of its filter, for host and device.
 *
 * The filter is exact. K edits cannot touch all of K + 1 disjoint seeds of a pattern, so every match holds
 * one seed unchanged, and only places where a seed occurs need a closer look. */
#pragma once

#include "edit_distance.h"
#include "pattern_trie.h"

enum {
    PG_LONGEST_SEED = 8,
    PG_COLUMN_GROUP = 16, /* patterns that the CPU advances at once */
    PG_MOST_COLUMN_WORDS = PG_LONGEST_PATTERN / 32,
    PG_CROWDED_BUCKET = 8
};

/* A seed with the pattern's bytes on either side, so that most false leads cost one cache line. */
typedef struct __attribute__((aligned(16))) pg_seed {
    uint64_t bytes, before, after;
    uint32_t pattern;
    uint8_t offset, length, before_count, after_count;
} pg_seed;

/* For bit-parallel distance. equal[(byte * words + word) * stride + pattern] has the rows that hold the byte.
 * A pattern takes the last rows, and those before it match every byte. */
typedef struct pg_columns {
    uint32_t *equal;
    uint32_t words, stride;
} pg_columns;

typedef struct pg_prefilter {
    pg_queries queries;
    uint32_t longest;

    /* Few enough patterns to do without the filter. Those have columns, and more have a trie. Either is the
     * CPU's way out of a busy filter. */
    bool few;
    pg_columns columns;
    pg_pattern_trie trie; /* on the host */

    uint32_t shortest_seed;
    uint8_t *gate; /* by the hash of shortest_seed bytes: a bit for each length of seed that begins so */
    uint64_t gate_factor;
    uint32_t gate_bits;
    uint32_t *buckets; /* where each bucket of seeds starts, and the last ends */
    uint32_t bucket_bits;
    pg_seed *seeds;
} pg_prefilter;

PG_SHARED uint32_t pg_seed_hash(uint64_t bytes, uint32_t length, uint32_t bits) {
    return (uint32_t)(((bytes & pg_first_bytes(length)) + length) * PG_HASH_FACTOR >> (64 - bits));
}

/* The bit that tells case is left out, and the factor's low zeros shift all but the shortest seed away. */
PG_SHARED size_t pg_gate_index(const pg_prefilter *prefilter, uint64_t bytes) {
    return (bytes | PG_EACH_BYTE(0x20)) * prefilter->gate_factor >> (64 - prefilter->gate_bits);
}

/* Seeds this short occur so often that it is quicker to work out every distance. */
PG_SHARED bool pg_prefilter_filters_poorly(const pg_prefilter *prefilter) {
    return prefilter->few && prefilter->shortest_seed < 4;
}

/* The rows of a word that a pattern takes, which is also how they start out: each exceeds the one above. */
PG_SHARED uint32_t pg_pattern_rows(uint32_t words, uint32_t word, uint32_t length) {
    const int32_t unused = (int32_t)((words - word) * 32) - (int32_t)length;
    return unused <= 0 ? UINT32_MAX : unused >= 32 ? 0 : UINT32_MAX << unused;
}

/* The top bit of each of 8 pattern bytes that the text lacks, even `errors` places to either side. */
PG_SHARED uint64_t pg_absent_bytes(const pg_queries *queries, uint64_t bytes, const uint8_t *text) {
    uint64_t near = pg_load8(text - queries->errors, queries->ignore_case);
    uint64_t far = pg_load8(text - queries->errors + 8, queries->ignore_case);
    uint64_t absent = pg_nonzero_bytes(near ^ bytes);
    for (uint32_t shift = 0; shift < 2 * queries->errors; shift++) {
        near = near >> 8 | far << 56;
        far >>= 8;
        absent &= pg_nonzero_bytes(near ^ bytes);
    }
    return absent;
}

/* False where no match can hold the seed at `text`, whose first bytes are `bytes`. Each absent neighbour of
 * the seed costs an edit. Bytes beyond the payload can only make the answer true, which is safe. */
PG_SHARED bool pg_seed_fits(const pg_queries *queries, const pg_seed *seed, const uint8_t *text,
                            uint64_t bytes) {
    if ((bytes & pg_first_bytes(seed->length)) != seed->bytes)
        return false;
    uint32_t edits = 0;
    if (seed->after_count)
        edits = pg_count_bytes(pg_absent_bytes(queries, seed->after, text + seed->length) &
                               pg_first_bytes(seed->after_count));
    if (seed->before_count && edits <= queries->errors)
        edits +=
            pg_count_bytes(pg_absent_bytes(queries, seed->before, text - 8) >> (64 - 8 * seed->before_count));
    return edits <= queries->errors;
}

/* Whether all that a match through `at` could cover also stands a few bytes earlier in the payload, so that
 * nothing new can be found here. Runs and short cycles would otherwise try a crowded bucket at each byte. */
PG_SHARED bool pg_place_repeats(const pg_prefilter *prefilter, const pg_string_pool *payloads,
                                uint32_t payload, uint32_t at) {
    enum { LONGEST_CYCLE = 16 };
    const uint32_t reach = prefilter->longest + prefilter->queries.errors,
                   depth = at - payloads->starts[payload];
    const uint32_t length = reach + PG_MIN(reach, payloads->starts[payload + 1] - at);
    for (uint32_t cycle = 1; cycle <= LONGEST_CYCLE && reach + cycle <= depth; cycle++) {
        const uint8_t *window = payloads->bytes + at - reach;
        const pg_outlook outlook = {window - cycle, window, (int32_t)length, (int32_t)length, false, false};
        if (pg_slide(&outlook, 0, 0) == (int32_t)length)
            return true;
    }
    return false;
}

PG_BEGIN_C

pg_prefilter pg_prefilter_create(const pg_queries *queries); /* borrows the queries' pool */
void pg_prefilter_destroy(pg_prefilter *prefilter);

/* Chooses errors + 1 disjoint seeds of each pattern, as rare as can be told. The caller frees them. */
pg_seed *pg_seeds_choose(const pg_queries *queries);

/* The scan engine on the CPU, for the payloads from `first` up to `end`. */
void pg_scan_cpu(const pg_prefilter *prefilter, const pg_string_pool *payloads, uint32_t first, uint32_t end,
                 pg_hit_consumer consumer);

PG_END_C
