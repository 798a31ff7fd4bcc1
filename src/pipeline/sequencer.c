#include "sequencer.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_READY_WEIGHT = 1200000, /* some 29 MB */
    MOST_PART_ENTRIES = 2000000  /* that one segment gathers: 24 MB */
};

static void call(pg_submission *submission) {
    atomic_store_explicit(&submission->called, true, memory_order_relaxed);
    pthread_cond_signal(&submission->wake);
}

static void choose_handshakes(pg_sequencer *self, const pg_input_position *position) {
    pg_handshakes *const old = self->handshakes;
    self->handshakes = position                ? pg_handshakes_retain(position->resume->handshakes)
                       : old && self->seekable ? pg_handshakes_retain(old)
                                               : pg_handshakes_create(PG_MOST_HANDSHAKES, self->seekable);
    pg_handshakes_release(old);
}

void pg_sequencer_restart(pg_sequencer *self, const pg_input_position *position, pg_buffer_pool *pool) {
    while (self->first_segment < self->end_segment)
        pg_segment_free(pg_sequencer_segment(self, self->first_segment++), pool);
    self->first_open = self->end_segment;
    pg_packet_copy_clear(&self->waiting);
    pg_resume_point_release(self->resume);
    memset(&self->clock, 0, offsetof(pg_clock, interfaces));
    self->submitted = self->timed = self->released = self->timed_packets = self->ready_weight = 0;
    self->resume = NULL;
    self->admitted = (pg_pipeline_progress){.next_time = PG_FOREVER};
    self->until = self->live_start ? PG_FOREVER : 0;
    self->paused = self->input_over = false;
    self->hold_up = PG_HOLD_UP_NONE;
    choose_handshakes(self, position);
    if (!position)
        return;
    self->resume = pg_resume_point_retain(position->resume);
    memcpy(&self->clock, &self->resume->clock, pg_clock_size(&self->resume->clock));
    self->waiting = pg_packet_copy_clone(&self->resume->waiting);
    self->timed_packets = self->resume->packets;
    self->admitted = position->progress;
}

int64_t pg_sequencer_advance_live(pg_sequencer *self) {
    pg_live_clock_advance(&self->live_clock, pg_now() - self->live_start);
    int64_t time = self->live_clock.time;
    for (uint64_t number = self->first_segment; number < self->end_segment; number++)
        time = PG_MIN(time, pg_sequencer_segment(self, number)->first_time);
    return PG_MIN(PG_MAX(time, self->live_clock.forced), self->live_end);
}

static void time_live(pg_sequencer *self, pg_submission *next) {
    const pg_live_moment now = pg_live_moment_now(self->live_start);
    next->times = (pg_batch_times){.floor = now.time, .origin = now.origin};
    if (next->batch.count)
        next->live = pg_live_clock_begin_batch(&self->live_clock, next->queue,
                                               next->batch.stamps[next->batch.count - 1], now);
    if (!self->clock.running)
        self->clock.first_stamp = now.origin;
    self->clock.running = true;
}

/* Of the batch's next packet to be admitted. The live clock may have moved on while the batch was held up. */
static int64_t next_time(const pg_sequencer *self, pg_submission *head) {
    if (!self->live_start)
        return pg_batch_time(&head->times, head->admitted);
    head->live.earliest = PG_MIN(PG_MAX(head->live.earliest, self->live_clock.time), self->live_end);
    head->live.latest = PG_MIN(head->live.latest, self->live_end);
    return head->live.earliest = pg_live_time_of(&head->live, head->batch.stamps[head->admitted]);
}

static int64_t time_at(const pg_sequencer *self, const pg_submission *head, uint32_t packet) {
    return self->live_start ? pg_live_time_of(&head->live, head->batch.stamps[packet])
                            : pg_batch_time(&head->times, packet);
}

/* A pipe that was silent for as long as its stamps say has no more to explain. */
static bool waited_out_step(const pg_sequencer *self, const pg_submission *next) {
    return next->waited >= PG_SECOND && next->batch.count > 0 && self->waiting.count == 0 &&
           pg_stamp_sum(*next->batch.stamps, -self->clock.origin) <=
               self->clock.time + next->waited + PG_SECOND;
}

void pg_sequencer_preview(const pg_sequencer *self, pg_submission *submission) {
    pg_batch batch = submission->batch;
    submission->tcp.for_names = false;
    for (uint32_t at = 0; at < self->consumers->count; at++)
        submission->tcp.for_names |= self->consumers->list[at].preview != NULL;
    pg_tcp_packets_list(&submission->tcp, &batch, self->tunnels, self->rules);
    batch.kinds = submission->tcp.kinds;
    pg_batch_consumers_preview(self->consumers, submission->queue, &batch);
}

static void time_each(pg_sequencer *self, pg_submission *next) {
    pg_batch *batch = &next->batch;
    pg_clock_input input = {.batch = batch, .last = next->decide || waited_out_step(self, next)};
    const uint32_t waiting = self->waiting.count;
    if (waiting) {
        const pg_batch own = *batch;
        next->joined = self->waiting;
        self->waiting = (pg_packet_copy){0};
        pg_packet_copy_append(&next->joined, &own, NULL, 0);
        *batch = pg_packet_copy_batch(&next->joined);
        batch->file = own.file;
        batch->overlap_start = own.overlap_start;
        input.files = next->joined.files;
        pg_sequencer_preview(self, next);
    }
    if (batch->count > next->each_room) {
        next->each_room = batch->count;
        next->each_time = pg_realloc(next->each_time, batch->count, sizeof(int64_t));
        next->each_origin = pg_realloc(next->each_origin, batch->count, sizeof(int64_t));
    }
    const uint32_t timed = pg_clock_time_each(&self->clock, &input, next->each_time, next->each_origin);
    pg_packet_copy_append(&self->waiting, batch, input.files, timed);
    if (timed >= waiting)
        self->waiting_since = pg_now();
    batch->count = timed;
    next->times = (pg_batch_times){.values = next->each_time, .origins = next->each_origin};
}

static void time_batch(pg_sequencer *self, pg_submission *next) {
    if (next->source) {
        pg_resume_point_release(self->resume);
        self->resume = pg_resume_point_create(next->source, &self->clock, &self->waiting, self->timed_packets,
                                              self->handshakes);
        next->source = NULL;
    }
    next->resume = pg_resume_point_retain(self->resume);
    if (self->live_start)
        time_live(self, next);
    else if (self->waiting.count ? next->batch.count || next->decide
                                 : next->batch.count && !pg_clock_time_regular(&self->clock, &next->batch,
                                                                               &next->summary, &next->times))
        time_each(self, next);
    next->batch.first_packet = self->timed_packets;
    self->timed_packets += next->batch.count;
    pg_handshakes_mark(self->handshakes, &next->tcp, &next->batch, &next->times);
    /* After a seek, the packets before the position are passed over. */
    const uint64_t passed = self->admitted.packets - PG_MIN(next->batch.first_packet, self->admitted.packets);
    next->admitted = (uint32_t)PG_MIN(passed, next->batch.count);
}

static pg_pending_segment *oldest_open(pg_sequencer *self) {
    return self->first_open < self->end_segment ? pg_sequencer_segment(self, self->first_open) : NULL;
}

static void close_oldest(pg_sequencer *self) {
    pg_pending_segment *open = pg_sequencer_segment(self, self->first_open++);
    open->state = PG_SEGMENT_CLOSED;
    if (open->uncounted == 0)
        pthread_cond_signal(&self->progress);
}

void pg_sequencer_close_segments(pg_sequencer *self) {
    while (oldest_open(self))
        close_oldest(self);
}

/* A live segment costs the caller much the same whatever its length, so one that is behind gets longer ones.
 */
static void close_due(pg_sequencer *self, int64_t now) {
    const bool behind = self->live_start && pg_sequencer_backlog(self) >= 0.25;
    const int64_t longest = behind ? PG_TICK : self->longest_open;
    for (const pg_pending_segment *open;
         (open = oldest_open(self)) &&
         (now - open->opened >= longest || open->part_entries >= MOST_PART_ENTRIES);)
        close_oldest(self);
}

static int64_t tick_of(const pg_sequencer *self, int64_t time) {
    return self->totals_only ? 0 : pg_time_sum(self->pass.start, time) / PG_TICK;
}

/* The number of the one for a packet at `time`. Live queues pass the end of a tick at different moments, so
 * there each tick may have a segment open. */
static uint64_t segment_for(pg_sequencer *self, int64_t time, int64_t now) {
    const int64_t tick = tick_of(self, time);
    for (uint64_t number = self->end_segment; number-- > self->first_open;)
        if (pg_sequencer_segment(self, number)->result.tick == tick)
            return number;
    if (!self->live_start && oldest_open(self)) {
        oldest_open(self)->ends_tick = true;
        close_oldest(self);
    }
    const bool first = !self->admitted.packets || tick_of(self, self->admitted.last_time) < tick;
    *pg_sequencer_segment(self, self->end_segment) =
        (pg_pending_segment){.result.tick = tick,
                             .starts_tick = first && !self->live_start, /* whose ticks may come again */
                             .first_time = time,
                             .opened = now};
    return self->end_segment++;
}

/* The first of the batch's packets still to be admitted that is at `time` or later. The next is before it. */
static uint32_t first_at(const pg_sequencer *self, const pg_submission *head, int64_t time) {
    uint32_t low = head->admitted + 1, high = head->batch.count;
    if (time_at(self, head, high - 1) < time)
        return high;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (time_at(self, head, middle) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t origin_at(const pg_submission *head, uint32_t packet) {
    return head->times.origins ? head->times.origins[packet] : head->times.origin;
}

static bool is_used_up(const pg_sequencer *self) {
    return self->pass.most_packets && self->admitted.packets >= self->pass.most_packets;
}

static void note_live_run(pg_sequencer *self, pg_submission *head, pg_pending_segment *segment,
                          const pg_admitted_run *run) {
    segment->first_time = PG_MIN(segment->first_time, run->first_time);
    segment->last_time = PG_MAX(segment->last_time, run->last_time);
    segment->packets += run->end - run->first;
    pg_live_clock_note_packets(&self->live_clock, head->queue, run->last_time);
    self->clock.furthest = self->admitted.last_time;
    if (is_used_up(self))
        self->live_end = self->admitted.last_time;
}

static void admit_run(pg_sequencer *self, pg_submission *head, int64_t time, int64_t now) {
    const uint64_t number = segment_for(self, time, now);
    pg_pending_segment *segment = pg_sequencer_segment(self, number);
    const int64_t tick_end = (segment->result.tick + 1) * PG_TICK - self->pass.start;
    uint32_t end =
        self->totals_only ? head->batch.count : first_at(self, head, PG_MIN(self->until, tick_end));
    if (self->pass.most_packets)
        end = (uint32_t)PG_MIN(end, self->pass.most_packets - head->batch.first_packet);

    pg_run_list *runs = &head->runs;
    if (runs->count == runs->room)
        runs->list = pg_realloc(runs->list, runs->room = 2 * runs->room + 16, sizeof *runs->list);
    const pg_admitted_run run = {number, head->admitted, end, time, time_at(self, head, end - 1)};
    runs->list[runs->count++] = run;
    segment->uncounted += end - head->admitted;
    head->admitted = end;

    const int64_t last_time = PG_MAX(run.last_time, self->clock.furthest);
    self->admitted = (pg_pipeline_progress){
        .packets = head->batch.first_packet + end,
        .last_time = last_time,
        .next_time = PG_FOREVER,
        .services_estimated = !pg_handshakes_had_room(self->handshakes, head->batch.first_packet + end),
        .origin = origin_at(head, end - 1),
        .first_stamp = self->clock.first_stamp,
        .file = head->joined.count ? head->joined.files[end - 1] : head->batch.file};
    segment->result.origin = pg_stamp_sum(self->admitted.origin, -self->pass.start);
    segment->end.progress = self->admitted;
    if (segment->end.resume != head->resume) {
        pg_resume_point_release(segment->end.resume);
        segment->end.resume = pg_resume_point_retain(head->resume);
    }
    if (self->live_start)
        note_live_run(self, head, segment, &run);
}

double pg_sequencer_backlog(const pg_sequencer *self) {
    return PG_MAX((double)(self->end_segment - self->first_segment) / PG_MOST_SEGMENTS,
                  (double)self->ready_weight / MOST_READY_WEIGHT);
}

/* Once held up it waits until half is gone, since every hold-up makes the workers hand in part of a tick. */
static bool has_backlog(const pg_sequencer *self) {
    return pg_sequencer_backlog(self) >= (self->hold_up == PG_HOLD_UP_BACKLOG ? 0.5 : 1);
}

/* As much of the batch as may be. */
static pg_hold_up admit_batch(pg_sequencer *self, pg_submission *head, int64_t now) {
    while (head->admitted < head->batch.count && !is_used_up(self)) {
        const int64_t time = self->admitted.next_time = next_time(self, head);
        if (self->admitted.packets == 0)
            self->admitted.origin = origin_at(head, head->admitted);
        if (self->paused)
            return PG_HOLD_UP_PAUSE;
        if (time >= self->until)
            return PG_HOLD_UP_UNTIL;
        if (has_backlog(self))
            return PG_HOLD_UP_BACKLOG;
        admit_run(self, head, time, now);
    }
    return PG_HOLD_UP_NONE;
}

static void release(pg_sequencer *self, uint64_t sequence) {
    pg_submission *done = self->queue[sequence % PG_MOST_WORKERS];
    self->queue[sequence % PG_MOST_WORKERS] = NULL;
    pg_resume_point_release(done->resume);
    done->resume = NULL;
    done->released = true;
    call(done);
}

static void set_hold_up(pg_sequencer *self, pg_hold_up hold_up) {
    const bool changed = hold_up != self->hold_up;
    self->hold_up = hold_up;
    if (hold_up > PG_HOLD_UP_BACKLOG)
        pg_sequencer_close_segments(self);
    if (!changed || hold_up == PG_HOLD_UP_NONE)
        return;
    for (uint32_t place = 0; place < PG_MOST_WORKERS; place++)
        if (self->queue[place] && self->queue[place]->holds_counts)
            call(self->queue[place]);
    pthread_cond_signal(&self->progress);
}

void pg_sequencer_end(pg_sequencer *self) {
    set_hold_up(self, PG_HOLD_UP_END);
    for (uint32_t place = 0; place < PG_MOST_WORKERS; place++)
        if (self->queue[place])
            release(self, place);
}

void pg_sequencer_admit(pg_sequencer *self) {
    if (self->hold_up == PG_HOLD_UP_END)
        return;
    const int64_t now = pg_now();
    close_due(self, now);

    pg_hold_up hold_up = PG_HOLD_UP_NONE;
    while (hold_up == PG_HOLD_UP_NONE && self->released < self->timed && !is_used_up(self)) {
        pg_submission *head = self->queue[self->released % PG_MOST_WORKERS];
        hold_up = admit_batch(self, head, now);
        if (hold_up == PG_HOLD_UP_NONE)
            release(self, self->released++);
        else if (head->runs.count)
            call(head);
    }
    if (!is_used_up(self) && !(self->input_over && self->released == self->submitted)) {
        set_hold_up(self, self->paused ? PG_HOLD_UP_PAUSE : hold_up);
        return;
    }
    if (oldest_open(self))
        oldest_open(self)->ends_input = true;
    pg_sequencer_end(self);
}

void pg_sequencer_submit(pg_sequencer *self, pg_submission *submission, uint64_t sequence) {
    submission->released = self->hold_up == PG_HOLD_UP_END;
    if (submission->released)
        return;
    self->submitted++;
    self->queue[sequence % PG_MOST_WORKERS] = submission;
    for (pg_submission *next;
         self->timed < self->submitted && (next = self->queue[self->timed % PG_MOST_WORKERS]); self->timed++)
        time_batch(self, next);
    pg_sequencer_admit(self);
}
