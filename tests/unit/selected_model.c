#include "portglow/store/tick_series.h"
#include "support/query_device_cases.h"
#include "support/selection_cases.h"

static void a_series_grows_coarser_and_loses_nothing(void **state) {
    (void)state;
    enum { TICKS = 5 * PG_SERIES_STEPS };
    pg_tick_series *series = pg_alloc(1, sizeof *series);
    for (int64_t tick = 0; tick < TICKS; tick++)
        pg_tick_series_add(series, tick, (pg_counter){1, (uint64_t)tick});
    assert_int_equal(series->count, TICKS / 8);
    for (int64_t at = 0; at < series->count; at++) {
        const pg_series_step step = series->steps[at];
        assert_true(step.first == 8 * at && step.last == 8 * at + 7 && step.counter.packets == 8 &&
                    step.counter.bytes == (uint64_t)(64 * at + 28));
    }
    free(series);
}

static int use_plain_device(void **state) {
    static tested_keeper keeper = {plain_query_device_open};
    *state = &keeper;
    return 0;
}

int main(void) {
    const struct CMUnitTest on_host[] = {KEPT_HEADER_TESTS,
                                         cmocka_unit_test(with_none_kept),
                                         cmocka_unit_test(from_a_ring_that_holds_it_all),
                                         cmocka_unit_test(a_small_ring_is_followed_and_its_losses_are_told),
                                         cmocka_unit_test(
                                             a_filter_that_needs_payloads_says_where_the_ring_has_none),
                                         cmocka_unit_test(a_series_grows_coarser_and_loses_nothing)},
                            on_device[] = {KEPT_HEADER_TESTS, cmocka_unit_test(with_a_device_that_is_lost),
                                           QUERY_DEVICE_TESTS};
    return cmocka_run_group_tests(on_host, NULL, NULL) +
           cmocka_run_group_tests(on_device, use_plain_device, NULL);
}
