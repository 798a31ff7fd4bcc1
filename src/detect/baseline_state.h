/* The inside of a baseline, shared by baseline.c, which learns, and baseline_file.c, which saves and loads.
 */
#pragma once

#include "baseline.h"

enum {
    PG_HOURS = 24,
    PG_HOUR_SECONDS = 3600,
    PG_MEMORY_DAYS = 4 /* a mean weighs the newest day by at least one over this */
};

/* The hour under way. */
typedef struct pg_hour_sums {
    float sum, peak; /* suspect seconds count as normal ones here */
    float excess, suspect_peak;
    uint32_t active; /* seconds */
} pg_hour_sums;

/* Tables are only written where there was traffic, so a quiet link leaves most of their pages untouched. */
struct pg_baseline {
    uint32_t hour, seconds;
    uint32_t previous;       /* the hour last learned, or PG_HOURS */
    uint32_t days[PG_HOURS]; /* how often each was learned, up to PG_MEMORY_DAYS */
    int64_t minute;          /* when `hour` was last checked */
    float rates[256];
    pg_hour_sums now[PG_TRACKED_KEYS];
    uint32_t steady[PG_TRACKED_KEYS]; /* a bit for each hour */
    uint8_t mean[PG_HOURS][PG_TRACKED_KEYS], peak[PG_HOURS][PG_TRACKED_KEYS];
};

/* Sets a mean or a peak to the code of the nearest of `rates`. */
void pg_baseline_store(uint8_t *code, float rate);
