#include "support/measure.h"

#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FEWEST_PASSES = 3, PATIENCE = 20 /* seconds */, MOST_PASSES = 1 << 20, MOST_PATHS = 256 };

static char scratch[4096];
static pid_t scratch_owner;

static double setting(const char *variable, double preset) {
    const char *text = getenv(variable);
    if (!text || !*text)
        return preset;
    char *end;
    const double value = strtod(text, &end);
    if (*end || !(value > 0))
        measure_fail("%s is \"%s\": give a number above zero", variable, text);
    return value;
}

double measure_seconds(void) {
    return setting("BENCH_SECONDS", 2);
}

double measure_since(int64_t start) {
    return (double)(pg_now() - start) / PG_SECOND;
}

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

measure measure_of(double *samples, uint32_t count) {
    qsort(samples, count, sizeof *samples, ascending);
    return (measure){(samples[(count - 1) / 2] + samples[count / 2]) / 2, samples[0], samples[count - 1],
                     count};
}

measure measure_repeat(measure_pass *pass, void *context) {
    double *samples = pg_alloc(MOST_PASSES, sizeof *samples);
    const double seconds = measure_seconds();
    const int64_t start = pg_now();
    uint32_t count = 0;
    do
        samples[count++] = pass(context);
    while (count < MOST_PASSES && measure_since(start) < (count < FEWEST_PASSES ? PATIENCE : seconds));
    const measure result = measure_of(samples, count);
    free(samples);
    return result;
}

pg_label measure_text(measure result, double scale, const char *unit) {
    const double median = result.median * scale;
    const int places = median >= 100 ? 0 : median >= 10 ? 1 : median >= 0.1 ? 2 : 4;
    return pg_format("%.*f %s (%.*f-%.*f)", places, median, unit, places, result.low * scale, places,
                     result.high * scale);
}

static void print_row(const char *work, const char *result, const char *target, const char *verdict) {
    printf("%s\t%s\t%s\t%s\n", work, result, target, verdict);
    fflush(stdout);
}

void measure_row(const char *work, const char *result, const char *target, bool met) {
    print_row(work, result, target, met ? "met" : "missed");
}

void measure_note(const char *work, const char *result) {
    print_row(work, result, "", "");
}

void measure_skip(const char *work, const char *why) {
    print_row(work, why, "", "skipped");
}

void measure_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

bool measure_wants(const char *variable, const char *word) {
    const char *list = getenv(variable);
    if (!list || !*list)
        return true;
    for (; *list; list += strspn(list, ",")) {
        const size_t length = strcspn(list, ",");
        if (length == strlen(word) && !strncmp(list, word, length))
            return true;
        list += length;
    }
    return false;
}

uint32_t measure_cores(void) {
    return pg_thread_cores();
}

uint64_t measure_input_size(void) {
    return (uint64_t)(setting("BENCH_MIB", measure_cores() >= 8 ? 2048 : 256) * (1 << 20));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    if (getpid() == scratch_owner)
        nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static const char *lasting_path(const char *folder, const char *name) {
    static char *paths[MOST_PATHS];
    char *path;
    if (asprintf(&path, "%s/%s", folder, name) < 0)
        measure_fail("out of memory");
    for (uint32_t at = 0; at < MOST_PATHS; at++) {
        if (!paths[at])
            return paths[at] = path;
        if (!strcmp(paths[at], path)) {
            free(path);
            return paths[at];
        }
    }
    measure_fail("this benchmark names more than %d paths: raise MOST_PATHS", MOST_PATHS);
}

const char *measure_scratch(const char *name) {
    if (!scratch_owner) {
        const char *parent = getenv("TMPDIR");
        snprintf(scratch, sizeof scratch, "%s/portglow-XXXXXX", parent && *parent ? parent : "/tmp");
        if (!mkdtemp(scratch))
            measure_fail("cannot make %s: %m", scratch);
        scratch_owner = getpid();
        atexit(remove_scratch);
    }
    return lasting_path(scratch, name);
}

const char *measure_built(const char *name) {
    char folder[4096] = {0};
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) < 0)
        measure_fail("cannot find this program: %m");
    /* This program is BUILD/tests/SUITE/NAME. */
    for (int level = 0; level < 3; level++) {
        char *slash = strrchr(folder, '/');
        if (slash)
            *slash = '\0';
    }
    return lasting_path(folder, name);
}
