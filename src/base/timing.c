#include "portglow/base/timing.h"

#include <stdatomic.h>
#include <time.h>

static _Atomic int64_t totals[PG_STAGES];

const char *pg_stage_name(pg_stage stage) {
#define NAME(id, name) name,
    static const char *const names[] = {PG_STAGE_LIST(NAME)};
    return names[stage];
}

void pg_timing_add(pg_stage stage, int64_t duration) {
    atomic_fetch_add_explicit(&totals[stage], duration, memory_order_relaxed);
}

int64_t pg_timing_total(pg_stage stage) {
    return atomic_load_explicit(&totals[stage], memory_order_relaxed);
}

int64_t pg_processor_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * PG_SECOND + used.tv_nsec;
}
