/* Loops that the shared threads help with. */
#include "portglow/base/parallel.h"

#include "support/check.h"

enum { CALLERS = 4, MOST_TURNS = 100 };

static void count_turn(void *context, uint32_t index) {
    ((uint32_t *)context)[index]++;
}

static void *loop_over_every_length(void *runs) {
    for (uint32_t count = 0; count <= MOST_TURNS; count++)
        pg_parallel_for(count, true, count_turn, runs);
    return NULL;
}

static void each_turn_runs_once_whoever_else_is_looping(void **state) {
    (void)state;
    uint32_t runs[CALLERS][MOST_TURNS] = {0};
    pthread_t callers[CALLERS];
    for (uint32_t caller = 0; caller < CALLERS; caller++)
        callers[caller] = pg_thread_start(loop_over_every_length, runs[caller]);
    for (uint32_t caller = 0; caller < CALLERS; caller++)
        pthread_join(callers[caller], NULL);
    for (uint32_t caller = 0; caller < CALLERS; caller++)
        for (uint32_t index = 0; index < MOST_TURNS; index++)
            assert_int_equal(runs[caller][index], MOST_TURNS - index);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_turn_runs_once_whoever_else_is_looping)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
