/* The whole process on the CPU back end, against tshark and libtins: the same file, on two cores.
 * Both rivals print a short summary, so they race the text report; the JSON report is timed beside it. */

#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "portglow/base/lexer.h"
#include "support/measure.h"
#include "support/traffic.h"

enum { LARGEST_INPUT = 256 << 20 /* tshark needs many seconds even for this */, NOT_FOUND = 127 };

typedef bool output_check(const char *output, const traffic_counts *counts);

typedef struct racer {
    const char *name;
    const char *command[12];
    output_check *counted;
    double least; /* how many times faster portglow should be */
    const traffic_counts *counts;
} racer;

static bool output_has(const char *output, pg_label wanted) {
    pg_error error;
    char *text = pg_lexer_load(output, 1 << 20, &error);
    const bool found = text && strstr(text, wanted.text);
    free(text);
    return found;
}

static bool tshark_counted(const char *output, const traffic_counts *counts) {
    return output_has(output, pg_format(" %" PRIu64 " ", counts->packets));
}

static bool libtins_counted(const char *output, const traffic_counts *counts) {
    return output_has(output,
                      pg_format("%" PRIu64 " packets, %" PRIu64 " with", counts->packets, counts->packets));
}

static uint64_t number(const json_t *object, const char *name) {
    return (uint64_t)json_integer_value(json_object_get(object, name));
}

static bool summary_counted(const char *output, const traffic_counts *counts) {
    return output_has(output, pg_format(" %s\n", pg_text_count(counts->packets).text));
}

static bool json_counted(const char *output, const traffic_counts *counts) {
    json_t *report = json_load_file(output, 0, NULL);
    const json_t *ports = json_object_get(json_object_get(json_object_get(report, "ports"), "udp"), "dst");
    bool right = number(report, "packets") == counts->packets && number(report, "bytes") == counts->bytes;
    for (uint32_t port = 0; port < PG_PORTS; port++)
        right &=
            number(ports, pg_format("%u", port).text) == counts->ports[PG_TRANSPORT_UDP][PG_SIDE_DST][port];
    json_decref(report);
    return right;
}

/* Returns the exit status as a shell would. */
static int execute(const char *const *command, const char *output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int status;
    const bool ran = !posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ) &&
                     waitpid(child, &status, 0) > 0;
    posix_spawn_file_actions_destroy(&actions);
    return !ran ? NOT_FOUND : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Seconds, or 0 where the program or one of its libraries is missing. */
static double race(void *context) {
    const racer *who = context;
    const char *output = measure_scratch("output");
    unlink(output);
    const int64_t start = pg_now();
    const int status = execute(who->command, output);
    const double seconds = measure_since(start);
    if (status == NOT_FOUND)
        return 0;
    if (status || !who->counted(output, who->counts))
        measure_fail("%s gave exit status %d or wrong counts", who->name, status);
    return seconds;
}

static void race_against(racer *rival, const char *input, double ours) {
    const pg_label work = pg_format("%s: text report against %s, two cores", input, rival->name);
    const measure time = measure_repeat(race, rival);
    if (time.median == 0) {
        measure_skip(work.text, pg_format("%s is not installed", rival->name).text);
        return;
    }
    measure_note(pg_format("%s: %s", input, rival->name).text, measure_text(time, 1, "s").text);
    measure_row(work.text, pg_format("%.1fx", time.median / ours).text, pg_format("%gx", rival->least).text,
                time.median >= rival->least * ours);
}

static double time_portglow(const char *input, const char *format, output_check *counted,
                            const traffic_counts *counts) {
    racer ours = {.name = "portglow",
                  .command = {measure_built("portglow"), measure_scratch(input), "--backend", "cpu",
                              "--report", format},
                  .counted = counted,
                  .counts = counts};
    const measure time = measure_repeat(race, &ours);
    if (time.median == 0)
        measure_fail("cannot run %s", ours.command[0]);
    const pg_label packets = pg_text_si((double)counts->packets, "");
    measure_note(pg_format("%s: whole process, %s packets, --report %s", input, packets.text, format).text,
                 measure_text(time, 1e3, "ms").text);
    return time.median;
}

static void keep_two_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        measure_fail("cannot list the cores: %m");
    for (int core = CPU_SETSIZE - 1; CPU_COUNT(&allowed) > 2; core--)
        CPU_CLR(core, &allowed);
    if (sched_setaffinity(0, sizeof allowed, &allowed))
        measure_fail("cannot keep to two cores: %m");
}

static void run_input(traffic_mix mix, uint64_t size) {
    const pg_label name = pg_format("%s.pcap", traffic_name(mix));
    if (!measure_wants("BENCH_INPUTS", name.text))
        return;
    const char *path = measure_scratch(name.text);
    traffic_counts *counts = traffic_write(path, &(traffic_desc){.mix = mix, .size = size});
    racer rivals[] = {
        {"tshark", {"tshark", "-n", "-q", "-z", "plen,tree", "-r", path}, tshark_counted, 200, counts},
        {"libtins", {measure_built("tests/bench/rivals/tins_count"), path}, libtins_counted, 5, counts}};
    time_portglow(name.text, "json", json_counted, counts);
    const double ours = time_portglow(name.text, "text", summary_counted, counts);
    for (size_t at = 0; at < PG_COUNT(rivals); at++)
        if (measure_wants("BENCH_WORK", rivals[at].name))
            race_against(&rivals[at], name.text, ours);
    free(counts);
    unlink(path);
}

int main(void) {
    const uint64_t size = PG_MIN(measure_input_size(), (uint64_t)LARGEST_INPUT);
    keep_two_cores();
    run_input(TRAFFIC_SMALL, size / 4);
    run_input(TRAFFIC_MIXED, size);
    return 0;
}
