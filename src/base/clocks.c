/* The steady clock and the wall clock. */
#include <time.h>

#include "portglow/base/base.h"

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
