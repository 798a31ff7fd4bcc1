#include "counting_worker.h"

#include <stdlib.h>
#include <string.h>

#include "portglow/base/parallel.h"

#define HOLDING_WAIT (10 * PG_MILLISECOND) /* for more packets, before counts are handed in */
#define REST PG_MILLISECOND                /* after which a spare worker looks again */
#define QUIET PG_TICK /* with no packets, after which the live clock does not wait for a queue */
#define LONGEST_UNDECIDED PG_SECOND /* that a pipe's packets wait for the clock */
/* The kernel holds a part-filled block of live packets back for a moment: wait that long for the last one. */
#define DRAIN_QUIET (60 * PG_MILLISECOND)
#define DRAIN_LONGEST (2 * PG_SECOND)

enum { LARGE_SEGMENT = 100000 /* entries */ };

void pg_counting_worker_init(pg_counting_worker *self, pg_worker_pool *pool, uint32_t number) {
    *self = (pg_counting_worker){.pool = pool, .number = number, .source = pool->desc.queues->list[number]};
    self->submission.queue = number;
    pthread_cond_init(&self->submission.wake, NULL);
}

void pg_counting_worker_free(pg_counting_worker *self) {
    pg_classifier_destroy(self->classifier);
    pthread_cond_destroy(&self->submission.wake);
    free(self->submission.runs.list);
    pg_tcp_packets_free(&self->submission.tcp);
    free(self->submission.each_time);
    free(self->submission.each_origin);
    free(self->runs.list);
    free(self->room);
    free(self->times);
}

void pg_counting_worker_restart(pg_counting_worker *self) {
    if (self->back_end_failed) {
        pg_classifier_destroy(self->classifier);
        self->classifier = NULL;
    }
    self->submitted = self->input_over = self->finished = self->back_end_failed = self->consumers_failed =
        false;
    self->flushed = self->last_packets = pg_now();
    self->drain_left = DRAIN_LONGEST;
}

void pg_worker_pool_stop_live(pg_worker_pool *pool) {
    pg_sequencer *sequencer = &pool->sequencer;
    if (!sequencer->live_start || pool->stop_stamp)
        return;
    pthread_mutex_lock(&sequencer->lock);
    if (!pool->stop_stamp) {
        const pg_live_moment now = pg_live_moment_now(sequencer->live_start);
        /* The rate of a small part of a tick could not be told, so the tick is finished. */
        const int64_t tick_end = now.time + PG_TICK - (sequencer->pass.start + now.time) % PG_TICK;
        sequencer->live_end = PG_MIN(sequencer->live_end, tick_end - 1);
        pool->stop_at = sequencer->live_start + sequencer->live_end;
        pool->stop_stamp = now.origin + sequencer->live_end;
        pg_source *source = pool->desc.queues->list[0];
        if (source->ops->end_at)
            source->ops->end_at(source, pool->stop_at);
    }
    pthread_mutex_unlock(&sequencer->lock);
}

void pg_worker_pool_check_duration(pg_worker_pool *pool) {
    if (pool->desc.live_duration && pg_now() - pool->sequencer.live_start >= pool->desc.live_duration)
        pg_worker_pool_stop_live(pool);
}

/* The first fault is kept. One in the input leaves the batches before it to be counted. */
static void fail(pg_worker_pool *pool, const pg_error *error, bool at_once) {
    pthread_mutex_lock(&pool->sequencer.lock);
    if (!pool->failed)
        pool->fault = *error;
    pool->failed = true;
    if (at_once)
        pg_sequencer_end(&pool->sequencer);
    pthread_mutex_unlock(&pool->sequencer.lock);
    pg_worker_pool_stop_live(pool);
}

/* Entered and left with the lock held. */
static void sum_segment(pg_worker_pool *pool, uint64_t number, pg_packed_delta last) {
    pg_sequencer *sequencer = &pool->sequencer;
    pg_pending_segment *segment = pg_sequencer_segment(sequencer, number);
    pthread_mutex_unlock(&sequencer->lock);
    pg_segment_sum(segment, pool->buffers, last, &pool->desc);
    pthread_mutex_lock(&sequencer->lock);
    segment->state = PG_SEGMENT_READY;
    sequencer->ready_weight += pg_segment_weight(segment);
    if (number == sequencer->first_segment)
        pthread_cond_signal(&sequencer->progress);
}

/* A large segment takes milliseconds to sum, in which later ones would pile up for want of this worker's
 * parts. So it waits for the next flush. */
static void hand_in(void *context, uint64_t number, uint32_t packets, pg_packed_delta delta) {
    pg_counting_worker *self = context;
    pg_sequencer *sequencer = &self->pool->sequencer;
    pg_pending_segment *segment = pg_sequencer_segment(sequencer, number);
    pthread_mutex_lock(&sequencer->lock);
    const bool waits = segment->part_entries + segment->on_device.entries >= LARGE_SEGMENT &&
                       self->unsummed_count < PG_COUNT(self->unsummed);
    if (delta.count && (waits || segment->state == PG_SEGMENT_OPEN || segment->uncounted > packets)) {
        pthread_mutex_unlock(&sequencer->lock);
        pg_segment_part *part = pg_segment_part_create(self->pool->buffers, delta);
        delta.count = 0;
        pthread_mutex_lock(&sequencer->lock);
        pg_segment_add_part(segment, part);
    }
    segment->uncounted -= packets;
    if (pg_segment_is_complete(segment)) {
        segment->state = PG_SEGMENT_SUMMING;
        if (waits)
            self->unsummed[self->unsummed_count++] = number;
        else
            sum_segment(self->pool, number, delta);
    }
    pthread_mutex_unlock(&sequencer->lock);
}

/* A tick that is busy already, and that playback will not cut, brings the launch pool into use at once. */
static void hand_in_conversations(void *context, uint64_t number, pg_conversations records) {
    pg_worker_pool *pool = ((pg_counting_worker *)context)->pool;
    pg_sequencer *sequencer = &pool->sequencer;
    const pg_packed_conversations packed = pg_segment_pack_conversations(pool->buffers, records);
    pthread_mutex_lock(&sequencer->lock);
    pg_pending_segment *segment = pg_sequencer_segment(sequencer, number);
    pg_segment_add_conversations(segment, packed);
    const bool busy = segment->starts_tick && segment->records >= PG_BUSY_TICK &&
                      sequencer->until - segment->first_time > PG_TICK;
    pthread_mutex_unlock(&sequencer->lock);
    if (busy && pool->desc.backend.launch_pool)
        pg_launch_pool_use(pool->desc.backend.launch_pool, true);
}

static void hand_in_device_part(void *context, uint64_t number, pg_device_part part) {
    pg_worker_pool *pool = ((pg_counting_worker *)context)->pool;
    pthread_mutex_lock(&pool->sequencer.lock);
    pg_device_parts_add(&pg_sequencer_segment(&pool->sequencer, number)->on_device,
                        pool->desc.backend.launch_pool, part);
    pthread_mutex_unlock(&pool->sequencer.lock);
}

bool pg_counting_worker_open_back_end(pg_counting_worker *self, pg_error *error) {
    const pg_pipeline_desc *desc = &self->pool->desc;
    if (!self->classifier && desc->consume)
        self->classifier = pg_classifier_create(
            &desc->backend, self->number,
            (pg_delta_consumer){self, hand_in, hand_in_conversations, hand_in_device_part}, error);
    return self->classifier || !desc->consume;
}

/* It is kept until a restart, since the batch may lie in its memory. */
static void lose_back_end(pg_counting_worker *self, const pg_error *error) {
    self->back_end_failed = true;
    fail(self->pool, error, true);
}

/* Batch consumers go first, so that their work is done by the time that the caller sees the counts. */
static void flush(pg_counting_worker *self) {
    pg_error error;
    self->flushed = pg_now();
    if (!self->holding)
        return;
    self->holding = false;
    if (!self->consumers_failed &&
        !pg_batch_consumers_flush(&self->pool->desc.consumers, self->number, &error)) {
        self->consumers_failed = true;
        fail(self->pool, &error, true);
    }
    if (self->classifier && !self->back_end_failed && !pg_classifier_flush(self->classifier, &error))
        lose_back_end(self, &error);
    if (self->unsummed_count == 0)
        return;
    pthread_mutex_lock(&self->pool->sequencer.lock);
    for (uint32_t at = 0; at < self->unsummed_count; at++)
        sum_segment(self->pool, self->unsummed[at], (pg_packed_delta){0});
    pthread_mutex_unlock(&self->pool->sequencer.lock);
    self->unsummed_count = 0;
}

static int64_t *with_room(int64_t **room, uint32_t *size, uint32_t count) {
    if (count > *size)
        *room = pg_realloc(*room, *size = count, sizeof **room);
    return *room;
}

/* Stamps from several CPUs are a little out of order, but a worker's times never are. */
static void fill_live_times(const pg_counting_worker *self, int64_t *times) {
    const int64_t *const stamps = self->submission.batch.stamps;
    const int64_t start = self->pool->sequencer.pass.start;
    for (const pg_admitted_run *run = self->runs.list; run < self->runs.list + self->runs.count; run++) {
        pg_live_timing timing = {self->submission.live.origin - start, start + run->first_time,
                                 start + run->last_time};
        for (uint32_t index = run->first, end = run->end; index < end; index++)
            *times++ = timing.earliest = pg_live_time_of(&timing, stamps[index]);
    }
}

/* Times never fall, so where neither end is out of bounds it is one addition each. */
static void fill_times(const pg_batch_times *within, int64_t start, uint32_t first, uint32_t end,
                       int64_t *restrict times) {
    enum { STEP = 4 };
    const int64_t *const values = within->values, shift = within->shift, latest = PG_LATEST_TIME - start;
    size_t index = first;
    if (values && values[first] + shift >= within->floor && values[end - 1] + shift <= latest)
        for (; index + STEP <= end; index += STEP)
#pragma GCC unroll 4
            for (size_t lane = 0; lane < STEP; lane++)
                times[index + lane] = values[index + lane] + shift + start;
    for (; index < end; index++)
        times[index] = start + PG_MIN(pg_batch_time(within, (uint32_t)index), latest);
}

/* The worker's batch, with times for the packets of its runs where anything wants them. */
static pg_batch timed_batch(pg_counting_worker *self, uint32_t first, uint32_t end) {
    const pg_pipeline_desc *desc = &self->pool->desc;
    pg_batch batch = self->submission.batch;
    if (!desc->backend.conversations && !desc->backend.group_conversations &&
        (desc->totals_only || desc->consumers.count == 0))
        return batch;
    int64_t *const times = with_room(&self->times, &self->times_size, end);
    if (self->source->kind == PG_SOURCE_LIVE)
        fill_live_times(self, times + first);
    else
        fill_times(&self->submission.times, self->pool->sequencer.pass.start, first, end, times);
    batch.times = times;
    return batch;
}

static void show_consumers(pg_counting_worker *self, const pg_batch *batch, uint32_t first, uint32_t end) {
    const pg_pipeline_pass *pass = &self->pool->sequencer.pass;
    const uint64_t seen = pass->seen_packets - PG_MIN(batch->first_packet, pass->seen_packets);
    if (self->pool->desc.consumers.count == 0 || self->consumers_failed || seen >= end)
        return;
    first = PG_MAX(first, (uint32_t)seen);
    const pg_batch part = pg_batch_part(batch, first, end - first);
    pg_error error;
    self->consumers_failed =
        !pg_batch_consumers_consume(&self->pool->desc.consumers, self->number, &part, &error);
    if (self->consumers_failed)
        fail(self->pool, &error, true);
}

static void count_runs(pg_counting_worker *self) {
    const pg_admitted_run *run = self->runs.list, *const end = run + self->runs.count;
    if (!self->holding)
        self->flushed = pg_now();
    self->holding = true;
    const pg_batch batch = timed_batch(self, run->first, end[-1].end);
    show_consumers(self, &batch, run->first, end[-1].end);
    for (pg_error error; run != end && !self->back_end_failed; run++) {
        const pg_batch part = pg_batch_part(&batch, run->first, run->end - run->first);
        if (!self->pool->desc.consume)
            hand_in(self, run->segment, part.count, (pg_packed_delta){0});
        else if (!pg_counting_worker_open_back_end(self, &error) ||
                 !pg_classifier_add(self->classifier, &part, run->segment, &error))
            lose_back_end(self, &error);
    }
    self->runs.count = 0;
}

/* The kernel had no packets for this queue at `moment` of the steady clock, or is not expected to. */
static void note_empty(const pg_counting_worker *self, int64_t moment) {
    pg_sequencer *sequencer = &self->pool->sequencer;
    const pg_live_moment empty = {moment - sequencer->live_start,
                                  pg_live_moment_now(sequencer->live_start).origin};
    pthread_mutex_lock(&sequencer->lock);
    pg_live_clock_note_empty(&sequencer->live_clock, self->number, empty);
    pthread_mutex_unlock(&sequencer->lock);
}

/* The clock waits for a queue that has traffic, which therefore reports often. A quiet one sleeps for longer,
 * and lets the clock run until it is due to wake. */
static pg_read read_for_clock(pg_counting_worker *self, pg_batch *batch, int64_t wait, pg_error *error) {
    const int64_t began = pg_now();
    const bool quiet = began - self->last_packets >= QUIET && began - self->empty_at < PG_LIVE_LAG;
    if (quiet)
        note_empty(self, began + wait);
    else if (!self->draining)
        wait = PG_MIN(wait, HOLDING_WAIT);
    const pg_read result = self->source->ops->read(self->source, batch, wait, error);
    if (result == PG_READ_PACKETS) {
        self->empty_at = 0;
        self->last_packets = pg_now();
    } else if (result == PG_READ_IDLE) {
        self->empty_at = PG_MIN(pg_now(), began + wait);
        if (!quiet)
            note_empty(self, self->empty_at);
    }
    return result;
}

/* Reads up to the moment at which the input was told to end, however long a backlog from before it takes. */
static pg_read read_live(pg_counting_worker *self, pg_batch *batch, int64_t wait, pg_error *error) {
    pg_worker_pool *pool = self->pool;
    const int64_t began = pg_now();
    if (!self->draining && atomic_load(&pool->stop_stamp)) {
        wait = PG_MIN(wait, pool->stop_at - began);
        self->draining = wait <= 0;
    }
    if (self->drain_left <= 0)
        return PG_READ_END;
    const pg_read result = read_for_clock(self, batch, self->draining ? DRAIN_QUIET : wait, error);
    pg_worker_pool_check_duration(pool);
    const int64_t stop_stamp = atomic_load(&pool->stop_stamp);
    const bool any = stop_stamp && result == PG_READ_PACKETS && batch->count > 0;
    /* Stamps tell nothing once the wall clock has been set back. */
    if (self->draining && !(any && pg_stamp_now() > stop_stamp))
        self->drain_left -= pg_now() - began;
    if (self->draining && result == PG_READ_IDLE && DRAIN_LONGEST - self->drain_left >= DRAIN_QUIET)
        return PG_READ_END;
    /* Until then, another interface may have packets from before the stop. */
    if (any && batch->stamps[batch->count - 1] > stop_stamp + PG_LIVE_LAG)
        self->drain_left = 0;
    while (any && batch->count > 0 && batch->stamps[batch->count - 1] > stop_stamp)
        batch->count--;
    return result;
}

static void submit(pg_counting_worker *self, const pg_batch *batch, bool decide) {
    const pg_worker_pool *pool = self->pool;
    pg_sequencer *sequencer = &self->pool->sequencer;
    pg_submission *submission = &self->submission;
    const pg_source_kind kind = self->source->kind;
    submission->batch = *batch;
    submission->decide = decide;
    pg_sequencer_preview(sequencer, submission);
    if (batch->count && kind != PG_SOURCE_LIVE) {
        submission->summary =
            pg_clock_summarize(batch, with_room(&self->room, &self->room_size, batch->count));
        submission->source = pool->desc.seekable ? self->source->ops->mark(self->source) : NULL;
    }
    if (batch->count && kind == PG_SOURCE_STREAM) {
        submission->waited = pg_now() - self->last_packets;
        self->last_packets += submission->waited;
    }
    const bool numbered = pool->desc.queues->count > 1 && kind != PG_SOURCE_LIVE && !decide;
    pthread_mutex_lock(&sequencer->lock);
    sequencer->input_over |= self->input_over;
    pg_sequencer_submit(sequencer, submission, numbered ? batch->sequence : sequencer->submitted);
    pthread_mutex_unlock(&sequencer->lock);
    self->submitted = true;
}

/* The last worker to meet the end has the clock decide about the packets that are waiting. */
static void meet_end(pg_counting_worker *self) {
    self->input_over = true;
    pthread_mutex_lock(&self->pool->sequencer.lock);
    const bool last = --self->pool->reading == 0;
    pthread_mutex_unlock(&self->pool->sequencer.lock);
    if (last)
        submit(self, &(pg_batch){0}, true);
}

/* A pipe has one worker, so nobody else uses the clock. */
static int64_t time_to_decide(const pg_counting_worker *self) {
    const pg_sequencer *sequencer = &self->pool->sequencer;
    if (self->source->kind != PG_SOURCE_STREAM || sequencer->waiting.count == 0)
        return PG_FOREVER;
    const int64_t left = sequencer->waiting_since + LONGEST_UNDECIDED - pg_now();
    return self->pool->closing ? 0 : PG_MAX(left, 0);
}

static void lend_room(pg_counting_worker *self) {
    pg_source *source = self->source;
    pg_error error;
    if (source->room_wanted && self->classifier && !self->back_end_failed &&
        !pg_classifier_lend(self->classifier, source->room_wanted, &source->room, &error))
        lose_back_end(self, &error);
}

static pg_worker_state read_next(pg_counting_worker *self, int64_t wait) {
    pg_sequencer *sequencer = &self->pool->sequencer;
    lend_room(self);
    if (self->unsummed_count) {
        flush(self);
        lend_room(self);
    }
    const int64_t undecided = time_to_decide(self);
    wait = PG_MIN(PG_MIN(wait, undecided), self->holding ? HOLDING_WAIT : PG_FOREVER);
    pg_batch batch = {0};
    pg_error error;
    const pg_read result = self->source->kind == PG_SOURCE_LIVE
                               ? read_live(self, &batch, wait, &error)
                               : self->source->ops->read(self->source, &batch, wait, &error);
    self->source->room = NULL;
    if (result == PG_READ_FAILED)
        fail(self->pool, &error, false);
    if (result == PG_READ_FAILED || result == PG_READ_END) {
        meet_end(self);
    } else if (result == PG_READ_PACKETS) {
        submit(self, &batch, undecided == 0 && batch.count < PG_CLOCK_LOOKAHEAD);
    } else if (undecided == 0) {
        submit(self, &(pg_batch){0}, true);
    } else {
        pthread_mutex_lock(&sequencer->lock);
        if (self->holding)
            pg_sequencer_close_segments(sequencer);
        self->input_over = sequencer->hold_up == PG_HOLD_UP_END;
        pthread_mutex_unlock(&sequencer->lock);
        const bool idle = !self->holding;
        flush(self);
        return idle ? PG_WORKER_IDLE : PG_WORKER_BUSY;
    }
    return PG_WORKER_BUSY;
}

/* The wait for a turn is usually shorter than a sleep and a waking. Entered and left with the lock held. */
static void wait_for_call(pg_counting_worker *self) {
    pg_sequencer *sequencer = &self->pool->sequencer;
    pg_submission *submission = &self->submission;
    submission->holds_counts = self->holding;
    atomic_store_explicit(&submission->called, false, memory_order_relaxed);
    if (sequencer->hold_up == PG_HOLD_UP_NONE) {
        pthread_mutex_unlock(&sequencer->lock);
        for (uint32_t spin = self->pool->spins;
             spin && !atomic_load_explicit(&submission->called, memory_order_relaxed); spin--)
            PG_RELAX();
        pthread_mutex_lock(&sequencer->lock);
    }
    while (!atomic_load_explicit(&submission->called, memory_order_relaxed)) {
        pg_parallel_note_busy(false);
        pthread_cond_wait(&submission->wake, &sequencer->lock);
        pg_parallel_note_busy(true);
    }
    submission->holds_counts = false;
}

/* Once the caller has a third of the backlog that holds a file up, fewer and fewer workers read on. It then
 * has their cores, and does not lose its own to bursts of all of them. Hold the lock. */
static bool is_spare(const pg_counting_worker *self) {
    const pg_worker_pool *pool = self->pool;
    const double needed = (1 - pg_sequencer_backlog(&pool->sequencer)) * 1.5 * pool->desc.queues->count;
    return self->source->kind == PG_SOURCE_FILE && pool->sequencer.hold_up <= PG_HOLD_UP_BACKLOG &&
           self->number >= PG_MAX(needed, 1);
}

static void rest(pg_counting_worker *self) {
    flush(self);
    pg_parallel_note_busy(false);
    pg_sleep(REST);
    pg_parallel_note_busy(true);
    pthread_mutex_lock(&self->pool->sequencer.lock);
    self->spare = is_spare(self);
    pthread_mutex_unlock(&self->pool->sequencer.lock);
}

static pg_worker_state count_submitted(pg_counting_worker *self, bool may_block) {
    pg_sequencer *sequencer = &self->pool->sequencer;
    pg_submission *submission = &self->submission;
    pthread_mutex_lock(&sequencer->lock);
    while (may_block && !submission->runs.count && !submission->released &&
           !(self->holding && sequencer->hold_up != PG_HOLD_UP_NONE))
        wait_for_call(self);
    const pg_run_list emptied = self->runs;
    self->runs = submission->runs;
    submission->runs = emptied;
    const bool released = submission->released;
    const pg_hold_up hold_up = sequencer->hold_up;
    self->spare = released && is_spare(self);
    pthread_mutex_unlock(&sequencer->lock);

    const bool busy = self->runs.count || self->holding || released;
    if (self->runs.count)
        count_runs(self);
    if (hold_up != PG_HOLD_UP_NONE || self->unsummed_count ||
        pg_now() - self->flushed >= sequencer->longest_open)
        flush(self);
    if (released) {
        self->submitted = false;
        self->input_over |= hold_up == PG_HOLD_UP_END;
        pg_packet_copy_clear(&submission->joined);
        free(submission->source);
        submission->source = NULL;
    }
    return busy ? PG_WORKER_BUSY : PG_WORKER_HELD_UP;
}

/* It may have been closed after its last part came, and the caller has a backlog to see to. Hold the lock. */
static void sum_last_segment(pg_worker_pool *pool) {
    pg_sequencer *sequencer = &pool->sequencer;
    pg_pending_segment *last = pg_sequencer_segment(sequencer, sequencer->end_segment - 1);
    if (sequencer->first_segment == sequencer->end_segment || !pg_segment_is_complete(last))
        return;
    last->state = PG_SEGMENT_SUMMING;
    sum_segment(pool, sequencer->end_segment - 1, (pg_packed_delta){0});
}

pg_worker_state pg_counting_worker_step(pg_counting_worker *self, int64_t wait, bool may_block) {
    if (self->finished)
        return PG_WORKER_FINISHED;
    atomic_store_explicit(&self->heartbeat, pg_now(), memory_order_relaxed);
    while (self->spare)
        rest(self);
    const pg_worker_state state =
        self->submitted || self->input_over ? PG_WORKER_BUSY : read_next(self, wait);
    if (self->submitted)
        return count_submitted(self, may_block);
    if (!self->input_over)
        return state;
    flush(self);
    self->finished = true;
    pthread_mutex_lock(&self->pool->sequencer.lock);
    sum_last_segment(self->pool);
    self->pool->running--;
    pthread_cond_signal(&self->pool->sequencer.progress);
    pthread_mutex_unlock(&self->pool->sequencer.lock);
    return PG_WORKER_FINISHED;
}
