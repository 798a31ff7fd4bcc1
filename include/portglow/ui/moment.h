/* A moment of the input as people type it: "1:30" from its start, "@03:00" on its wall clock, or "end". */
#pragma once

#include "portglow/base/base.h"

#define PG_MOMENTS "90, 1:30, @03:00, @2024-01-31T03:00:05 or end"

typedef enum pg_moment_kind { PG_MOMENT_ELAPSED, PG_MOMENT_CLOCK, PG_MOMENT_END } pg_moment_kind;

typedef struct pg_moment {
    pg_moment_kind kind;
    int64_t time;             /* from the start, or from midnight */
    int64_t precision;        /* of a clock time: the minute or the second that it names */
    int32_t year, month, day; /* or all 0 */
} pg_moment;

bool pg_moment_parse(pg_moment *moment, const char *text);

/* For a clock time: the stamp at which the local clock shows it, from `first` to `last`. Of several days, it
 * takes the one nearest to `near`. False where the clock never does. */
bool pg_moment_stamp(const pg_moment *moment, int64_t first, int64_t last, int64_t near, int64_t *stamp);
/* Says that it never does, and what it shows instead. */
bool pg_moment_fail_outside(int64_t first, int64_t last, pg_error *error);
