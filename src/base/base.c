#include "portglow/base/base.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "portglow/base/text.h"

static void describe(pg_error *error, bool usage, const char *format, va_list arguments) {
    pg_error fresh = {.usage = usage};
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    *error = fresh;
}

bool pg_fail(pg_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(error, false, format, arguments);
    va_end(arguments);
    return false;
}

bool pg_fail_usage(pg_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(error, true, format, arguments);
    va_end(arguments);
    return false;
}

void pg_say(const char *format, ...) {
    char line[2048], clean[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    pg_text_clean(clean, sizeof clean, line);
    /* On a terminal, first wipe any progress bar. */
    fprintf(stderr, "%sportglow: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", clean);
}

pthread_t pg_thread_start(void *(*run)(void *context), void *context) {
    pthread_t thread;
    const int failure = pthread_create(&thread, NULL, run, context);
    if (failure) {
        pg_say("cannot start a thread: %s; lower --threads, or raise ulimit -u", strerror(failure));
        abort();
    }
    if (sched_getscheduler(0) == SCHED_OTHER)
        pthread_setschedparam(thread, SCHED_BATCH, &(struct sched_param){0});
    return thread;
}

void pg_thread_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t wait) {
    const int64_t now = pg_now(), until = now + PG_MIN(wait, PG_FOREVER - now);
    pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC,
                           &(struct timespec){until / PG_SECOND, until % PG_SECOND});
}

uint32_t pg_thread_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (uint32_t)CPU_COUNT(&allowed) : 1;
}

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * PG_SECOND + now.tv_nsec;
}

int64_t pg_now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t pg_stamp_now(void) {
    return read_clock(CLOCK_REALTIME);
}

void pg_sleep(int64_t duration) {
    if (duration > 0)
        nanosleep(&(struct timespec){duration / PG_SECOND, duration % PG_SECOND}, NULL);
}
