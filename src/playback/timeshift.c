/* Pauses and rewinds input that cannot be read again. The driver behind it, its head, goes on counting in the
 * present, while the past is rebuilt from history. Times are the model's. */
#include <stdlib.h>

#include "playback_ops.h"

typedef struct rewinder {
    pg_playback driver;
    pg_playback *head;
    pg_scenery *scenery;
    pg_pace pace;  /* while paused, its start is the time to show */
    int64_t shown; /* while rewound */
    bool paused;
    bool moving; /* the view does not show `shown` yet */
    bool sought; /* and it was a seek that put it so */
} rewinder;

static int64_t present(const rewinder *self) {
    return pg_model_time(self->scenery->present);
}

static int64_t playhead(const rewinder *self) {
    return self->scenery->recall ? self->shown : present(self);
}

static bool is_live(const rewinder *self) {
    return self->scenery->source->kind == PG_SOURCE_LIVE;
}

static void leave_present(rewinder *self, int64_t time, int64_t clock) {
    time = PG_CLAMP(time, pg_model_earliest(self->scenery->present), present(self));
    if (time < pg_model_earliest(pg_scenery_front(self->scenery)) && time < playhead(self))
        pg_scenery_set_reset(self->scenery, false);
    self->sought = self->moving = self->moving || time != playhead(self);
    pg_scenery_set_rewound(self->scenery, true);
    self->shown = self->pace.time = time;
    self->pace.clock = clock;
}

static void return_to_present(rewinder *self, int64_t clock) {
    if (self->scenery->recall)
        self->head->ops->obey(
            self->head, &(pg_player_command){PG_PLAYER_COMMAND_SPEED, clock, .speed = self->pace.speed});
    pg_scenery_set_rewound(self->scenery, false);
    self->moving = self->sought = false;
}

static void seek(rewinder *self, int64_t time, int64_t clock) {
    if (time < present(self) || self->paused) {
        leave_present(self, time, clock);
        return;
    }
    return_to_present(self, clock);
    self->head->ops->obey(self->head, &(pg_player_command){PG_PLAYER_COMMAND_SEEK, clock,
                                                           .time = time - self->scenery->pass_start});
}

static void set_speed(rewinder *self, const pg_player_command *order) {
    if (self->scenery->recall || (is_live(self) && order->speed < 1))
        leave_present(self, playhead(self), order->clock);
    else
        self->head->ops->obey(self->head, order);
    self->pace.speed = order->speed;
}

static void seek_activity(rewinder *self, const pg_player_command *order) {
    const int64_t start = self->scenery->pass_start;
    const int64_t burst = pg_timeline_next_burst(self->scenery->timeline, playhead(self) - start);
    if (!self->scenery->recall)
        self->head->ops->obey(self->head, order);
    else
        seek(self, burst < 0 ? present(self) : start + burst, order->clock);
}

static void obey(pg_playback *driver, const pg_player_command *order) {
    rewinder *self = (rewinder *)driver;
    switch (order->kind) {
    case PG_PLAYER_COMMAND_PAUSE:
    case PG_PLAYER_COMMAND_STEP:
        self->paused = true;
        leave_present(
            self, playhead(self) + (order->kind == PG_PLAYER_COMMAND_STEP ? pg_pace_step(&self->pace) : 0),
            order->clock);
        break;
    case PG_PLAYER_COMMAND_PLAY:
        self->pace.clock = self->paused ? order->clock : self->pace.clock;
        self->paused = false;
        break;
    case PG_PLAYER_COMMAND_SPEED:
        set_speed(self, order);
        break;
    case PG_PLAYER_COMMAND_SEEK:
        seek(self, pg_time_sum(self->scenery->pass_start, PG_MAX(order->time, 0)), order->clock);
        break;
    case PG_PLAYER_COMMAND_NEXT_ACTIVITY:
        seek_activity(self, order);
        break;
    case PG_PLAYER_COMMAND_RESET:
    case PG_PLAYER_COMMAND_END:
        self->paused = false;
        return_to_present(self, order->clock);
        if (order->kind == PG_PLAYER_COMMAND_RESET)
            self->head->ops->obey(self->head, order);
        break;
    }
}

static void describe(rewinder *self) {
    pg_player_status *status = &self->driver.status;
    if (self->head->status.failed && !status->failed)
        self->driver.fault = self->head->fault;
    *status = self->head->status;
    /* The present of live input has one speed, whatever the speed that caught up with it. */
    if (is_live(self) && !self->scenery->recall)
        self->pace.speed = 1;
    status->speed = self->pace.speed;
    if (!self->scenery->recall)
        return;
    status->rewound = true;
    status->ended = status->behind = false;
    status->seeking = self->sought;
    status->time = self->shown - status->pass_start;
    status->stamp = status->stamp ? self->scenery->origin + self->shown : 0;
}

static int64_t turn(pg_playback *driver, int64_t clock, int64_t patience) {
    rewinder *self = (rewinder *)driver;
    const bool playing = self->scenery->recall && !self->paused;
    int64_t wait = self->head->ops->turn(self->head, clock, self->moving || playing ? 0 : patience);
    /* Input that starts paused is held once the head has reached its start. */
    if (self->paused && !self->scenery->recall && !self->head->status.seeking)
        leave_present(self, present(self), clock);
    if (self->scenery->recall && !self->paused && !self->moving) {
        self->shown = PG_MAX(pg_pace_due(&self->pace, clock), pg_model_earliest(self->scenery->present));
        self->moving = true;
        wait = PG_MIN(wait, PG_FRAME_WAIT);
        if (self->shown >= present(self) && (self->pace.speed >= 1 || self->head->status.ended))
            return_to_present(self, clock);
        self->shown = PG_MIN(self->shown, present(self));
    }
    if (self->moving && self->scenery->recall) {
        pg_scenery_lock(self->scenery);
        self->moving = !pg_rewind_move(self->scenery->recall, self->shown);
        pg_scenery_unlock(self->scenery);
        if (self->moving || self->sought)
            wait = 0;
        self->sought = self->sought && self->moving;
    }
    describe(self);
    return wait;
}

static void stop(pg_playback *driver) {
    rewinder *self = (rewinder *)driver;
    self->head->ops->stop(self->head);
    pg_scenery_set_rewound(self->scenery, false);
    describe(self);
}

static void destroy(pg_playback *driver) {
    rewinder *self = (rewinder *)driver;
    self->head->ops->destroy(self->head);
    free(self);
}

pg_playback *pg_timeshift_create(pg_scenery *scenery, pg_playback *head, int64_t clock) {
    static const pg_playback_ops ops = {obey, turn, stop, destroy};
    rewinder *self = pg_alloc(1, sizeof(rewinder));
    *self = (rewinder){.driver.ops = &ops,
                       .head = head,
                       .scenery = scenery,
                       .pace = {.clock = clock, .speed = scenery->desc->speed},
                       .paused = scenery->desc->paused};
    describe(self);
    return &self->driver;
}
