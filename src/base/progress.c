#include "portglow/base/progress.h"

#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

void pg_progress_show(pg_progress *progress, double fraction, const char *detail) {
    const int64_t now = pg_now();
    if (!progress->started)
        progress->started = now;
    if (now - progress->started < PG_SECOND / 2 || now - progress->drawn < PG_SECOND / 10 ||
        !isatty(STDERR_FILENO))
        return;
    progress->drawn = now;
    if (fraction < 0) {
        fprintf(stderr, "\r\033[K%s  %s", progress->verb, detail);
        return;
    }
    char bar[BAR_WIDTH + 1] = {0};
    for (int32_t at = 0; at < BAR_WIDTH; at++)
        bar[at] = at < fraction * BAR_WIDTH ? '#' : '-';
    fprintf(stderr, "\r\033[K%s [%s] %3.0f%%  %s", progress->verb, bar, PG_MIN(fraction, 1) * 100, detail);
}

void pg_progress_end(pg_progress *progress) {
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = 0;
}
