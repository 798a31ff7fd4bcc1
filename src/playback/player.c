/* Puts a player together and runs its thread. playback_ops.h has a map of the parts. */
#include <stdatomic.h>
#include <stdlib.h>

#include "command_queue.h"
#include "portglow/base/interrupt.h"
#include "portglow/base/task.h"
#include "portglow/base/timing.h"
#include "portglow/remote/wall.h"
#include "portglow/store/conversation_history.h"
#include "seek_index.h"

#define PATIENCE (50 * PG_MILLISECOND) /* for a stream's packets, and so the longest that a command waits */
#define RANKING_WAIT (15 * PG_MILLISECOND) /* at least, between rankings of top ports */

enum { TIME_A_RANKING = 50 /* times as long as making it */ };

struct pg_player {
    pg_player_desc desc;
    pg_playback_parts parts;
    pg_command_queue *queue;
    bool has_thread;
    pthread_t thread;
    pg_player *_Atomic present; /* once it has been asked for */
    bool is_present; /* this is that one, which borrows the parts and the queue, and runs nothing */

    /* Whoever holds `working` runs the playback: the thread, or else pg_player_settle. */
    pthread_mutex_t working;
    pg_playback *playback;
    int64_t run_start, settled_at, next_ranking;
    bool stopped;
    int64_t started, started_cpu; /* the steady clock and the processor's, when counting began */
    int64_t took, took_cpu;       /* until it first ended, or 0 */
};

static void publish(pg_player *player) {
    pg_player_status *status = &player->playback->status;
    if (status->ended && !player->took) {
        player->took = pg_now() - player->started;
        player->took_cpu = pg_processor_time() - player->started_cpu;
    }
    status->counting_took = player->took;
    status->counting_cpu = player->took_cpu;
    const pg_player_status shown = pg_command_queue_status(player->queue);
    const int64_t length = pg_timeline_measure(player->parts.timeline).length;
    pg_recording_set_playhead(player->parts.recording,
                              (pg_playhead){status->seeking ? PG_MIN(status->time, length) : status->time,
                                            status->pass_start, length, shown.speed, status->ended,
                                            player->parts.source->kind == PG_SOURCE_LIVE &&
                                                !status->rewound && !shown.paused && !status->ended});
    pg_command_queue_publish(player->queue, player->playback); /* whoever sees it finds the playhead there */
}

/* Spares frames the work of finding top ports. While turns follow closely it gets a small share of the time,
 * since the detector waits meanwhile. */
static void rank_ahead(pg_player *player, int64_t wait) {
    const int64_t began = pg_now();
    if (wait < PG_TICK / 2 && began < player->next_ranking)
        return;
    pg_store_rank_ahead(player->parts.store);
    if (player->present)
        pg_store_rank_present_ahead(player->parts.store);
    player->next_ranking = began + PG_MAX(TIME_A_RANKING * (pg_now() - began), RANKING_WAIT);
}

static void return_free_pages(void *context) {
    (void)context;
    pg_return_free_pages();
}

static void *run(void *context) {
    pg_player *player = context;
    pg_playback *playback = player->playback;
    pg_task trimming; /* of the memory that history leaves as it ages, which takes milliseconds */
    int64_t next_trim = 0;
    pg_task_init(&trimming, return_free_pages, NULL);
    pthread_mutex_lock(&player->working);
    for (int64_t wait = 0; pg_command_queue_wait(player->queue, wait);) {
        for (pg_player_command command; pg_command_queue_take(player->queue, &command);)
            playback->ops->apply(playback, &command);
        wait = playback->ops->step(playback, pg_now(), PATIENCE);
        rank_ahead(player, wait);
        publish(player);
        pg_task_collect(&trimming, false);
        if (!trimming.started && pg_now() >= next_trim) {
            next_trim = pg_now() + PG_SECOND / 2;
            pg_task_start(&trimming);
        }
    }
    pg_worker_stop(&trimming.worker);
    pthread_mutex_unlock(&player->working);
    return NULL;
}

static void work_until(pg_player *player, int64_t clock) {
    for (bool more = true; more && !pg_interrupted() && pg_command_queue_wait(player->queue, 0);) {
        more = player->playback->ops->step(player->playback, clock, PATIENCE) == 0;
        publish(player);
    }
    player->settled_at = clock;
}

void pg_player_settle(pg_player *player) {
    if (!player->desc.clock)
        return;
    pthread_mutex_lock(&player->working);
    for (pg_player_command command; !player->stopped && pg_command_queue_take(player->queue, &command);) {
        if (command.clock > player->settled_at)
            work_until(player, command.clock);
        player->playback->ops->apply(player->playback, &command);
    }
    work_until(player, pg_playback_clock(&player->desc));
    if (player->parts.index)
        pg_seek_index_wait_idle(player->parts.index);
    pthread_mutex_unlock(&player->working);
}

/* Saved state goes on from the next tick, or for live input after a gap for the time that it was away. */
static pg_model *open_model(const pg_player_desc *desc, uint64_t history_bytes, bool live) {
    pg_model *model = desc->resume;
    if (!model) {
        model = pg_model_create(history_bytes);
        if (desc->wall) /* which leaves room for the probes' past */
            pg_model_resume(model, PG_HISTORY_SPAN, 0);
        return model;
    }
    pg_model_set_cap(model, history_bytes);
    const int64_t next_tick = (pg_model_time(model) / PG_TICK + 1) * PG_TICK;
    const int64_t now = live && desc->resume_origin > 0 ? pg_stamp_now() - desc->resume_origin : 0;
    pg_model_resume(model, PG_MAX(next_tick, pg_time_sum(now, PG_TICK / 2) / PG_TICK * PG_TICK),
                    desc->resume_origin);
    return model;
}

/* A file's history gets a quarter of the cap. Checkpoints get the rest, and the latest of them holds the
 * index's own history. */
static void create_parts(pg_player *player) {
    const pg_player_desc *desc = &player->desc;
    pg_playback_parts *parts = &player->parts;
    const bool live = parts->source->kind == PG_SOURCE_LIVE,
               file = pg_source_can_read_again(parts->source->kind);
    const uint64_t cap = desc->history_bytes ? desc->history_bytes : PG_HISTORY_BYTES;
    const uint64_t history_bytes = file ? PG_MAX(cap / 4, 1) : cap;
    pg_model *model = open_model(desc, history_bytes, live);
    /* Saved state that is only looked at shows all that it has. */
    const bool all = desc->resume_only && desc->keep_conversations &&
                     pg_conversation_history_is_kept(pg_model_conversations(model));
    const int64_t keep = all ? PG_LATEST_TIME : desc->resume_only ? 0 : desc->keep_conversations;
    if (desc->resume && !pg_conversation_history_is_kept(pg_model_conversations(model)))
        pg_conversation_history_start_at(pg_model_conversations(model), pg_model_time(model));
    pg_conversation_history_configure(pg_model_conversations(model),
                                      &(pg_conversation_history_desc){keep, desc->names, !file});
    if (desc->names)
        pg_names_set_keeper(desc->names, PG_KEEPER_HISTORY,
                            pg_conversation_history_name_keeper(pg_model_conversations(model)));
    if (parts->source->kind == PG_SOURCE_FILE)
        pg_model_set_dense(model);
    player->run_start = desc->resume_only ? PG_LATEST_TIME : pg_model_time(model);
    parts->desc = desc;
    parts->timeline = live || desc->resume_only ? pg_timeline_create_live(model) : pg_timeline_create();
    parts->store = pg_store_create(model);
    parts->dispatch =
        pg_tick_dispatch_create(&(pg_tick_dispatch_desc){.store = parts->store,
                                                         .timeline = parts->timeline,
                                                         .live = live,
                                                         .listener = desc->on_ticks,
                                                         .context = desc->tick_context,
                                                         .background = file && desc->queues->count > 1});
    parts->recording = desc->recording ? desc->recording
                                       : pg_recording_create(parts->source, desc->limits,
                                                             desc->backend.tunnels, desc->backend.rules);
    if (desc->index && file)
        parts->index = pg_seek_index_create(parts, history_bytes, cap - history_bytes);
}

static double sound_speed(double speed) {
    return speed > 0 ? speed : 1;
}

pg_player *pg_player_start(const pg_player_desc *desc, pg_error *error) {
    pg_player *player = pg_alloc(1, sizeof(pg_player));
    pthread_mutex_init(&player->working, NULL);
    player->desc = *desc;
    player->parts.source = desc->queues->list[0];
    const bool live = player->parts.source->kind == PG_SOURCE_LIVE;
    if (live)
        player->desc.clock = NULL;
    player->desc.backend.group_conversations = desc->keep_conversations > 0 || desc->on_ticks;
    player->desc.speed = sound_speed(desc->speed);
    player->queue = pg_command_queue_create(&player->desc);
    create_parts(player);

    if (desc->resume_only)
        player->playback = pg_playback_saved_create(&player->parts);
    else
        player->playback = (live ? pg_playback_live_create : pg_playback_file_create)(&player->parts, error);
    player->settled_at = pg_playback_clock(&player->desc);
    player->started = pg_now();
    player->started_cpu = pg_processor_time();
    if (!player->playback) {
        pg_player_destroy(player);
        return NULL;
    }
    if (!pg_source_can_read_again(player->parts.source->kind))
        player->playback = pg_timeshift_create(&player->parts, player->playback);
    publish(player);
    player->has_thread = !player->desc.clock;
    if (player->has_thread)
        player->thread = pg_thread_start(run, player);
    return player;
}

void pg_player_stop(pg_player *player) {
    if (pg_command_queue_close(player->queue) && player->has_thread)
        pthread_join(player->thread, NULL);
    pthread_mutex_lock(&player->working);
    if (player->playback && !player->stopped) {
        player->playback->ops->stop(player->playback);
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
    if (player->playback)
        player->playback->ops->destroy(player->playback);
    pg_seek_index_destroy(player->parts.index);
    if (!player->desc.recording)
        pg_recording_destroy(player->parts.recording);
    pg_tick_dispatch_destroy(player->parts.dispatch);
    if (player->desc.names)
        pg_names_set_keeper(player->desc.names, PG_KEEPER_HISTORY, (pg_name_keeper){0});
    pg_store_destroy(player->parts.store);
    pg_timeline_destroy(player->parts.timeline);
    pg_command_queue_destroy(player->queue);
    pthread_mutex_destroy(&player->working);
    free(player->present);
    free(player);
}

bool pg_player_result(pg_player *player, pg_error *error) {
    return pg_command_queue_result(player->queue, error);
}

pg_player *pg_player_present(pg_player *player) {
    pg_player *present = pg_alloc(1, sizeof *present), *earlier = NULL;
    *present = (pg_player){.desc = player->desc,
                           .parts = player->parts,
                           .queue = player->queue,
                           .is_present = true,
                           .run_start = player->run_start,
                           .started = player->started};
    if (!atomic_compare_exchange_strong(&player->present, &earlier, present))
        free(present);
    return player->present;
}

pg_model *pg_player_lock(pg_player *player) {
    return (player->is_present ? pg_store_lock_present : pg_store_lock)(player->parts.store);
}

pg_model *pg_player_lock_present(pg_player *player) {
    return pg_store_lock_present(player->parts.store);
}

void pg_player_unlock(pg_player *player) {
    pg_store_unlock(player->parts.store);
}

int64_t pg_player_reset_time(pg_player *player) {
    return player->is_present ? 0 : pg_store_reset_time(player->parts.store);
}

pg_player_status pg_player_describe(pg_player *player) {
    pg_player_status status =
        (player->is_present ? pg_command_queue_present : pg_command_queue_status)(player->queue);
    const pg_timeline_extent extent = pg_timeline_measure(player->parts.timeline);
    if (status.seeking && (extent.known >= 1 || status.time >= PG_LATEST_TIME))
        status.time = PG_MIN(status.time, extent.length);
    status.kind = player->parts.source->kind;
    player->parts.source->ops->status(player->parts.source, &status.source);
    if (player->parts.source->ops->name_file)
        player->parts.source->ops->name_file(player->parts.source, status.file, &status.source);
    if (player->parts.source->ops->losses) {
        status.source.drops_known = status.recorded.known;
        status.source.dropped = status.recorded.count;
    }
    if (player->desc.wall)
        pg_wall_describe(player->desc.wall, &status.source);
    status.waited = status.waiting ? pg_playback_clock(&player->desc) - status.waiting_since : 0;
    status.origin = pg_stamp_sum(pg_store_origin(player->parts.store), status.pass_start);
    status.run_start = player->run_start;
    status.zero = player->desc.wall ? player->run_start : 0;
    status.length = extent.length;
    status.indexed = extent.known;
    const int64_t indexed_at = player->parts.index ? pg_seek_index_completed_at(player->parts.index) : 0;
    status.indexing_took = indexed_at ? indexed_at - player->started : 0;
    status.place = pg_timeline_place_of(player->parts.timeline, status.time);
    return status;
}

static void give(pg_player *player, pg_player_command command) {
    command.clock = pg_playback_clock(&player->desc);
    pg_command_queue_give(player->queue, command);
}

void pg_player_pause(pg_player *player, bool paused) {
    give(player, (pg_player_command){.kind = paused ? PG_PLAYER_COMMAND_PAUSE : PG_PLAYER_COMMAND_PLAY});
}

void pg_player_set_speed(pg_player *player, double speed) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_SPEED, .speed = sound_speed(speed)});
}

void pg_player_step(pg_player *player) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_STEP});
}

void pg_player_seek(pg_player *player, int64_t time) {
    give(player,
         (pg_player_command){.kind = PG_PLAYER_COMMAND_SEEK, .time = PG_CLAMP(time, 0, PG_LATEST_TIME)});
}

void pg_player_go_on(pg_player *player, int64_t time, int64_t late) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_GO_ON, .time = time, .late = late});
}

void pg_player_next_activity(pg_player *player) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_NEXT_ACTIVITY});
}

void pg_player_go_to_end(pg_player *player) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_END, .time = PG_LATEST_TIME});
}

void pg_player_reset(pg_player *player) {
    give(player, (pg_player_command){.kind = PG_PLAYER_COMMAND_RESET});
}

void pg_player_timeline(pg_player *player, pg_rate *rates, uint32_t count) {
    pg_timeline_rates(player->parts.timeline, rates, count);
}

void pg_player_series_rates(pg_player *player, const pg_tick_series *series, pg_rate *rates, uint32_t count) {
    pg_timeline_series_rates(player->parts.timeline, series, rates, count);
}

double pg_player_place_of(pg_player *player, int64_t time) {
    return pg_timeline_place_of(player->parts.timeline, time);
}

int64_t pg_player_time_at(pg_player *player, double place) {
    return pg_timeline_time_at(player->parts.timeline, place);
}

int64_t pg_player_time_before(pg_player *player, int64_t time, int64_t by) {
    return player->desc.keep_silences ? PG_MAX(time - by, 0)
                                      : pg_timeline_time_before(player->parts.timeline, time, by);
}

pg_recording *pg_player_recording(pg_player *player) {
    return player->parts.recording;
}
