/* What a new thread is kept from, so that frames are not held up. */
#include <sched.h>

#include "portglow/base/base.h"
#include "support/check.h"

static void *note_policy(void *policy) {
    *(int *)policy = sched_getscheduler(0);
    return NULL;
}

/* On a thread of its own, since leaving SCHED_IDLE may need rights. Replaces the starter's policy with the
 * new thread's, or with -1 if the starter's is refused. */
static void *start_with_policy(void *policy) {
    if (sched_setscheduler(0, *(int *)policy, &(struct sched_param){0}) == 0)
        pthread_join(pg_thread_start(note_policy, policy), NULL);
    else
        *(int *)policy = -1;
    return NULL;
}

/* Runs first, since favouring has no end. */
static void favouring_makes_threads_batch_unless_the_user_chose_a_policy(void **state) {
    (void)state;
    int unfavoured = SCHED_OTHER, usual = SCHED_OTHER, chosen = SCHED_IDLE;
    pthread_join(pg_thread_start(start_with_policy, &unfavoured), NULL);
    pg_thread_favour_main(false);
    pthread_join(pg_thread_start(start_with_policy, &usual), NULL);
    pthread_join(pg_thread_start(start_with_policy, &chosen), NULL);
    if (usual < 0 || chosen < 0)
        skip_because("this system does not let a thread choose its scheduling policy");
    assert_int_equal(unfavoured, SCHED_OTHER);
    assert_int_equal(usual, SCHED_BATCH);
    assert_int_equal(chosen, SCHED_IDLE);
}

typedef struct seen_cores {
    cpu_set_t own, restored;
    uint32_t counted;
} seen_cores;

static void *note_cores(void *context) {
    seen_cores *seen = context;
    sched_getaffinity(0, sizeof seen->own, &seen->own);
    seen->counted = pg_thread_cores();
    pg_thread_stop_favouring_main();
    sched_getaffinity(0, sizeof seen->restored, &seen->restored);
    return NULL;
}

static seen_cores cores_of_a_new_thread(void) {
    seen_cores seen = {0};
    pthread_join(pg_thread_start(note_cores, &seen), NULL);
    return seen;
}

static void new_threads_keep_off_a_reserved_core_unless_it_is_the_only_one(void **state) {
    (void)state;
    const seen_cores before = cores_of_a_new_thread();
    if (before.counted < 2)
        skip_because("this needs two cores");
    const size_t core = (size_t)sched_getcpu();
    cpu_set_t only, expected;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    CPU_XOR(&expected, &before.own, &only);

    assert_int_equal(sched_setaffinity(0, sizeof only, &only), 0);
    pg_thread_favour_main(true);
    const seen_cores confined = cores_of_a_new_thread();
    assert_true(CPU_EQUAL(&confined.own, &only));

    assert_int_equal(sched_setaffinity(0, sizeof before.own, &before.own), 0);
    const seen_cores after = cores_of_a_new_thread();
    assert_true(CPU_EQUAL(&after.own, &expected));
    assert_true(CPU_EQUAL(&after.restored, &before.own));
    assert_int_equal(after.counted, before.counted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(favouring_makes_threads_batch_unless_the_user_chose_a_policy),
        cmocka_unit_test(new_threads_keep_off_a_reserved_core_unless_it_is_the_only_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
