/* Payload search on the CPU, against plain dynamic programming. */
#include "src/search/prefilter.h"
#include "support/check.h"
#include "support/search_cases.h"

enum { PATTERNS = 12, PAYLOADS = 8, PAYLOAD = 1500 };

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

static void check_repeats(uint64_t seed, uint32_t longest, uint32_t errors, bool filter_alone) {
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
    if (filter_alone) {
        used.few = false;
        used.columns = (pg_columns){0};
    }
    pg_scan_cpu(&used, &payloads, 0, PAYLOADS, (pg_hit_consumer){found, record_distances});
    for (uint32_t payload = 0; payload < PAYLOADS; payload++)
        for (uint32_t pattern = 0; pattern < PATTERNS; pattern++) {
            const uint32_t distance =
                plain_distance(queries.pool.bytes + queries.pool.starts[pattern], longest,
                               payloads.bytes + payloads.starts[payload], PAYLOAD, false, false);
            assert_int_equal(found[payload][pattern], PG_MIN(distance, errors + 1));
        }
    pg_prefilter_destroy(&prefilter);
    pg_string_pool_destroy(&queries.pool);
    pg_string_pool_destroy(&payloads);
}

static void passing_over_cycles_changes_no_distance(void **state) {
    (void)state;
    static const uint32_t lengths[] = {16, 20, 24, 32, 33, 64, 100, 256};
    for (uint32_t i = 0; i < 4 * PG_COUNT(lengths); i++) {
        check_repeats(i, lengths[i / 4], i % 4, false);
        check_repeats(i, lengths[i / 4], i % 4, true);
    }
}

int main(void) {
    pg_backend_config backend = {.cuda = false};
    const struct CMUnitTest tests[] = {SEARCH_CASES(&backend),
                                       cmocka_unit_test(passing_over_cycles_changes_no_distance)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
