/* Live input: collects from the pump, on the steady clock. It takes no orders but a reset. */
#include <stdlib.h>

#include "playback_ops.h"

#define BUSY_WAIT (20 * PG_MILLISECOND) /* how often the pump has new counts */

typedef struct link_driver {
    pg_playback driver;
    pg_scenery *scenery;
    pg_parallel_counter *pump;
    pg_pace pace;
    int64_t limit;
    int64_t heard; /* the time of the last packets */
} link_driver;

/* Turns end on the boundaries of ticks, so what has come since the last one belongs in the present tick. */
static void take(void *context, pg_delta delta) {
    link_driver *self = context;
    const int64_t time = pg_model_time(self->scenery->present);
    if (delta.count == 0)
        return;
    pg_scenery_add(self->scenery, time / PG_TICK, delta);
    self->driver.status.packets += pg_delta_packets(delta).packets;
    self->heard = time;
}

static void collect(link_driver *self, int64_t wait) {
    pg_player_status *status = &self->driver.status;
    const pg_step step =
        pg_parallel_counter_collect(self->pump, wait, (pg_delta_consumer){self, take}, &self->driver.fault);
    status->ended = step != PG_STEP_MORE;
    status->limited = step == PG_STEP_END; /* a link has no end of its own */
    status->failed = step == PG_STEP_FAILED;
    status->pulse = pg_parallel_counter_pulse(self->pump);
    const int64_t due = pg_pace_due(&self->pace, pg_now());
    /* Following the wall clock keeps stamps true when it is set, or the machine sleeps. */
    self->scenery->origin = pg_stamp_now() - due;
    /* The last tick stays open for the pump's last counts. */
    status->time = PG_MIN(due, self->limit - !status->ended);
    status->stamp = self->scenery->origin + status->time;
    status->stalled = !status->ended && status->time - self->heard > PG_STALL;
    pg_scenery_advance(self->scenery, status->time);
    pg_timeline_extend(self->scenery->timeline, (pg_timeline_extent){status->time, 1});
    if (status->ended)
        pg_scenery_finish(self->scenery);
}

static int64_t turn(pg_playback *driver, int64_t clock, int64_t patience) {
    link_driver *self = (link_driver *)driver;
    (void)clock, (void)patience;
    if (!driver->status.ended)
        collect(self, 0);
    if (driver->status.ended)
        return PG_FOREVER;
    const int64_t time = driver->status.time, to_boundary = PG_TICK - time % PG_TICK;
    if (time >= self->limit - 1)
        return BUSY_WAIT;
    return time - self->heard > PG_SECOND ? to_boundary : PG_MIN(to_boundary, BUSY_WAIT);
}

static void obey(pg_playback *driver, const pg_player_command *order) {
    if (order->kind == PG_PLAYER_COMMAND_RESET)
        pg_scenery_set_reset(((link_driver *)driver)->scenery, true);
}

static void stop(pg_playback *driver) {
    link_driver *self = (link_driver *)driver;
    pg_parallel_counter_stop(self->pump);
    while (!driver->status.ended)
        collect(self, BUSY_WAIT);
}

static void destroy(pg_playback *driver) {
    pg_parallel_counter_destroy(((link_driver *)driver)->pump);
    free(driver);
}

pg_playback *pg_playback_live_create(pg_scenery *scenery, pg_error *error) {
    static const pg_playback_ops ops = {obey, turn, stop, destroy};
    const pg_player_desc *player = scenery->desc;
    const int64_t start = pg_model_time(scenery->present);
    const pg_parallel_counter_desc desc = {player->queues, player->backend, player->consumers, player->limits,
                                           start};
    const pg_pace pace = {pg_now(), start, 1};
    pg_parallel_counter *pump = pg_parallel_counter_start(&desc, error);
    if (!pump)
        return NULL;
    link_driver *self = pg_alloc(1, sizeof(link_driver));
    *self = (link_driver){.driver = {.ops = &ops, .status = {.time = start, .stamp = pg_stamp_now()}},
                          .scenery = scenery,
                          .pump = pump,
                          .pace = pace,
                          .limit = player->limits.duration ? pg_time_sum(start, player->limits.duration)
                                                           : PG_LATEST_TIME,
                          .heard = start};
    scenery->origin = self->driver.status.stamp - start;
    return &self->driver;
}
