/* What every benchmark shares. tests/bench/measure.py is its twin, and docs/testing.md lists the settings. */
#pragma once

#include "portglow/base/base.h"

PG_BEGIN_C

#include "portglow/base/text.h"

typedef struct measure {
    double median, low, high;
    uint32_t passes;
} measure;

/* Does the work once and returns its figure, such as packets a second. It keeps its own time, so that it
 * can leave start-up out. */
typedef double measure_pass(void *context);

/* Repeats for measure_seconds(), and at least three times unless that takes over 20 seconds. */
measure measure_repeat(measure_pass *pass, void *context);
measure measure_of(double *samples, uint32_t count); /* sorts the samples */
double measure_seconds(void);                        /* 2, or $BENCH_SECONDS */
double measure_since(int64_t start);                 /* seconds since a pg_now() */

/* "312 Mpps (298-320)": the median and the range, each times `scale`. */
pg_label measure_text(measure result, double scale, const char *unit);

/* Rows of the table. A note has no target; a skip says why there is no result. */
void measure_row(const char *work, const char *result, const char *target, bool met);
void measure_note(const char *work, const char *result);
void measure_skip(const char *work, const char *why);

/* For wrong counts and other faults, which make the timing worthless. Exits with status 1. */
void measure_fail(const char *format, ...) PG_PRINTF(1) __attribute__((noreturn));

/* Fails unless `call` succeeds. It reports into a pg_error named `error`. */
#define MUST(call)                          \
    do {                                    \
        pg_error error;                     \
        if (!(call))                        \
            measure_fail("%s", error.text); \
    } while (0)

/* Whether the comma-separated list in an environment variable has `word`. True where it is not set. */
bool measure_wants(const char *variable, const char *word);

uint32_t measure_cores(void);      /* that this process may use */
uint64_t measure_input_size(void); /* 2 GiB with 8 or more cores, otherwise 256 MiB; or $BENCH_MIB */

/* Paths that last until exit: one in a folder under $TMPDIR that is removed then, and one in the build. */
const char *measure_scratch(const char *name);
const char *measure_built(const char *name); /* such as "portglow" */

PG_END_C
