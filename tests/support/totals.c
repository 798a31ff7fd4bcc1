#include "support/totals.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/pipeline/pipeline.h"
#include "support/measure.h"

static bool note_first_batch(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)batch, (void)error;
    _Atomic int64_t *first = context;
    int64_t never = 0;
    if (!atomic_load_explicit(first, memory_order_relaxed))
        atomic_compare_exchange_strong(first, &never, pg_now());
    return true;
}

void totals_add(void *context, const pg_segment *const *segments, uint32_t count) {
    pg_counter *counters = context;
    for (uint32_t index = 0; index < count; index++)
        for (uint32_t at = 0; at < segments[index]->delta.count; at++)
            pg_counter_add(&counters[segments[index]->delta.entries[at].key],
                           segments[index]->delta.entries[at].counter);
}

double totals_pass(void *context) {
    totals_run *run = context;
    pg_counter *counters = pg_alloc(PG_KEYS, sizeof *counters);
    explicit_bzero(counters, PG_KEYS * sizeof *counters); /* so that its page faults are not timed */
    _Atomic int64_t first = 0;
    pg_rx_queues queues = {0};
    pg_error error;
    const uint32_t plays = PG_MAX(run->plays, 1);
    const char *paths[plays];
    for (uint32_t play = 0; play < plays; play++)
        paths[play] = run->path;
    const pg_file_desc file = {.paths = paths, .path_count = plays, .filter = run->filter};
    const pg_pipeline_desc desc = {
        .totals_only = true,
        .consume = totals_add,
        .context = counters,
        .queues = &queues,
        .backend = {.cuda = run->cuda},
        .consumers = {.list = {{.context = &first, .consume = note_first_batch}}, .count = 1}};
    const int64_t start = pg_now();
    pg_pipeline *pipeline =
        pg_file_open_queues(&file, run->threads, &queues, &error) ? pg_pipeline_create(&desc, &error) : NULL;
    pg_step step = pipeline ? PG_STEP_MORE : PG_STEP_FAILED;
    while (step == PG_STEP_MORE) {
        step = pg_pipeline_step(pipeline, PG_FOREVER, 0, &error);
        if (run->poll)
            run->poll();
    }
    if (step != PG_STEP_END)
        measure_fail("%s", error.text);
    const double seconds = measure_since(first);
    run->start_up = (double)(first - start) / PG_SECOND;
    pg_pipeline_destroy(pipeline);
    pg_rx_queues_close(&queues);
    for (uint32_t key = 0; key < PG_KEYS; key++) {
        if (counters[key].packets % plays || counters[key].bytes % plays)
            measure_fail("%s was not counted the same in each play", run->path);
        counters[key] = (pg_counter){counters[key].packets / plays, counters[key].bytes / plays};
    }
    traffic_check(run->path, run->counts, counters);
    free(counters);
    return (double)run->counts->packets * plays / seconds;
}
