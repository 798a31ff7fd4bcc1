/* Errors, and messages on standard error. */
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "portglow/base/base.h"
#include "portglow/base/text.h"

static void describe(pg_error *error, bool usage, const char *format, va_list arguments) {
    pg_error fresh = {.usage = usage};
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    *error = fresh;
}

bool pg_fail(pg_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(error, false, format, arguments);
    va_end(arguments);
    return false;
}

bool pg_fail_usage(pg_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(error, true, format, arguments);
    va_end(arguments);
    return false;
}

void pg_say(const char *format, ...) {
    char line[2048], clean[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    pg_text_clean(clean, sizeof clean, line);
    /* On a terminal, first wipe any progress bar. */
    fprintf(stderr, "%sportglow: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", clean);
}
