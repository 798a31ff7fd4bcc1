/* Plays a file, a stream or the demo by its timestamps. Each step it works out a goal, from the pace
 * or from a seek, and has the reader read up to it. Silences are skipped by moving the pace's start forward.
 * A stream may be starved of packets, or deliver them early. `clock` is the steady clock; other times are the
 * model's. */
#include <stdlib.h>
#include <string.h>

#include "pace.h"
#include "portglow/playback/silences.h"
#include "replay_reader.h"

#define STEP_LENGTH (8 * PG_MILLISECOND)
#define SKIP_NOTICE (4 * PG_SECOND) /* for which the status tells of a skipped silence */
#define LATE (250 * PG_MILLISECOND) /* by more than this, the status says that play is behind */
/* A pipe that has been empty for this long seems live. */
#define DRY PG_SECOND
/* How far a pipe that seems live may run ahead of the pace, each time that it has run dry. */
#define CATCH_UP (10 * PG_SECOND)
/* A pipe whose first packet is younger than this seems live. */
#define FRESH (60 * PG_SECOND)

typedef struct file_playback {
    pg_playback base;
    const pg_playback_parts *parts;
    pg_replay_reader reader;
    pg_pace pace;
    int64_t start;    /* of the first pass */
    int64_t position; /* no packet at this time or later is counted; once `settled`, all earlier ones are */
    bool settled, paused, at_end;
    bool reset_wanted;  /* once any seek is over */
    bool repeatable;    /* on the caller's clock */
    int64_t skipped_at; /* the clock when a silence was last skipped */
    int64_t stop;       /* past which play does not go: 0 is wherever it is, and PG_FOREVER has no stops */

    bool seeking;
    uint64_t target_pass;
    int64_t target; /* within that pass */

    bool stream;
    int64_t fed_at; /* the clock when a stream was last not starved */
    int64_t credit; /* what is left of its right to run ahead */
} file_playback;

/* The cause is already in the playback's `fault`. */
static void fail(file_playback *self) {
    self->base.status.failed = self->at_end = self->settled = true;
    self->seeking = false;
}

static void start_pace(file_playback *self, int64_t clock) {
    self->pace.clock = clock;
    self->pace.time = self->position;
}

static void stop_on_arrival(file_playback *self) {
    self->stop = self->parts->desc->stops ? 0 : PG_FOREVER;
    self->base.status.waiting = false;
}

/* Every packet before `time` is counted. */
static void arrive(file_playback *self, int64_t time) {
    self->position = PG_MAX(self->position, time);
    self->settled = true;
    pg_tick_dispatch_advance(self->parts->dispatch, self->position);
    if (self->position >= self->reader.limit)
        self->at_end = true;
}

/* `time` is within the pass. */
static void seek(file_playback *self, int64_t time, int64_t clock) {
    if (!self->seeking)
        self->target_pass = self->reader.pass.number;
    stop_on_arrival(self);
    self->seeking = true;
    self->target = PG_CLAMP(time, 0, PG_LATEST_TIME);
    self->pace.clock = clock;
    if (self->stream || self->target_pass != self->reader.pass.number)
        return;
    const int64_t goal = pg_time_sum(self->reader.pass.start, self->target);
    /* Straight after a jump to the end of a tick, the model is ahead of the last packet. */
    const bool back = goal < PG_MAX(self->position, pg_present_time(self->parts));
    if (self->at_end && !back)
        return;
    if (!pg_replay_reader_jump(&self->reader, goal, back, &self->base.fault)) {
        fail(self);
        return;
    }
    self->position = back ? pg_replay_reader_counted_to(&self->reader)
                          : PG_MAX(self->position, pg_replay_reader_counted_to(&self->reader));
    self->at_end = self->settled = false;
}

static int64_t playhead(const file_playback *self) {
    return self->seeking ? self->target : self->position - self->reader.pass.start;
}

static void seek_activity(file_playback *self, int64_t clock) {
    const int64_t next = pg_replay_reader_next(&self->reader);
    const bool in_silence = !self->seeking && next != PG_FOREVER && next - self->position >= PG_SECOND;
    const int64_t time = in_silence ? next + 1 - self->reader.pass.start
                                    : pg_timeline_next_burst(self->parts->timeline, playhead(self));
    if (time >= 0)
        seek(self, time, clock);
}

/* A step reads on like play, so it ends no reset and crosses into the next pass. */
static void step_once(file_playback *self) {
    self->paused = true;
    stop_on_arrival(self);
    if (self->seeking)
        self->target = pg_time_sum(self->target, pg_pace_step(&self->pace));
    else
        self->pace.time = pg_time_sum(PG_MAX(self->pace.time, self->position), pg_pace_step(&self->pace));
}

/* Workers run ahead of what has been added to the store. This brings the two together. */
static void pause_reader(file_playback *self) {
    pg_replay_reader_pause(&self->reader);
    self->position = PG_MAX(self->position, pg_replay_reader_counted_to(&self->reader));
}

static void apply(pg_playback *playback, const pg_player_command *command) {
    file_playback *self = (file_playback *)playback;
    pause_reader(self);
    /* While paused, the pace's start is the time to show. */
    if (!self->paused && command->kind != PG_PLAYER_COMMAND_PLAY && command->kind != PG_PLAYER_COMMAND_RESET)
        start_pace(self, command->clock);
    switch (command->kind) {
    case PG_PLAYER_COMMAND_PLAY:
        self->pace.clock = self->paused ? command->clock : self->pace.clock;
        self->paused = false;
        break;
    case PG_PLAYER_COMMAND_PAUSE:
        self->paused = true;
        break;
    case PG_PLAYER_COMMAND_SPEED:
        self->pace.speed = command->speed;
        break;
    case PG_PLAYER_COMMAND_STEP:
        step_once(self);
        break;
    case PG_PLAYER_COMMAND_SEEK:
    case PG_PLAYER_COMMAND_END:
        self->reset_wanted = false;
        if (!self->stream)
            pg_store_set_reset(self->parts->store, false);
        seek(self, command->kind == PG_PLAYER_COMMAND_END ? PG_LATEST_TIME : command->time, command->clock);
        break;
    case PG_PLAYER_COMMAND_GO_ON:
        self->stop = pg_time_sum(self->reader.pass.start, command->time);
        self->pace.clock -= command->late;
        self->base.status.waiting = false;
        break;
    case PG_PLAYER_COMMAND_NEXT_ACTIVITY:
        seek_activity(self, command->clock);
        break;
    case PG_PLAYER_COMMAND_RESET:
        self->reset_wanted = true;
        break;
    }
}

static int64_t goal_at(const file_playback *self, int64_t clock) {
    int64_t goal = self->paused ? self->pace.time : PG_MIN(pg_pace_due(&self->pace, clock), self->stop);
    if (self->seeking)
        goal = self->reader.pass.number < self->target_pass
                   ? PG_LATEST_TIME
                   : pg_time_sum(self->reader.pass.start, self->target);
    return PG_CLAMP(goal, self->position, self->reader.limit);
}

static bool is_paced(const file_playback *self) {
    return !self->seeking && !self->paused && !isinf(self->pace.speed);
}

/* Returns how far to read before looking again, so that a silence is skipped alike however late we are. */
static int64_t skip_silence(file_playback *self, int64_t clock) {
    if (!is_paced(self) || self->parts->desc->keep_silences || self->credit > 0)
        return PG_LATEST_TIME;
    const int64_t last = pg_replay_reader_counted_to(&self->reader), faded = pg_time_sum(last, PG_LINGER);
    if (self->position < faded)
        return faded;
    /* With no packet in sight, only the end of a duration can end the silence, and never a stream's. */
    if (pg_replay_reader_next(&self->reader) == PG_FOREVER &&
        (self->stream || self->reader.limit == PG_LATEST_TIME))
        return PG_LATEST_TIME;
    const int64_t next = PG_MIN(pg_replay_reader_next(&self->reader), self->reader.limit);
    const int64_t start = self->reader.pass.start;
    for (;;) {
        const pg_time_range skip = pg_silence_next_skip((pg_time_range){last - start, next - start},
                                                        self->position - start, &self->parts->desc->kept);
        if (!skip.to || self->position >= self->stop)
            return pg_time_sum(PG_MAX(next, self->position), 1);
        if (start + skip.from > self->position)
            return start + skip.from;
        const int64_t landing = PG_MIN(start + skip.to, self->stop);
        self->pace.time = pg_time_sum(self->pace.time, landing - self->position);
        self->base.status.skipped = next - last;
        self->skipped_at = clock;
        arrive(self, landing);
    }
}

static void meet_end_of_pass(file_playback *self, int64_t goal) {
    const int64_t next = pg_replay_reader_next_pass_start(&self->reader);
    if (next >= PG_LATEST_TIME && !self->parts->desc->limits.duration) {
        pg_fail(&self->base.fault,
                "--loop has used up the 285 years that the clock can count, silences included; "
                "close the long gaps between timestamps or files with editcap -t");
        arrive(self, self->position);
        fail(self);
        return;
    }
    if (self->seeking && self->reader.pass.number == self->target_pass) {
        self->target = PG_MIN(self->target, next - 1 - self->reader.pass.start);
        goal = PG_MIN(goal, next - 1);
    }
    if (goal < next || next >= self->reader.limit ||
        (self->stop <= next && !self->paused && !self->seeking)) {
        arrive(self, PG_MIN(goal, next));
    } else if (pg_replay_reader_begin_next_pass(&self->reader, &self->base.fault)) {
        self->position = next;
        stop_on_arrival(self);
    } else {
        fail(self);
    }
}

static void meet_end(file_playback *self, int64_t goal) {
    const pg_player_desc *desc = self->parts->desc;
    const bool used_up = pg_replay_reader_used_up(&self->reader);
    if (desc->loop && !self->stream && !used_up && self->reader.progress.packets > 0) {
        meet_end_of_pass(self, goal);
        return;
    }
    const bool fills = desc->fill_duration && desc->limits.duration && !used_up;
    const int64_t end = fills ? self->reader.limit : pg_replay_reader_counted_to(&self->reader);
    if (fills) {
        arrive(self, PG_MIN(goal, pg_replay_reader_counted_to(&self->reader)));
        pg_tick_dispatch_end_input(self->parts->dispatch);
    }
    arrive(self, PG_MIN(goal, end));
    self->at_end = self->position >= end;
}

/* A starved stream's time goes on by the clock, once it has begun, if anybody is looking. */
static void starve(file_playback *self, int64_t clock) {
    const bool flat_out = isinf(self->pace.speed);
    if (self->repeatable || (flat_out && !self->parts->desc->index))
        return;
    if (self->reader.progress.packets == 0) {
        start_pace(self, clock);
        return;
    }
    if (self->credit > 0 || clock - self->fed_at > DRY)
        self->credit = PG_MAX(self->credit, CATCH_UP);
    if (self->seeking && clock - self->fed_at < DRY)
        return;
    if (self->seeking ||
        (flat_out && self->position > pg_time_sum(self->pace.time, clock - self->pace.clock)))
        start_pace(self, clock);
    self->seeking = false;
    const pg_pace pace = {self->pace.clock, self->pace.time, flat_out ? 1 : self->pace.speed};
    arrive(self, PG_MIN(pg_pace_due(&pace, clock), PG_MIN(self->stop, self->reader.limit)));
}

/* A live pipe's packets are shown as they come, even before they are due. */
static void follow_stream(file_playback *self, int64_t clock, bool first, int64_t goal) {
    self->fed_at = clock;
    if (first && !self->repeatable && self->reader.progress.packets > 0) {
        const int64_t age = pg_stamp_sum(pg_stamp_now(), -self->reader.progress.origin);
        self->credit = age > -FRESH && age < FRESH ? PG_MAX(age, 0) + PG_SECOND : 0;
    }
    if (self->position > goal) {
        self->credit = PG_MAX(self->credit - (self->position - goal), 0);
        start_pace(self, clock);
    }
}

/* describe_losses will report the bad files once play is over. */
static bool may_loop_past_fault(const file_playback *self) {
    return self->parts->desc->loop && !self->stream && self->reader.progress.packets > 0 &&
           self->base.fault.at_end;
}

/* False once nothing more is due. */
static bool play_some(file_playback *self, int64_t clock, int64_t patience) {
    const int64_t look_again = skip_silence(self, clock), goal = goal_at(self, clock);
    const int64_t lead =
        is_paced(self) && self->pace.speed >= 1 ? PG_CLAMP(self->stop - goal, 0, self->credit) : 0;
    const int64_t stop = PG_MIN(goal, look_again),
                  until = PG_MIN(pg_time_sum(stop, lead), self->reader.limit);
    const uint64_t pass = self->reader.pass.number, packets = self->reader.progress.packets;
    const pg_step result = pg_replay_reader_step(&self->reader, until, patience, &self->base.fault);
    self->position = PG_MAX(self->position, pg_replay_reader_counted_to(&self->reader));
    self->settled = false;
    if (self->stream && (result != PG_STEP_IDLE || self->reader.progress.packets != packets))
        follow_stream(self, clock, packets == 0, goal);
    switch (result == PG_STEP_FAILED && may_loop_past_fault(self) ? PG_STEP_END : result) {
    case PG_STEP_MORE:
        /* Rates need the time that the counts so far have taken. More packets may have the last one's. */
        pg_tick_dispatch_advance(self->parts->dispatch, pg_replay_reader_counted_to(&self->reader) - 1);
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
    if (self->at_end || (self->reader.pass.number == pass && self->position >= goal_at(self, clock))) {
        if (!self->seeking)
            return false;
        self->seeking = false;
        start_pace(self, self->repeatable ? self->pace.clock : pg_now());
    }
    return !self->at_end;
}

/* Flat out, the player's own reading leaves the checkpoints, and the index needs no second reader. */
static bool reads_ahead(const file_playback *self) {
    return self->paused || !isinf(self->pace.speed);
}

static void extend_timeline(file_playback *self) {
    const bool whole = self->stream || self->at_end || self->reader.pass.number > 0;
    pg_source *source = self->parts->source;
    pg_source_status status = {0};
    if (!whole && !(self->parts->index && reads_ahead(self)))
        source->ops->status(source, &status);
    const int64_t end =
        self->stream || self->at_end ? self->position : pg_replay_reader_counted_to(&self->reader);
    pg_timeline_extend(self->parts->timeline,
                       (pg_timeline_extent){end - self->reader.pass.start,
                                            whole ? 1 : fmin(status.progress, PG_NEARLY_KNOWN)});
}

/* Readers run ahead, so losses go by the packets counted. A limit may end play between a fault and the end of
 * the input, where the readers would have reported it. */
static void describe_losses(file_playback *self) {
    pg_source *source = self->parts->source;
    pg_player_status *status = &self->base.status;
    if (!source->ops->losses)
        return;
    const bool past_last =
        pg_replay_reader_next(&self->reader) == PG_FOREVER && !pg_replay_reader_used_up(&self->reader);
    status->counted = (pg_input_place){self->reader.pass.number, self->reader.progress.packets + past_last};
    pg_drops present, whole;
    pg_error *fault = self->at_end && !status->failed ? &self->base.fault : NULL;
    status->failed |= !source->ops->losses(source, status->counted.packets, &present, fault);
    status->failed |= !source->ops->losses(source, self->reader.pass.number ? UINT64_MAX : 0, &whole, fault);
    if (__builtin_mul_overflow(whole.count, self->reader.pass.number, &whole.count))
        whole.count = UINT64_MAX;
    status->recorded = (pg_drops){present.known || whole.known, pg_drops_sum(present.count, whole.count)};
}

/* On the caller's clock, the wait began when the stop fell due, however much later the caller looked. */
static void describe_wait(file_playback *self, int64_t clock) {
    pg_player_status *status = &self->base.status;
    const bool arrived = self->at_end || (self->settled && self->position >= goal_at(self, clock));
    if (status->waiting || self->seeking || !arrived || self->position < self->stop)
        return;
    status->waiting = true;
    status->waiting_since =
        self->repeatable && is_paced(self) ? pg_pace_arrival(&self->pace, self->position, clock) : clock;
}

static void describe(file_playback *self, int64_t clock) {
    pg_player_status *status = &self->base.status;
    if (self->at_end) {
        self->seeking = false;
        pg_tick_dispatch_finish(self->parts->dispatch);
    }
    extend_timeline(self);
    describe_losses(self);
    describe_wait(self, clock);
    status->pass = self->seeking ? self->target_pass : self->reader.pass.number;
    status->pass_start = self->reader.pass.start;
    status->time = self->seeking && !self->stream ? self->target : self->position - status->pass_start;
    status->stamp =
        self->reader.progress.origin ? pg_stamp_sum(pg_store_origin(self->parts->store), self->position) : 0;
    status->services_estimated = self->reader.progress.services_estimated;
    status->file = self->reader.progress.file;
    status->first_stamp = self->reader.progress.first_stamp;
    status->played =
        pg_replay_reader_counted_to(&self->reader) - (self->reader.progress.packets > 0) - self->start;
    status->seeking = self->seeking;
    const bool arrived = self->at_end && !status->ended;
    status->ended = self->at_end;
    status->limited = self->at_end && (pg_replay_reader_used_up(&self->reader) ||
                                       pg_replay_reader_next(&self->reader) != PG_FOREVER);
    if (arrived && !status->limited && self->parts->desc->on_end)
        self->parts->desc->on_end(self->parts->desc->tick_context);
    status->packets = self->reader.counted;
    status->stalled = self->stream && !self->at_end && clock - self->fed_at > PG_STALL;
    status->behind = is_paced(self) && !self->settled &&
                     (double)(goal_at(self, clock) - self->position) > (double)LATE * self->pace.speed &&
                     !status->stalled;
    if (clock - self->skipped_at > SKIP_NOTICE)
        status->skipped = 0;
}

/* Once nothing more is due. Deep in a silence, where all has faded, a step a tick is enough. */
static int64_t time_to_next_step(const file_playback *self, int64_t clock, int64_t patience) {
    if (self->at_end || self->paused || self->base.status.waiting)
        return self->base.status.skipped ? PG_SECOND : PG_FOREVER;
    if (self->stream && pg_replay_reader_next(&self->reader) == PG_FOREVER && patience > 0 &&
        self->fed_at != clock)
        return 0; /* the wait for input paces the steps */
    const int64_t to_next = pg_replay_reader_next(&self->reader) - self->position;
    const bool still = self->position - pg_replay_reader_counted_to(&self->reader) > PG_SILENCE &&
                       (double)to_next > (double)PG_TICK * self->pace.speed;
    return still ? PG_TICK : PG_FRAME_WAIT;
}

static int64_t step(pg_playback *playback, int64_t clock, int64_t patience) {
    file_playback *self = (file_playback *)playback;
    bool more = !self->at_end && !self->base.status.waiting;
    for (const int64_t deadline = pg_now() + STEP_LENGTH; more && pg_now() < deadline;) {
        if (self->reset_wanted && !self->seeking)
            break;
        more = play_some(self, clock, patience);
    }
    if (self->reset_wanted && (!self->seeking || self->at_end)) {
        pause_reader(self);
        pg_store_set_reset(self->parts->store, true);
        self->reset_wanted = false;
    }
    if (self->parts->index)
        pg_seek_index_read_ahead(self->parts->index, reads_ahead(self));
    describe(self, clock);
    return more && !self->at_end ? 0 : time_to_next_step(self, clock, patience);
}

static void stop(pg_playback *playback) {
    file_playback *self = (file_playback *)playback;
    if (self->parts->index)
        pg_seek_index_read_ahead(self->parts->index, false);
    /* What a live pipe has already delivered belongs to the run. */
    const bool reads_on = self->stream && (self->credit > 0 || isinf(self->pace.speed));
    if (!self->at_end && !pg_replay_reader_finish(&self->reader, reads_on ? PG_TICK : 0, &playback->fault))
        fail(self);
    arrive(self, pg_replay_reader_counted_to(&self->reader));
    self->at_end = true;
    describe(self, self->fed_at);
}

static void destroy(pg_playback *playback) {
    pg_replay_reader_close(&((file_playback *)playback)->reader);
    free(playback);
}

pg_playback *pg_playback_file_create(const pg_playback_parts *parts, pg_error *error) {
    static const pg_playback_ops ops = {apply, step, stop, destroy};
    const pg_player_desc *desc = parts->desc;
    file_playback *self = pg_alloc(1, sizeof(file_playback));
    *self = (file_playback){.base.ops = &ops,
                            .parts = parts,
                            .start = pg_present_time(parts),
                            .position = pg_present_time(parts),
                            .repeatable = desc->clock != NULL,
                            .stream = parts->source->kind == PG_SOURCE_STREAM,
                            .seeking = desc->start > 0,
                            .target = PG_CLAMP(desc->start, 0, PG_LATEST_TIME)};
    self->paused = desc->paused && !self->stream;
    stop_on_arrival(self);
    if (!pg_replay_reader_open(&self->reader, parts, error)) {
        destroy(&self->base);
        return NULL;
    }
    self->fed_at = pg_playback_clock(desc);
    self->pace = (pg_pace){self->fed_at, self->position, desc->speed};
    describe(self, self->fed_at);
    return &self->base;
}
