/* Options that are each sound, but not together. */
#include <string.h>
#include <sys/stat.h>

#include "portglow/app/options.h"
#include "portglow/output/report.h"

static bool is_dash(const char *path) {
    return path && strcmp(path, "-") == 0;
}

static bool same_file(const char *path, const char *other) {
    struct stat first, second;
    return path && stat(path, &first) == 0 && S_ISREG(first.st_mode) &&
           (is_dash(other) ? fstat(0, &second) : stat(other, &second)) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool inputs_are_safe(const pg_options *options, pg_error *error) {
    const char *const outputs[] = {options->write, options->screenshot, options->video, options->alert_log};
    uint32_t dashes = 0;
    for (uint32_t file = 0; file < options->files.count; file++) {
        dashes += is_dash(options->files.list[file]);
        for (size_t output = 0; output < PG_COUNT(outputs); output++)
            if (same_file(outputs[output], options->files.list[file]))
                return pg_fail_usage(error, "%s is an input, and would be overwritten: write to another name",
                                     outputs[output]);
    }
    return dashes <= 1 || pg_fail_usage(error, "standard input can be read only once: give -r - once");
}

bool pg_options_check(const pg_options *options, pg_error *error) {
    const bool live = options->interfaces.count > 0, report = options->report != PG_FORMAT_NONE;
    const bool hidden = options->is_private;
    const struct {
        bool broken;
        const char *message;
    } rules[] = {
        {live && options->files.count,
         "-i cannot go with a file: give one kind of input, and put a filter after -f"},
        {options->demo && (live || options->files.count),
         "--demo cannot go with -i or a file: give one kind of input"},
        {live && (options->start || options->loop), "live input cannot --start or --loop: leave that out"},
        {options->duration && options->start >= options->duration,
         "--start is past --duration, which counts from the capture's beginning: raise --duration"},
        {options->backend == PG_BACKEND_CPU && options->gpus.count,
         "--gpu cannot go with --backend cpu: drop one"},
        {report + is_dash(options->write) + is_dash(options->alert_log) > 1,
         "only one of --report, -w - and --alert-log - can have standard output: name a file for the others"},
        {options->top_hosts && !report, "--top-hosts adds to a report: add --report text"},
        {hidden && options->top_hosts, "--private forbids the addresses that --top-hosts lists: drop one"},
        {hidden && options->show_payload, "--private forbids the bytes that --show-payload shows: drop one"},
        {hidden && (options->write || options->alert_captures),
         "--private forbids saving packets, which hold addresses: drop it, or -w and --alert-captures"},
    };
    for (size_t rule = 0; rule < PG_COUNT(rules); rule++)
        if (rules[rule].broken)
            return pg_fail_usage(error, "%s", rules[rule].message);
    return inputs_are_safe(options, error);
}
