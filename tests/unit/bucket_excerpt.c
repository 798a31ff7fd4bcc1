/* An excerpt, and a look-up of a few keys, give the runs that a walk through the bucket does. */
#include "portglow/store/bucket_excerpt.h"

#include "support/check.h"

typedef struct run_list {
    bool merged; /* which kind to keep */
    uint32_t count;
    pg_run runs[PG_PORTS];
} run_list;

static uint64_t seed = 1;
static uint32_t merged_runs, single_runs;

static void keep_run(void *context, const pg_run *run) {
    run_list *list = context;
    if ((run->width > 1) == list->merged)
        list->runs[list->count++] = *run;
}

static void compare(const pg_bucket *bucket, uint32_t first, uint32_t count, bool merged) {
    static run_list expected;
    static uint64_t room[PG_LARGEST_PORT_EXCERPT / sizeof(uint64_t)];
    pg_excerpt *excerpt = (pg_excerpt *)room;
    expected.merged = merged;
    expected.count = 0;
    pg_bucket_runs(bucket, first, count, keep_run, &expected);
    const size_t size = pg_bucket_excerpt(bucket, first, count, merged, excerpt, sizeof room);
    assert_int_equal(pg_bucket_excerpt(bucket, first, count, merged, NULL, 0), size);
    uint32_t seen = 0;
    for (uint32_t chunk = 0; size && chunk < pg_excerpt_chunk_count(excerpt); chunk++) {
        pg_excerpt_reader reader = pg_excerpt_read(excerpt, chunk);
        for (pg_run run; pg_excerpt_next(&reader, &run); seen++) {
            const pg_run *wanted = &expected.runs[seen];
            assert_true(seen < expected.count && run.key == wanted->key && run.width == wanted->width &&
                        run.active == wanted->active && run.counter.packets == wanted->counter.packets &&
                        run.counter.bytes == wanted->counter.bytes);
            assert_in_range(run.key, pg_excerpt_boundary(excerpt, chunk),
                            pg_excerpt_boundary(excerpt, chunk + 1));
        }
        assert_true(reader.at <= (const uint8_t *)room + size);
    }
    assert_int_equal(seen, expected.count);
    *(merged ? &merged_runs : &single_runs) += seen;
}

/* Ranges start and end on even keys, as a merged run that is cut to one key would pass for a single one. */
static void compare_ranges(void *context, const pg_bucket *bucket) {
    (void)context;
    for (uint32_t round = 0; round < 18; round++) {
        const uint32_t ports = (uint32_t)(pg_random(&seed) % (PG_PORT_TRANSPORTS * PG_SIDES)) * PG_PORTS;
        const uint32_t block = round % 3 == 0   ? ports
                               : round % 3 == 1 ? PG_KEY_UDP_LENGTHS
                                                : PG_KEY_FRAME_LENGTHS;
        const uint32_t one = (uint32_t)(pg_random(&seed) % PG_PORTS) & ~1u,
                       other = (uint32_t)(pg_random(&seed) % PG_PORTS) & ~1u;
        const uint32_t first = round < 3 ? 0 : PG_MIN(one, other),
                       end = round < 3 ? PG_PORTS : PG_MAX(one, other);
        compare(bucket, block + first, end - first, false);
        compare(bucket, block + first, end - first, true);
    }
    compare(bucket, PG_KEY_LONG_FRAMES, 1, false);
    compare(bucket, PG_KEY_LONG_FRAMES, 1, true);
}

static void spread_run(void *context, const pg_run *run) {
    pg_run *by_key = context;
    for (uint32_t key = run->key; key < run->key + run->width; key++)
        by_key[key] = *run;
}

static void compare_look_ups(void *context, const pg_bucket *bucket) {
    (void)context;
    pg_run *by_key = pg_alloc(PG_KEYS, sizeof *by_key);
    pg_bucket_runs(bucket, 0, PG_KEYS, spread_run, by_key);
    for (uint32_t round = 0; round < 400; round++) {
        const uint32_t reach = 1u << round % 17, count = 1 + round % PG_MOST_LOOKED_UP;
        uint32_t keys[PG_MOST_LOOKED_UP], key = round % 5 ? (uint32_t)(pg_random(&seed) % PG_KEYS) : 0;
        pg_counter found[PG_MOST_LOOKED_UP];
        for (uint32_t at = 0; at < count; at++, key += (uint32_t)(pg_random(&seed) % (reach + 1)))
            keys[at] = PG_MIN(key, PG_KEYS - 1u);
        pg_bucket_look_up(bucket, keys, count, found);
        for (uint32_t at = 0; at < count; at++) {
            const pg_run *run = &by_key[keys[at]];
            const uint64_t width = PG_MAX(run->width, 1u), share = run->counter.packets / width;
            assert_in_range(found[at].packets, share, share + (width > 1));
            if (width == 1)
                assert_int_equal(found[at].bytes, run->counter.bytes);
            *(width > 1 ? &merged_runs : &single_runs) += found[at].packets > 0;
        }
    }
    free(by_key);
}

static void visit_buckets(void (*visit)(void *context, const pg_bucket *bucket)) {
    merged_runs = single_runs = 0;
    pg_model *model = pg_model_create(1 << 20);
    pg_counter_update *entries = pg_alloc(PG_KEY_PROTO_CLASSES, sizeof *entries);
    for (int64_t tick = 0; tick < 24; tick++) {
        const uint32_t gap = 1u << tick % 6 * 3;
        uint32_t count = 0;
        for (uint32_t key = 0; key < PG_KEY_PROTO_CLASSES; key += 1 + (uint32_t)(pg_random(&seed) % gap)) {
            const uint64_t packets = key % 5 ? 1 + key % 3 : 1 + (pg_random(&seed) >> (24 + key % 40));
            entries[count++] = (pg_counter_update){key, {packets, packets * (key % 7 ? 60 : 1500)}};
        }
        pg_model_add(model, tick, (pg_delta){entries, count});
    }
    pg_model_history(model, 0, PG_FOREVER, visit, NULL);
    assert_true(merged_runs > 100 && single_runs > 1000);
    free(entries);
    pg_model_destroy(model);
}

static void test_excerpts_have_their_buckets_runs(void **state) {
    (void)state;
    visit_buckets(compare_ranges);
    assert_true(single_runs > 10000);
}

static void test_a_key_is_looked_up_as_its_own_count_or_its_share_of_a_run(void **state) {
    (void)state;
    visit_buckets(compare_look_ups);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_excerpts_have_their_buckets_runs),
        cmocka_unit_test(test_a_key_is_looked_up_as_its_own_count_or_its_share_of_a_run)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
