/* Starting threads, and keeping them out of the way of the main one, which draws. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "portglow/base/base.h"

typedef struct thread_start {
    void *(*run)(void *context);
    void *context;
} thread_start;

static atomic_bool favours_main;
static atomic_int reserved_core = -1;

/* The main thread's, since the others may lack one. */
static bool allowed_cores(cpu_set_t *cores) {
    return sched_getaffinity(getpid(), sizeof *cores, cores) == 0;
}

/* A thread sets these itself: by its handle, one that has just ended would be taken for the caller. */
static void *begin(void *context) {
    const thread_start start = *(thread_start *)context;
    free(context);
    if (favours_main && sched_getscheduler(0) == SCHED_OTHER)
        pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    cpu_set_t cores;
    if (reserved_core >= 0 && allowed_cores(&cores)) {
        CPU_CLR((size_t)reserved_core, &cores);
        sched_setaffinity(0, sizeof cores, &cores); /* which refuses an empty set */
    }
    return start.run(start.context);
}

pthread_t pg_thread_start(void *(*run)(void *context), void *context) {
    pthread_t thread;
    const int failure =
        pthread_create(&thread, NULL, begin, pg_copy(&(thread_start){run, context}, sizeof(thread_start)));
    if (failure) {
        pg_say("cannot start a thread: %s; lower --threads, or raise ulimit -u", strerror(failure));
        abort();
    }
    return thread;
}

void pg_thread_favour_main(bool reserves_core) {
    favours_main = true;
    reserved_core = reserves_core ? sched_getcpu() : -1;
}

void pg_thread_stop_favouring_main(void) {
    if (sched_getscheduler(0) == SCHED_BATCH && sched_getscheduler(getpid()) == SCHED_OTHER)
        pthread_setschedparam(pthread_self(), SCHED_OTHER, &(struct sched_param){0});
    cpu_set_t cores;
    if (reserved_core >= 0 && allowed_cores(&cores))
        sched_setaffinity(0, sizeof cores, &cores);
}

void pg_thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t wait) {
    const int64_t now = pg_now(), until = now + PG_MIN(wait, PG_FOREVER - now);
    pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC,
                           &(struct timespec){until / PG_SECOND, until % PG_SECOND});
}

uint32_t pg_thread_cores(void) {
    cpu_set_t cores;
    return allowed_cores(&cores) ? (uint32_t)CPU_COUNT(&cores) : 1;
}
