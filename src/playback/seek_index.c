#include "seek_index.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "pace.h"
#include "portglow/base/interrupt.h"

#define READING_SPELL (PG_MILLISECOND / 2)
#define LONGEST_RESPITE (25 * PG_MILLISECOND) /* after a checkpoint that was slow to take */

struct pg_seek_index {
    pg_seek_index_desc desc;
    pg_checkpoints *checkpoints;
    bool started, has_thread;
    pthread_t thread;
    atomic_bool stopping;

    /* The reader's. It has a model for as long as there is more to read. */
    pg_pass pass;
    pg_limits limits;
    pg_source *clone;
    pg_ordered_counter *feed;
    pg_model *model;
    int64_t work;                     /* processor time spent reading */
    int64_t due[PG_CHECKPOINT_KINDS]; /* the work at which the next of each kind is wanted */
};

/* Unlike the steady clock, this spaces checkpoints evenly on a busy machine. */
static int64_t thread_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * PG_SECOND + used.tv_nsec;
}

pg_seek_index *pg_seek_index_create(const pg_seek_index_desc *desc) {
    pg_seek_index *index = pg_alloc(1, sizeof(pg_seek_index));
    index->desc = *desc;
    index->checkpoints = pg_checkpoints_create(desc->checkpoint_bytes);
    return index;
}

pg_checkpoints *pg_seek_index_checkpoints(pg_seek_index *index) {
    return index->checkpoints;
}

static void keep(pg_seek_index *index, pg_checkpoint_kind kind, pg_snapshot *snapshot, int64_t time) {
    pg_checkpoints_add(index->checkpoints, kind,
                       (pg_checkpoint){.mark = pg_ordered_counter_mark_create(index->feed),
                                       .snapshot = snapshot,
                                       .place = pg_ordered_counter_where(index->feed),
                                       .time = time,
                                       .work = index->work});
    index->due[kind] = index->work + pg_checkpoints_spacing(index->checkpoints, kind);
}

static bool add_checkpoint(pg_seek_index *index, pg_error *error) {
    if (!pg_ordered_counter_flush(index->feed, error))
        return false;
    const int64_t began = thread_time();
    pg_snapshot *snapshot = pg_snapshot_take(index->model);
    /* Checkpoints may take a third of the index's time at most. */
    const int64_t respite = PG_MIN(2 * (thread_time() - began), LONGEST_RESPITE);
    const int64_t time = PG_MAX(pg_ordered_counter_where(index->feed).last_time + 1,
                                pg_model_time(index->model) - index->pass.start);
    keep(index, PG_CHECKPOINT_FULL, snapshot, time);
    index->due[PG_CHECKPOINT_FULL] = PG_MAX(index->due[PG_CHECKPOINT_FULL], index->work + respite);
    return true;
}

static void chart_present_tick(pg_seek_index *index) {
    if (pg_model_present_tick(index->model).count == 0)
        return;
    pg_timeline_add(index->desc.timeline, (pg_model_time(index->model) - index->pass.start) / PG_TICK,
                    pg_delta_packets(pg_model_present_tick(index->model)));
}

static void take(void *context, int64_t tick, pg_delta delta) {
    pg_seek_index *index = context;
    tick += index->pass.start / PG_TICK;
    if (tick > pg_model_time(index->model) / PG_TICK)
        chart_present_tick(index);
    pg_model_add(index->model, tick, delta);
}

static void close_reader(pg_seek_index *index) {
    pg_ordered_counter_destroy(index->feed);
    pg_source_close(index->clone);
    pg_model_destroy(index->model);
    index->feed = NULL;
    index->clone = NULL;
    index->model = NULL;
}

static bool open_reader(pg_seek_index *index, pg_error *error) {
    index->clone = index->desc.source->ops->clone(index->desc.source, error);
    if (!index->clone)
        return false;
    const pg_ordered_counter_desc desc = {.source = index->clone,
                                          .backend = {.tunnels = index->desc.tunnels},
                                          .limits = {.packets = index->limits.packets},
                                          .context = index,
                                          .take = take};
    index->feed = pg_ordered_counter_create(&desc, error);
    return index->feed;
}

static void report_progress(pg_seek_index *index) {
    const pg_ordered_counter_place place = pg_ordered_counter_where(index->feed);
    pg_source_status status = {0};
    index->clone->ops->status(index->clone, &status);
    double known = status.progress;
    if (index->limits.duration)
        known = fmax(known, (double)place.last_time / (double)index->limits.duration);
    if (index->limits.packets)
        known = fmax(known, (double)place.packets / (double)index->limits.packets);
    pg_timeline_extend(index->desc.timeline,
                       (pg_timeline_extent){place.last_time, fmin(known, PG_NEARLY_KNOWN)});
}

/* Every packet before `time`, the end of a tick, has been counted, and more are to come. */
static void add_waypoint(pg_seek_index *index, int64_t time) {
    const int64_t began = thread_time();
    chart_present_tick(index);
    pg_model_advance(index->model, pg_time_sum(index->pass.start, time));
    index->work += thread_time() - began;
    keep(index, PG_CHECKPOINT_WAYPOINT, pg_snapshot_take_history(index->model), time);
}

static pg_step read_some(pg_seek_index *index, pg_error *error) {
    const int64_t began = thread_time(), end = index->limits.duration ? index->limits.duration : PG_FOREVER;
    const int64_t tick_end = (pg_ordered_counter_where(index->feed).last_time / PG_TICK + 1) * PG_TICK;
    const bool wants_waypoint = index->work >= index->due[PG_CHECKPOINT_WAYPOINT] && tick_end < end;
    pg_step step = PG_STEP_MORE;
    for (const int64_t deadline = pg_now() + READING_SPELL; step == PG_STEP_MORE && pg_now() < deadline;)
        step = pg_ordered_counter_step(index->feed, wants_waypoint ? tick_end : end, 0, error);
    index->work += thread_time() - began;
    if (step == PG_STEP_REACHED && wants_waypoint) {
        add_waypoint(index, tick_end);
        step = PG_STEP_MORE;
    }
    if (step != PG_STEP_MORE || index->work < index->due[PG_CHECKPOINT_FULL])
        return step;
    report_progress(index);
    return add_checkpoint(index, error) ? step : PG_STEP_FAILED;
}

/* The player meets a fault in the file by itself, and reports it. */
void pg_seek_index_work(pg_seek_index *index) {
    pg_error error;
    if (!index->model)
        return;
    if (!index->feed && !open_reader(index, &error)) {
        pg_say("seeking will be slow: %s", error.text);
        close_reader(index);
        return;
    }
    pg_step step = PG_STEP_MORE;
    while (step == PG_STEP_MORE) {
        if (atomic_load(&index->stopping) || pg_interrupted())
            return;
        step = read_some(index, &error);
    }
    const pg_ordered_counter_place place = pg_ordered_counter_where(index->feed);
    const int64_t length =
        step == PG_STEP_REACHED ? index->limits.duration : place.last_time + (place.packets > 0);
    chart_present_tick(index);
    pg_timeline_extend(index->desc.timeline, (pg_timeline_extent){length, 1});
    close_reader(index);
}

static void *run(void *index) {
    pg_seek_index_work(index);
    return NULL;
}

void pg_seek_index_stop(pg_seek_index *index) {
    atomic_store(&index->stopping, true);
    if (index->has_thread)
        pthread_join(index->thread, NULL);
    index->has_thread = false;
    close_reader(index);
}

void pg_seek_index_start(pg_seek_index *index, pg_pass pass, const pg_snapshot *base, pg_limits limits) {
    if (index->started && index->pass.number == pass.number)
        return;
    pg_seek_index_stop(index);
    pg_checkpoints_clear(index->checkpoints);
    atomic_store(&index->stopping, false);
    index->started = true;
    index->pass = pass;
    index->limits = limits;
    index->work = 0;
    for (pg_checkpoint_kind kind = 0; kind < PG_CHECKPOINT_KINDS; kind++)
        index->due[kind] = pg_checkpoints_spacing(index->checkpoints, kind);
    index->model = pg_model_create(index->desc.history_bytes);
    pg_snapshot_restore(base, index->model);
    index->has_thread = index->desc.threaded;
    if (index->has_thread)
        index->thread = pg_thread_start(run, index);
}

void pg_seek_index_destroy(pg_seek_index *index) {
    if (!index)
        return;
    pg_seek_index_stop(index);
    pg_checkpoints_destroy(index->checkpoints);
    free(index);
}
