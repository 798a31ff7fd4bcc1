#include "stamps.h"

#include <stdlib.h>

static int compare_stamps(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Whether the next two stamps that are not zero are both well before this one. */
static bool is_ahead_of_next(const int64_t *stamps, uint32_t count) {
    uint32_t seen = 0;
    for (uint32_t at = 1; at < count && seen < 2; at++) {
        if (stamps[at] && !pg_stamp_jumps(stamps[at], stamps[0]))
            return false;
        seen += stamps[at] != 0;
    }
    return seen > 0;
}

int64_t pg_stamps_first(const int64_t *stamps, uint32_t count) {
    enum { FEWEST_FOR_SPREAD = 8, SPREADS = 64 };
    int64_t sorted[PG_STRAY_WINDOW];
    uint32_t kept = 0, end = 0;
    for (; end < count && kept < PG_STRAY_WINDOW; end++)
        if (stamps[end])
            sorted[kept++] = stamps[end];
    if (kept == 0)
        return 0;
    qsort(sorted, kept, sizeof *sorted, compare_stamps);

    /* A sparse capture may really begin long before its median, and a dense one does not. */
    const int64_t median = sorted[kept / 2], spread = sorted[kept * 3 / 4] - sorted[kept / 4];
    const int64_t longest_lead = kept < FEWEST_FOR_SPREAD || spread > PG_STAMP_YEAR / SPREADS
                                     ? PG_STAMP_YEAR
                                     : PG_MAX(spread * SPREADS, PG_STAMP_DAY);
    for (uint32_t at = 0; at < end; at++)
        if (median - stamps[at] < longest_lead && !pg_stamp_jumps(median, stamps[at]) &&
            !is_ahead_of_next(stamps + at, end - at))
            return stamps[at];
    return sorted[(kept - 1) / 2];
}

bool pg_stamp_is_stray(int64_t latest, int64_t stamp, const int64_t *following, uint32_t count) {
    const int64_t step = stamp - latest;
    for (uint32_t at = 0; at < PG_MIN(count, PG_STRAY_WINDOW); at++)
        if (llabs(following[at] - latest) < step / 2)
            return true;
    /* Too few packets are left to bear out so long a step. */
    return count < PG_STRAY_WINDOW && step >= PG_STAMP_YEAR;
}
