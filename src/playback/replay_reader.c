#include "replay_reader.h"

#include "pace.h"

/* Watchers take each pass of a loop this long afresh. Shorter ones run together, or each would raise alerts.
 */
#define OWN_STORY (60 * PG_SECOND)

static bool see(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    pg_replay_reader *reel = context;
    const pg_batch all = pg_shifter_shift(&reel->shifter, batch, reel->pass.start);
    const uint32_t old = (uint32_t)PG_MIN(reel->furthest - PG_MIN(reel->tapped, reel->furthest), all.count);
    const pg_batch fresh = pg_batch_part(&all, old, all.count - old);
    reel->tapped += all.count;
    reel->furthest = PG_MAX(reel->furthest, reel->tapped);
    return fresh.count == 0 ||
           pg_batch_consumers_consume(&reel->scenery->desc->consumers, worker, &fresh, error);
}

static bool flush(void *context, uint32_t worker, pg_error *error) {
    const pg_replay_reader *reel = context;
    return pg_batch_consumers_flush(&reel->scenery->desc->consumers, worker, error);
}

static void take(void *context, int64_t tick, pg_delta delta) {
    pg_replay_reader *reel = context;
    if (!reel->scenery->origin)
        reel->scenery->origin = pg_ordered_counter_where(reel->feed).origin - reel->pass.start;
    pg_scenery_add(reel->scenery, PG_MIN(reel->pass.start / PG_TICK + tick, PG_LATEST_TIME / PG_TICK), delta);
}

static pg_limits limits_left(const pg_replay_reader *reel) {
    const pg_limits limits = reel->scenery->desc->limits;
    return (pg_limits){limits.packets ? limits.packets - reel->pass.packets_before : 0,
                       limits.duration ? reel->limit - reel->pass.start : 0};
}

static bool create_feed(pg_replay_reader *reel, pg_error *error) {
    const pg_player_desc *player = reel->scenery->desc;
    const pg_ordered_counter_desc desc = {
        .source = reel->scenery->source,
        .backend = player->backend,
        .limits = {.packets = limits_left(reel).packets},
        .consumers = {{{reel, see, flush}}, player->consumers.count > 0},
        .context = reel,
        .take = take,
    };
    pg_ordered_counter *feed = pg_ordered_counter_create(&desc, error);
    if (!feed)
        return false;
    pg_ordered_counter_destroy(reel->feed);
    reel->feed = feed;
    reel->feed_limit = desc.limits.packets;
    return true;
}

static void look_at_feed(pg_replay_reader *reel) {
    reel->place = pg_ordered_counter_where(reel->feed);
    if (reel->place.packets > 0 || reel->place.origin)
        reel->scenery->origin = reel->place.origin - reel->pass.start;
}

static void set_base(pg_replay_reader *reel) {
    pg_snapshot_destroy(reel->base);
    reel->base = pg_snapshot_take(reel->scenery->present);
    reel->base_pass = reel->pass;
}

bool pg_replay_reader_open(pg_replay_reader *reel, pg_scenery *scenery, pg_seek_index *index,
                           pg_error *error) {
    *reel = (pg_replay_reader){
        .scenery = scenery, .index = index, .pass = {.start = pg_model_time(scenery->present)}};
    const int64_t duration = scenery->desc->limits.duration;
    reel->limit = duration ? pg_time_sum(reel->pass.start, duration) : PG_LATEST_TIME;
    if (!create_feed(reel, error))
        return false;
    look_at_feed(reel);
    if (scenery->source->kind != PG_SOURCE_STREAM)
        set_base(reel);
    if (index)
        pg_seek_index_start(index, reel->pass, reel->base, limits_left(reel));
    return true;
}

void pg_replay_reader_close(pg_replay_reader *reel) {
    pg_ordered_counter_destroy(reel->feed);
    pg_snapshot_destroy(reel->base);
    pg_shifter_free(&reel->shifter);
}

pg_step pg_replay_reader_step(pg_replay_reader *reel, int64_t until, int64_t wait, pg_error *error) {
    const uint64_t before = reel->place.packets;
    const pg_step step = pg_ordered_counter_step(
        reel->feed, until >= PG_LATEST_TIME ? PG_FOREVER : until - reel->pass.start, wait, error);
    look_at_feed(reel);
    reel->counted += reel->place.packets - before;
    return step;
}

int64_t pg_replay_reader_counted_to(const pg_replay_reader *reel) {
    return pg_time_sum(pg_time_sum(reel->pass.start, reel->place.last_time), reel->place.packets > 0);
}

int64_t pg_replay_reader_next(const pg_replay_reader *reel) {
    return reel->place.next_time == PG_FOREVER ? PG_FOREVER
                                               : pg_time_sum(reel->pass.start, reel->place.next_time);
}

bool pg_replay_reader_used_up(const pg_replay_reader *reel) {
    const uint64_t most = reel->scenery->desc->limits.packets;
    return most && reel->pass.packets_before + reel->place.packets >= most;
}

int64_t pg_replay_reader_next_pass_start(const pg_replay_reader *reel) {
    return (pg_replay_reader_counted_to(reel) + PG_TICK - 1) / PG_TICK * PG_TICK;
}

/* A feed's limit is fixed, and making a feed can be dear, so it is replaced only where the limit matters. */
static bool move_feed(pg_replay_reader *reel, pg_pass pass, bool limit_matters,
                      const pg_ordered_counter_mark *mark, pg_error *error) {
    reel->pass = pass;
    reel->scenery->pass_start = pass.start;
    if (limit_matters && reel->feed_limit != limits_left(reel).packets && !create_feed(reel, error))
        return false;
    if (!pg_ordered_counter_seek(reel->feed, mark, error))
        return false;
    look_at_feed(reel);
    reel->tapped = pass.packets_before + reel->place.packets;
    return true;
}

bool pg_replay_reader_begin_next_pass(pg_replay_reader *reel, pg_error *error) {
    const uint64_t each = reel->place.packets, most = reel->scenery->desc->limits.packets;
    const pg_pass next = {reel->pass.number + 1, pg_replay_reader_next_pass_start(reel),
                          reel->pass.packets_before + each};
    pg_scenery_advance(reel->scenery, next.start);
    reel->scenery->jumped |= next.start - reel->pass.start >= OWN_STORY;
    pg_timeline_extend(reel->scenery->timeline, (pg_timeline_extent){reel->place.last_time + 1, 1});
    if (!move_feed(reel, next, most && most - next.packets_before <= each, NULL, error))
        return false;
    /* Where nobody is expected to seek, a short loop should not pay for a snapshot on every pass. */
    if (reel->index)
        set_base(reel);
    return true;
}

/* How many of this pass's packets a seek may leave unread: thorough consumers must have seen them. */
static uint64_t may_jump_over(const pg_replay_reader *reel) {
    const pg_player_desc *desc = reel->scenery->desc;
    return desc->thorough && desc->consumers.count ? reel->furthest - reel->pass.packets_before : UINT64_MAX;
}

/* The counters come from `checkpoint`, and from the history that leads on to `waypoint`, if there is one. */
static bool jump_to(pg_replay_reader *reel, const pg_checkpoint *checkpoint, const pg_checkpoint *waypoint,
                    pg_error *error) {
    if (!move_feed(reel, reel->pass, false, (waypoint ? waypoint : checkpoint)->mark, error))
        return false;
    pg_scenery_restore(reel->scenery, checkpoint->snapshot, waypoint ? waypoint->snapshot : NULL);
    return true;
}

static bool jump_to_base(pg_replay_reader *reel, pg_error *error) {
    if (!move_feed(reel, reel->base_pass, !reel->index, NULL, error))
        return false;
    pg_scenery_restore(reel->scenery, reel->base, NULL);
    return true;
}

bool pg_replay_reader_cue(pg_replay_reader *reel, int64_t time, bool back, pg_error *error) {
    if (!pg_ordered_counter_flush(reel->feed, error))
        return false;
    if (!reel->index)
        return !back || jump_to_base(reel, error);
    pg_seek_index_start(reel->index, reel->pass, reel->base, limits_left(reel));
    pg_checkpoints *store = pg_seek_index_checkpoints(reel->index);
    time = PG_MIN(time, reel->limit) - reel->pass.start;
    pg_checkpoint *checkpoint = pg_checkpoints_borrow(store, time, may_jump_over(reel));
    if (!checkpoint)
        return !back || jump_to_base(reel, error);
    pg_checkpoint *waypoint = pg_checkpoints_borrow_waypoint(store, checkpoint, time, may_jump_over(reel));
    const bool helps = back || (waypoint ? waypoint : checkpoint)->place.packets > reel->place.packets;
    const bool well = !helps || jump_to(reel, checkpoint, waypoint, error);
    pg_checkpoints_give_back(store, waypoint);
    pg_checkpoints_give_back(store, checkpoint);
    return well;
}
