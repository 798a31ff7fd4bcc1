#include "schedule.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "portglow/base/parallel.h"
#include "portglow/base/ticket_lock.h"

enum {
    TICKS_A_SECOND = PG_SECOND / PG_TICK,
    LONGEST_GAP = 120,  /* empty seconds that are judged; the rest of a longer gap was not watched */
    SHARED_FLAGS = 8192 /* of samples; fewer are not worth a second thread */
};

struct pg_schedule {
    pg_schedule_taker *take;
    void *context;
    bool started;
    int64_t next_tick;
    pg_schedule_step *steps;
    uint32_t count, room;
    const pg_flow *taken_list; /* of the last second that was taken */

    pg_ticket_lock following; /* guards the rest, and the flows of steps that are not yet followed */
    pg_flows *flows;
    atomic_uint followed; /* steps; anyone may read it */
};

pg_schedule *pg_schedule_create(bool dense, pg_schedule_taker *take, void *context) {
    pg_schedule *self = pg_alloc(1, sizeof *self);
    *self = (pg_schedule){
        .take = take, .context = context, .following = PG_TICKET_LOCK_FREE, .flows = pg_flows_create(dense)};
    return self;
}

void pg_schedule_destroy(pg_schedule *self) {
    pg_flows_destroy(self->flows);
    free((void *)self->taken_list);
    free(self->steps);
    free(self);
}

static void plan(pg_schedule *self, pg_schedule_action action, const pg_tick *tick) {
    if (self->count == self->room)
        self->steps = pg_realloc(self->steps, self->room = 2 * self->room + 16, sizeof *self->steps);
    self->steps[self->count++] =
        (pg_schedule_step){.action = action, .tick = tick, .end_tick = self->next_tick};
}

static void plan_end(pg_schedule *self) {
    if (self->started)
        plan(self, PG_SCHEDULE_LAST_SECOND, NULL);
    plan(self, PG_SCHEDULE_END, NULL);
    self->started = false;
}

static void plan_empty_seconds(pg_schedule *self, int64_t until_tick) {
    for (uint32_t passed = 0; self->next_tick / TICKS_A_SECOND < until_tick / TICKS_A_SECOND; passed++) {
        if (passed > LONGEST_GAP) {
            plan_end(self);
            return;
        }
        self->next_tick = (self->next_tick / TICKS_A_SECOND + 1) * TICKS_A_SECOND;
        plan(self, PG_SCHEDULE_SECOND, NULL);
    }
}

static void plan_tick(pg_schedule *self, const pg_tick *tick) {
    if (self->started && tick->after_seek)
        plan_end(self);
    else if (self->started)
        plan_empty_seconds(self, tick->tick);
    self->started = true;
    self->next_tick = tick->tick + 1;
    plan(self, PG_SCHEDULE_TICK, tick);
    if (self->next_tick % TICKS_A_SECOND == 0)
        plan(self, PG_SCHEDULE_SECOND, NULL);
}

static bool is_second(const pg_schedule_step *step) {
    return step->action == PG_SCHEDULE_SECOND || step->action == PG_SCHEDULE_LAST_SECOND;
}

/* Follows the flows through the steps before `end`, or up to the first second among them. */
static void follow_some(pg_schedule *self, uint32_t end) {
    pg_ticket_lock_take(&self->following);
    for (bool judged = false; !judged && self->followed < end; self->followed++) {
        pg_schedule_step *const step = &self->steps[self->followed];
        judged = is_second(step);
        if (judged)
            step->flows =
                pg_flows_judge(self->flows, step->end_tick, step->action == PG_SCHEDULE_LAST_SECOND);
        else if (step->action == PG_SCHEDULE_TICK)
            pg_flows_add(self->flows, step->tick);
    }
    pg_ticket_lock_release(&self->following);
}

static void follow(pg_schedule *self, uint32_t end) {
    while (self->followed < end)
        follow_some(self, end);
}

/* The taker follows the flows itself where the other thread has not yet. */
static void take_or_follow(void *context, uint32_t job) {
    pg_schedule *self = context;
    for (uint32_t at = 0; job == 0 && at < self->count; at++) {
        const pg_schedule_step *const step = &self->steps[at];
        if (!is_second(step)) {
            self->take(self->context, step);
            continue;
        }
        follow(self, at + 1);
        self->take(self->context, step);
        free((void *)self->taken_list);
        self->taken_list = step->flows.list;
    }
    follow(self, self->count);
}

static void run(pg_schedule *self, bool shared) {
    pg_parallel_for(2, shared, take_or_follow, self);
    self->followed = self->count = 0;
}

void pg_schedule_add(pg_schedule *self, const pg_tick *ticks, uint32_t count) {
    uint64_t flags = 0;
    for (const pg_tick *tick = ticks; tick != ticks + count; tick++) {
        plan_tick(self, tick);
        for (uint32_t at = 0; at < tick->samples.count; at++)
            flags += tick->samples.list[at]->flags_count;
    }
    run(self, flags >= SHARED_FLAGS);
}

void pg_schedule_end_stretch(pg_schedule *self) {
    plan_end(self);
    run(self, false);
}
