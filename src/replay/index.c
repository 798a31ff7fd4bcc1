#include "index.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "pace.h"
#include "portglow/interrupt.h"

enum { MOST_CHECKPOINTS = 512, FEW_CHECKPOINTS = 16, MOST_WAYPOINTS_TRIED = 64 };

#define FIRST_SPACING (2 * PG_MILLISECOND)
#define READING_SPELL (PG_MILLISECOND / 2)

/* Checkpoints of one kind, in order. The reader changes the list under the index's mutex. */
typedef struct rack {
    int64_t next, spacing; /* in work */
    uint32_t count;
    pg_checkpoint *list[MOST_CHECKPOINTS + 1];
} rack;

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
    int64_t work;
    uint64_t bytes;

    pthread_mutex_t mutex;
    rack checkpoints, waypoints;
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

static uint32_t count_up_to(const rack *from, int64_t time, uint64_t packets) {
    uint32_t count = from->count;
    while (count > 0 &&
           (from->list[count - 1]->time > time || from->list[count - 1]->place.packets > packets))
        count--;
    return count;
}

pg_checkpoint *pg_seek_index_borrow(pg_seek_index *index, int64_t time, uint64_t packets) {
    pthread_mutex_lock(&index->mutex);
    const uint32_t count = count_up_to(&index->checkpoints, time, packets);
    pg_checkpoint *found = count ? index->checkpoints.list[count - 1] : NULL;
    if (found)
        found->users++;
    pthread_mutex_unlock(&index->mutex);
    return found;
}

pg_checkpoint *pg_seek_index_borrow_waypoint(pg_seek_index *index, const pg_keyframe *from, int64_t time,
                                             uint64_t packets) {
    pthread_mutex_lock(&index->mutex);
    pg_checkpoint *found = NULL;
    uint32_t count = count_up_to(&index->waypoints, time, packets);
    for (uint32_t tried = 0; !found && count > 0 && tried < MOST_WAYPOINTS_TRIED; tried++)
        if (pg_keyframe_reaches(from, index->waypoints.list[--count]->keyframe))
            found = index->waypoints.list[count];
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

static void drop(pg_seek_index *index, rack *from, uint32_t at) {
    pg_checkpoint *dropped = from->list[at];
    pthread_mutex_lock(&index->mutex);
    for (from->count--; at < from->count; at++)
        from->list[at] = from->list[at + 1];
    pthread_mutex_unlock(&index->mutex);
    index->bytes -= pg_keyframe_refund(dropped->keyframe);
    pg_seek_index_give_back(index, dropped);
}

/* Drops the one that leaves the shortest stretch to read again, and spaces later ones to match. */
static void thin(pg_seek_index *index, rack *from) {
    uint32_t least = 0;
    int64_t shortest = PG_FOREVER;
    for (uint32_t at = 0; at + 1 < from->count; at++) {
        const int64_t stretch = from->list[at + 1]->work - (at ? from->list[at - 1]->work : 0);
        if (stretch < shortest) {
            shortest = stretch;
            least = at;
        }
    }
    from->spacing =
        from->count > 1 ? PG_MAX(from->spacing, shortest / 2) : PG_MIN(2 * from->spacing, PG_SECOND);
    drop(index, from, least);
}

/* Waypoints are small, so checkpoints give way first, until few are left. */
static void keep(pg_seek_index *index, rack *on, pg_keyframe *keyframe, int64_t time) {
    pg_checkpoint *checkpoint = pg_alloc(1, sizeof(pg_checkpoint));
    *checkpoint = (pg_checkpoint){
        pg_feed_mark_create(index->feed), keyframe, pg_feed_where(index->feed), time, index->work, 1};
    index->bytes += pg_keyframe_charge(keyframe);
    pthread_mutex_lock(&index->mutex);
    on->list[on->count++] = checkpoint;
    pthread_mutex_unlock(&index->mutex);
    if (on->count > MOST_CHECKPOINTS)
        thin(index, on);
    while (index->bytes > index->desc.checkpoint_bytes)
        thin(index, index->checkpoints.count > FEW_CHECKPOINTS || index->waypoints.count == 0
                        ? &index->checkpoints
                        : &index->waypoints);
    on->next = index->work + on->spacing;
}

static bool add_checkpoint(pg_seek_index *index, pg_error *error) {
    if (!pg_feed_flush(index->feed, error))
        return false;
    const int64_t began = thread_time();
    pg_keyframe *keyframe = pg_keyframe_take(index->model);
    /* Checkpoints may take a third of the index's time at most. */
    const int64_t least_spacing = PG_MIN(2 * (thread_time() - began), 25 * PG_MILLISECOND);
    const int64_t time =
        PG_MAX(pg_feed_where(index->feed).last_time + 1, pg_model_time(index->model) - index->pass.start);
    keep(index, &index->checkpoints, keyframe, time);
    index->checkpoints.next = PG_MAX(index->checkpoints.next, index->work + least_spacing);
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

/* Every packet before `time`, the end of a tick, has been counted, and more are to come. */
static void add_waypoint(pg_seek_index *index, int64_t time) {
    const int64_t began = thread_time();
    chart_present_tick(index);
    pg_model_advance(index->model, pg_time_sum(index->pass.start, time));
    index->work += thread_time() - began;
    keep(index, &index->waypoints, pg_keyframe_take_history(index->model), time);
}

static pg_step read_some(pg_seek_index *index, pg_error *error) {
    const int64_t began = thread_time(), end = index->limits.duration ? index->limits.duration : PG_FOREVER;
    const int64_t tick_end = (pg_feed_where(index->feed).last_time / PG_TICK + 1) * PG_TICK;
    const bool wants_waypoint = index->work >= index->waypoints.next && tick_end < end;
    pg_step step = PG_STEP_MORE;
    for (const int64_t deadline = pg_now() + READING_SPELL; step == PG_STEP_MORE && pg_now() < deadline;)
        step = pg_feed_step(index->feed, wants_waypoint ? tick_end : end, 0, error);
    index->work += thread_time() - began;
    if (step == PG_STEP_REACHED && wants_waypoint) {
        add_waypoint(index, tick_end);
        step = PG_STEP_MORE;
    }
    if (step != PG_STEP_MORE || index->work < index->checkpoints.next)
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
    while (index->checkpoints.count > 0)
        drop(index, &index->checkpoints, index->checkpoints.count - 1);
    while (index->waypoints.count > 0)
        drop(index, &index->waypoints, index->waypoints.count - 1);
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
    index->checkpoints.next = index->checkpoints.spacing = FIRST_SPACING;
    index->waypoints.next = index->waypoints.spacing = FIRST_SPACING;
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
