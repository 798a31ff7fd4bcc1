/* Tells where a file is in time from a run of its stamps, some of which may be zeroed or stray. */
#pragma once

#include "portglow/base/base.h"

#define PG_STAMP_DAY (86400 * PG_SECOND)
#define PG_STAMP_YEAR (365 * PG_STAMP_DAY)

enum { PG_STRAY_WINDOW = 64 /* the packets after a stamp that can show it to be a stray */ };

/* The first of at least one stamp that agrees with those after it. */
int64_t pg_stamps_first(const int64_t *stamps, uint32_t count);

/* Only such a stamp can be a stray. `latest` is the highest stamp so far that was not one. */
static inline bool pg_stamp_jumps(int64_t latest, int64_t stamp) {
    return stamp - latest > PG_SECOND;
}

/* Whether a stamp that jumps is out of line with the `count` that follow it. */
bool pg_stamp_is_stray(int64_t latest, int64_t stamp, const int64_t *following, uint32_t count);
