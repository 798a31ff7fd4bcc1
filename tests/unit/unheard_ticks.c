#include "support/check.h"

#include "src/pipeline/unheard_ticks.h"

enum { TICKS = 3000 };

/* Against a flag for each tick. There are too few rounds for any stretch to be given up. */
static void each_tick_is_taken_once(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 50; seed++) {
        bool seen[TICKS + 200] = {0};
        pg_unheard_ticks set = pg_unheard_ticks_from(0);
        uint64_t random = seed;
        for (uint32_t round = 0; round < PG_MOST_RANGES - 1; round++) {
            const int64_t first = (int64_t)(pg_random(&random) % TICKS);
            const pg_ticks range = {first, first + (int64_t)(pg_random(&random) % 200)};
            for (pg_ticks taken; pg_unheard_ticks_take(&set, range, &taken);)
                for (int64_t tick = taken.first; tick < taken.end; tick++) {
                    assert_true(!seen[tick] && tick >= range.first && tick < range.end);
                    seen[tick] = true;
                }
            for (int64_t tick = range.first; tick < range.end; tick++)
                assert_true(seen[tick]);
        }
    }
}

static void the_earliest_stretches_make_room(void **state) {
    (void)state;
    pg_unheard_ticks set = pg_unheard_ticks_from(0);
    pg_ticks taken;
    for (int64_t tick = 1; tick < 1000; tick += 2)
        assert_true(pg_unheard_ticks_take(&set, (pg_ticks){tick, tick + 1}, &taken));
    assert_true(pg_unheard_ticks_take(&set, (pg_ticks){0, 1000}, &taken));
    assert_int_equal(taken.first, 1000 - 2 * (PG_MOST_RANGES - 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_tick_is_taken_once),
                                       cmocka_unit_test(the_earliest_stretches_make_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
