/* Saved history with no input: a present that has ended, behind which the timeshift shows the past. */
#include <stdlib.h>

#include "playback_ops.h"

static void apply(pg_playback *playback, const pg_player_command *command) {
    (void)playback, (void)command;
}

static int64_t step(pg_playback *playback, int64_t clock, int64_t patience) {
    (void)playback, (void)clock, (void)patience;
    return PG_FOREVER;
}

static void stop(pg_playback *playback) {
    (void)playback;
}

static void destroy(pg_playback *playback) {
    free(playback);
}

pg_playback *pg_playback_saved_create(const pg_playback_parts *parts) {
    static const pg_playback_ops ops = {apply, step, stop, destroy};
    const int64_t time = pg_present_time(parts), origin = parts->desc->resume_origin;
    pg_playback *playback = pg_alloc(1, sizeof *playback);
    playback->ops = &ops;
    playback->status =
        (pg_player_status){.time = time, .stamp = origin ? pg_stamp_sum(origin, time) : 0, .ended = true};
    pg_store_set_origin(parts->store, origin);
    pg_timeline_extend(parts->timeline, (pg_timeline_extent){time, 1});
    return playback;
}
