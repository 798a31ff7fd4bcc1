#include "index.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "portglow/interrupt.h"

enum { MOST_CHECKPOINTS = 512 };

#define FIRST_SPACING (2 * PG_MILLISECOND)
#define READING_SPELL (PG_MILLISECOND / 2)

struct pg_seek_index {
    pg_seek_index_desc desc;
    bool started, has_thread;
    pthread_t thread;
    atomic_bool stopping;

    /* The reader's. It has a model for as long as there is more to read. */
    pg_pass pass;
    pg_limits limits;
    pg_source *clone;
    pg_feed *feed;
    pg_model *model;
    int64_t work, next_checkpoint, spacing;
    uint64_t bytes;

    pthread_mutex_t mutex; /* guards changes to the rest */
    uint32_t count;
    pg_checkpoint *checkpoints[MOST_CHECKPOINTS + 1];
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
    pthread_mutex_init(&index->mutex, NULL);
    return index;
}

pg_checkpoint *pg_seek_index_borrow(pg_seek_index *index, int64_t time, uint64_t packets) {
    pthread_mutex_lock(&index->mutex);
    uint32_t count = index->count;
    while (count > 0 && (index->checkpoints[count - 1]->place.last_time >= time ||
                         index->checkpoints[count - 1]->place.packets > packets))
        count--;
    pg_checkpoint *found = count ? index->checkpoints[count - 1] : NULL;
    if (found)
        found->users++;
    pthread_mutex_unlock(&index->mutex);
    return found;
}

void pg_seek_index_give_back(pg_seek_index *index, pg_checkpoint *checkpoint) {
    if (!checkpoint)
        return;
    pthread_mutex_lock(&index->mutex);
    const bool last = --checkpoint->users == 0;
    pthread_mutex_unlock(&index->mutex);
    if (last) {
        pg_feed_mark_destroy(checkpoint->mark);
        pg_keyframe_destroy(checkpoint->keyframe);
        free(checkpoint);
    }
}

static void drop_checkpoint(pg_seek_index *index, uint32_t at) {
    pg_checkpoint *dropped = index->checkpoints[at];
    pthread_mutex_lock(&index->mutex);
    for (index->count--; at < index->count; at++)
        index->checkpoints[at] = index->checkpoints[at + 1];
    pthread_mutex_unlock(&index->mutex);
    index->bytes -= pg_keyframe_refund(dropped->keyframe);
    pg_seek_index_give_back(index, dropped);
}

/* Drops the checkpoint that leaves the shortest stretch to read again, and spaces later ones to match. */
static void thin(pg_seek_index *index) {
    uint32_t least = 0;
    int64_t shortest = PG_FOREVER;
    for (uint32_t at = 0; at + 1 < index->count; at++) {
        const int64_t stretch =
            index->checkpoints[at + 1]->work - (at ? index->checkpoints[at - 1]->work : 0);
        if (stretch < shortest) {
            shortest = stretch;
            least = at;
        }
    }
    index->spacing = index->count > 1 ? PG_MAX(index->spacing, shortest / 2) : 2 * index->spacing;
    drop_checkpoint(index, least);
}

static bool add_checkpoint(pg_seek_index *index, pg_error *error) {
    if (!pg_feed_flush(index->feed, error))
        return false;
    const int64_t began = thread_time();
    pg_checkpoint *checkpoint = pg_alloc(1, sizeof(pg_checkpoint));
    *checkpoint = (pg_checkpoint){pg_feed_mark_create(index->feed), pg_keyframe_take(index->model),
                                  pg_feed_where(index->feed), index->work, 1};
    index->bytes += pg_keyframe_charge(checkpoint->keyframe);
    pthread_mutex_lock(&index->mutex);
    index->checkpoints[index->count++] = checkpoint;
    pthread_mutex_unlock(&index->mutex);
    /* Checkpoints may take a third of the index's time at most. */
    const int64_t least_spacing = 2 * (thread_time() - began);
    while (index->count > MOST_CHECKPOINTS || index->bytes > index->desc.checkpoint_bytes)
        thin(index);
    index->next_checkpoint = index->work + PG_MAX(index->spacing, PG_MIN(least_spacing, 25 * PG_MILLISECOND));
    return true;
}

static void chart_present_tick(pg_seek_index *index) {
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
    pg_feed_destroy(index->feed);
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
    const pg_feed_desc desc = {.source = index->clone,
                               .backend = {.tunnels = index->desc.tunnels},
                               .limits = {.packets = index->limits.packets},
                               .context = index,
                               .take = take};
    index->feed = pg_feed_create(&desc, error);
    return index->feed;
}

static void report_progress(pg_seek_index *index) {
    const pg_feed_place place = pg_feed_where(index->feed);
    pg_source_status status = {0};
    index->clone->ops->status(index->clone, &status);
    double known = status.progress;
    if (index->limits.duration)
        known = fmax(known, (double)place.last_time / (double)index->limits.duration);
    if (index->limits.packets)
        known = fmax(known, (double)place.packets / (double)index->limits.packets);
    pg_timeline_extend(index->desc.timeline, (pg_timeline_extent){place.last_time, fmin(known, 0.999)});
}

static pg_step read_some(pg_seek_index *index, pg_error *error) {
    const int64_t began = thread_time(), until = index->limits.duration ? index->limits.duration : PG_FOREVER;
    pg_step step = PG_STEP_MORE;
    for (const int64_t deadline = pg_now() + READING_SPELL; step == PG_STEP_MORE && pg_now() < deadline;)
        step = pg_feed_step(index->feed, until, 0, error);
    index->work += thread_time() - began;
    if (step != PG_STEP_MORE || index->work < index->next_checkpoint)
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
    const pg_feed_place place = pg_feed_where(index->feed);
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

static void clear(pg_seek_index *index) {
    pg_seek_index_stop(index);
    while (index->count > 0)
        drop_checkpoint(index, index->count - 1);
}

void pg_seek_index_start(pg_seek_index *index, pg_pass pass, const pg_keyframe *base, pg_limits limits) {
    if (index->started && index->pass.number == pass.number)
        return;
    clear(index);
    atomic_store(&index->stopping, false);
    index->started = true;
    index->pass = pass;
    index->limits = limits;
    index->work = 0;
    index->next_checkpoint = index->spacing = FIRST_SPACING;
    index->model = pg_model_create(index->desc.history_bytes);
    pg_keyframe_restore(base, index->model);
    /* Without its thread there is no index, and seeks read from the pass's start. */
    index->has_thread = index->desc.threaded && pthread_create(&index->thread, NULL, run, index) == 0;
}

void pg_seek_index_destroy(pg_seek_index *index) {
    if (!index)
        return;
    clear(index);
    pthread_mutex_destroy(&index->mutex);
    free(index);
}
