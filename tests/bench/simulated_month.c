/* Thirty simulated days through the model, the detector, the metrics and the state file, which is read back
 * every fifth night. Memory and descriptors must stay flat, and every counter exact. */
#include <dirent.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "portglow/counters/derived_figures.h"
#include "portglow/output/state.h"
#include "support/measure.h"
#include "support/sim_network.h"

enum { DAYS = 30, SETTLED_DAY = 14, SAVE_EVERY = 5, HISTORY_MIB = 16 };

typedef struct station {
    pg_model *model;
    pg_detector *detector;
    pg_metrics *metrics;
    pg_counter *expected; /* plain sums, kept apart from everything under test */
} station;

static void see(void *context, const pg_tick *told, uint32_t told_count) {
    station *all = context;
    for (const pg_tick *tick = told; tick != told + told_count; tick++) {
        pg_model_add(all->model, tick->tick, tick->delta);
        pg_model_advance(all->model, (tick->tick + 1) * PG_TICK);
        pg_detector_ticks(all->detector, tick, 1);
        pg_metrics_tick(all->metrics, tick);
        for (uint32_t at = 0; at < tick->delta.count; at++)
            pg_counter_add(&all->expected[tick->delta.entries[at].key], tick->delta.entries[at].counter);
    }
}

static double resident_mib(void) {
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(text, sizeof text, file))
        measure_fail("cannot read /proc/self/statm");
    fclose(file);
    return strtod(strchr(text, ' '), NULL) * (double)sysconf(_SC_PAGESIZE) / (1 << 20);
}

/* Unlike resident memory, this leaves out what the allocator keeps, and table pages that are first written.
 */
static double allocated_mib(void) {
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / (1 << 20);
}

static uint32_t descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        measure_fail("cannot read /proc/self/fd");
    uint32_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static pg_detector *create_detector(const char *log) {
    pg_error error;
    pg_detector *detector = pg_detector_create(&(pg_detector_desc){.log = log, .program = "true"}, &error);
    if (!detector)
        measure_fail("%s", error.text);
    return detector;
}

static pg_state *open_state(const char *path, pg_detector *detector) {
    pg_error error;
    pg_state *state = pg_state_open(
        &(pg_state_desc){.path = path, .history_bytes = (uint64_t)HISTORY_MIB << 20, .detector = detector},
        &error);
    if (!state || !pg_state_start(state, &error))
        measure_fail("%s", error.text);
    return state;
}

static void check(const station *all, const pg_model *model, uint32_t day) {
    if (!model || memcmp(pg_model_totals(model), all->expected, PG_KEYS * sizeof(pg_counter)) != 0)
        measure_fail("the totals are wrong after day %u", day);
}

/* Reads the file as a restart would. */
static void check_saved(const station *all, const char *path, uint32_t day) {
    pg_detector *detector = create_detector(NULL);
    pg_state *state = open_state(path, detector);
    pg_player_desc desc = {0};
    pg_state_resume(state, &desc);
    check(all, desc.resume, day);
    if (pg_detector_describe(detector).listed != pg_detector_describe(all->detector).listed)
        measure_fail("alerts were lost after day %u", day);
    pg_model_destroy(desc.resume);
    pg_state_close(state, &(pg_error){0});
    pg_detector_destroy(detector);
    malloc_trim(0); /* what this check used is no part of the run */
}

static void save_and_check(const station *all, pg_state *state, const char *path, const char *copy,
                           uint32_t day) {
    pg_error error;
    if (!pg_state_save(state, all->model, SIM_MIDNIGHT * PG_SECOND, &error))
        measure_fail("%s", error.text);
    unlink(copy);
    if (link(path, copy) != 0)
        measure_fail("cannot link %s", copy);
    check(all, all->model, day);
    check_saved(all, copy, day);
}

int main(void) {
    setenv("TZ", "UTC", 1);
    const char *path = measure_scratch("state"), *copy = measure_scratch("copy");
    station all = {pg_model_create((uint64_t)HISTORY_MIB << 20),
                   create_detector(measure_scratch("alerts.jsonl")), pg_metrics_create(),
                   pg_alloc(PG_KEYS, sizeof(pg_counter))};
    pg_state *state = open_state(path, all.detector);
    sim_network net = sim_network_create(30);
    double memory[DAYS + 1], allocated[DAYS + 1];
    uint32_t open_files[DAYS + 1];
    for (uint32_t day = 1; day <= DAYS; day++) {
        while (net.second < (int64_t)day * SIM_DAY) {
            sim_send_ordinary(&net);
            sim_end_second(&net, see, &all);
        }
        pg_return_free_pages(); /* as the player does */
        memory[day] = resident_mib();
        allocated[day] = allocated_mib();
        open_files[day] = descriptors();
        if (day % SAVE_EVERY == 0)
            save_and_check(&all, state, path, copy, day);
    }
    const pg_counter total = pg_summary_of(pg_model_totals(all.model)).all;
    if (total.packets != net.packets || total.bytes != net.bytes)
        measure_fail("%lu packets were made and %lu counted", net.packets, total.packets);

    measure_row("30 simulated days: counters, in memory and saved",
                pg_format("%s packets", pg_text_count(total.packets).text).text, "exact", true);
    measure_row("30 simulated days: resident on days 14 and 30",
                pg_format("%.0f and %.0f MiB", memory[SETTLED_DAY], memory[DAYS]).text, "within 5%",
                memory[DAYS] <= 1.05 * memory[SETTLED_DAY]);
    measure_row("30 simulated days: allocated on days 14 and 30",
                pg_format("%.1f and %.1f MiB", allocated[SETTLED_DAY], allocated[DAYS]).text, "within 1 MiB",
                allocated[DAYS] <= allocated[SETTLED_DAY] + 1);
    measure_row("30 simulated days: descriptors on days 1 and 30",
                pg_format("%u and %u", open_files[1], open_files[DAYS]).text, "equal",
                open_files[1] == open_files[DAYS]);
    measure_note("30 simulated days: alerts",
                 pg_format("%u", pg_detector_describe(all.detector).listed).text);

    pg_state_close(state, &(pg_error){0});
    sim_network_destroy(&net);
    pg_metrics_destroy(all.metrics);
    pg_detector_destroy(all.detector);
    pg_model_destroy(all.model);
    free(all.expected);
    return 0;
}
