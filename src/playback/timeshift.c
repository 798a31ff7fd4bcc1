/* Pauses and rewinds input that cannot be read again. The playback behind it, its head, goes on counting in
 * the present, while the past is rebuilt from history. Times are the model's. */
#include <stdlib.h>

#include "pace.h"
#include "playback_ops.h"

typedef struct timeshift {
    pg_playback base;
    pg_playback *head;
    const pg_playback_parts *parts;
    pg_pace pace;  /* while paused, its start is the time to show */
    int64_t shown; /* while rewound */
    bool paused;
    bool moving; /* the store does not show `shown` yet */
    bool sought; /* and it was a seek that put it so */
} timeshift;

static int64_t present(const timeshift *self) {
    return pg_present_time(self->parts);
}

static int64_t playhead(const timeshift *self) {
    return pg_store_is_rewound(self->parts->store) ? self->shown : present(self);
}

static bool is_live(const timeshift *self) {
    return self->parts->source->kind == PG_SOURCE_LIVE;
}

static void leave_present(timeshift *self, int64_t time, int64_t clock) {
    time = PG_CLAMP(time, pg_model_earliest(pg_store_present(self->parts->store)), present(self));
    if (time < pg_store_earliest_shown(self->parts->store) && time < playhead(self))
        pg_store_set_reset(self->parts->store, false);
    self->sought = self->moving = self->moving || time != playhead(self);
    pg_store_set_rewound(self->parts->store, true);
    self->shown = self->pace.time = time;
    self->pace.clock = clock;
}

static void return_to_present(timeshift *self, int64_t clock) {
    if (pg_store_is_rewound(self->parts->store))
        self->head->ops->apply(
            self->head, &(pg_player_command){PG_PLAYER_COMMAND_SPEED, clock, .speed = self->pace.speed});
    pg_store_set_rewound(self->parts->store, false);
    self->moving = self->sought = false;
}

static void seek(timeshift *self, int64_t time, int64_t clock) {
    if (time < present(self) || self->paused) {
        leave_present(self, time, clock);
        return;
    }
    return_to_present(self, clock);
    self->head->ops->apply(self->head, &(pg_player_command){PG_PLAYER_COMMAND_SEEK, clock,
                                                            .time = time - self->head->status.pass_start});
}

static void set_speed(timeshift *self, const pg_player_command *command) {
    if (pg_store_is_rewound(self->parts->store) || (is_live(self) && command->speed < 1))
        leave_present(self, playhead(self), command->clock);
    else
        self->head->ops->apply(self->head, command);
    self->pace.speed = command->speed;
}

static void seek_activity(timeshift *self, const pg_player_command *command) {
    const int64_t start = self->head->status.pass_start;
    const int64_t burst = pg_timeline_next_burst(self->parts->timeline, playhead(self) - start);
    if (!pg_store_is_rewound(self->parts->store))
        self->head->ops->apply(self->head, command);
    else
        seek(self, burst < 0 ? present(self) : start + burst, command->clock);
}

static void apply(pg_playback *playback, const pg_player_command *command) {
    timeshift *self = (timeshift *)playback;
    switch (command->kind) {
    case PG_PLAYER_COMMAND_PAUSE:
    case PG_PLAYER_COMMAND_STEP:
        self->paused = true;
        leave_present(
            self, playhead(self) + (command->kind == PG_PLAYER_COMMAND_STEP ? pg_pace_step(&self->pace) : 0),
            command->clock);
        break;
    case PG_PLAYER_COMMAND_PLAY:
        self->pace.clock = self->paused ? command->clock : self->pace.clock;
        self->paused = false;
        break;
    case PG_PLAYER_COMMAND_SPEED:
        set_speed(self, command);
        break;
    case PG_PLAYER_COMMAND_SEEK:
        seek(self, pg_time_sum(self->head->status.pass_start, PG_MAX(command->time, 0)), command->clock);
        break;
    case PG_PLAYER_COMMAND_GO_ON:
        self->head->ops->apply(self->head, command);
        break;
    case PG_PLAYER_COMMAND_NEXT_ACTIVITY:
        seek_activity(self, command);
        break;
    case PG_PLAYER_COMMAND_RESET:
    case PG_PLAYER_COMMAND_END:
        self->paused = false;
        return_to_present(self, command->clock);
        if (command->kind == PG_PLAYER_COMMAND_RESET)
            self->head->ops->apply(self->head, command);
        break;
    }
}

static void describe(timeshift *self) {
    pg_player_status *status = &self->base.status;
    if (self->head->status.failed && !status->failed)
        self->base.fault = self->head->fault;
    *status = self->head->status;
    /* The present of live input has one speed, whatever the speed that caught up with it. */
    if (is_live(self) && !pg_store_is_rewound(self->parts->store))
        self->pace.speed = 1;
    status->speed = self->pace.speed;
    if (!pg_store_is_rewound(self->parts->store))
        return;
    status->rewound = true;
    status->ended = status->behind = false;
    status->waiting &= self->paused && self->shown == present(self);
    status->seeking = self->sought;
    status->time = self->shown - status->pass_start;
    status->stamp = status->stamp ? pg_stamp_sum(pg_store_origin(self->parts->store), self->shown) : 0;
}

static int64_t step(pg_playback *playback, int64_t clock, int64_t patience) {
    timeshift *self = (timeshift *)playback;
    const bool playing = pg_store_is_rewound(self->parts->store) && !self->paused;
    int64_t wait = self->head->ops->step(self->head, clock, self->moving || playing ? 0 : patience);
    /* Input that starts paused is held once the head has reached its start. */
    if (self->paused && !pg_store_is_rewound(self->parts->store) && !self->head->status.seeking)
        leave_present(self, present(self), clock);
    if (pg_store_is_rewound(self->parts->store) && !self->paused && !self->moving) {
        self->shown =
            PG_MAX(pg_pace_due(&self->pace, clock), pg_model_earliest(pg_store_present(self->parts->store)));
        self->moving = true;
        wait = PG_MIN(wait, PG_FRAME_WAIT);
        if (self->shown >= present(self) &&
            (self->pace.speed >= 1 || self->head->status.ended || self->head->status.waiting))
            return_to_present(self, clock);
        self->shown = PG_MIN(self->shown, present(self));
    }
    if (self->moving && pg_store_is_rewound(self->parts->store)) {
        self->moving = !pg_store_rewind_to(self->parts->store, self->shown);
        if (self->moving || self->sought)
            wait = 0;
        self->sought = self->sought && self->moving;
    }
    describe(self);
    return wait;
}

static void stop(pg_playback *playback) {
    timeshift *self = (timeshift *)playback;
    self->head->ops->stop(self->head);
    pg_store_set_rewound(self->parts->store, false);
    describe(self);
}

static void destroy(pg_playback *playback) {
    timeshift *self = (timeshift *)playback;
    self->head->ops->destroy(self->head);
    free(self);
}

pg_playback *pg_timeshift_create(const pg_playback_parts *parts, pg_playback *head) {
    static const pg_playback_ops ops = {apply, step, stop, destroy};
    timeshift *self = pg_alloc(1, sizeof(timeshift));
    *self = (timeshift){.base = {.ops = &ops, .head = head},
                        .head = head,
                        .parts = parts,
                        .pace = {.clock = pg_playback_clock(parts->desc), .speed = parts->desc->speed},
                        .paused = parts->desc->paused};
    describe(self);
    return &self->base;
}
