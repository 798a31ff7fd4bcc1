/* The cases of search_cases.h that drive one engine alone, and compare every hit. */
#include "check.h"
#include "search_cases.h"
#include "search_samples.h"
#include "src/search/index_private.h"

/* A pair that comes twice is marked with a distance that none has. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static void consume_hits(void *context, pg_hit *hits, uint32_t count) {
    sample *made = context;
    for (uint32_t i = 0; i < count; i++) {
        uint8_t *cell = &made->found[pg_hit_payload(hits[i]) * made->typed.count + pg_hit_pattern(hits[i])];
        *cell = *cell == made->errors + 1 ? pg_hit_distance(hits[i]) : 99;
    }
}

static void compare_hits(const sample *made) {
    const uint32_t count = made->typed.count;
    for (uint32_t payload = 0; payload < made->payloads.count; payload++)
        for (uint32_t pattern = 0; pattern < count; pattern++) {
            const uint32_t found = made->found[payload * count + made->patterns->query_of[pattern]];
            if (found != made->expected[payload * count + pattern])
                fail_msg("%s, %u errors: payload %u and pattern %u are at %u, not %u", made->recipe->name,
                         made->errors, payload, pattern, made->expected[payload * count + pattern], found);
        }
}

static void check_scan(sample *made, const pg_backend_config *backend) {
    pg_prefilter prefilter = pg_prefilter_create(&made->patterns->queries);
    const pg_hit_consumer consumer = {made, consume_hits};
    if (backend->cuda) {
        pg_error error;
        uint32_t done;
        pg_device_prefilter *tables = pg_device_prefilter_create(0, &prefilter, &error);
        pg_device *device =
            tables ? pg_device_create(0, 512, &error) : NULL; /* so little that runs overflow */
        assert_ok(device && pg_device_load(device, &made->payloads, &error) &&
                      pg_device_scan(device, tables, &made->payloads, 0, made->payloads.count, &error) &&
                      pg_device_finish_scan(device, tables, &made->payloads, consumer, &done, &error),
                  error);
        pg_device_destroy(device);
        pg_device_prefilter_destroy(tables);
    } else {
        pg_scan_cpu(&prefilter, &made->payloads, 0, made->payloads.count, consumer);
    }
    pg_prefilter_destroy(&prefilter);
    compare_hits(made);
}

static uint32_t scanned, asked;

static void check_index(sample *made, const pg_fm_index_desc *desc) {
    pg_error error;
    pg_fm_index *index = pg_fm_index_create(desc);
    assert_ok(pg_fm_index_build(index, &made->payloads, NULL, &error) &&
                  pg_fm_index_search(index, &made->patterns->queries, (pg_hit_consumer){made, consume_hits},
                                     NULL, &error),
              error);
    scanned += index->scanned;
    asked += made->patterns->queries.pool.count;
    pg_fm_index_destroy(index);
    compare_hits(made);
}

static void check_one_shard(sample *made, const pg_backend_config *backend) {
    check_index(made, &(pg_fm_index_desc){*backend, .most_rows = 30000});
}

static void check_small_shards(sample *made, const pg_backend_config *backend) {
    check_index(made, &(pg_fm_index_desc){*backend, .threads = 3, .shard = 4000, .most_rows = 20});
}

void scan_agrees_with_plain_distance(void **backend) {
    for_each_sample(check_scan, *backend);
}

void index_agrees_with_plain_distance(void **backend) {
    scanned = asked = 0;
    for_each_sample(check_one_shard, *backend);
    assert_true(scanned < asked / 10);
}

void index_agrees_where_queries_go_to_the_scan(void **backend) {
    scanned = asked = 0;
    for_each_sample(check_small_shards, *backend);
    assert_in_range(scanned, asked / 10, asked - asked / 10);
}
