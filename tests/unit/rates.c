/* Rates against traffic whose rate is known by construction, and the time that they leave out. */
#include "portglow/store/saved_model.h"
#include "portglow/store/store.h"
#include "portglow/store/timeline.h"
#include "portglow/view/model_copy.h"
#include "support/check.h"

#define MS PG_MILLISECOND
#define MINUTE (60 * PG_SECOND)

#define assert_near(value, wanted) assert_float_equal(value, wanted, (wanted)*0.002)

static const pg_top_query destinations = {1u << PG_TRANSPORT_UDP, 1u << PG_SIDE_DST, PG_UNIT_PACKETS, false};

static uint32_t port_key(uint32_t port) {
    return pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, port);
}

static void count(pg_store *store, uint64_t packets) {
    const pg_counter counter = {packets, packets * 100};
    const pg_counter_update entries[] = {{port_key(53), counter}, {PG_KEY_PROTO_CLASSES, counter}};
    pg_store_add(store, pg_model_time(pg_store_present(store)) / PG_TICK, (pg_delta){entries, 2});
}

/* `pps` is a multiple of 1,000, and times are whole milliseconds. */
static void play(pg_store *store, int64_t duration, uint64_t pps) {
    int64_t time = pg_model_time(pg_store_present(store));
    for (const int64_t end = time + duration; time < end;) {
        const int64_t next = PG_MIN(end, (time / PG_TICK + 1) * PG_TICK);
        count(store, pps * (uint64_t)(next - time) / PG_SECOND);
        pg_store_advance(store, time = next);
    }
}

static float shown_rate(pg_store *store) {
    const float rate = pg_traffic_sums_of(pg_store_lock(store)).rate.packets;
    pg_store_unlock(store);
    return rate;
}

static void assert_rates(pg_store *store, float pps) {
    assert_near(shown_rate(store), pps);
    pg_model *model = pg_store_lock(store);
    pg_top top;
    assert_near(pg_ewma_at(pg_model_ewmas(model)[port_key(53)], pg_model_rate_time(model)).bytes, pps * 100);
    assert_int_equal(pg_model_top(model, &destinations, &top, 1), 1);
    for (uint32_t window = 0; window < PG_TOP_WINDOWS; window++)
        assert_near(top.rates[window].packets, pps);
    pg_store_unlock(store);
}

static void assert_steady(pg_store *store, uint64_t pps) {
    static const int64_t steps[] = {1, 24, 25, 49, 1, 1, 48, 50, 1, 333, 5467, 50, 20000};
    for (size_t at = 0; at < PG_COUNT(steps); at++) {
        play(store, steps[at] * MS, pps);
        assert_rates(store, (float)pps);
    }
}

static pg_model *saved_and_loaded(pg_model *model) {
    pg_error error;
    pg_sections sections = {0};
    pg_model_save(model, &sections);
    pg_model *loaded = pg_model_create(0);
    assert_ok(pg_model_load(loaded, &sections, &error), error);
    pg_sections_clear(&sections);
    return loaded;
}

static pg_store *restart(pg_store *store, int64_t away) {
    pg_snapshot *snapshot = pg_snapshot_take(pg_store_present(store)); /* as a run saves itself */
    pg_store_destroy(store);
    pg_model *copy = pg_model_create(0);
    pg_snapshot_restore(snapshot, copy);
    pg_snapshot_destroy(snapshot);
    pg_model *model = saved_and_loaded(copy);
    pg_model_destroy(copy);
    pg_model_resume(model, pg_model_time(model) + away, 0);
    return pg_store_create(model);
}

static void rewind_to(pg_store *store, int64_t time) {
    pg_store_set_rewound(store, true);
    while (!pg_store_rewind_to(store, time))
        continue;
}

static void a_rate_is_right_from_the_start_a_reset_and_a_restart(void **state) {
    (void)state;
    pg_store *store = pg_store_create(pg_model_create(0));
    assert_steady(store, 1000000);
    play(store, 7 * MS, 1000000);
    pg_store_set_reset(store, true);
    assert_steady(store, 5000);
    store = restart(store, 1234 * MS);
    assert_steady(store, 186000);
    pg_store_destroy(store);
}

static void a_seek_back_to_the_start_of_a_resumed_run_keeps_it(void **state) {
    (void)state;
    pg_store *store = pg_store_create(pg_model_create(0));
    play(store, 3050 * MS, 9000);
    store = restart(store, 50 * MS);
    pg_snapshot *start = pg_snapshot_take(pg_store_present(store));
    play(store, 5 * PG_SECOND, 2000);
    pg_store_restore(store, start);
    assert_steady(store, 4000);
    pg_snapshot_destroy(start);
    pg_store_destroy(store);
}

static void a_port_that_misses_a_tick_keeps_its_place_among_the_others(void **state) {
    (void)state;
    pg_store *store = pg_store_create(pg_model_create(0));
    const pg_counter_update other = {port_key(80), {100, 10000}};
    pg_store_add(store, 0, (pg_delta){&other, 1});
    play(store, PG_TICK, 1000);
    pg_store_advance(store, 190 * MS);
    pg_store_add(store, 1, (pg_delta){&(pg_counter_update){port_key(80), {1, 100}}, 1});
    const pg_model *model = pg_store_present(store);
    const pg_ewma *ewmas = pg_model_ewmas(model);
    const float ratio = pg_ewma_at(ewmas[port_key(80)], pg_model_rate_time(model)).packets /
                        pg_ewma_at(ewmas[port_key(53)], pg_model_rate_time(model)).packets;
    assert_near(ratio, 1.01);
    pg_store_destroy(store);
}

static void one_packet_or_one_instant_is_taken_over_a_second(void **state) {
    (void)state;
    static const struct {
        uint64_t packets;
        int64_t time;
        float pps;
    } rows[] = {{1, 1, 1}, {1, 16 * MS, 1}, {40, 1, 40}, {40, 0, 40}, {2, 16 * MS, 125}};
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        pg_store *store = pg_store_create(pg_model_create(0));
        count(store, rows[at].packets);
        pg_store_advance(store, rows[at].time);
        assert_rates(store, rows[at].pps);
        pg_store_destroy(store);
    }
}

/* Three runs, long enough ago that a bucket of ten seconds holds a whole gap and parts of two runs. */
static pg_store *three_runs(void) {
    pg_store *store = pg_store_create(pg_model_create(0));
    play(store, 62 * PG_SECOND, 3000);
    store = restart(store, 5 * PG_SECOND);
    play(store, 53050 * MS, 3000);
    store = restart(store, 15 * MINUTE - 20 * MS);
    play(store, 3 * MINUTE - 30 * MS, 8000);
    return store;
}

static void a_rewind_has_each_runs_rate_and_none_between(void **state) {
    (void)state;
    static const struct {
        int64_t time;
        float pps;
    } rows[] = {{30050, 3000}, {61000, 3000},   {64000, 0},      {68000, 3000},  {300, 3000},
                {500000, 0},   {1020500, 8000}, {1021990, 8000}, {1100050, 8000}};
    pg_store *store = three_runs();
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        rewind_to(store, rows[at].time * MS);
        assert_near(shown_rate(store), rows[at].pps);
        pg_coverage coverage;
        pg_model_coverage(pg_store_lock(store), &coverage);
        pg_store_unlock(store);
        assert_int_equal(pg_gaps_find(&coverage.gaps, coverage.to) != NULL, rows[at].pps == 0);
    }
    rewind_to(store, 66 * PG_SECOND);
    assert_int_equal(pg_model_totals(pg_store_lock(store))[port_key(53)].packets, 62 * 3000);
    pg_store_unlock(store);
    pg_store_destroy(store);
}

static void the_timeline_tells_gaps_from_quiet(void **state) {
    (void)state;
    enum { COLUMNS = 300 /* of four seconds */ };
    pg_store *store = three_runs();
    pg_timeline *timeline = pg_timeline_create_live(pg_store_lock(store));
    pg_store_unlock(store);
    pg_timeline_extend(timeline, (pg_timeline_extent){20 * MINUTE, 1});
    pg_rate rates[COLUMNS];
    pg_timeline_rates(timeline, rates, COLUMNS);
    for (uint32_t at = 0; at < COLUMNS; at++)
        if (at > 30 && at < 255)
            assert_true(rates[at].packets == PG_RATE_GAP);
        else if (at != 30) /* which has a twentieth of a second of the second run */
            assert_float_equal(rates[at].packets, at < 30 ? 3000 : 8000, at < 30 ? 30 : 80);
    pg_timeline_destroy(timeline);
    pg_store_destroy(store);
}

static void the_timeline_is_level_to_the_end_of_a_short_input(void **state) {
    (void)state;
    for (int64_t length = 25; length < 400; length += 135)
        for (uint32_t ended = length < 100; ended < 2; ended++) {
            pg_timeline *timeline = pg_timeline_create();
            for (int64_t tick = 0; tick < length / 100 + ended; tick++)
                pg_timeline_add(timeline, tick, (pg_counter){(uint64_t)PG_MIN(length - tick * 100, 100), 0});
            pg_timeline_extend(timeline, (pg_timeline_extent){length * MS, 1});
            pg_rate rates[50];
            pg_timeline_rates(timeline, rates, PG_COUNT(rates));
            for (size_t at = 0; at < PG_COUNT(rates); at++)
                assert_near(rates[at].packets, 1000);
            pg_timeline_destroy(timeline);
        }
}

static void a_full_list_of_gaps_forgets_its_shortest(void **state) {
    (void)state;
    pg_gaps gaps = {0};
    for (int64_t at = 0; at <= PG_MOST_GAPS; at++)
        pg_gaps_add(&gaps, (pg_gap){at * 100, at * 100 + (at == 7 ? 3 : at == PG_MOST_GAPS ? 2 : 10), 0});
    assert_null(pg_gaps_find(&gaps, 701));
    assert_int_equal(pg_gaps_time_outside(&gaps, 5, 905), 900 - 8 * 10);
    assert_int_equal(pg_gaps_run_start(&gaps, PG_FOREVER), PG_MOST_GAPS * 100 + 2);
}

static void a_short_gap_in_which_the_stamps_jump_is_kept(void **state) {
    (void)state;
    pg_gaps gaps = {0};
    for (int64_t at = 0; at <= PG_MOST_GAPS; at++)
        pg_gaps_add(&gaps, (pg_gap){at * 100, at * 100 + (at ? 10 : 1), at ? 9000 : 5000});
    assert_int_equal(pg_gaps_next_with_origin(&gaps, 0)->origin, 5000);
    assert_int_equal(pg_gaps_next_with_origin(&gaps, 1)->origin, 9000);
    assert_null(pg_gaps_next_with_origin(&gaps, PG_FOREVER));
}

static void damaged_gaps_are_refused(void **state) {
    (void)state;
    /* At time 100, with no counters and no buckets. */
    static const struct {
        uint8_t bytes[12];
        size_t size;
        bool sound;
    } rows[] = {{{100}, 6, true},
                {{100, [6] = 2, 10, 20, 20, 100}, 11, true},
                {{100, [6] = 2, 10, 20}, 9, false},
                {{100, [6] = 1, 10, 101}, 9, false},
                {{100, [6] = 1, 10, 10}, 9, false},
                {{100, [6] = 2, 10, 20, 19, 30}, 11, false},
                {{100, [6] = 0x81, 2}, 8, false}};
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        pg_error error;
        pg_model *model = pg_model_create(0);
        pg_sections sections = {0};
        pg_sections_add(
            &sections,
            (pg_section){{PG_SECTION_FORMAT_1_MODEL}, pg_copy(rows[at].bytes, rows[at].size), rows[at].size});
        assert_int_equal(pg_model_load(model, &sections, &error), rows[at].sound);
        pg_sections_clear(&sections);
        pg_model_destroy(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rate_is_right_from_the_start_a_reset_and_a_restart),
        cmocka_unit_test(a_seek_back_to_the_start_of_a_resumed_run_keeps_it),
        cmocka_unit_test(a_port_that_misses_a_tick_keeps_its_place_among_the_others),
        cmocka_unit_test(one_packet_or_one_instant_is_taken_over_a_second),
        cmocka_unit_test(a_rewind_has_each_runs_rate_and_none_between),
        cmocka_unit_test(the_timeline_tells_gaps_from_quiet),
        cmocka_unit_test(the_timeline_is_level_to_the_end_of_a_short_input),
        cmocka_unit_test(a_full_list_of_gaps_forgets_its_shortest),
        cmocka_unit_test(a_short_gap_in_which_the_stamps_jump_is_kept),
        cmocka_unit_test(damaged_gaps_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
