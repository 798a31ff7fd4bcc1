/* A progress bar on standard error. It appears only on a terminal, and only once the work has proved long. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_progress {
    const char *verb; /* "reading"; the caller sets this and zeroes the rest */
    int64_t started, drawn;
} pg_progress;

/* `fraction` is negative where the end is unknown. Cheap enough to call often. */
void pg_progress_show(pg_progress *progress, double fraction, const char *detail);
void pg_progress_end(pg_progress *progress);
