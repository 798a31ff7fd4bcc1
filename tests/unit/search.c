/* Payload search on the CPU, against plain dynamic programming. */
#include "src/search/prefilter.h"
#include "support/check.h"
#include "support/search_cases.h"

enum { PATTERNS = 12, PAYLOADS = 8, PAYLOAD = 1500 };

typedef enum method { AS_CHOSEN, FILTER_ALONE, TRIE, METHODS } method;

static uint32_t below(uint64_t *seed, uint32_t bound) {
    return (uint32_t)((pg_random(seed) >> 32) % bound);
}

/* Runs and cycles end to end, some shorter than the longest pattern and some far longer. */
static void draw_repeats(uint64_t *seed, uint8_t *bytes, uint32_t longest) {
    for (uint32_t at = 0; at < PAYLOAD;) {
        const uint32_t cycle = 1 + below(seed, below(seed, 3) ? 4 : 90),
                       span = cycle + below(seed, 3 * longest);
        for (uint32_t i = 0; i < span && at < PAYLOAD; i++, at++)
            bytes[at] = i < cycle ? (uint8_t)('a' + (below(seed, 4) == 0)) : bytes[at - cycle];
    }
}

static void record_distances(void *context, pg_hit *hits, uint32_t count) {
    uint8_t(*found)[PATTERNS] = context;
    for (uint32_t i = 0; i < count; i++)
        found[pg_hit_payload(hits[i])][pg_hit_pattern(hits[i])] = (uint8_t)pg_hit_distance(hits[i]);
}

static void check_repeats(uint64_t seed, uint32_t longest, uint32_t errors, method way) {
    pg_string_pool payloads = pg_string_pool_create(PAYLOADS, (size_t)PAYLOADS * PAYLOAD);
    pg_queries queries = {pg_string_pool_create(PATTERNS, (size_t)PATTERNS * longest), errors, false};
    uint8_t bytes[PAYLOAD], found[PAYLOADS][PATTERNS];
    while (payloads.count < PAYLOADS) {
        draw_repeats(&seed, bytes, longest);
        pg_string_pool_add(&payloads, bytes, PAYLOAD);
    }
    while (queries.pool.count < PATTERNS) {
        memcpy(bytes, payloads.bytes + payloads.starts[0] + below(&seed, PAYLOADS * PAYLOAD - longest),
               longest);
        for (uint32_t edits = below(&seed, errors + 2); edits > 0; edits--)
            bytes[below(&seed, longest)] ^= 'a' ^ 'b';
        pg_string_pool_add(&queries.pool, bytes, longest);
    }
    pg_prefilter prefilter = pg_prefilter_create(&queries);
    memset(found, (int)errors + 1, sizeof found);
    pg_prefilter used = prefilter;
    if (way != AS_CHOSEN) {
        /* The filter's patience goes by the size of the trie. */
        used.few = false;
        used.trie = pg_pattern_trie_create(&queries.pool);
        used.trie.nodes = way == FILTER_ALONE ? UINT32_MAX : 0;
    }
    pg_scan_cpu(&used, &payloads, 0, PAYLOADS, (pg_hit_consumer){found, record_distances});
    for (uint32_t payload = 0; payload < PAYLOADS; payload++)
        for (uint32_t pattern = 0; pattern < PATTERNS; pattern++) {
            const uint32_t distance =
                plain_distance(queries.pool.bytes + queries.pool.starts[pattern], longest,
                               payloads.bytes + payloads.starts[payload], PAYLOAD, false, false);
            assert_int_equal(found[payload][pattern], PG_MIN(distance, errors + 1));
        }
    free(used.trie.leaves);
    pg_prefilter_destroy(&prefilter);
    pg_string_pool_destroy(&queries.pool);
    pg_string_pool_destroy(&payloads);
}

static void passing_over_cycles_changes_no_distance(void **state) {
    (void)state;
    static const uint32_t lengths[] = {16, 20, 24, 32, 33, 64, 100, 256};
    for (uint32_t i = 0; i < 4 * PG_COUNT(lengths); i++)
        for (method way = AS_CHOSEN; way < METHODS; way++)
            check_repeats(i, lengths[i / 4], i % 4, way);
}

enum { RELATIVES = 200, LONG_TEXT = 4200 };

static void keep_least(void *context, uint32_t pattern, uint32_t distance) {
    uint8_t *found = context;
    found[pattern] = (uint8_t)PG_MIN(found[pattern], distance);
}

/* Makes edits of every kind within `span` bytes from `from`, and returns the new length. */
static uint32_t vary(uint64_t *seed, uint8_t *bytes, uint32_t length, uint32_t from, uint32_t span) {
    for (uint32_t edits = below(seed, 5); edits > 0; edits--) {
        const uint32_t at = from + below(seed, span), kind = below(seed, 3);
        if (at < length && kind == 0)
            memmove(bytes + at, bytes + at + 1, --length - at);
        if (at < length && kind == 1)
            memmove(bytes + at + 1, bytes + at, length++ - at);
        if (at < length && kind != 0)
            bytes[at] = (uint8_t)('a' + below(seed, 4));
    }
    return length;
}

/* Patterns that differ at the start, in the middle or at the end, in texts that end at or beside the end of a
 * row of bits or of a piece, with the match at either end or across two pieces. */
static void the_trie_agrees_with_plain_distance(void **state) {
    (void)state;
    static const uint32_t sizes[] = {30, 255, 256, 511, 700, 2047, 2048, LONG_TEXT};
    uint32_t distances[PG_MOST_ERRORS + 2] = {0};
    for (uint32_t round = 0; round < 96; round++) {
        uint64_t seed = round;
        const uint32_t errors = round % 4, size = sizes[round / 4 % 8], length = 12 + below(&seed, 14);
        uint8_t base[32], bytes[32], text[LONG_TEXT], found[RELATIVES];
        pg_queries queries = {pg_string_pool_create(RELATIVES, RELATIVES * sizeof bytes), errors,
                              round % 3 == 0};
        for (uint32_t i = 0; i < sizeof base; i++)
            base[i] = (uint8_t)('a' + below(&seed, 4));
        while (queries.pool.count < RELATIVES) {
            memcpy(bytes, base, sizeof base);
            pg_string_pool_add(&queries.pool, bytes,
                               vary(&seed, bytes, length, round / 32 * (length - 4) / 2, 4));
        }
        for (uint32_t i = 0; i < size; i++)
            text[i] = (uint8_t) "abcdABCD"[below(&seed, 8)];
        const uint32_t planted = vary(&seed, base, length, 0, length);
        memcpy(text + (size == LONG_TEXT ? 2040 : below(&seed, 2) * (size - planted)), base, planted);

        const pg_pattern_trie trie = pg_pattern_trie_create(&queries.pool);
        pg_trie_scan *scan = pg_trie_scan_create(&trie, &queries, (pg_distance_consumer){found, keep_least});
        memset(found, (int)errors + 1, sizeof found);
        pg_trie_scan_text(scan, text, size);
        for (uint32_t i = 0; i < RELATIVES; i++) {
            const uint32_t distance = plain_distance(queries.pool.bytes + queries.pool.starts[i],
                                                     pg_string_pool_length(&queries.pool, i), text, size,
                                                     queries.ignore_case, false);
            assert_int_equal(found[i], PG_MIN(distance, errors + 1));
            distances[distance <= errors ? distance : PG_MOST_ERRORS + 1]++;
        }
        free(scan);
        free(trie.leaves);
        pg_string_pool_destroy(&queries.pool);
    }
    for (size_t i = 0; i < PG_COUNT(distances); i++)
        assert_true(distances[i] > 100);
}

int main(void) {
    pg_backend_config backend = {.cuda = false};
    const struct CMUnitTest tests[] = {SEARCH_CASES(&backend),
                                       cmocka_unit_test(passing_over_cycles_changes_no_distance),
                                       cmocka_unit_test(the_trie_agrees_with_plain_distance)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
