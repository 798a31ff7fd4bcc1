/* Seeks in a large indexed file, on the real clock, and the model's costs with every port busy. */
#include <stdlib.h>
#include <time.h>

#include "portglow/capture/file.h"
#include "portglow/counters/derived_figures.h"
#include "portglow/playback/player.h"
#include "portglow/store/store.h"
#include "support/measure.h"
#include "support/model_hash.h"
#include "support/traffic.h"

#define POLL (PG_MILLISECOND / 5)

enum { SEEKS = 60, BUSY_TICKS = 1500 };

static double milliseconds_since(int64_t start) {
    return measure_since(start) * 1e3;
}

static double seek_to(pg_player *player, int64_t time) {
    const int64_t start = pg_now();
    pg_player_seek(player, time);
    while (pg_player_describe(player).seeking)
        pg_sleep(POLL);
    return milliseconds_since(start);
}

static void measure_seeks(const char *name, traffic_desc traffic) {
    const char *path = measure_scratch("seek.pcap");
    traffic.size = measure_input_size();
    traffic_counts *counts = traffic_write(path, &traffic);
    pg_error error;
    pg_rx_queues queues = {{pg_file_open(&(pg_file_desc){.paths = &path, .path_count = 1}, &error)}, 1};
    const int64_t start = pg_now();
    pg_player *player =
        queues.list[0]
            ? pg_player_start(&(pg_player_desc){.queues = &queues, .paused = true, .index = true}, &error)
            : NULL;
    if (!player)
        measure_fail("%s", error.text);
    while (pg_player_describe(player).indexed < 1)
        pg_sleep(PG_MILLISECOND);
    const double indexing = measure_since(start);
    const int64_t length = pg_player_describe(player).length;
    seek_to(player, length);
    traffic_check("a seek to the end", counts, pg_model_totals(pg_player_lock(player)));
    pg_player_unlock(player);

    double samples[SEEKS], work[SEEKS];
    uint64_t seed = 1;
    for (uint32_t index = 0; index < SEEKS; index++) {
        const uint64_t packets = pg_random(&seed) % counts->packets;
        const clock_t before = clock();
        samples[index] = seek_to(player, (int64_t)packets * traffic.gap);
        work[index] = (double)(clock() - before) * 1e3 / CLOCKS_PER_SEC;
        if (pg_summary_of(pg_model_totals(pg_player_lock(player))).all.packets != packets)
            measure_fail("a seek did not land after %s packets", pg_text_count(packets).text);
        pg_player_unlock(player);
    }
    const measure result = measure_of(samples, SEEKS);
    const unsigned mib = (unsigned)(traffic.size >> 20);
    measure_row(pg_format("Seek, %u MiB %s, %s", mib, name, pg_text_duration(length).text).text,
                measure_text(result, 1, "ms").text, "all under 100 ms", result.high < 100);
    measure_note("  in processor time", measure_text(measure_of(work, SEEKS), 1, "ms").text);
    measure_note("  indexing it", pg_format("%.2f s", indexing).text);
    pg_player_destroy(player);
    pg_rx_queues_close(&queues);
    free(counts);
}

/* A thread that takes the store's lock as often as it can, as frames would at their worst. */
typedef struct reader {
    pg_store *store;
    _Atomic int64_t longest_wait;
    _Atomic bool done;
} reader;

static void *read_often(void *context) {
    for (reader *self = context; !self->done; pg_sleep(PG_MILLISECOND / 10)) {
        const int64_t began = pg_now();
        pg_store_lock(self->store);
        const int64_t waited = pg_now() - began;
        pg_store_unlock(self->store);
        self->longest_wait = PG_MAX(self->longest_wait, waited);
    }
    return NULL;
}

static void measure_busy_model(void) {
    static double closing[BUSY_TICKS], ranking[BUSY_TICKS], holding[BUSY_TICKS];
    const uint32_t ticks = measure_seconds() < 2 ? BUSY_TICKS / 5 : BUSY_TICKS;
    pg_model *model = pg_model_create(0);
    reader frames = {pg_store_create(model)};
    const pthread_t thread = pg_thread_start(read_often, &frames);
    pg_counter_update *entries = pg_alloc(PG_KEY_FRAME_LENGTHS, sizeof(pg_counter_update));
    uint64_t seed = 1;
    for (uint32_t tick = 0; tick < ticks; tick++) {
        for (uint32_t key = 0; key < PG_KEY_FRAME_LENGTHS; key++) {
            const uint64_t packets = 1 + pg_random(&seed) % 8;
            entries[key] = (pg_counter_update){key, {packets, packets * 60}};
        }
        frames.longest_wait = 0;
        pg_model_add(model, tick, (pg_delta){entries, PG_KEY_FRAME_LENGTHS});
        int64_t start = pg_now();
        pg_model_advance(model, (tick + 1) * PG_TICK);
        closing[tick] = milliseconds_since(start);
        holding[tick] = (double)frames.longest_wait / PG_MILLISECOND;
        pg_top tops[PG_MOST_TOPS];
        start = pg_now();
        if (pg_model_top(model, &(pg_top_query){7, 3, PG_UNIT_PACKETS, false}, tops, PG_MOST_TOPS) !=
            PG_MOST_TOPS)
            measure_fail("top ports are missing");
        ranking[tick] = milliseconds_since(start);
        if (history_bytes(model) > PG_HISTORY_BYTES)
            measure_fail("history is over its cap");
    }
    measure_note("Finishing a tick, every port busy", measure_text(measure_of(closing, ticks), 1, "ms").text);
    measure_note("  a frame's longest wait for the lock meanwhile",
                 measure_text(measure_of(holding, ticks), 1, "ms").text);
    measure_note("Top ports of a new tick, every port busy",
                 measure_text(measure_of(ranking, ticks), 1, "ms").text);
    free(entries);
    frames.done = true;
    pthread_join(thread, NULL);
    pg_store_destroy(frames.store);
}

int main(void) {
    measure_seeks("mixed", (traffic_desc){.mix = TRAFFIC_MIXED, .gap = PG_MILLISECOND / 1000});
    measure_seeks("mixed", (traffic_desc){.mix = TRAFFIC_MIXED, .gap = PG_MILLISECOND});
    measure_seeks("small", (traffic_desc){.mix = TRAFFIC_SMALL, .gap = PG_MILLISECOND / 1000});
    measure_seeks("small", (traffic_desc){.mix = TRAFFIC_SMALL, .gap = PG_MILLISECOND / 100});
    measure_busy_model();
    return 0;
}
