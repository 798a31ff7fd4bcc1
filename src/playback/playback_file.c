/* The deck plays a file, a stream or the demo by its timestamps. Each turn it works out a goal, from the pace
 * or from a seek, and has the reel read up to it. Silences are skipped by moving the pace's start forward. A
 * stream may be starved of packets, or deliver them early. `clock` is the steady clock; other times are the
 * model's. */
#include <stdlib.h>

#include "playback_ops.h"
#include "replay_reader.h"

#define TURN_LENGTH (8 * PG_MILLISECOND)
#define SKIP_NOTICE (4 * PG_SECOND) /* for which the status tells of a skipped silence */
#define LATE (250 * PG_MILLISECOND) /* by more than this, the status says that play is behind */
/* A pipe that has been empty for this long seems live. */
#define DRY PG_SECOND
/* How far a pipe that seems live may run ahead of the pace, each time that it has run dry. */
#define CATCH_UP (10 * PG_SECOND)
/* A pipe whose first packet is younger than this seems live. */
#define FRESH (60 * PG_SECOND)

typedef struct deck {
    pg_playback driver;
    pg_scenery *scenery;
    pg_replay_reader reel;
    pg_pace pace;
    int64_t position; /* no packet at this time or later is counted; once `settled`, all earlier ones are */
    bool settled, paused, at_end;
    bool reset_wanted;  /* once any seek is over */
    bool repeatable;    /* on the caller's clock */
    int64_t skipped_at; /* the clock when a silence was last skipped */

    bool seeking;
    uint64_t target_pass;
    int64_t target; /* within that pass */

    bool stream;
    int64_t fed_at; /* the clock when a stream was last not starved */
    int64_t credit; /* what is left of its right to run ahead */
} deck;

/* The cause is already in the driver's `fault`. */
static void fail(deck *self) {
    self->driver.status.failed = self->at_end = self->settled = true;
    self->seeking = false;
}

static void start_pace(deck *self, int64_t clock) {
    self->pace.clock = clock;
    self->pace.time = self->position;
}

/* Every packet before `time` is counted. */
static void arrive(deck *self, int64_t time) {
    self->position = PG_MAX(self->position, time);
    self->settled = true;
    pg_scenery_advance(self->scenery, self->position);
    if (self->position >= self->reel.limit)
        self->at_end = true;
}

/* `time` is within the pass. */
static void seek(deck *self, int64_t time, int64_t clock) {
    if (!self->seeking)
        self->target_pass = self->reel.pass.number;
    self->seeking = true;
    self->target = PG_CLAMP(time, 0, PG_LATEST_TIME);
    self->pace.clock = clock;
    if (self->stream || self->target_pass != self->reel.pass.number)
        return;
    const int64_t goal = pg_time_sum(self->reel.pass.start, self->target);
    /* Straight after a jump to the end of a tick, the model is ahead of the last packet. */
    const bool back = goal < PG_MAX(self->position, pg_model_time(self->scenery->present));
    if (self->at_end && !back)
        return;
    if (!pg_replay_reader_cue(&self->reel, goal, back, &self->driver.fault)) {
        fail(self);
        return;
    }
    self->position = back ? pg_replay_reader_counted_to(&self->reel)
                          : PG_MAX(self->position, pg_replay_reader_counted_to(&self->reel));
    self->at_end = self->settled = false;
}

static int64_t playhead(const deck *self) {
    return self->seeking ? self->target : self->position - self->reel.pass.start;
}

static void seek_activity(deck *self, int64_t clock) {
    const int64_t next = pg_replay_reader_next(&self->reel);
    const bool in_silence = !self->seeking && next != PG_FOREVER && next - self->position >= PG_SECOND;
    const int64_t time = in_silence ? next + 1 - self->reel.pass.start
                                    : pg_timeline_next_burst(self->scenery->timeline, playhead(self));
    if (time >= 0)
        seek(self, time, clock);
}

/* A step reads on like play, so it ends no reset and crosses into the next pass. */
static void step(deck *self) {
    self->paused = true;
    if (self->seeking)
        self->target = pg_time_sum(self->target, pg_pace_step(&self->pace));
    else
        self->pace.time = pg_time_sum(PG_MAX(self->pace.time, self->position), pg_pace_step(&self->pace));
}

static void obey(pg_playback *driver, const pg_player_command *order) {
    deck *self = (deck *)driver;
    /* While paused, the pace's start is the time to show. */
    if (!self->paused && order->kind != PG_PLAYER_COMMAND_PLAY && order->kind != PG_PLAYER_COMMAND_RESET)
        start_pace(self, order->clock);
    switch (order->kind) {
    case PG_PLAYER_COMMAND_PLAY:
        self->pace.clock = self->paused ? order->clock : self->pace.clock;
        self->paused = false;
        break;
    case PG_PLAYER_COMMAND_PAUSE:
        self->paused = true;
        break;
    case PG_PLAYER_COMMAND_SPEED:
        self->pace.speed = order->speed;
        break;
    case PG_PLAYER_COMMAND_STEP:
        step(self);
        break;
    case PG_PLAYER_COMMAND_SEEK:
    case PG_PLAYER_COMMAND_END:
        self->reset_wanted = false;
        if (!self->stream)
            pg_scenery_set_reset(self->scenery, false);
        seek(self, order->kind == PG_PLAYER_COMMAND_END ? PG_LATEST_TIME : order->time, order->clock);
        break;
    case PG_PLAYER_COMMAND_NEXT_ACTIVITY:
        seek_activity(self, order->clock);
        break;
    case PG_PLAYER_COMMAND_RESET:
        self->reset_wanted = true;
        break;
    }
}

static int64_t goal_at(const deck *self, int64_t clock) {
    int64_t goal = self->paused ? self->pace.time : pg_pace_due(&self->pace, clock);
    if (self->seeking)
        goal = self->reel.pass.number < self->target_pass ? PG_LATEST_TIME
                                                          : pg_time_sum(self->reel.pass.start, self->target);
    return PG_CLAMP(goal, self->position, self->reel.limit);
}

static bool is_paced(const deck *self) {
    return !self->seeking && !self->paused && !isinf(self->pace.speed);
}

/* Returns how far to read before looking again, so that a silence is skipped alike however late we are. */
static int64_t skip_silence(deck *self, int64_t clock) {
    if (!is_paced(self) || self->scenery->desc->keep_silences || self->credit > 0)
        return PG_LATEST_TIME;
    const int64_t last = pg_replay_reader_counted_to(&self->reel), faded = pg_time_sum(last, PG_LINGER);
    if (self->position < faded)
        return faded;
    /* With no packet in sight, only the end of a duration can end the silence, and never a stream's. */
    if (pg_replay_reader_next(&self->reel) == PG_FOREVER &&
        (self->stream || self->reel.limit == PG_LATEST_TIME))
        return PG_LATEST_TIME;
    const int64_t next = PG_MIN(pg_replay_reader_next(&self->reel), self->reel.limit);
    if (next - last > PG_SILENCE && self->position < next - PG_RUN_UP) {
        self->pace.time = pg_time_sum(self->pace.time, next - PG_RUN_UP - self->position);
        self->driver.status.skipped = next - last;
        self->skipped_at = clock;
        arrive(self, next - PG_RUN_UP);
    }
    return pg_time_sum(PG_MAX(next, self->position), 1);
}

static void meet_end_of_pass(deck *self, int64_t goal) {
    const int64_t next = pg_replay_reader_next_pass_start(&self->reel);
    if (next >= PG_LATEST_TIME && !self->scenery->desc->limits.duration) {
        pg_fail(&self->driver.fault,
                "--loop has used up the 285 years that the clock can count, silences included; "
                "close the long gaps between timestamps or files with editcap -t");
        arrive(self, self->position);
        fail(self);
        return;
    }
    if (self->seeking && self->reel.pass.number == self->target_pass) {
        self->target = PG_MIN(self->target, next - 1 - self->reel.pass.start);
        goal = PG_MIN(goal, next - 1);
    }
    if (goal < next || next >= self->reel.limit)
        arrive(self, PG_MIN(goal, next));
    else if (pg_replay_reader_begin_next_pass(&self->reel, &self->driver.fault))
        self->position = next;
    else
        fail(self);
}

static void meet_end(deck *self, int64_t goal) {
    const pg_player_desc *desc = self->scenery->desc;
    const bool used_up = pg_replay_reader_used_up(&self->reel);
    if (desc->loop && !self->stream && !used_up && self->reel.place.packets > 0) {
        meet_end_of_pass(self, goal);
        return;
    }
    const int64_t end =
        desc->limits.duration && !used_up ? self->reel.limit : pg_replay_reader_counted_to(&self->reel);
    arrive(self, PG_MIN(goal, end));
    self->at_end = self->position >= end;
}

/* A starved stream's time goes on by the clock, once it has begun, if anybody is looking. */
static void starve(deck *self, int64_t clock) {
    const bool flat_out = isinf(self->pace.speed);
    if (self->repeatable || (flat_out && !self->scenery->desc->index))
        return;
    if (self->reel.place.packets == 0) {
        start_pace(self, clock);
        return;
    }
    if (self->credit > 0 || clock - self->fed_at > DRY)
        self->credit = PG_MAX(self->credit, CATCH_UP);
    if (self->seeking && clock - self->fed_at < DRY)
        return;
    if (self->seeking || (flat_out && self->position > self->pace.time + (clock - self->pace.clock)))
        start_pace(self, clock);
    self->seeking = false;
    const pg_pace pace = {self->pace.clock, self->pace.time, flat_out ? 1 : self->pace.speed};
    arrive(self, PG_MIN(pg_pace_due(&pace, clock), self->reel.limit));
}

/* A live pipe's packets are shown as they come, even before they are due. */
static void follow_stream(deck *self, int64_t clock, bool first, int64_t goal) {
    self->fed_at = clock;
    if (first && !self->repeatable && self->reel.place.packets > 0) {
        const int64_t age = pg_stamp_now() - self->reel.place.origin;
        self->credit = age > -FRESH && age < FRESH ? PG_MAX(age, 0) + PG_SECOND : 0;
    }
    if (self->position > goal) {
        self->credit = PG_MAX(self->credit - (self->position - goal), 0);
        start_pace(self, clock);
    }
}

/* False once nothing more is due. */
static bool play_some(deck *self, int64_t clock, int64_t patience) {
    const int64_t look_again = skip_silence(self, clock), goal = goal_at(self, clock);
    const int64_t lead = is_paced(self) && self->pace.speed >= 1 ? self->credit : 0;
    const int64_t stop = PG_MIN(goal, look_again), until = PG_MIN(pg_time_sum(stop, lead), self->reel.limit);
    const uint64_t pass = self->reel.pass.number, packets = self->reel.place.packets;
    const pg_step result = pg_replay_reader_step(&self->reel, until, patience, &self->driver.fault);
    self->position = PG_MAX(self->position, pg_replay_reader_counted_to(&self->reel));
    self->settled = false;
    if (self->stream && (result != PG_STEP_IDLE || self->reel.place.packets != packets))
        follow_stream(self, clock, packets == 0, goal);
    switch (result) {
    case PG_STEP_MORE:
        return true;
    case PG_STEP_IDLE:
        starve(self, clock);
        return self->repeatable;
    case PG_STEP_FAILED:
        arrive(self, self->position);
        fail(self);
        return false;
    case PG_STEP_REACHED:
        arrive(self, stop);
        break;
    case PG_STEP_END:
        meet_end(self, stop);
        break;
    }
    if (self->at_end || (self->reel.pass.number == pass && self->position >= goal_at(self, clock))) {
        if (!self->seeking)
            return false;
        self->seeking = false;
        start_pace(self, self->repeatable ? self->pace.clock : pg_now());
    }
    return !self->at_end;
}

static void extend_timeline(deck *self) {
    const bool whole = self->stream || self->at_end || self->reel.pass.number > 0;
    pg_source *source = self->scenery->source;
    pg_source_status status = {0};
    if (!whole && !self->reel.index)
        source->ops->status(source, &status);
    const int64_t end =
        self->stream || self->at_end ? self->position : pg_replay_reader_counted_to(&self->reel);
    pg_timeline_extend(self->scenery->timeline,
                       (pg_timeline_extent){end - self->reel.pass.start,
                                            whole ? 1 : fmin(status.progress, PG_NEARLY_KNOWN)});
}

static void describe(deck *self, int64_t clock) {
    pg_player_status *status = &self->driver.status;
    if (self->at_end) {
        self->seeking = false;
        pg_scenery_finish(self->scenery);
    }
    extend_timeline(self);
    status->pass = self->seeking ? self->target_pass : self->reel.pass.number;
    status->pass_start = self->scenery->pass_start;
    status->time = self->seeking && !self->stream ? self->target : self->position - status->pass_start;
    status->stamp = self->reel.place.origin ? self->scenery->origin + self->position : 0;
    status->seeking = self->seeking;
    status->ended = self->at_end;
    status->limited = self->at_end && (pg_replay_reader_used_up(&self->reel) ||
                                       pg_replay_reader_next(&self->reel) != PG_FOREVER);
    status->packets = self->reel.counted;
    status->stalled = self->stream && !self->at_end && clock - self->fed_at > PG_STALL;
    status->behind = is_paced(self) && !self->settled &&
                     (double)(goal_at(self, clock) - self->position) > (double)LATE * self->pace.speed &&
                     !status->stalled;
    if (clock - self->skipped_at > SKIP_NOTICE)
        status->skipped = 0;
}

/* Once nothing more is due. Deep in a silence, where all has faded, a turn a tick is enough. */
static int64_t time_to_next_turn(const deck *self, int64_t clock, int64_t patience) {
    if (self->at_end || self->paused)
        return self->driver.status.skipped ? PG_SECOND : PG_FOREVER;
    if (self->stream && pg_replay_reader_next(&self->reel) == PG_FOREVER && patience > 0 &&
        self->fed_at != clock)
        return 0; /* the wait for input paces the turns */
    const int64_t to_next = pg_replay_reader_next(&self->reel) - self->position;
    const bool still = self->position - pg_replay_reader_counted_to(&self->reel) > PG_SILENCE &&
                       (double)to_next > (double)PG_TICK * self->pace.speed;
    return still ? PG_TICK : PG_FRAME_WAIT;
}

static int64_t turn(pg_playback *driver, int64_t clock, int64_t patience) {
    deck *self = (deck *)driver;
    bool more = !self->at_end;
    for (const int64_t deadline = pg_now() + TURN_LENGTH; more && pg_now() < deadline;) {
        if (self->reset_wanted && !self->seeking)
            break;
        more = play_some(self, clock, patience);
    }
    /* So that the picture keeps up through one long tick. */
    if (more && !self->seeking && !pg_ordered_counter_flush(self->reel.feed, &driver->fault))
        fail(self);
    if (self->reset_wanted && (!self->seeking || self->at_end)) {
        pg_scenery_set_reset(self->scenery, true);
        self->reset_wanted = false;
    }
    describe(self, clock);
    return more && !self->at_end ? 0 : time_to_next_turn(self, clock, patience);
}

static void stop(pg_playback *driver) {
    deck *self = (deck *)driver;
    if (self->reel.index)
        pg_seek_index_stop(self->reel.index);
    /* What a live pipe has already delivered belongs to the run. */
    pg_step result =
        self->stream && (self->credit > 0 || isinf(self->pace.speed)) ? PG_STEP_MORE : PG_STEP_END;
    for (const int64_t deadline = pg_now() + PG_TICK;
         !self->at_end && result == PG_STEP_MORE && pg_now() < deadline;)
        result = pg_replay_reader_step(&self->reel, self->reel.limit, 0, &driver->fault);
    if (result == PG_STEP_FAILED ||
        (!self->at_end && !pg_ordered_counter_flush(self->reel.feed, &driver->fault)))
        fail(self);
    arrive(self, pg_replay_reader_counted_to(&self->reel));
    self->at_end = true;
    describe(self, self->fed_at);
}

static void destroy(pg_playback *driver) {
    pg_replay_reader_close(&((deck *)driver)->reel);
    free(driver);
}

pg_playback *pg_playback_file_create(pg_scenery *scenery, pg_seek_index *index, int64_t clock,
                                     pg_error *error) {
    static const pg_playback_ops ops = {obey, turn, stop, destroy};
    const pg_player_desc *desc = scenery->desc;
    deck *self = pg_alloc(1, sizeof(deck));
    *self = (deck){.driver.ops = &ops,
                   .scenery = scenery,
                   .position = pg_model_time(scenery->present),
                   .repeatable = desc->clock != NULL,
                   .stream = scenery->source->kind == PG_SOURCE_STREAM,
                   .seeking = desc->start > 0,
                   .target = PG_CLAMP(desc->start, 0, PG_LATEST_TIME),
                   .fed_at = clock};
    self->paused = desc->paused && !self->stream;
    self->pace = (pg_pace){clock, self->position, desc->speed};
    if (!pg_replay_reader_open(&self->reel, scenery, index, error)) {
        destroy(&self->driver);
        return NULL;
    }
    describe(self, clock);
    return &self->driver;
}
