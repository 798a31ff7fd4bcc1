/* The front ends that draw nothing: a probe, and a batch run that ends in a report or a saved capture. */
#include <stdio.h>
#include <stdlib.h>

#include "portglow/base/interrupt.h"
#include "portglow/base/progress.h"
#include "portglow/base/text.h"
#include "portglow/base/timing.h"
#include "session_private.h"

#define SHORTEST_POLL PG_MILLISECOND
#define LONGEST_POLL (100 * PG_MILLISECOND)

static void show_progress(pg_progress *progress, pg_source *source) {
    pg_source_status status;
    source->ops->status(source, &status);
    char detail[96];
    snprintf(detail, sizeof detail, "%s packets", pg_text_count(status.received).text);
    pg_progress_show(progress, status.progress, detail);
}

/* Ctrl-C is the usual end of a link or a pipe, but it leaves a file's totals short. */
static bool ended_whole(const pg_session *session, pg_error *error) {
    const pg_source_kind kind = session->queues.list[0]->kind;
    return kind == PG_SOURCE_LIVE || kind == PG_SOURCE_STREAM || session->front_end == PG_FRONT_PROBE ||
           pg_fail(error, "interrupted before the end of the input, which is counted only in part");
}

/* Ctrl-C may end a list of pipes before its reader has reported the faults in it. */
static bool had_no_fault(pg_source *source, pg_error *error) {
    pg_drops drops;
    return !source->ops->losses || source->ops->losses(source, UINT64_MAX, &drops, error);
}

static void add_to_totals(void *context, const pg_segment *const *segments, uint32_t count) {
    pg_counter *totals = context;
    for (uint32_t index = 0; index < count; index++) {
        const pg_delta delta = segments[index]->delta;
        for (const pg_counter_update *entry = delta.entries; entry != delta.entries + delta.count; entry++)
            pg_counter_add(&totals[entry->key], entry->counter);
    }
}

static pg_step run_pipeline(pg_session *session, pg_pipeline *pipeline, pg_progress *progress,
                            pg_error *error) {
    pg_source *source = session->queues.list[0];
    pg_step step = PG_STEP_MORE;
    for (int64_t shown = 0; (step == PG_STEP_MORE || step == PG_STEP_IDLE) && !pg_interrupted();) {
        step = pg_pipeline_step(pipeline, PG_FOREVER, LONGEST_POLL, error);
        if (pg_now() - shown >= LONGEST_POLL) {
            shown = pg_now();
            show_progress(progress, source);
        }
    }
    if (step == PG_STEP_END || step == PG_STEP_FAILED)
        return step;
    return pg_pipeline_finish(pipeline, PG_FOREVER, source->kind == PG_SOURCE_STREAM ? PG_TICK : 0, error);
}

static bool count_totals(pg_session *session, pg_progress *progress, pg_error *error) {
    if (!pg_session_start_outputs(session, error))
        return false;
    pg_counter *totals = pg_alloc(PG_KEYS, sizeof *totals);
    /* One thread fills these and reads them all, so small pages would hold the report up with their faults.
     */
    pg_use_huge_pages(totals, PG_KEY_IPV4_CELLS * sizeof *totals);
    pg_pipeline_desc desc = {.queues = &session->queues,
                             .backend = session->backend,
                             .consumers = pg_session_consumers(session),
                             .totals_only = true,
                             .consume = add_to_totals,
                             .context = totals};
    desc.backend.conversations = session->conversations;
    /* Where `auto` took CUDA for the sake of a search, counting beside it is quicker on the CPU. */
    if (session->options->backend == PG_BACKEND_AUTO && !session->options->gpus.count)
        desc.backend.cuda = false;
    pg_pipeline *pipeline = pg_pipeline_create(&desc, error);
    if (!pipeline) {
        free(totals);
        return false;
    }
    const int64_t started = pg_now(), started_cpu = pg_processor_time();
    const pg_step step = run_pipeline(session, pipeline, progress, error);
    const pg_pipeline_progress counted = pg_pipeline_describe(pipeline);
    session->totals = totals;
    session->totalled = (pg_player_status){.packets = counted.packets,
                                           .first_stamp = counted.first_stamp,
                                           .played = counted.last_time,
                                           .services_estimated = counted.services_estimated,
                                           .counting_took = pg_now() - started,
                                           .counting_cpu = pg_processor_time() - started_cpu};
    pg_pipeline_destroy(pipeline);
    return step == PG_STEP_END || (step != PG_STEP_FAILED && ended_whole(session, error) &&
                                   had_no_fault(session->queues.list[0], error));
}

static bool play(pg_session *session, pg_progress *progress, pg_error *error) {
    const pg_options *options = session->options;
    const bool limited = options->count || options->duration, probe = session->front_end == PG_FRONT_PROBE;
    const bool outlives_input = probe && !limited && !options->exit_at_end;
    pg_player_desc desc = pg_session_player_desc(session);
    desc.paused = false;
    if (probe && options->web) { /* somebody may be looking, as at a window */
        desc.index = true;
        desc.loop |= outlives_input && session->queues.list[0]->kind == PG_SOURCE_DEMO;
    }
    if (!probe) {
        desc.speed = PG_SPEED_MAX;
        desc.start = 0;
        desc.loop &= limited;
    }
    if (!pg_session_play(session, &desc, error))
        return false;
    bool judged = false;
    for (int64_t poll = SHORTEST_POLL; !pg_interrupted(); poll = PG_MIN(poll * 5 / 4, LONGEST_POLL)) {
        pg_session_poll(session);
        const pg_player_status status = pg_player_describe(session->player);
        if (status.failed || (status.ended && !outlives_input))
            return true;
        /* No later tick will come to end the alerts that the input left open. */
        if (status.ended && !judged)
            pg_session_end_input(session);
        judged = status.ended;
        if (!probe)
            show_progress(progress, session->queues.list[0]);
        pg_sleep(poll);
    }
    return ended_whole(session, error);
}

bool pg_headless_run(pg_session *session, pg_error *error) {
    pg_progress progress = {.verb =
                                session->queues.list[0]->kind == PG_SOURCE_LIVE ? "capturing" : "reading"};
    const bool well = (pg_session_totals_only(session) ? count_totals : play)(session, &progress, error);
    pg_progress_end(&progress);
    return well;
}
