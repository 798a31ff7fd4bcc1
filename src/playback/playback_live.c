/* Live input: adds what the pipeline has counted, as far as its clock. It takes no command but a reset.
 * With a wall, time goes on by whole ticks, each once the probes have told of it. */
#include <stdlib.h>

#include "playback_ops.h"
#include "portglow/base/interrupt.h"
#include "portglow/remote/wall.h"

#define BUSY_WAIT (20 * PG_MILLISECOND) /* how often the pipeline has new counts */
#define REFILL_WAIT (500 * PG_MILLISECOND)
#define FAR_BEHIND (10 * PG_SECOND)

typedef struct live_playback {
    pg_playback base;
    const pg_playback_parts *parts;
    pg_pipeline *pipeline;
    int64_t start; /* the model's time at the start */
    bool behind;

    pg_wall *wall;          /* or NULL */
    uint64_t wall_packets;  /* that it has added */
    int64_t wall_last_time; /* of those */
    int64_t refill_due;     /* of the timeline, on the steady clock; 0 while it is true to history */
} live_playback;

/* The time since the last packets. */
static int64_t quiet_for(const live_playback *self) {
    return self->base.status.time - self->start -
           PG_MAX(pg_pipeline_describe(self->pipeline).last_time, self->wall_last_time);
}

/* The picture and the alerts wait for a thread that is held up, but the link does not. */
static void follow_link(live_playback *self) {
    pg_source *source = self->parts->source;
    pg_source_status link;
    source->ops->status(source, &link);
    const int64_t now = pg_pipeline_link_time(self->pipeline);
    pg_tick_dispatch_note_drops(self->parts->dispatch, self->start + now, link.dropped);
    const int64_t lag = now - pg_pipeline_live_time(self->pipeline);
    if (lag > FAR_BEHIND && !self->behind && !*link.name)
        pg_say("the wall is %d s behind its probes; see whether this machine is overloaded",
               (int)(lag / PG_SECOND));
    else if (lag > FAR_BEHIND && !self->behind)
        pg_say("counting is %d s behind %s, and so are the picture and alerts; see whether the disk or a "
               "reader of -w is slow",
               (int)(lag / PG_SECOND), link.name);
    self->behind = lag > (self->behind ? PG_SECOND : FAR_BEHIND);
}

/* Lets the link's own packets go only as far as the probes have got. */
static void hold_for_probes(live_playback *self) {
    const int64_t present = pg_present_time(self->parts) / PG_TICK * PG_TICK;
    pg_wall_set_present(self->wall, self->start + pg_pipeline_link_time(self->pipeline),
                        pg_store_origin(self->parts->store));
    const bool due = pg_wall_has_all_before(self->wall, present + PG_TICK);
    pg_pipeline_hold_live(self->pipeline, present + due * PG_TICK - self->start);
}

/* Returns whether more is ready. */
static bool add_from_wall(live_playback *self, bool ends_tick) {
    const pg_wall_added added = pg_wall_add_to(self->wall, self->parts->store, ends_tick);
    self->wall_packets += added.packets;
    if (added.packets)
        self->wall_last_time = pg_present_time(self->parts) - self->start;
    if (added.changed_past && !self->refill_due)
        self->refill_due = pg_now() + REFILL_WAIT;
    return added.more;
}

/* The probes' last ticks are still on their way when the input ends, and would otherwise look empty. A run
 * that ends by --duration also waits for the stream's past. */
static void add_last_ticks(live_playback *self, int64_t end) {
    const pg_playback_parts *parts = self->parts;
    const int64_t duration = parts->desc->limits.duration;
    const bool patient = duration && end - self->start >= duration;
    for (bool more = patient; more && !pg_interrupted();) {
        const bool reading = pg_wall_is_reading_up_to(self->wall, end), ready = add_from_wall(self, false);
        if (reading && !ready)
            pg_sleep(BUSY_WAIT);
        more = reading || ready;
    }
    for (const int64_t began = pg_now(); !pg_wall_has_all_before(self->wall, end);) {
        pg_sleep(BUSY_WAIT);
        pg_wall_set_present(self->wall, end + pg_now() - began, pg_store_origin(parts->store));
    }
    for (int64_t tick = pg_present_time(parts) / PG_TICK; tick < end / PG_TICK; tick++) {
        add_from_wall(self, true);
        pg_tick_dispatch_advance(parts->dispatch, (tick + 1) * PG_TICK);
    }
    for (const int64_t began = pg_now(); add_from_wall(self, false) && pg_now() - began < PG_SECOND;)
        continue;
}

/* Rounds the status's time to a tick. Returns whether more is ready. */
static bool add_probes(live_playback *self) {
    const pg_playback_parts *parts = self->parts;
    pg_player_status *status = &self->base.status;
    const int64_t present = pg_present_time(parts);
    status->time = PG_MAX((status->time + (status->ended ? PG_TICK - 1 : 1)) / PG_TICK * PG_TICK, present);
    const bool ends_tick = status->time > present;
    if (status->ended)
        add_last_ticks(self, status->time);
    const bool more = !status->ended && (add_from_wall(self, ends_tick) || ends_tick);
    status->packets += self->wall_packets;
    if (self->refill_due && (pg_now() >= self->refill_due || status->ended)) {
        pg_store_refill_timeline(parts->store, parts->timeline);
        self->refill_due = 0;
    }
    return more;
}

/* Returns whether more is ready. */
static bool collect(live_playback *self, int64_t wait) {
    const pg_playback_parts *parts = self->parts;
    pg_player_status *status = &self->base.status;
    follow_link(self);
    if (self->wall)
        hold_for_probes(self);
    const pg_step step = pg_pipeline_step(self->pipeline, PG_FOREVER, wait, &self->base.fault);
    status->limited = step == PG_STEP_END; /* a link has no end of its own */
    status->failed = step == PG_STEP_FAILED;
    status->ended = status->limited || status->failed;
    status->heartbeat = pg_pipeline_heartbeat(self->pipeline);
    status->packets = pg_pipeline_describe(self->pipeline).packets;
    /* Following the wall clock keeps stamps true when it is set, or the machine sleeps. */
    const int64_t origin = pg_pipeline_describe(self->pipeline).origin - self->start;
    pg_store_set_origin(parts->store, origin);
    status->time = pg_time_sum(self->start, pg_pipeline_live_time(self->pipeline) + status->ended);
    const bool more = self->wall && add_probes(self);
    status->stamp = origin + status->time;
    status->first_stamp = origin + self->start;
    status->services_estimated = pg_pipeline_describe(self->pipeline).services_estimated;
    status->played = status->time - self->start;
    status->stalled = !status->ended && quiet_for(self) > PG_STALL;
    if (status->ended)
        follow_link(self);
    pg_tick_dispatch_advance(parts->dispatch, status->time);
    pg_timeline_extend(parts->timeline, (pg_timeline_extent){status->time, 1});
    if (status->ended)
        pg_tick_dispatch_finish(parts->dispatch);
    return more || step == PG_STEP_MORE;
}

static int64_t step(pg_playback *playback, int64_t clock, int64_t patience) {
    live_playback *self = (live_playback *)playback;
    (void)clock, (void)patience;
    if (!playback->status.ended && collect(self, 0))
        return 0;
    if (playback->status.ended)
        return PG_FOREVER;
    const int64_t duration = self->parts->desc->limits.duration;
    const bool ending = duration && playback->status.played >= duration - 1;
    return ending || self->wall || quiet_for(self) <= PG_SECOND ? BUSY_WAIT
                                                                : PG_TICK - playback->status.time % PG_TICK;
}

static void apply(pg_playback *playback, const pg_player_command *command) {
    if (command->kind == PG_PLAYER_COMMAND_RESET)
        pg_store_set_reset(((live_playback *)playback)->parts->store, true);
}

static void stop(pg_playback *playback) {
    live_playback *self = (live_playback *)playback;
    pg_pipeline_stop_live(self->pipeline);
    while (!playback->status.ended)
        collect(self, BUSY_WAIT);
}

static void destroy(pg_playback *playback) {
    pg_pipeline_destroy(((live_playback *)playback)->pipeline);
    free(playback);
}

pg_playback *pg_playback_live_create(const pg_playback_parts *parts, pg_error *error) {
    static const pg_playback_ops ops = {apply, step, stop, destroy};
    const pg_player_desc *player = parts->desc;
    const int64_t start = pg_present_time(parts);
    const pg_pipeline_desc desc = {.queues = player->queues,
                                   .backend = player->backend,
                                   .samples_only = !player->keep_conversations,
                                   .consumers = player->consumers,
                                   .pass = {.start = start, .most_packets = player->limits.packets},
                                   .live_duration = player->limits.duration,
                                   .consume = pg_tick_dispatch_consume,
                                   .context = parts->dispatch};
    pg_pipeline *pipeline = pg_pipeline_create(&desc, error);
    if (!pipeline)
        return NULL;
    live_playback *self = pg_alloc(1, sizeof *self);
    *self = (live_playback){.base = {.ops = &ops, .status = {.time = start, .stamp = pg_stamp_now()}},
                            .parts = parts,
                            .pipeline = pipeline,
                            .start = start,
                            .wall = player->wall};
    pg_store_set_origin(parts->store, self->base.status.stamp - start);
    pg_tick_dispatch_note_drops(parts->dispatch, start, 0);
    if (self->wall) {
        pg_coverage coverage;
        pg_model_coverage(pg_store_present(parts->store), &coverage);
        const pg_gaps *gaps = &coverage.gaps;
        pg_wall_start(self->wall, gaps->count ? gaps->list[gaps->count - 1].from : start, start,
                      pg_store_origin(parts->store));
    }
    return &self->base;
}
