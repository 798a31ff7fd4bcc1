/* The background worker. */
#include "portglow/base/worker.h"

#include <sched.h>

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

static int64_t note_policy(void *context) {
    *(int *)context = sched_getscheduler(0);
    return PG_FOREVER;
}

/* On a thread of its own, since leaving SCHED_IDLE may need rights. Replaces the waker's policy with the
 * worker's, or with -1 if the waker's is refused. */
static void *wake_worker(void *policy) {
    if (sched_setscheduler(0, *(int *)policy, &(struct sched_param){0}) != 0) {
        *(int *)policy = -1;
        return NULL;
    }
    pg_worker worker;
    pg_worker_init(&worker, note_policy, policy);
    pg_worker_lock(&worker);
    pg_worker_wake(&worker);
    pg_worker_unlock(&worker);
    pg_worker_stop(&worker);
    return NULL;
}

static void a_worker_yields_to_frames_unless_the_user_chose_a_policy(void **state) {
    (void)state;
    int usual = SCHED_OTHER, chosen = SCHED_IDLE;
    pthread_join(pg_thread_start(wake_worker, &usual), NULL);
    pthread_join(pg_thread_start(wake_worker, &chosen), NULL);
    if (usual < 0 || chosen < 0)
        skip_because("this system does not let a thread choose its scheduling policy");
    assert_int_equal(usual, SCHED_BATCH);
    assert_int_equal(chosen, SCHED_IDLE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_and_stopping_finish_the_work), cmocka_unit_test(a_pause_ends_without_a_wake),
        cmocka_unit_test(a_worker_never_woken_never_runs),
        cmocka_unit_test(a_worker_yields_to_frames_unless_the_user_chose_a_policy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
