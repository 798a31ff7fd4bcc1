#include "scenery.h"

/* Longer runs of empty ticks are watched by their last alone. Live ones are so long only after the process
 * was stopped. */
enum { MOST_EMPTY_TICKS = 20, MOST_EMPTY_LIVE_TICKS = 36000 };

static void lock(void *scenery) {
    pg_scenery_lock(scenery);
}

static void unlock(void *scenery) {
    pg_scenery_unlock(scenery);
}

void pg_scenery_init(pg_scenery *scenery, const pg_player_desc *desc, pg_model *present,
                     pg_timeline *timeline) {
    *scenery =
        (pg_scenery){.present = present, .desc = desc, .source = desc->queues->list[0], .timeline = timeline};
    scenery->furthest = scenery->watched_to = pg_model_time(present) / PG_TICK;
    scenery->unseen = pg_range_set_from(scenery->furthest);
    scenery->guard = (pg_guard){lock, unlock, scenery};
    pg_model_set_guard(present, scenery->guard);
    pthread_mutex_init(&scenery->changing, NULL);
    pthread_mutex_init(&scenery->mutex, NULL);
    pthread_cond_init(&scenery->turn_over, NULL);
}

void pg_scenery_free(pg_scenery *scenery) {
    pg_rewind_destroy(scenery->recall);
    pg_model_destroy(scenery->since_reset);
    pg_model_destroy(scenery->present);
    pthread_cond_destroy(&scenery->turn_over);
    pthread_mutex_destroy(&scenery->mutex);
    pthread_mutex_destroy(&scenery->changing);
}

void pg_scenery_lock(pg_scenery *scenery) {
    pthread_mutex_lock(&scenery->mutex);
    for (const uint64_t turn = scenery->turns_taken++; scenery->turns_done != turn;)
        pthread_cond_wait(&scenery->turn_over, &scenery->mutex);
    pthread_mutex_unlock(&scenery->mutex);
}

void pg_scenery_lock_whole(pg_scenery *scenery) {
    pthread_mutex_lock(&scenery->changing);
    pg_scenery_lock(scenery);
    pthread_mutex_unlock(&scenery->changing);
}

void pg_scenery_unlock(pg_scenery *scenery) {
    pthread_mutex_lock(&scenery->mutex);
    if (++scenery->turns_done != scenery->turns_taken)
        pthread_cond_broadcast(&scenery->turn_over);
    pthread_mutex_unlock(&scenery->mutex);
}

pg_model *pg_scenery_front(const pg_scenery *scenery) {
    return scenery->since_reset ? scenery->since_reset : scenery->present;
}

pg_model *pg_scenery_shown(const pg_scenery *scenery) {
    return scenery->recall ? pg_rewind_model(scenery->recall) : pg_scenery_front(scenery);
}

static void watch(pg_scenery *scenery, int64_t tick, pg_delta delta) {
    pg_tick seen = {tick, scenery->origin + tick * PG_TICK, delta, 0, scenery->jumped};
    pg_source *source = scenery->source;
    if (source->kind == PG_SOURCE_LIVE) {
        pg_source_status status = {0};
        source->ops->status(source, &status);
        seen.dropped = status.dropped - PG_MIN(scenery->dropped, status.dropped);
        scenery->dropped += seen.dropped;
    }
    scenery->jumped = false;
    scenery->desc->on_tick(scenery->desc->tick_context, &seen);
}

/* Of these ticks, only the present one has packets. */
static void watch_run(pg_scenery *scenery, pg_ticks run, int64_t present) {
    if (run.first == present)
        watch(scenery, run.first++, pg_model_present_tick(scenery->present));
    const bool live = scenery->source->kind == PG_SOURCE_LIVE;
    if (run.end - run.first > (live ? MOST_EMPTY_LIVE_TICKS : MOST_EMPTY_TICKS))
        run.first = run.end - 1;
    while (run.first < run.end)
        watch(scenery, run.first++, (pg_delta){0});
}

/* Hands on the present tick and the empty ones up to `end`, unless they have been played before. */
static void hand_on(pg_scenery *scenery, int64_t end) {
    const int64_t tick = pg_model_time(scenery->present) / PG_TICK;
    if (end <= tick)
        return;
    if (tick >= scenery->furthest)
        pg_timeline_add(scenery->timeline, tick - scenery->pass_start / PG_TICK,
                        pg_delta_packets(pg_model_present_tick(scenery->present)));
    scenery->furthest = PG_MAX(scenery->furthest, end);
    for (pg_ticks run;
         scenery->desc->on_tick && pg_range_set_take(&scenery->unseen, (pg_ticks){tick, end}, &run);) {
        scenery->jumped |= run.first != scenery->watched_to;
        scenery->watched_to = run.end;
        watch_run(scenery, run, tick);
    }
}

void pg_scenery_add(pg_scenery *scenery, int64_t tick, pg_delta delta) {
    hand_on(scenery, tick);
    pthread_mutex_lock(&scenery->changing);
    pg_model_add(scenery->present, tick, delta);
    if (scenery->since_reset)
        pg_model_add(scenery->since_reset, tick, delta);
    pthread_mutex_unlock(&scenery->changing);
}

void pg_scenery_advance(pg_scenery *scenery, int64_t time) {
    if (time <= pg_model_time(scenery->present))
        return;
    hand_on(scenery, time / PG_TICK);
    pthread_mutex_lock(&scenery->changing);
    pg_model_advance(scenery->present, time);
    if (scenery->since_reset)
        pg_model_advance(scenery->since_reset, time);
    pthread_mutex_unlock(&scenery->changing);
}

void pg_scenery_finish(pg_scenery *scenery) {
    const int64_t time = pg_model_time(scenery->present);
    if (time % PG_TICK || pg_model_present_tick(scenery->present).count)
        hand_on(scenery, time / PG_TICK + 1);
}

void pg_scenery_restore(pg_scenery *scenery, const pg_snapshot *snapshot, const pg_snapshot *history) {
    pg_scenery_set_reset(scenery, false);
    pg_scenery_lock(scenery);
    pg_snapshot_restore(snapshot, scenery->present);
    if (history)
        pg_snapshot_go_on(history, scenery->present);
    pg_scenery_unlock(scenery);
}

void pg_scenery_set_reset(pg_scenery *scenery, bool reset) {
    if (!reset && !scenery->since_reset)
        return;
    pg_model *old = scenery->since_reset;
    pg_rewind *recall = scenery->recall;
    pg_model *view =
        reset ? pg_model_create_overlay(scenery->present, pg_model_time(scenery->present)) : NULL;
    if (view)
        pg_model_set_guard(view, scenery->guard);
    pg_scenery_lock(scenery);
    scenery->since_reset = view;
    scenery->recall = NULL;
    pg_scenery_unlock(scenery);
    pg_rewind_destroy(recall);
    pg_model_destroy(old);
}

void pg_scenery_set_rewound(pg_scenery *scenery, bool rewound) {
    pg_rewind *old = scenery->recall;
    if (rewound == (old != NULL))
        return;
    pg_rewind *recall = rewound ? pg_rewind_create(pg_scenery_front(scenery)) : NULL;
    pg_scenery_lock(scenery);
    scenery->recall = recall;
    pg_scenery_unlock(scenery);
    pg_rewind_destroy(old);
}
