/* Sums of times and stamps that cannot overflow, whatever a capture's stamps are. */
#pragma once

#include "portglow/base/base.h"

/* The capture's clock stops here, some 285 years in. */
#define PG_LATEST_TIME INT64_C(9000000000000000000)

/* Held at the ends of the type. */
static inline int64_t pg_stamp_sum(int64_t stamp, int64_t more) {
    int64_t sum;
    return !__builtin_add_overflow(stamp, more, &sum) ? sum : more > 0 ? INT64_MAX : -INT64_MAX;
}

/* Held at the clock's end. */
static inline int64_t pg_time_sum(int64_t time, int64_t more) {
    const int64_t sum = pg_stamp_sum(time, more);
    return PG_MIN(sum, PG_LATEST_TIME);
}
