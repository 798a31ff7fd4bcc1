/* Memory of our own while counting a file, and one ten times its size. It is the peak of the resident
 * pages that the process gains once CUDA has started: heap, pinned memory, stacks and the totals. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "portglow/base/gpu.h"
#include "support/measure.h"
#include "support/totals.h"

/* Shared with the child that does the counting. */
typedef struct footprint {
    double before, peak; /* MiB */
    pg_error no_gpu;
} footprint;

static footprint *outcome;

static double resident(void) {
    FILE *status = fopen("/proc/self/statm", "re");
    char line[256];
    if (!status || !fgets(line, sizeof line, status))
        measure_fail("cannot read /proc/self/statm");
    fclose(status);
    return strtod(strchr(line, ' '), NULL) * (double)getpagesize() / (1 << 20);
}

static void poll(void) {
    const double now = resident();
    outcome->peak = PG_MAX(outcome->peak, now);
}

/* In a process of its own, so that no run inherits another's heap. Negative where there is no GPU. */
static double growth(totals_run *run) {
    *outcome = (footprint){0};
    const pid_t child = fork();
    if (!child) {
        pg_gpu_info gpu;
        if (!run->cuda || (pg_gpu_count(&outcome->no_gpu) && pg_gpu_open(0, &gpu, &outcome->no_gpu))) {
            outcome->before = resident();
            totals_pass(run);
        }
        _exit(0);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status)
        measure_fail("counting %s failed", run->path);
    return outcome->peak > 0 ? outcome->peak - outcome->before : -1;
}

int main(void) {
    outcome = mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        measure_fail("out of memory");
    totals_run runs[2];
    for (int large = 0; large < 2; large++) {
        const char *path = measure_scratch(large ? "large.pcap" : "small.pcap");
        const traffic_desc desc = {.mix = TRAFFIC_SMALL, .size = measure_input_size() / (large ? 1 : 10)};
        runs[large] = (totals_run){.path = path,
                                   .threads = PG_MIN(measure_cores(), 16U),
                                   .counts = traffic_write(path, &desc),
                                   .poll = poll};
    }
    for (int cuda = 0; cuda < 2; cuda++) {
        const pg_label work =
            pg_format("memory, %s, %u threads: %.0f MiB input, ten times that", cuda ? "CUDA" : "CPU",
                      runs->threads, (double)measure_input_size() / 10 / (1 << 20));
        runs[0].cuda = runs[1].cuda = cuda;
        const double small = growth(&runs[0]), large = growth(&runs[1]);
        if (small < 0 || large < 0)
            measure_skip(work.text, outcome->no_gpu.text);
        else
            measure_row(work.text, pg_format("%.0f MiB, %.0f MiB", small, large).text,
                        "under 256 MiB, within 10%", PG_MAX(small, large) < 256 && large <= small * 1.1);
    }
    return 0;
}
