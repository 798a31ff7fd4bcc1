/* The caller's side of a pipeline: starts and stops the workers, and hands their segments on in order. */
#include <stdlib.h>

#include "counting_worker.h"
#include "held_segments.h"
#include "portglow/base/parallel.h"
#include "portglow/base/task.h"

#define IDLE_WAIT (100 * PG_MILLISECOND)
#define STEP_WAIT (8 * PG_MILLISECOND) /* for a file's workers, before the caller gets its thread back */
/* How long counts may gather before they are handed on. */
#define LIVE_OPEN (20 * PG_MILLISECOND)
#define TICKS_OPEN (200 * PG_MILLISECOND)
#define TOTALS_OPEN PG_SECOND

enum { LENT_LISTS = 3, MANY_SEGMENTS = 32, SPINS = 2000, STEP_WEIGHT = 400000, IDLE_BUFFER_BYTES = 10 << 20 };

struct pg_pipeline {
    pg_worker_pool pool;
    bool threaded, started;
    pg_input_position position;
    uint32_t lent_count; /* segments that the consumer may still be reading */
    /* In turn: those being taken, those that were lent last, and those being freed. */
    pg_pending_segment lent[LENT_LISTS][PG_STEP_SEGMENTS];
    uint32_t taking;
    pg_task freeing; /* works on these */
    pg_pending_segment *spent;
    uint32_t spent_count;
    pg_held_segments held;
    int64_t live_time, held_from;
    uint32_t worker_count;
    pg_counting_worker *workers;
    void *worker_memory;
};

static bool is_live(const pg_pipeline *pipeline) {
    return pipeline->pool.desc.queues->list[0]->kind == PG_SOURCE_LIVE;
}

static void *run_worker(void *worker) {
    pg_parallel_note_busy(true);
    while (pg_counting_worker_step(worker, IDLE_WAIT, true) != PG_WORKER_FINISHED)
        continue;
    pg_parallel_note_busy(false);
    return NULL;
}

static void start_workers(pg_pipeline *pipeline) {
    pipeline->started = true;
    pipeline->pool.reading = pipeline->pool.running = pipeline->worker_count;
    for (uint32_t number = 0; number < pipeline->worker_count; number++) {
        pg_counting_worker *worker = &pipeline->workers[number];
        pg_counting_worker_restart(worker);
        if (pipeline->threaded)
            worker->thread = pg_thread_start(run_worker, worker);
    }
}

static void free_spent(void *context) {
    pg_pipeline *pipeline = context;
    while (pipeline->spent_count > 0)
        pg_segment_free(&pipeline->spent[--pipeline->spent_count], pipeline->pool.buffers);
}

/* The consumer is done with the segments of the last call once this one returns. */
static void lend(pg_pipeline *pipeline, const pg_segment *const *segments, uint32_t count) {
    pg_worker_pool *pool = &pipeline->pool;
    if (pool->desc.consume && count + pipeline->lent_count > 0)
        pool->desc.consume(pool->desc.context, segments, count);
    pg_task_collect(&pipeline->freeing, true);
    pipeline->spent = pipeline->lent[(pipeline->taking + LENT_LISTS - 1) % LENT_LISTS];
    pipeline->spent_count = pipeline->lent_count;
    if (pipeline->threaded && count > 0 && pipeline->spent_count >= MANY_SEGMENTS)
        pg_task_start(&pipeline->freeing);
    else
        free_spent(pipeline);
    pipeline->taking = (pipeline->taking + 1) % LENT_LISTS;
    pipeline->lent_count = count;
}

static void stop_workers(pg_pipeline *pipeline) {
    pg_sequencer *sequencer = &pipeline->pool.sequencer;
    if (!pipeline->started)
        return;
    pipeline->started = false;
    lend(pipeline, NULL, 0);
    pthread_mutex_lock(&sequencer->lock);
    pg_sequencer_end(sequencer);
    pthread_mutex_unlock(&sequencer->lock);
    for (uint32_t number = 0; pipeline->threaded && number < pipeline->worker_count; number++)
        pthread_join(pipeline->workers[number].thread, NULL);
    pipeline->workers->input_over = true;
    run_worker(pipeline->workers);
}

static void move_to(pg_pipeline *pipeline, const pg_input_position *position) {
    pg_resume_point *old = pipeline->position.resume;
    pipeline->position = position ? *position : (pg_input_position){.progress.next_time = PG_FOREVER};
    pg_resume_point_retain(pipeline->position.resume);
    pg_resume_point_release(old);
}

pg_pipeline *pg_pipeline_create(const pg_pipeline_desc *desc, pg_error *error) {
    pg_pipeline *pipeline = pg_alloc(1, sizeof *pipeline);
    pg_worker_pool *pool = &pipeline->pool;
    pg_sequencer *sequencer = &pool->sequencer;
    const uint32_t count = pipeline->worker_count = desc->queues->count;
    pipeline->held_from = PG_FOREVER;
    pg_task_init(&pipeline->freeing, free_spent, pipeline);
    pool->desc = *desc;
    pool->desc.backend.long_groups = desc->totals_only;
    pool->buffers = pg_buffer_pool_create(IDLE_BUFFER_BYTES);
    pool->spins = count <= pg_thread_cores() ? SPINS : 0;
    const bool live = is_live(pipeline);
    pipeline->threaded = live || count > 1;
    /* Only for plain files, from which whatever a lost GPU takes with it can be counted again. */
    if (desc->backend.cuda && desc->backend.group_conversations && desc->seekable &&
        desc->queues->list[0]->ops->clone_queues)
        pool->desc.backend.launch_pool = pg_launch_pool_create(
            desc->backend.gpus[0], desc->open_pool ? desc->open_pool : pg_pool_device_open);
    pipeline->worker_memory = pg_alloc(count + 1, sizeof(pg_counting_worker));
    pipeline->workers =
        (pg_counting_worker *)((uint8_t *)pipeline->worker_memory +
                               -(uintptr_t)pipeline->worker_memory % _Alignof(pg_counting_worker));
    for (uint32_t number = 0; number < count; number++)
        pg_counting_worker_init(&pipeline->workers[number], pool, number);
    sequencer->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pthread_cond_init(&sequencer->progress, NULL);

    /* A GPU that cannot be used fails the start. Other back ends wait for their worker's first packets. */
    for (uint32_t number = 0; desc->backend.cuda && number < (live || desc->backend_tried ? 1 : count);
         number++)
        if (!pg_counting_worker_open_back_end(&pipeline->workers[number], error)) {
            pg_pipeline_destroy(pipeline);
            return NULL;
        }
    sequencer->pass = desc->pass;
    sequencer->totals_only = desc->totals_only;
    sequencer->seekable = desc->seekable;
    sequencer->tunnels = desc->backend.tunnels;
    sequencer->rules = pg_rules_or_default(desc->backend.rules);
    sequencer->consumers = &pipeline->pool.desc.consumers;
    sequencer->longest_open = live ? LIVE_OPEN : desc->totals_only ? TOTALS_OPEN : TICKS_OPEN;
    sequencer->live_start = live ? pg_now() : 0;
    sequencer->live_end = desc->live_duration ? desc->live_duration - 1 : PG_FOREVER;
    pg_live_clock_init(&sequencer->live_clock, count, pg_stamp_now());
    pg_sequencer_restart(sequencer, NULL, pool->buffers);
    move_to(pipeline, NULL);
    if (live)
        start_workers(pipeline);
    return pipeline;
}

void pg_pipeline_destroy(pg_pipeline *pipeline) {
    if (!pipeline)
        return;
    stop_workers(pipeline);
    pg_worker_stop(&pipeline->freeing.worker);
    pg_sequencer_restart(&pipeline->pool.sequencer, NULL, pipeline->pool.buffers);
    pg_handshakes_release(pipeline->pool.sequencer.handshakes);
    move_to(pipeline, NULL);
    for (uint32_t number = 0; number < pipeline->worker_count; number++)
        pg_counting_worker_free(&pipeline->workers[number]);
    pg_held_segments_free(&pipeline->held, pipeline->pool.buffers);
    pg_buffer_pool_destroy(pipeline->pool.buffers);
    pg_launch_pool_destroy(pipeline->pool.desc.backend.launch_pool);
    pthread_cond_destroy(&pipeline->pool.sequencer.progress);
    free(pipeline->worker_memory);
    free(pipeline);
}

static bool has_segments(const pg_sequencer *sequencer) {
    return sequencer->first_segment < sequencer->end_segment;
}

/* Takes the sequencer's first segments, if they are done, and returns how many. Entered and left with the
 * lock held. */
static uint32_t take_counted(pg_worker_pool *pool, pg_pending_segment *taken) {
    pg_sequencer *sequencer = &pool->sequencer;
    uint32_t count = 0;
    uint64_t weight = 0;
    for (; count < PG_STEP_SEGMENTS && weight < STEP_WEIGHT && has_segments(sequencer);
         sequencer->first_segment++) {
        const pg_pending_segment *next = pg_sequencer_segment(sequencer, sequencer->first_segment);
        if (next->state != PG_SEGMENT_READY && !pg_segment_is_complete(next))
            break;
        weight += next->state == PG_SEGMENT_READY ? pg_segment_weight(next) : 0;
        taken[count++] = *next;
    }
    if (count == 0)
        return 0;
    sequencer->ready_weight -= weight;
    if (sequencer->hold_up == PG_HOLD_UP_BACKLOG)
        pg_sequencer_admit(sequencer);
    pthread_mutex_unlock(&sequencer->lock);
    /* One that was closed after its last part came has had nobody to sum it. */
    for (uint32_t index = 0; index < count; index++)
        if (taken[index].state != PG_SEGMENT_READY)
            pg_segment_sum(&taken[index], pool->buffers, (pg_packed_delta){0}, &pool->desc);
    pthread_mutex_lock(&sequencer->lock);
    return count;
}

/* Holds the `count` segments, and puts in their place those that the live clock has passed. Hold the lock. */
static uint32_t exchange_for_due(pg_pipeline *pipeline, pg_pending_segment *segments, uint32_t count) {
    pg_sequencer *sequencer = &pipeline->pool.sequencer;
    pg_held_segments *held = &pipeline->held;
    for (uint32_t index = 0; index < count; index++)
        pg_held_segments_add(held, &segments[index]);
    const int64_t overflow = pg_held_segments_overflow(held);
    if (overflow >= 0)
        pg_live_clock_force(&sequencer->live_clock, overflow);
    const bool over = pipeline->pool.running == 0 && count == 0;
    const int64_t advanced = over ? 0 : pg_sequencer_advance_live(sequencer);
    const int64_t due = over ? PG_MIN(pg_now() - sequencer->live_start, sequencer->live_end)
                             : PG_MIN(advanced, PG_MAX(pipeline->held_from - 1, overflow));
    count = pg_held_segments_take(held, over ? PG_FOREVER : due, segments, PG_STEP_SEGMENTS);
    pipeline->live_time = PG_MAX(pipeline->live_time, PG_MIN(due, pg_held_segments_first_time(held)));

    uint64_t packets = pipeline->position.progress.packets;
    for (uint32_t index = 0; index < count; index++) {
        segments[index].end.progress.packets = packets += segments[index].packets;
        segments[index].end.progress.last_time = segments[index].last_time;
    }
    return count;
}

/* From the last segment that was handed on. Without the launch pool, the back ends then either get on or meet
 * the GPU's fault themselves. Batch consumers see no packet twice. */
static void count_again(pg_pipeline *pipeline) {
    pg_sequencer *sequencer = &pipeline->pool.sequencer;
    pg_launch_pool_give_up(pipeline->pool.desc.backend.launch_pool);
    stop_workers(pipeline);
    pg_pipeline_pass pass = sequencer->pass;
    pass.seen_packets = PG_MAX(pass.seen_packets, sequencer->admitted.packets);
    pg_input_position *position = pg_pipeline_position(pipeline);
    pg_pipeline_seek(pipeline, position, pass, &(pg_error){0}); /* which plain files cannot fail */
    pg_input_position_destroy(position);
    for (uint32_t number = 0; number < pipeline->worker_count; number++)
        pipeline->pool.failed |= pipeline->workers[number].consumers_failed;
    if (pipeline->pool.failed) /* they would not meet that fault again */
        pg_sequencer_end(sequencer);
}

/* Frees the first segment that is lost and all after it, and returns how many are left. */
static uint32_t drop_from_lost(pg_pipeline *pipeline, pg_pending_segment *segments, uint32_t count) {
    uint32_t sound = 0;
    while (sound < count && !segments[sound].lost)
        sound++;
    while (count > sound)
        pg_segment_free(&segments[--count], pipeline->pool.buffers);
    return sound;
}

/* Returns whether any segment was done, or handed on. Entered and left with the lock held. */
static bool hand_on(pg_pipeline *pipeline) {
    pg_sequencer *sequencer = &pipeline->pool.sequencer;
    pg_pending_segment *taken = pipeline->lent[pipeline->taking];
    const uint32_t counted = take_counted(&pipeline->pool, taken);
    const uint32_t count = is_live(pipeline) ? exchange_for_due(pipeline, taken, counted) : counted;
    if (count == 0)
        return counted > 0;
    pthread_mutex_unlock(&sequencer->lock);
    const uint32_t sound = drop_from_lost(pipeline, taken, count);
    const pg_segment *results[PG_STEP_SEGMENTS];
    for (uint32_t index = 0; index < sound; index++)
        results[index] = &taken[index].result;
    if (sound > 0)
        move_to(pipeline, &taken[sound - 1].end);
    lend(pipeline, results, sound);
    if (sound < count)
        count_again(pipeline);
    pthread_mutex_lock(&sequencer->lock);
    return true;
}

/* Lets the workers get on for a moment. Entered and left with the lock held. False where the input is idle.
 */
static bool await_workers(pg_pipeline *pipeline, int64_t wait) {
    pg_sequencer *sequencer = &pipeline->pool.sequencer;
    if (pipeline->threaded) {
        pg_thread_wait(&sequencer->progress, &sequencer->lock, is_live(pipeline) ? wait : STEP_WAIT);
        return !is_live(pipeline);
    }
    pthread_mutex_unlock(&sequencer->lock);
    const pg_worker_state state = pg_counting_worker_step(pipeline->workers, wait, false);
    pthread_mutex_lock(&sequencer->lock);
    return state != PG_WORKER_IDLE;
}

static void note_next_packet(pg_pipeline *pipeline) {
    pg_sequencer *sequencer = &pipeline->pool.sequencer;
    pg_pipeline_progress *progress = &pipeline->position.progress;
    progress->next_time = has_segments(sequencer)
                              ? pg_sequencer_segment(sequencer, sequencer->first_segment)->first_time
                              : sequencer->admitted.next_time;
    if (is_live(pipeline))
        progress->origin = pg_live_moment_now(sequencer->live_start).origin;
    else if (progress->packets == 0)
        progress->origin = sequencer->admitted.origin;
}

pg_step pg_pipeline_step(pg_pipeline *pipeline, int64_t until, int64_t wait, pg_error *error) {
    pg_worker_pool *pool = &pipeline->pool;
    pg_sequencer *sequencer = &pool->sequencer;
    if (!pipeline->started)
        start_workers(pipeline);
    pg_worker_pool_check_duration(pool);
    pthread_mutex_lock(&sequencer->lock);
    sequencer->until = until;
    sequencer->paused = false;
    pg_sequencer_admit(sequencer);
    pg_step step = PG_STEP_MORE;
    if (!hand_on(pipeline)) {
        if (pool->running == 0)
            step = pool->failed ? PG_STEP_FAILED : PG_STEP_END;
        else if (sequencer->hold_up == PG_HOLD_UP_UNTIL && !has_segments(sequencer))
            step = PG_STEP_REACHED;
        else if (!await_workers(pipeline, wait) && !hand_on(pipeline))
            step = PG_STEP_IDLE;
    }
    note_next_packet(pipeline);
    if (step == PG_STEP_FAILED)
        *error = pool->fault;
    pthread_mutex_unlock(&sequencer->lock);
    if (step != PG_STEP_MORE)
        lend(pipeline, NULL, 0);
    if (step == PG_STEP_END || step == PG_STEP_FAILED) {
        pipeline->position.progress.next_time = PG_FOREVER;
        pg_buffer_pool_trim(pool->buffers);
    }
    return step;
}

void pg_pipeline_pause(pg_pipeline *pipeline) {
    pg_sequencer *sequencer = &pipeline->pool.sequencer;
    pthread_mutex_lock(&sequencer->lock);
    sequencer->paused = true;
    pg_sequencer_admit(sequencer);
    while (has_segments(sequencer))
        if (!hand_on(pipeline)) {
            if (pipeline->pool.running == 0)
                break;
            await_workers(pipeline, 0);
        }
    note_next_packet(pipeline);
    pthread_mutex_unlock(&sequencer->lock);
    lend(pipeline, NULL, 0);
}

pg_step pg_pipeline_finish(pg_pipeline *pipeline, int64_t until, int64_t spell, pg_error *error) {
    pg_step step = PG_STEP_MORE;
    pipeline->pool.closing = true;
    for (const int64_t deadline = pg_now() + spell; step == PG_STEP_MORE && pg_now() < deadline;)
        step = pg_pipeline_step(pipeline, until, 0, error);
    pg_pipeline_pause(pipeline);
    return step;
}

pg_pipeline_progress pg_pipeline_describe(const pg_pipeline *pipeline) {
    return pipeline->position.progress;
}

void pg_pipeline_stop_live(pg_pipeline *pipeline) {
    pg_worker_pool_stop_live(&pipeline->pool);
}

void pg_pipeline_hold_live(pg_pipeline *pipeline, int64_t time) {
    pipeline->held_from = time;
}

int64_t pg_pipeline_live_time(pg_pipeline *pipeline) {
    return pipeline->live_time;
}

int64_t pg_pipeline_link_time(pg_pipeline *pipeline) {
    const pg_worker_pool *pool = &pipeline->pool;
    return PG_MIN(pg_now(), pool->stop_stamp ? pool->stop_at : PG_FOREVER) - pool->sequencer.live_start;
}

int64_t pg_pipeline_heartbeat(pg_pipeline *pipeline) {
    int64_t slowest = PG_FOREVER;
    for (uint32_t number = 0; number < pipeline->worker_count; number++) {
        const int64_t heartbeat =
            atomic_load_explicit(&pipeline->workers[number].heartbeat, memory_order_relaxed);
        slowest = PG_MIN(slowest, heartbeat);
    }
    return slowest;
}

pg_input_position *pg_pipeline_position(const pg_pipeline *pipeline) {
    return pipeline->position.resume ? pg_input_position_copy(&pipeline->position) : NULL;
}

bool pg_pipeline_seek(pg_pipeline *pipeline, const pg_input_position *position, pg_pipeline_pass pass,
                      pg_error *error) {
    pg_worker_pool *pool = &pipeline->pool;
    pg_source *source = pool->desc.queues->list[0];
    stop_workers(pipeline);
    pool->failed = false;
    if (pass.start == pool->sequencer.pass.start)
        pass.seen_packets = PG_MAX(pass.seen_packets, pool->sequencer.pass.seen_packets);
    pool->sequencer.pass = pass;
    pg_sequencer_restart(&pool->sequencer, position, pool->buffers);
    move_to(pipeline, position);
    return source->ops->seek(source, position ? position->resume->source : NULL, error);
}
