#include "replay_reader.h"

/* Alerts take each pass of a loop this long afresh. Shorter ones run together, or each would raise its own.
 */
#define SEPARATE_PASS (60 * PG_SECOND)

static pg_limits limits_left(const pg_replay_reader *self) {
    const pg_limits limits = self->parts->desc->limits;
    return (pg_limits){limits.packets ? limits.packets - self->pass.packets_before : 0,
                       limits.duration ? self->limit - self->pass.start : 0};
}

static pg_pipeline_pass pipeline_pass(const pg_replay_reader *self) {
    return (pg_pipeline_pass){self->pass.start, limits_left(self).packets,
                              self->furthest - self->pass.packets_before};
}

static void note_progress(pg_replay_reader *self) {
    self->progress = pg_pipeline_describe(self->pipeline);
    if (self->progress.packets > 0 || self->progress.origin)
        pg_store_set_origin(self->parts->store, pg_stamp_sum(self->progress.origin, -self->pass.start));
}

static void note_counted(pg_replay_reader *self) {
    const uint64_t before = self->progress.packets;
    note_progress(self);
    self->counted += self->progress.packets - before;
    self->furthest = PG_MAX(self->furthest, self->pass.packets_before + self->progress.packets);
}

static void consume(void *context, const pg_segment *const *segments, uint32_t count) {
    const pg_replay_reader *self = context;
    pg_tick_dispatch_consume(self->parts->dispatch, segments, count);
    pg_recording_note_position(self->parts->recording, self->pipeline);
}

static void set_base(pg_replay_reader *self) {
    if (self->parts->index)
        pg_seek_index_clear(self->parts->index);
    pg_snapshot_destroy(self->base);
    self->base = pg_snapshot_take(pg_store_present(self->parts->store));
    self->base_pass = self->pass;
}

static void enter_pass(pg_replay_reader *self, pg_pass pass, bool afresh) {
    self->pass = pass;
    pg_tick_dispatch_begin_pass(self->parts->dispatch, pass.start, afresh);
    pg_playhead playhead = pg_recording_playhead(self->parts->recording);
    playhead.time = playhead.pass_start == pass.start ? playhead.time : 0;
    playhead.pass_start = pass.start;
    pg_recording_set_playhead(self->parts->recording, playhead);
}

bool pg_replay_reader_open(pg_replay_reader *self, const pg_playback_parts *parts, pg_error *error) {
    const pg_player_desc *player = parts->desc;
    *self = (pg_replay_reader){.parts = parts};
    enter_pass(self, (pg_pass){.start = pg_present_time(parts)}, false);
    self->limit =
        player->limits.duration ? pg_time_sum(self->pass.start, player->limits.duration) : PG_LATEST_TIME;
    const pg_pipeline_desc desc = {.queues = player->queues,
                                   .backend = player->backend,
                                   .samples_only = !player->keep_conversations,
                                   .consumers = player->consumers,
                                   .pass = pipeline_pass(self),
                                   .seekable = pg_source_can_read_again(parts->source->kind),
                                   .consume = consume,
                                   .context = self};
    self->pipeline = pg_pipeline_create(&desc, error);
    if (!self->pipeline)
        return false;
    note_progress(self);
    if (desc.seekable)
        set_base(self);
    if (parts->index)
        pg_seek_index_begin(parts->index, self->pass.start, self->base, limits_left(self));
    return true;
}

void pg_replay_reader_close(pg_replay_reader *self) {
    if (self->parts->index)
        pg_seek_index_clear(self->parts->index);
    pg_pipeline_destroy(self->pipeline);
    pg_snapshot_destroy(self->base);
}

static int64_t within_pass(const pg_replay_reader *self, int64_t time) {
    return time >= PG_LATEST_TIME ? PG_FOREVER : time - self->pass.start;
}

pg_step pg_replay_reader_step(pg_replay_reader *self, int64_t until, int64_t wait, pg_error *error) {
    pg_seek_index *index = self->parts->index;
    pg_checkpoints *checkpoints = index ? pg_seek_index_checkpoints(index) : NULL;
    const int64_t began = pg_now();
    const pg_step step = pg_pipeline_step(self->pipeline, within_pass(self, until), wait, error);
    self->effort.work += pg_now() - began;
    note_counted(self);
    if (step == PG_STEP_END)
        pg_recording_note_end(self->parts->recording, self->pipeline);
    if (checkpoints && step == PG_STEP_MORE)
        pg_checkpoints_offer(checkpoints, self->pipeline, pg_store_present(self->parts->store),
                             self->pass.start, &self->effort);
    else if (checkpoints && (step != PG_STEP_REACHED || until >= self->limit))
        pg_seek_index_complete(index);
    return step;
}

void pg_replay_reader_pause(pg_replay_reader *self) {
    pg_pipeline_pause(self->pipeline);
    note_counted(self);
}

bool pg_replay_reader_finish(pg_replay_reader *self, int64_t spell, pg_error *error) {
    const pg_step step = pg_pipeline_finish(self->pipeline, within_pass(self, self->limit), spell, error);
    note_counted(self);
    return step != PG_STEP_FAILED;
}

int64_t pg_replay_reader_counted_to(const pg_replay_reader *self) {
    return pg_time_sum(pg_time_sum(self->pass.start, self->progress.last_time), self->progress.packets > 0);
}

int64_t pg_replay_reader_next(const pg_replay_reader *self) {
    const int64_t next = self->progress.next_time;
    return next == PG_FOREVER ? PG_FOREVER : pg_time_sum(self->pass.start, next);
}

bool pg_replay_reader_used_up(const pg_replay_reader *self) {
    const uint64_t most = self->parts->desc->limits.packets;
    return most && self->pass.packets_before + self->progress.packets >= most;
}

int64_t pg_replay_reader_next_pass_start(const pg_replay_reader *self) {
    return (pg_replay_reader_counted_to(self) + PG_TICK - 1) / PG_TICK * PG_TICK;
}

static bool seek(pg_replay_reader *self, const pg_input_position *position, pg_error *error) {
    if (!pg_pipeline_seek(self->pipeline, position, pipeline_pass(self), error))
        return false;
    note_progress(self);
    self->effort.work = 0;
    return true;
}

bool pg_replay_reader_begin_next_pass(pg_replay_reader *self, pg_error *error) {
    const pg_pass next = {self->pass.number + 1, pg_replay_reader_next_pass_start(self),
                          self->pass.packets_before + self->progress.packets};
    pg_tick_dispatch_advance(self->parts->dispatch, next.start);
    pg_timeline_extend(self->parts->timeline, (pg_timeline_extent){self->progress.last_time + 1, 1});
    enter_pass(self, next, next.start - self->pass.start >= SEPARATE_PASS);
    /* Where nobody is expected to seek, a short loop should not pay for a snapshot on every pass. */
    if (self->parts->index)
        set_base(self);
    return seek(self, NULL, error);
}

/* How many of this pass's packets a seek may leave unread: thorough consumers must have seen them. */
static uint64_t may_jump_over(const pg_replay_reader *self) {
    const pg_player_desc *desc = self->parts->desc;
    return desc->thorough && desc->consumers.count ? self->furthest - self->pass.packets_before : UINT64_MAX;
}

static bool restore(pg_replay_reader *self, const pg_input_position *position, const pg_snapshot *snapshot,
                    pg_error *error) {
    if (!seek(self, position, error))
        return false;
    pg_store_restore(self->parts->store, snapshot);
    return true;
}

static bool jump_to_base(pg_replay_reader *self, pg_error *error) {
    enter_pass(self, self->base_pass, false);
    return restore(self, NULL, self->base, error);
}

bool pg_replay_reader_jump(pg_replay_reader *self, int64_t time, bool back, pg_error *error) {
    pg_seek_index *index = self->parts->index;
    if (!index)
        return !back || jump_to_base(self, error);
    pg_seek_index_begin(index, self->pass.start, self->base, limits_left(self));
    pg_checkpoints *checkpoints = pg_seek_index_checkpoints(index);
    pg_checkpoint *found =
        pg_checkpoints_borrow(checkpoints, PG_MIN(time, self->limit) - self->pass.start, may_jump_over(self));
    if (!found)
        return !back || jump_to_base(self, error);
    const bool helps = back || found->packets > self->progress.packets;
    if (self->parts->desc->index_names && self->pass.packets_before + found->packets > self->furthest)
        pg_names_add_ahead(self->parts->desc->names, self->parts->desc->index_names);
    const bool well = !helps || restore(self, found->position, found->snapshot, error);
    pg_checkpoints_give_back(checkpoints, found);
    return well;
}
