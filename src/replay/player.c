/* The player's face: orders go into a queue and a status comes back, so that no caller waits for the work. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "driver.h"
#include "portglow/interrupt.h"
#include "portglow/text.h"
#include "scan.h"

#define PATIENCE (50 * PG_MILLISECOND) /* for a stream's packets, and so the longest that an order waits */

#define RANKING_WAIT (15 * PG_MILLISECOND)

struct pg_player {
    pg_player_desc desc;
    pg_source *source;
    pg_timeline *timeline;
    pg_seek_index *index;

    /* Whoever holds `working` runs the driver: the thread, or else pg_player_settle. */
    pthread_mutex_t working;
    pg_scenery scenery;
    pg_driver *driver;
    int64_t settled_at, next_ranking;
    bool stopped;
    pthread_t thread;

    pthread_mutex_t mutex; /* guards the rest; no other lock is taken while it is held */
    pthread_cond_t wake;
    pg_order *orders;
    uint32_t order_count, order_room;
    bool has_thread, stopping;
    pg_player_status status;
    pg_error fault;
};

static int64_t read_clock(const pg_player *player) {
    return player->desc.clock ? player->desc.clock(player->desc.clock_context) : pg_now();
}

static bool can_read_again(const pg_player *player) {
    return player->source->kind == PG_SOURCE_FILE || player->source->kind == PG_SOURCE_DEMO;
}

/* What callers have asked for stands in the status until the driver has heard of it. */
static void publish(pg_player *player) {
    pg_player_status status = player->driver->status;
    pthread_mutex_lock(&player->mutex);
    status.paused = player->status.paused;
    if (player->source->kind != PG_SOURCE_LIVE || player->order_count > 0)
        status.speed = player->status.speed;
    if (player->order_count > 0 && player->status.seeking) {
        status.seeking = true;
        status.time = player->status.time;
        status.ended = false;
    }
    if (status.failed && !player->status.failed)
        player->fault = player->driver->fault;
    player->status = status;
    pthread_mutex_unlock(&player->mutex);
}

static bool next_order(pg_player *player, pg_order *order) {
    pthread_mutex_lock(&player->mutex);
    const bool found = player->order_count > 0;
    if (found) {
        *order = player->orders[0];
        memmove(player->orders, player->orders + 1, --player->order_count * sizeof(pg_order));
    }
    pthread_mutex_unlock(&player->mutex);
    return found;
}

/* False once the player is stopping. */
static bool rest(pg_player *player, int64_t wait) {
    const int64_t until = pg_now() + PG_MIN(wait, 3600 * PG_SECOND);
    const struct timespec deadline = {until / PG_SECOND, until % PG_SECOND};
    pthread_mutex_lock(&player->mutex);
    if (wait > 0 && player->order_count == 0 && !player->stopping)
        pthread_cond_clockwait(&player->wake, &player->mutex, CLOCK_MONOTONIC, &deadline);
    const bool go_on = !player->stopping;
    pthread_mutex_unlock(&player->mutex);
    return go_on;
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
    pg_driver *driver = player->driver;
    pthread_mutex_lock(&player->working);
    for (int64_t wait = 0; rest(player, wait);) {
        for (pg_order order; next_order(player, &order);)
            driver->ops->obey(driver, &order);
        wait = driver->ops->turn(driver, pg_now(), PATIENCE);
        rank_ahead(player, wait);
        publish(player);
    }
    pthread_mutex_unlock(&player->working);
    return NULL;
}

static void work_until(pg_player *player, int64_t clock) {
    for (bool more = true; more && !pg_interrupted() && rest(player, 0);) {
        more = player->driver->ops->turn(player->driver, clock, PATIENCE) == 0;
        publish(player);
    }
    player->settled_at = clock;
}

void pg_player_settle(pg_player *player) {
    if (!player->desc.clock)
        return;
    pthread_mutex_lock(&player->working);
    for (pg_order order; !player->stopped && next_order(player, &order);) {
        if (order.clock > player->settled_at)
            work_until(player, order.clock);
        player->driver->ops->obey(player->driver, &order);
    }
    work_until(player, read_clock(player));
    if (player->index)
        pg_seek_index_work(player->index);
    pthread_mutex_unlock(&player->working);
}

static void chart_slice(void *timeline, const pg_slice *slice) {
    const pg_slice_info info = pg_slice_describe(slice);
    pg_cell all = {0};
    for (uint32_t transport = 0; transport < PG_TRANSPORTS; transport++)
        pg_cell_add(&all, info.transport[transport]);
    /* In parts, lest an hour's packets stand in one bin. */
    const int64_t ticks = (info.end - info.start) / PG_TICK, parts = PG_MIN(ticks, 60);
    for (int64_t part = 0; part < parts; part++) {
        const pg_cell cell = {all.packets / (uint64_t)(parts - part), all.bytes / (uint64_t)(parts - part)};
        pg_timeline_add(timeline, info.start / PG_TICK + ticks * part / parts, cell);
        all = (pg_cell){all.packets - cell.packets, all.bytes - cell.bytes};
    }
}

/* A file's history gets a quarter of the cap. Checkpoints get the rest, and the latest of them holds the
 * index's own history. */
static void set_scenery(pg_player *player) {
    const pg_player_desc *desc = &player->desc;
    const bool live = player->source->kind == PG_SOURCE_LIVE;
    const uint64_t cap = desc->history_bytes ? desc->history_bytes : PG_HISTORY_BYTES;
    const uint64_t history_bytes = can_read_again(player) ? PG_MAX(cap / 4, 1) : cap;
    pg_model *model = desc->resume ? desc->resume : pg_model_create(history_bytes);
    if (desc->resume) {
        pg_model_set_cap(model, history_bytes);
        pg_model_advance(model, (pg_model_time(model) / PG_TICK + 1) * PG_TICK);
        if (live && desc->resume_origin > 0)
            pg_model_advance(model, pg_stamp_now() - desc->resume_origin);
    }
    player->timeline = pg_timeline_create(live ? pg_model_earliest(model) : 0, live);
    if (live)
        pg_model_history(model, 0, PG_FOREVER, chart_slice, player->timeline);
    pg_scenery_init(&player->scenery, desc, model, player->timeline);
    player->scenery.pass_start = live ? 0 : pg_model_time(model);
    if (desc->index && can_read_again(player))
        player->index = pg_seek_index_create(&(pg_seek_index_desc){player->source, desc->backend.tunnels,
                                                                   player->timeline, history_bytes,
                                                                   cap - history_bytes, !desc->clock});
}

static double sound_speed(double speed) {
    return speed > 0 ? fmax(speed, PG_SPEED_LEAST) : 1;
}

pg_player *pg_player_start(const pg_player_desc *desc, pg_error *error) {
    pg_player *player = pg_alloc(1, sizeof(pg_player));
    pthread_mutex_init(&player->working, NULL);
    pthread_mutex_init(&player->mutex, NULL);
    pthread_cond_init(&player->wake, NULL);
    player->desc = *desc;
    player->source = desc->lanes->list[0];
    const bool live = player->source->kind == PG_SOURCE_LIVE;
    if (live)
        player->desc.clock = NULL;
    player->status.speed = player->desc.speed = sound_speed(desc->speed);
    player->status.paused = desc->paused;
    set_scenery(player);

    const int64_t clock = player->settled_at = read_clock(player);
    player->driver = live ? pg_link_create(&player->scenery, error)
                          : pg_deck_create(&player->scenery, player->index, clock, error);
    if (!player->driver)
        goto failed;
    if (!can_read_again(player))
        player->driver = pg_rewinder_create(&player->scenery, player->driver, clock);
    publish(player);
    if (player->desc.clock)
        return player;
    const int refusal = pthread_create(&player->thread, NULL, run, player);
    player->has_thread = refusal == 0;
    if (player->has_thread)
        return player;
    pg_fail(error, "cannot start the player's thread: %s", strerror(refusal));
failed:
    pg_player_destroy(player);
    return NULL;
}

void pg_player_stop(pg_player *player) {
    pthread_mutex_lock(&player->mutex);
    const bool join = player->has_thread && !player->stopping;
    player->stopping = true;
    player->order_count = 0;
    pthread_cond_signal(&player->wake);
    pthread_mutex_unlock(&player->mutex);
    if (join)
        pthread_join(player->thread, NULL);
    pthread_mutex_lock(&player->working);
    if (player->driver && !player->stopped) {
        player->driver->ops->stop(player->driver);
        rank_ahead(player, PG_FOREVER);
        publish(player);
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
    pthread_cond_destroy(&player->wake);
    pthread_mutex_destroy(&player->mutex);
    pthread_mutex_destroy(&player->working);
    free(player->orders);
    free(player);
}

bool pg_player_result(pg_player *player, pg_error *error) {
    pthread_mutex_lock(&player->mutex);
    const bool failed = player->status.failed;
    if (failed)
        *error = player->fault;
    pthread_mutex_unlock(&player->mutex);
    return !failed;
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
    pthread_mutex_lock(&player->mutex);
    pg_player_status status = player->status;
    if (status.failed)
        pg_text_clean(status.fault, sizeof status.fault, player->fault.text);
    pthread_mutex_unlock(&player->mutex);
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

/* The status shows an order at once, so that the next key press builds on it. */
static void foretell(pg_player *player, const pg_order *order) {
    pg_player_status *status = &player->status;
    const bool to_present =
        !can_read_again(player) && (order->kind == PG_ORDER_END || order->kind == PG_ORDER_RESET);
    if (order->kind == PG_ORDER_PAUSE || order->kind == PG_ORDER_STEP)
        status->paused = true;
    if (order->kind == PG_ORDER_PLAY || to_present)
        status->paused = false;
    if (order->kind == PG_ORDER_SPEED)
        status->speed = order->speed;
    if (order->kind == PG_ORDER_SEEK || order->kind == PG_ORDER_END)
        status->time = order->time;
    if (order->kind == PG_ORDER_SEEK || order->kind == PG_ORDER_END ||
        order->kind == PG_ORDER_NEXT_ACTIVITY) {
        status->seeking = true;
        status->ended = false;
    }
}

static void give(pg_player *player, pg_order order) {
    order.clock = read_clock(player);
    pthread_mutex_lock(&player->mutex);
    if (!player->stopping) {
        /* Dragging along the timeline asks for many seeks, of which only the last matters. */
        if (!player->desc.clock && order.kind == PG_ORDER_SEEK && player->order_count > 0 &&
            player->orders[player->order_count - 1].kind == PG_ORDER_SEEK)
            player->order_count--;
        if (player->order_count == player->order_room) {
            player->order_room = 2 * player->order_room + 16;
            player->orders = pg_realloc(player->orders, player->order_room, sizeof(pg_order));
        }
        player->orders[player->order_count++] = order;
        foretell(player, &order);
        pthread_cond_signal(&player->wake);
    }
    pthread_mutex_unlock(&player->mutex);
}

void pg_player_pause(pg_player *player, bool paused) {
    give(player, (pg_order){.kind = paused ? PG_ORDER_PAUSE : PG_ORDER_PLAY});
}

void pg_player_set_speed(pg_player *player, double speed) {
    give(player, (pg_order){.kind = PG_ORDER_SPEED, .speed = sound_speed(speed)});
}

void pg_player_step(pg_player *player) {
    give(player, (pg_order){.kind = PG_ORDER_STEP});
}

void pg_player_seek(pg_player *player, int64_t time) {
    give(player, (pg_order){.kind = PG_ORDER_SEEK, .time = PG_CLAMP(time, 0, PG_LATEST_TIME)});
}

void pg_player_next_activity(pg_player *player) {
    give(player, (pg_order){.kind = PG_ORDER_NEXT_ACTIVITY});
}

void pg_player_go_to_end(pg_player *player) {
    give(player, (pg_order){.kind = PG_ORDER_END, .time = PG_LATEST_TIME});
}

void pg_player_reset(pg_player *player) {
    give(player, (pg_order){.kind = PG_ORDER_RESET});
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

bool pg_player_scan(pg_player *player, int64_t from, int64_t to, pg_tap tap, pg_error *error) {
    if (!can_read_again(player))
        return pg_fail(error,
                       "live input and pipes cannot be read again; save them with -w and open the file");
    const pg_limits limits = player->desc.limits;
    const int64_t start = pg_player_describe(player).pass_start,
                  end = limits.duration ? limits.duration : PG_FOREVER;
    return pg_scan_run(&(pg_scan){player->source, player->index, limits.packets, start,
                                  PG_MAX(from, start) - start, PG_MIN(PG_MAX(to, start) - start, end), tap},
                       error);
}
