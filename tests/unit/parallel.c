/* Loops that the shared threads help with. */
#include "portglow/base/parallel.h"

#include <sched.h>

#include "support/check.h"

typedef struct two_turns {
    pthread_barrier_t both_running;
    pthread_t caller;
    int caller_policy, helper_policy;
} two_turns;

static void note_policy(void *context, uint32_t index) {
    (void)index;
    two_turns *turns = context;
    pthread_barrier_wait(&turns->both_running);
    const bool is_caller = pthread_equal(pthread_self(), turns->caller);
    *(is_caller ? &turns->caller_policy : &turns->helper_policy) = sched_getscheduler(0);
}

static void *loop_as_batch_worker(void *context) {
    two_turns *turns = context;
    turns->caller = pthread_self();
    if (sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0)
        pg_parallel_for(2, true, note_policy, turns);
    return NULL;
}

/* Runs first, while no shared thread exists. */
static void a_shared_thread_does_not_inherit_a_workers_policy(void **state) {
    (void)state;
    if (pg_thread_cores() < 2 || sched_getscheduler(0) != SCHED_OTHER)
        skip_because("this needs two cores and the usual scheduling policy");
    two_turns turns = {.caller_policy = -1, .helper_policy = -1};
    pthread_barrier_init(&turns.both_running, NULL, 2);
    pthread_join(pg_thread_start(loop_as_batch_worker, &turns), NULL);
    pthread_barrier_destroy(&turns.both_running);
    if (turns.caller_policy != SCHED_BATCH)
        skip_because("this system does not let a thread choose its scheduling policy");
    assert_int_equal(turns.helper_policy, SCHED_OTHER);
}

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
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_shared_thread_does_not_inherit_a_workers_policy),
                                       cmocka_unit_test(each_turn_runs_once_whoever_else_is_looping)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
