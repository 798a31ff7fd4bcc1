/* Puts a player together and runs its thread. driver.h has a map of the parts. */
#include <stdlib.h>

#include "command_queue.h"
#include "portglow/base/interrupt.h"
#include "scan.h"

#define PATIENCE (50 * PG_MILLISECOND) /* for a stream's packets, and so the longest that an order waits */
#define RANKING_WAIT (15 * PG_MILLISECOND) /* at least, between rankings of top ports */

struct pg_player {
    pg_player_desc desc;
    pg_source *source;
    pg_command_queue *queue;
    pg_timeline *timeline;
    pg_seek_index *index; /* or NULL */
    bool has_thread;
    pthread_t thread;

    /* Whoever holds `working` runs the driver: the thread, or else pg_player_settle. */
    pthread_mutex_t working;
    pg_scenery scenery;
    pg_playback *driver;
    int64_t settled_at, next_ranking;
    bool stopped;
};

static int64_t read_clock(const pg_player *player) {
    return player->desc.clock ? player->desc.clock(player->desc.clock_context) : pg_now();
}

/* Spares frames the work of finding top ports. While turns follow closely, it gets a quarter of the time at
 * most. */
static void rank_ahead(pg_player *player, int64_t wait) {
    const int64_t began = pg_now();
    if (wait < PG_TICK / 2 && began < player->next_ranking)
        return;
    pg_model_rank_ahead(pg_scenery_shown(&player->scenery), &player->scenery.guard);
    player->next_ranking = began + PG_MAX(4 * (pg_now() - began), RANKING_WAIT);
}

static void *run(void *context) {
    pg_player *player = context;
    pg_playback *driver = player->driver;
    pthread_mutex_lock(&player->working);
    for (int64_t wait = 0; pg_command_queue_wait(player->queue, wait);) {
        for (pg_player_command order; pg_command_queue_take(player->queue, &order);)
            driver->ops->obey(driver, &order);
        wait = driver->ops->turn(driver, pg_now(), PATIENCE);
        rank_ahead(player, wait);
        pg_command_queue_publish(player->queue, player->driver);
    }
    pthread_mutex_unlock(&player->working);
    return NULL;
}

static void work_until(pg_player *player, int64_t clock) {
    for (bool more = true; more && !pg_interrupted() && pg_command_queue_wait(player->queue, 0);) {
        more = player->driver->ops->turn(player->driver, clock, PATIENCE) == 0;
        pg_command_queue_publish(player->queue, player->driver);
    }
    player->settled_at = clock;
}

void pg_player_settle(pg_player *player) {
    if (!player->desc.clock)
        return;
    pthread_mutex_lock(&player->working);
    for (pg_player_command order; !player->stopped && pg_command_queue_take(player->queue, &order);) {
        if (order.clock > player->settled_at)
            work_until(player, order.clock);
        player->driver->ops->obey(player->driver, &order);
    }
    work_until(player, read_clock(player));
    if (player->index)
        pg_seek_index_work(player->index);
    pthread_mutex_unlock(&player->working);
}

/* Saved state goes on from the next tick, or for live input after a gap for the time that it was away. */
static pg_model *open_model(const pg_player_desc *desc, uint64_t history_bytes, bool live) {
    pg_model *model = desc->resume;
    if (!model)
        return pg_model_create(history_bytes);
    pg_model_set_cap(model, history_bytes);
    pg_model_advance(model, (pg_model_time(model) / PG_TICK + 1) * PG_TICK);
    if (live && desc->resume_origin > 0)
        pg_model_advance(model, pg_stamp_now() - desc->resume_origin);
    return model;
}

/* A file's history gets a quarter of the cap. Checkpoints get the rest, and the latest of them holds the
 * index's own history. */
static void set_scenery(pg_player *player) {
    const pg_player_desc *desc = &player->desc;
    const bool live = player->source->kind == PG_SOURCE_LIVE, file = pg_can_read_again(player->source->kind);
    const uint64_t cap = desc->history_bytes ? desc->history_bytes : PG_HISTORY_BYTES;
    const uint64_t history_bytes = file ? PG_MAX(cap / 4, 1) : cap;
    pg_model *model = open_model(desc, history_bytes, live);
    player->timeline = live ? pg_timeline_create_live(model) : pg_timeline_create();
    pg_scenery_init(&player->scenery, desc, model, player->timeline);
    player->scenery.pass_start = live ? 0 : pg_model_time(model);
    if (desc->index && file)
        player->index = pg_seek_index_create(&(pg_seek_index_desc){.source = player->source,
                                                                   .tunnels = desc->backend.tunnels,
                                                                   .timeline = player->timeline,
                                                                   .history_bytes = history_bytes,
                                                                   .checkpoint_bytes = cap - history_bytes,
                                                                   .threaded = !desc->clock});
}

static double sound_speed(double speed) {
    return speed > 0 ? fmax(speed, PG_SPEED_LEAST) : 1;
}

pg_player *pg_player_start(const pg_player_desc *desc, pg_error *error) {
    pg_player *player = pg_alloc(1, sizeof(pg_player));
    pthread_mutex_init(&player->working, NULL);
    player->desc = *desc;
    player->source = desc->queues->list[0];
    const bool live = player->source->kind == PG_SOURCE_LIVE;
    if (live)
        player->desc.clock = NULL;
    player->desc.speed = sound_speed(desc->speed);
    player->queue = pg_command_queue_create(&player->desc);
    set_scenery(player);

    const int64_t clock = player->settled_at = read_clock(player);
    player->driver = live ? pg_playback_live_create(&player->scenery, error)
                          : pg_playback_file_create(&player->scenery, player->index, clock, error);
    if (!player->driver) {
        pg_player_destroy(player);
        return NULL;
    }
    if (!pg_can_read_again(player->source->kind))
        player->driver = pg_timeshift_create(&player->scenery, player->driver, clock);
    pg_command_queue_publish(player->queue, player->driver);
    player->has_thread = !player->desc.clock;
    if (player->has_thread)
        player->thread = pg_thread_start(run, player);
    return player;
}

void pg_player_stop(pg_player *player) {
    if (pg_command_queue_close(player->queue) && player->has_thread)
        pthread_join(player->thread, NULL);
    pthread_mutex_lock(&player->working);
    if (player->driver && !player->stopped) {
        player->driver->ops->stop(player->driver);
        rank_ahead(player, PG_FOREVER);
        pg_command_queue_publish(player->queue, player->driver);
    }
    player->stopped = true;
    pthread_mutex_unlock(&player->working);
}

void pg_player_destroy(pg_player *player) {
    if (!player)
        return;
    pg_player_stop(player);
    if (player->driver)
        player->driver->ops->destroy(player->driver);
    pg_seek_index_destroy(player->index);
    pg_scenery_free(&player->scenery);
    pg_timeline_destroy(player->timeline);
    pg_command_queue_destroy(player->queue);
    pthread_mutex_destroy(&player->working);
    free(player);
}

bool pg_player_result(pg_player *player, pg_error *error) {
    return pg_command_queue_result(player->queue, error);
}

pg_model *pg_player_lock(pg_player *player) {
    pg_scenery_lock(&player->scenery);
    return pg_scenery_shown(&player->scenery);
}

pg_model *pg_player_lock_present(pg_player *player) {
    pg_scenery_lock_whole(&player->scenery);
    return player->scenery.present;
}

void pg_player_unlock(pg_player *player) {
    pg_scenery_unlock(&player->scenery);
}

pg_player_status pg_player_describe(pg_player *player) {
    pg_player_status status = pg_command_queue_status(player->queue);
    const pg_timeline_extent extent = pg_timeline_measure(player->timeline);
    if (status.seeking && (extent.known >= 1 || status.time >= PG_LATEST_TIME))
        status.time = PG_MIN(status.time, extent.length);
    status.kind = player->source->kind;
    player->source->ops->status(player->source, &status.source);
    status.length = extent.length;
    status.indexed = extent.known;
    status.place = pg_timeline_place_of(player->timeline, status.time);
    return status;
}

static void give(pg_player *player, pg_player_command order) {
    order.clock = read_clock(player);
    pg_command_queue_give(player->queue, order);
}

void pg_player_pause(pg_player *player, bool paused) {
    give(player, (pg_player_command){.kind = paused ? PG_PLAYER_COMMAND_PAUSE : PG_PLAYER_COMMAND_PLAY});
}

void pg_player_set_speed(pg_player *player, double speed) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_SPEED, .speed = sound_speed(speed)});
}

void pg_player_step(pg_player *player) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_STEP});
}

void pg_player_seek(pg_player *player, int64_t time) {
    give(player,
         (pg_player_command){.kind = PG_PLAYER_COMMAND_SEEK, .time = PG_CLAMP(time, 0, PG_LATEST_TIME)});
}

void pg_player_next_activity(pg_player *player) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_NEXT_ACTIVITY});
}

void pg_player_go_to_end(pg_player *player) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_END, .time = PG_LATEST_TIME});
}

void pg_player_reset(pg_player *player) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_RESET});
}

void pg_player_timeline(pg_player *player, pg_rate *rates, uint32_t count) {
    pg_timeline_rates(player->timeline, rates, count);
}

double pg_player_place_of(pg_player *player, int64_t time) {
    return pg_timeline_place_of(player->timeline, time);
}

int64_t pg_player_time_at(pg_player *player, double place) {
    return pg_timeline_time_at(player->timeline, place);
}

int64_t pg_player_time_before(pg_player *player, int64_t time, int64_t by) {
    return player->desc.keep_silences ? PG_MAX(time - by, 0)
                                      : pg_timeline_time_before(player->timeline, time, by);
}

bool pg_player_scan(pg_player *player, int64_t from, int64_t to, pg_batch_consumer consumer,
                    pg_error *error) {
    if (!pg_can_read_again(player->source->kind))
        return pg_fail(error,
                       "live input and pipes cannot be read again; save them with -w and open the file");
    const pg_limits limits = player->desc.limits;
    const int64_t start = pg_command_queue_status(player->queue).pass_start;
    const int64_t end = limits.duration ? limits.duration : PG_FOREVER;
    const pg_scan scan = {.source = player->source,
                          .index = player->index,
                          .most_packets = limits.packets,
                          .pass_start = start,
                          .from = PG_MAX(from, start) - start,
                          .to = PG_MIN(PG_MAX(to, start) - start, end),
                          .consumer = consumer};
    return pg_scan_run(&scan, error);
}
