/* Ticks that end late still get the drops of their own time. */
#include "support/check.h"

#include <stdlib.h>

#include "src/pipeline/drop_log.h"

static void drops_keep_their_times_however_late_they_are_taken(void **state) {
    (void)state;
    for (int64_t lag = 0; lag < 1000; lag += 333) {
        pg_drop_log log = {0};
        pg_drop_log_add(&log, (pg_drop_reading){0, 0});
        uint64_t total = 0;
        for (int64_t tick = 0; tick < 5000; tick++) {
            total += tick % 50 < 20 ? (uint64_t)tick % 7 : 0;
            pg_drop_log_add(&log, (pg_drop_reading){(tick + 1) * PG_TICK, total});
            const int64_t ending = tick - lag;
            if (ending >= 0)
                assert_int_equal(pg_drop_log_take(&log, (ending + 1) * PG_TICK),
                                 ending % 50 < 20 ? ending % 7 : 0);
        }
        assert_in_range(log.room, 1, 4 * lag + 16);
        free(log.readings);
    }
}

static void drops_while_the_process_was_stopped_are_spread_over_that_time(void **state) {
    (void)state;
    pg_drop_log log = {0};
    pg_drop_log_add(&log, (pg_drop_reading){0, 0});
    pg_drop_log_add(&log, (pg_drop_reading){10 * PG_TICK, 1005});
    uint64_t total = 0;
    for (int64_t tick = 1; tick <= 10; tick++) {
        const uint64_t dropped = pg_drop_log_take(&log, tick * PG_TICK);
        assert_in_range(dropped, 99, 102);
        total += dropped;
    }
    assert_int_equal(total, 1005);
    free(log.readings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drops_keep_their_times_however_late_they_are_taken),
        cmocka_unit_test(drops_while_the_process_was_stopped_are_spread_over_that_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
