#include "seek_index.h"

#include <stdlib.h>

#include "portglow/base/interrupt.h"
#include "portglow/base/worker.h"
#include "portglow/playback/alert_index.h"

/* Counts a clone of the input into a store of its own. */
typedef struct second_reader {
    pg_rx_queues queues;
    pg_store *store;
    pg_tick_dispatch *dispatch;
    pg_pipeline *pipeline;
    pg_reading_effort effort;
    bool ended;
} second_reader;

struct pg_seek_index {
    const pg_playback_parts *parts;
    uint64_t history_bytes;
    pg_checkpoints *checkpoints;
    pg_worker worker;
    bool wanted, complete; /* these two are the worker's to guard */
    _Atomic int64_t completed_at;

    /* These change only while the worker is idle. */
    const pg_snapshot *base; /* NULL until it has begun */
    int64_t pass_start;
    pg_limits limits;

    /* These are the worker's, unless it is idle. */
    second_reader *reader;  /* NULL while it is idle */
    pg_alert_index *alerts; /* NULL once they are all found, or the first pass is over */
};

static void finish_alerts(pg_seek_index *index) {
    if (index->alerts)
        pg_alert_index_finish(index->alerts);
    index->alerts = NULL;
}

static void close_reader(pg_seek_index *index) {
    second_reader *reader = index->reader;
    pg_pipeline_destroy(reader->pipeline);
    pg_rx_queues_close(&reader->queues);
    pg_tick_dispatch_destroy(reader->dispatch);
    pg_store_destroy(reader->store);
    if (reader->ended)
        finish_alerts(index);
    free(reader);
    index->reader = NULL;
}

/* From the last checkpoint that leaves no tick out of the alerts. */
static bool open_reader(pg_seek_index *index, pg_error *error) {
    const pg_playback_parts *parts = index->parts;
    second_reader *reader = index->reader = pg_alloc(1, sizeof *reader);
    const int64_t latest =
        index->alerts ? pg_alert_index_reached(index->alerts) - index->pass_start : PG_FOREVER;
    pg_checkpoint *last = pg_checkpoints_borrow(index->checkpoints, latest, UINT64_MAX);
    pg_model *model = pg_model_create(index->history_bytes);
    pg_model_set_dense(model);
    reader->store = pg_store_create(model);
    pg_store_restore(reader->store, last ? last->snapshot : index->base);
    reader->dispatch = pg_tick_dispatch_create(
        &(pg_tick_dispatch_desc){.store = reader->store,
                                 .timeline = parts->timeline,
                                 .timeline_start = index->pass_start,
                                 .listener = index->alerts ? pg_alert_index_ticks : NULL,
                                 .context = index->alerts,
                                 .background = parts->desc->queues->count > 1});
    pg_batch_consumers consumers = {0};
    if (index->alerts)
        consumers = pg_alert_index_resume(index->alerts);
    for (uint32_t at = 0; at < parts->desc->index_consumers.count; at++)
        consumers.list[consumers.count++] = parts->desc->index_consumers.list[at];
    const pg_pipeline_desc desc = {
        .queues = &reader->queues,
        .backend = parts->desc->backend,
        .samples_only = !parts->desc->keep_conversations,
        .consumers = consumers,
        .pass = {.start = index->pass_start, .most_packets = index->limits.packets},
        .seekable = true,
        .backend_tried = true,
        .consume = pg_tick_dispatch_consume,
        .context = reader->dispatch};
    const bool opened = pg_source_clone(parts->source, parts->desc->queues->count, &reader->queues, error) &&
                        (reader->pipeline = pg_pipeline_create(&desc, error)) &&
                        (!last || pg_pipeline_seek(reader->pipeline, last->position, desc.pass, error));
    pg_checkpoints_give_back(index->checkpoints, last);
    return opened;
}

static pg_timeline_extent extent_read(const pg_seek_index *index, pg_step step) {
    const pg_pipeline_progress progress = pg_pipeline_describe(index->reader->pipeline);
    if (step != PG_STEP_MORE)
        return (pg_timeline_extent){step == PG_STEP_REACHED ? index->limits.duration
                                                            : progress.last_time + (progress.packets > 0),
                                    1};
    pg_source *source = index->reader->queues.list[0];
    pg_source_status status = {0};
    source->ops->status(source, &status);
    double known = status.progress;
    if (index->limits.duration)
        known = fmax(known, (double)progress.last_time / (double)index->limits.duration);
    if (index->limits.packets)
        known = fmax(known, (double)progress.packets / (double)index->limits.packets);
    return (pg_timeline_extent){progress.last_time, fmin(known, PG_NEARLY_KNOWN)};
}

/* False at the end. The player meets a fault in the file by itself, and reports it. */
static bool read_some(pg_seek_index *index) {
    pg_error error;
    if (!index->reader && !open_reader(index, &error)) {
        pg_say("seeking will be slow: %s", error.text);
        return false;
    }
    second_reader *reader = index->reader;
    const int64_t began = pg_now();
    const pg_step step = pg_pipeline_step(
        reader->pipeline, index->limits.duration ? index->limits.duration : PG_FOREVER, 0, &error);
    reader->effort.work += pg_now() - began;
    pg_recording_note_position(index->parts->recording, reader->pipeline);
    if (step == PG_STEP_END)
        pg_recording_note_end(index->parts->recording, reader->pipeline);
    if (step == PG_STEP_MORE)
        pg_checkpoints_offer(index->checkpoints, reader->pipeline, pg_store_present(reader->store),
                             index->pass_start, &reader->effort);
    else
        pg_tick_dispatch_finish(reader->dispatch);
    pg_timeline_extend(index->parts->timeline, extent_read(index, step));
    return step == PG_STEP_MORE;
}

static void set_complete(pg_seek_index *index) {
    index->complete = true;
    if (!index->completed_at)
        index->completed_at = pg_now();
}

/* The player may have met the end by jumping over what the second reader had yet to look at for alerts. If
 * that never ran, the player has played it all. */
static bool has_work(const pg_seek_index *index) {
    if (index->reader && index->reader->ended)
        return false;
    return !index->complete || (index->alerts && pg_alert_index_reached(index->alerts) >= 0);
}

static int64_t work(void *context) {
    pg_seek_index *index = context;
    const bool reads = index->wanted && has_work(index) && !index->worker.stopping && !pg_interrupted();
    if (!reads && !index->reader)
        return PG_FOREVER;
    pg_worker_unlock(&index->worker);
    const bool ended = reads && !read_some(index);
    if (!reads)
        close_reader(index);
    pg_worker_lock(&index->worker);
    if (ended) {
        index->reader->ended = true;
        set_complete(index);
    }
    return 0;
}

pg_seek_index *pg_seek_index_create(const pg_playback_parts *parts, uint64_t history_bytes,
                                    uint64_t checkpoint_bytes) {
    pg_seek_index *index = pg_alloc(1, sizeof *index);
    index->parts = parts;
    index->alerts = parts->desc->alert_index;
    index->history_bytes = history_bytes;
    index->checkpoints = pg_checkpoints_create(checkpoint_bytes);
    pg_worker_init(&index->worker, work, index);
    return index;
}

void pg_seek_index_destroy(pg_seek_index *index) {
    if (!index)
        return;
    pg_worker_stop(&index->worker);
    pg_checkpoints_destroy(index->checkpoints);
    free(index);
}

void pg_seek_index_begin(pg_seek_index *index, int64_t pass_start, const pg_snapshot *base,
                         pg_limits limits) {
    if (index->base)
        return;
    index->base = base;
    index->pass_start = pass_start;
    index->limits = limits;
}

void pg_seek_index_clear(pg_seek_index *index) {
    if (!index->base)
        return;
    pg_worker_lock(&index->worker);
    index->wanted = false;
    pg_worker_wait_idle(&index->worker);
    index->complete = false;
    pg_worker_unlock(&index->worker);
    finish_alerts(index);
    index->base = NULL;
    pg_checkpoints_clear(index->checkpoints);
}

pg_checkpoints *pg_seek_index_checkpoints(pg_seek_index *index) {
    return index->base ? index->checkpoints : NULL;
}

void pg_seek_index_read_ahead(pg_seek_index *index, bool wanted) {
    pg_worker_lock(&index->worker);
    if (wanted && index->base && !index->wanted)
        pg_worker_wake(&index->worker);
    index->wanted = wanted && index->base;
    pg_worker_unlock(&index->worker);
}

void pg_seek_index_complete(pg_seek_index *index) {
    pg_worker_lock(&index->worker);
    if (index->base)
        set_complete(index);
    pg_worker_unlock(&index->worker);
}

void pg_seek_index_wait_idle(pg_seek_index *index) {
    pg_worker_lock(&index->worker);
    pg_worker_wait_idle(&index->worker);
    pg_worker_unlock(&index->worker);
}

int64_t pg_seek_index_completed_at(pg_seek_index *index) {
    return index->completed_at;
}
