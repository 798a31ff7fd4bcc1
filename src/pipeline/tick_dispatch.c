#include "portglow/pipeline/tick_dispatch.h"

#include <stdlib.h>
#include <string.h>

#include "drop_log.h"
#include "open_tick.h"
#include "portglow/base/task.h"
#include "portglow/store/conversation_history.h"
#include "unheard_ticks.h"

enum {
    /* Of longer runs of empty ticks the listener hears the last alone. Live ones are so long only after the
     * process was stopped. */
    MOST_EMPTY_TICKS = 20,
    MOST_EMPTY_LIVE_TICKS = 36000,
    SHARED_ENTRIES = 16384 /* fewer are not worth a second thread */
};

/* Segments that are each a whole tick. The listener hears of them while the store takes the next. */
typedef struct whole_ticks {
    int64_t first; /* tick, which may be an empty one before them */
    uint32_t count;
    const pg_segment *list[PG_STEP_SEGMENTS];
} whole_ticks;

struct pg_tick_dispatch {
    pg_tick_dispatch_desc desc;
    pg_task listening; /* works on all the rest */
    whole_ticks telling;
    int64_t furthest;         /* the first tick past all that were played */
    pg_unheard_ticks unheard; /* by the listener */
    int64_t heard_to;         /* the tick after the last one that it heard of */
    bool jumped;              /* the next one does not follow from that */
    pg_drop_log drops;
    pg_open_tick open;
    pg_counter_update *sorted;
    bool more_promised;    /* by the last tick that it heard of */
    uint32_t queued_count; /* ticks that it is about to hear of */
    pg_tick queued[PG_STEP_SEGMENTS];
};

static const pg_model *present_of(const pg_tick_dispatch *self) {
    return pg_store_present(self->desc.store);
}

static int64_t present_tick(const pg_tick_dispatch *self) {
    return pg_model_time(present_of(self)) / PG_TICK;
}

static void tell_whole_ticks(void *context);

/* Until it has been told, and no longer reads any segment. */
static void wait_for_listener(pg_tick_dispatch *self) {
    pg_task_collect(&self->listening, true);
}

static void let_listener_finish(pg_tick_dispatch *self) {
    wait_for_listener(self);
    if (self->more_promised)
        self->desc.listener(self->desc.context, self->queued, 0);
    self->more_promised = false;
}

pg_tick_dispatch *pg_tick_dispatch_create(const pg_tick_dispatch_desc *desc) {
    pg_tick_dispatch *self = pg_alloc(1, sizeof *self);
    self->desc = *desc;
    self->furthest = self->heard_to = present_tick(self);
    self->unheard = pg_unheard_ticks_from(self->furthest);
    self->sorted = pg_alloc(PG_KEYS, sizeof *self->sorted);
    pg_task_init(&self->listening, tell_whole_ticks, self);
    return self;
}

void pg_tick_dispatch_destroy(pg_tick_dispatch *self) {
    if (!self)
        return;
    pg_worker_stop(&self->listening.worker);
    free(self->drops.readings);
    pg_open_tick_clear(&self->open);
    free(self->sorted);
    free(self);
}

static void tell_queued(pg_tick_dispatch *self) {
    if (!self->desc.listener || self->queued_count == 0)
        return;
    self->more_promised = self->desc.background;
    self->desc.listener(self->desc.context, self->queued, self->queued_count);
    self->queued_count = 0;
}

static void queue(pg_tick_dispatch *self, int64_t tick, pg_delta delta, pg_tick_samples samples,
                  int64_t origin) {
    if (self->queued_count == PG_COUNT(self->queued))
        tell_queued(self);
    const uint64_t dropped = pg_drop_log_take(&self->drops, (tick + 1) * PG_TICK);
    self->queued[self->queued_count++] = (pg_tick){tick,
                                                   pg_stamp_sum(origin, tick * PG_TICK),
                                                   delta,
                                                   dropped,
                                                   self->jumped,
                                                   samples,
                                                   self->desc.background};
    self->jumped = false;
}

static pg_tick_samples samples_of(pg_tick_dispatch *self, int64_t tick, const pg_segment *whole) {
    return whole ? (pg_tick_samples){(const pg_conversation_sample *const *)&whole->sample,
                                     whole->sample != NULL}
                 : pg_open_tick_samples(&self->open, tick);
}

/* Queues these ticks, unless they have been played before. Only the first has packets. Unless it is a
 * `whole` segment, its samples are the open tick's. */
static void end_ticks(pg_tick_dispatch *self, pg_ticks ticks, pg_delta sorted, const pg_segment *whole,
                      int64_t origin) {
    if (ticks.first >= ticks.end)
        return;
    if (ticks.first >= self->furthest)
        pg_timeline_add(self->desc.timeline, ticks.first - self->desc.timeline_start / PG_TICK,
                        pg_delta_total(sorted));
    self->furthest = PG_MAX(self->furthest, ticks.end);
    for (pg_ticks run; self->desc.listener && pg_unheard_ticks_take(&self->unheard, ticks, &run);) {
        self->jumped |= run.first != self->heard_to;
        self->heard_to = run.end;
        if (run.first == ticks.first)
            queue(self, run.first++, sorted, samples_of(self, ticks.first, whole), origin);
        if (run.end - run.first > (self->desc.live ? MOST_EMPTY_LIVE_TICKS : MOST_EMPTY_TICKS))
            run.first = run.end - 1;
        while (run.first < run.end)
            queue(self, run.first++, (pg_delta){0}, (pg_tick_samples){0}, origin);
    }
    if (whole)
        return;
    tell_queued(self);
    pg_open_tick_clear(&self->open);
}

/* The store's present tick, and the empty ones up to `end`. */
static void end_present_tick(pg_tick_dispatch *self, int64_t end) {
    pg_delta delta = pg_model_present_tick(present_of(self));
    if (end <= present_tick(self))
        return;
    wait_for_listener(self);
    pg_delta_sort(delta, self->sorted);
    delta.entries = self->sorted;
    end_ticks(self, (pg_ticks){present_tick(self), end}, delta, NULL, pg_store_origin(self->desc.store));
}

static void tell_whole_ticks(void *context) {
    pg_tick_dispatch *self = context;
    const whole_ticks *ticks = &self->telling;
    end_ticks(self, (pg_ticks){ticks->first, ticks->list[0]->tick}, (pg_delta){0}, NULL,
              ticks->list[0]->origin);
    for (uint32_t index = 0; index < ticks->count; index++) {
        const pg_segment *segment = ticks->list[index];
        const int64_t end = index + 1 < ticks->count ? ticks->list[index + 1]->tick : segment->tick + 1;
        end_ticks(self, (pg_ticks){segment->tick, end}, segment->delta, segment, segment->origin);
    }
    tell_queued(self);
    pg_open_tick_clear(&self->open);
}

/* Before the counters, since readers look no further into history than the model's time. */
static void add_conversations(const pg_tick_dispatch *self, const pg_segment *segment) {
    pg_conversation_history *history = pg_model_conversations(present_of(self));
    pg_conversation_history_note_origin(history, segment->origin);
    if (segment->summary)
        pg_conversation_history_add_summary(history, segment->tick, segment->summary);
    for (uint32_t part = 0; part < segment->conversation_parts; part++)
        pg_conversation_history_add(history, segment->tick, &segment->conversations[part]);
}

static void add_whole_ticks(pg_tick_dispatch *self, const pg_segment *const *segments, uint32_t count) {
    if (pg_model_present_tick(present_of(self)).count)
        end_present_tick(self, present_tick(self) + 1);
    const int64_t first = present_tick(self) + (pg_model_present_tick(present_of(self)).count > 0);
    pg_whole_tick ticks[PG_STEP_SEGMENTS];
    uint64_t entries = 0;
    for (uint32_t index = 0; index < count; index++) {
        ticks[index] = (pg_whole_tick){segments[index]->delta, segments[index]->bucket};
        entries += ticks[index].delta.count;
        add_conversations(self, segments[index]);
    }
    pg_store_add_ticks(self->desc.store, ticks, count);

    wait_for_listener(self);
    self->telling.first = first;
    self->telling.count = count;
    memcpy(self->telling.list, segments, count * sizeof(const pg_segment *));
    if (self->desc.listener && self->desc.background && entries >= SHARED_ENTRIES)
        pg_task_start(&self->listening);
    else
        tell_whole_ticks(self);
}

/* The store may be ahead of a pipe's packets, which then count in its present tick. */
static bool can_take_whole(const pg_tick_dispatch *self, const pg_segment *segment) {
    const bool begun = pg_model_present_tick(present_of(self)).count > 0;
    return segment->bucket && segment->tick >= present_tick(self) + begun;
}

void pg_tick_dispatch_consume(void *context, const pg_segment *const *segments, uint32_t count) {
    pg_tick_dispatch *self = context;
    pg_store *store = self->desc.store;
    bool any_whole = false;
    for (uint32_t done = 0, end = 0; done < count; done = end) {
        if (!pg_store_origin(store))
            pg_store_set_origin(store, segments[done]->origin);
        while (end < count && can_take_whole(self, segments[end]))
            end++;
        if (end > done) {
            add_whole_ticks(self, segments + done, end - done);
            any_whole = true;
        } else {
            end_present_tick(self, segments[done]->tick);
            add_conversations(self, segments[done]);
            pg_store_add(store, segments[done]->tick, segments[end++]->delta);
            if (self->desc.listener) {
                wait_for_listener(self);
                pg_open_tick_add(&self->open, present_tick(self), segments[done]);
            }
        }
        pg_store_set_origin(store, segments[end - 1]->origin);
    }
    if (count == 0)
        let_listener_finish(self);
    else if (!any_whole)
        wait_for_listener(self); /* which may still be reading the last call's segments */
}

void pg_tick_dispatch_note_drops(pg_tick_dispatch *self, int64_t time, uint64_t total) {
    wait_for_listener(self);
    if (self->desc.listener)
        pg_drop_log_add(&self->drops, (pg_drop_reading){time, total});
}

void pg_tick_dispatch_advance(pg_tick_dispatch *self, int64_t time) {
    if (time <= pg_model_time(present_of(self)))
        return;
    if (time / PG_TICK > present_tick(self)) {
        end_present_tick(self, time / PG_TICK);
        let_listener_finish(self);
    }
    pg_store_advance(self->desc.store, time);
}

void pg_tick_dispatch_finish(pg_tick_dispatch *self) {
    wait_for_listener(self);
    if (pg_model_time(present_of(self)) % PG_TICK || pg_model_present_tick(present_of(self)).count)
        end_present_tick(self, present_tick(self) + 1);
    let_listener_finish(self);
}

void pg_tick_dispatch_end_input(pg_tick_dispatch *self) {
    pg_tick_dispatch_finish(self);
    const pg_ticks later = {present_tick(self), PG_LATEST_TIME / PG_TICK + 1};
    for (pg_ticks run; pg_unheard_ticks_take(&self->unheard, later, &run);)
        continue;
}

void pg_tick_dispatch_begin_pass(pg_tick_dispatch *self, int64_t start, bool afresh) {
    wait_for_listener(self);
    self->desc.timeline_start = start;
    self->jumped |= afresh;
}
