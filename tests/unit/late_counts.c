/* Counts that come after their time, against a table of what each tick had. */
#include "portglow/store/saved_model.h"
#include "support/check.h"
#include "support/model_hash.h"

enum { TICKS = 18000, PORTS = 5, ROUNDS = 6 };

static uint64_t packets_at[TICKS][PORTS];

static pg_delta delta_of(int64_t tick, uint32_t first, uint32_t end, pg_counter_update *entries) {
    uint32_t count = 0;
    for (uint32_t port = first; port < end; port++)
        if (packets_at[tick][port])
            entries[count++] =
                (pg_counter_update){port, {packets_at[tick][port], packets_at[tick][port] * 100}};
    return (pg_delta){entries, count};
}

static void add_run(void *found, const pg_run *run) {
    assert_int_equal(run->width, 1);
    assert_int_equal(run->counter.bytes, run->counter.packets * 100);
    ((uint64_t *)found)[run->key] += run->counter.packets;
}

typedef struct history {
    int64_t end;
    uint64_t packets[PORTS];
} history;

static void check_bucket(void *context, const pg_bucket *bucket) {
    history *so_far = context;
    const pg_bucket_info info = pg_bucket_describe(bucket);
    assert_true(info.start >= so_far->end);
    so_far->end = info.end;
    uint64_t found[PORTS] = {0};
    pg_bucket_runs(bucket, 0, PORTS, add_run, found);
    for (uint32_t port = 0; port < PORTS; port++) {
        so_far->packets[port] += found[port];
        for (int64_t tick = info.start / PG_TICK; tick < PG_MIN(info.end / PG_TICK, TICKS); tick++)
            found[port] -= packets_at[tick][port];
        assert_int_equal(found[port], 0);
    }
}

static void check_model(pg_model *model, bool with_rates) {
    history all = {0};
    pg_model_history(model, 0, PG_FOREVER, check_bucket, &all);
    for (uint32_t port = 0; port < PORTS; port++) {
        uint64_t total = 0;
        double rate = 0;
        for (int64_t tick = 0; tick < TICKS; tick++) {
            total += packets_at[tick][port];
            rate += (10.0 * (double)packets_at[tick][port] - rate) * -expm1(-0.1 / PG_EWMA_SECONDS);
        }
        assert_int_equal(pg_model_totals(model)[port].packets, total);
        assert_int_equal(all.packets[port], total);
        if (with_rates)
            assert_float_equal(pg_ewma_at(pg_model_ewmas(model)[port], pg_model_rate_time(model)).packets,
                               rate, rate / 500 + 0.001);
    }
}

static void add_late_ticks(pg_model *model, int64_t from, int64_t to, uint32_t first, uint32_t end) {
    static pg_counter_update entries[TICKS][PORTS];
    static pg_late_counts list[TICKS];
    for (int64_t tick = from; tick < to; tick++)
        list[tick] =
            (pg_late_counts){tick * PG_TICK, (tick + 1) * PG_TICK, delta_of(tick, first, end, entries[tick])};
    pg_model_add_late(model, list + from, (uint32_t)(to - from));
}

/* Port 0 is on time, with silences. Each of the others catches up at moments of its own. */
static void late_counts_are_as_if_on_time(void **state) {
    (void)state;
    for (uint64_t round = 0, dice = 18; round < ROUNDS; round++) {
        for (int64_t tick = 0; tick < TICKS; tick++)
            for (uint32_t port = 0; port < PORTS; port++)
                packets_at[tick][port] =
                    (tick / (700 + 90 * port) + round) % 3 && pg_random(&dice) % (1 + round * 9) == 0
                        ? 1 + pg_random(&dice) % 1000
                        : 0;
        pg_model *model = pg_model_create(0);
        int64_t reached[PORTS] = {0};
        for (int64_t tick = 0; tick <= TICKS; tick++) {
            pg_model_advance(model, tick * PG_TICK);
            if (tick < TICKS)
                pg_model_add(model, tick, delta_of(tick, 0, 1, (pg_counter_update[1]){0}));
            for (uint32_t port = 1; port < PORTS; port++)
                if (tick == TICKS || pg_random(&dice) % (UINT64_C(1) << 4 * port) == 0) {
                    add_late_ticks(model, reached[port], tick, port, port + 1);
                    reached[port] = tick;
                }
        }
        check_model(model, true);

        pg_sections saved = {0};
        pg_error error;
        pg_model_save(model, &saved);
        pg_model_destroy(model);
        model = pg_model_create(0);
        assert_ok(pg_model_load(model, &saved, &error), error);
        pg_model_advance(model, 100 * TICKS * PG_TICK);
        check_model(model, false);
        pg_sections_clear(&saved);
        pg_model_destroy(model);
    }
}

static void a_stretch_is_spread_evenly_and_is_no_longer_a_gap(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    pg_model_resume(model, TICKS * PG_TICK, 0);
    for (int64_t tick = 0; tick < TICKS; tick++)
        for (uint32_t port = 0; port < PORTS; port++)
            packets_at[tick][port] = port == 2 && tick >= 6000 ? 7 : 0;
    const pg_counter_update entry = {2, {12000 * UINT64_C(7), 12000 * UINT64_C(700)}};
    pg_model_add_late(model, &(pg_late_counts){6000 * PG_TICK, TICKS * PG_TICK, {&entry, 1}}, 1);
    check_model(model, false);
    pg_coverage coverage;
    pg_model_coverage(model, &coverage);
    assert_int_equal(pg_coverage_within(&coverage, 0, 5990 * PG_TICK), 0);
    assert_int_equal(pg_coverage_within(&coverage, 6000 * PG_TICK, TICKS * PG_TICK), 12000 * PG_TICK);
    pg_model_destroy(model);
}

static void what_history_does_not_reach_is_in_the_totals_alone(void **state) {
    (void)state;
    pg_model *model = pg_model_create(0);
    pg_model_advance(model, PG_SECOND);
    const pg_counter_update entry = {1, {9, 900}};
    pg_model_add_late(model, &(pg_late_counts){-PG_HISTORY_SPAN, PG_TICK - PG_HISTORY_SPAN, {&entry, 1}}, 1);
    history all = {0};
    pg_model_history(model, 0, PG_FOREVER, check_bucket, &all);
    assert_int_equal(all.packets[1], 0);
    assert_int_equal(pg_model_totals(model)[1].packets, 9);
    pg_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(late_counts_are_as_if_on_time),
                                       cmocka_unit_test(a_stretch_is_spread_evenly_and_is_no_longer_a_gap),
                                       cmocka_unit_test(what_history_does_not_reach_is_in_the_totals_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
