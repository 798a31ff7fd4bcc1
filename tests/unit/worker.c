/* The background worker. */
#include "portglow/base/worker.h"

#include "support/check.h"

typedef struct jobs {
    pg_worker worker;
    uint32_t queued, done, steps;
    int64_t pause;
} jobs;

static int64_t step(void *context) {
    jobs *all = context;
    all->steps++;
    if (all->done == all->queued)
        return all->pause;
    pg_worker_unlock(&all->worker);
    pg_sleep(PG_MILLISECOND / 10);
    pg_worker_lock(&all->worker);
    all->done++;
    return 0;
}

static void waiting_and_stopping_finish_the_work(void **state) {
    (void)state;
    jobs all = {.pause = PG_FOREVER};
    pg_worker_init(&all.worker, step, &all);
    pg_worker_lock(&all.worker);
    for (uint32_t round = 0; round < 20; round++) {
        all.queued += round;
        pg_worker_wake(&all.worker);
        pg_worker_wait_idle(&all.worker);
        assert_int_equal(all.done, all.queued);
    }
    assert_int_equal(all.steps, all.queued + 20);
    all.queued += 10;
    pg_worker_unlock(&all.worker);
    pg_worker_stop(&all.worker);
    assert_int_equal(all.done, all.queued);
}

static void a_pause_ends_without_a_wake(void **state) {
    (void)state;
    jobs all = {.pause = 5 * PG_MILLISECOND};
    pg_worker_init(&all.worker, step, &all);
    const int64_t started = pg_now();
    pg_worker_lock(&all.worker);
    pg_worker_wake(&all.worker);
    while (all.steps < 4)
        pg_worker_wait(&all.worker);
    pg_worker_unlock(&all.worker);
    assert_true(pg_now() - started >= 3 * all.pause);
    pg_worker_stop(&all.worker);
}

static void a_worker_never_woken_never_runs(void **state) {
    (void)state;
    jobs all = {.queued = 1, .pause = PG_FOREVER};
    pg_worker_init(&all.worker, step, &all);
    pg_worker_lock(&all.worker);
    pg_worker_wait_idle(&all.worker);
    pg_worker_unlock(&all.worker);
    pg_worker_stop(&all.worker);
    assert_int_equal(all.steps, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(waiting_and_stopping_finish_the_work),
                                       cmocka_unit_test(a_pause_ends_without_a_wake),
                                       cmocka_unit_test(a_worker_never_woken_never_runs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
