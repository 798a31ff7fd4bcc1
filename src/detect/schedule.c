#include "schedule.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "portglow/base/parallel.h"
#include "portglow/base/ticket_lock.h"
#include "second_sum.h"

enum {
    TICKS_A_SECOND = PG_SECOND / PG_TICK,
    LONGEST_GAP = 120, /* empty seconds that are judged; the rest of a longer gap was not watched */
    SHARED_TICKS = 20, /* with fewer of either, other threads could not get far enough ahead */
    SHARED_ENTRIES = 32768,
    IDLE_BUFFER_BYTES = 14 << 20
};

/* Work on the steps, in their order, that any thread may go on with. */
typedef struct stage {
    void (*prepare)(pg_schedule *schedule, pg_schedule_step *step);
    pg_ticket_lock lock; /* guards what that works on */
    atomic_uint done;    /* steps */
} stage;

struct pg_schedule {
    pg_schedule_taker *take;
    void *context;
    bool started;
    int64_t next_tick;
    pg_schedule_step *steps;
    uint32_t count, room;
    pg_buffer_pool *buffers;
    pg_judged_flows taken_flows; /* of the last second that was taken */
    pg_second_sum *sum;
    pg_flows *flows;
    stage stages[2];
};

static bool is_second(const pg_schedule_step *step) {
    return step->action == PG_SCHEDULE_SECOND || step->action == PG_SCHEDULE_LAST_SECOND;
}

static void prepare_sum(pg_schedule *self, pg_schedule_step *step) {
    if (is_second(step))
        step->sum = pg_second_sum_take(self->sum, self->buffers);
    else if (step->action == PG_SCHEDULE_TICK)
        pg_second_sum_add(self->sum, step->tick->delta);
}

static void prepare_flows(pg_schedule *self, pg_schedule_step *step) {
    if (is_second(step))
        step->flows = pg_flows_judge(self->flows, step->end_tick, step->action == PG_SCHEDULE_LAST_SECOND,
                                     self->buffers);
    else if (step->action == PG_SCHEDULE_TICK)
        pg_flows_add(self->flows, step->tick);
}

pg_schedule *pg_schedule_create(bool dense, pg_schedule_taker *take, void *context) {
    pg_schedule *self = pg_alloc(1, sizeof *self);
    *self = (pg_schedule){.take = take,
                          .context = context,
                          .buffers = pg_buffer_pool_create(dense ? IDLE_BUFFER_BYTES : 0),
                          .sum = pg_second_sum_create(dense),
                          .flows = pg_flows_create(dense),
                          .stages = {{.prepare = prepare_sum, .lock = PG_TICKET_LOCK_FREE},
                                     {.prepare = prepare_flows, .lock = PG_TICKET_LOCK_FREE}}};
    return self;
}

static void set_taken_flows(pg_schedule *self, pg_judged_flows flows) {
    pg_buffer_pool_give_back(self->buffers, (void *)self->taken_flows.list,
                             self->taken_flows.count * sizeof(pg_flow));
    self->taken_flows = flows;
}

void pg_schedule_destroy(pg_schedule *self) {
    pg_flows_destroy(self->flows);
    free(self->sum);
    set_taken_flows(self, (pg_judged_flows){0});
    pg_buffer_pool_destroy(self->buffers);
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

/* Through the steps before `end`. It lets go after each second, for which the taker may be waiting. */
static void prepare(pg_schedule *self, stage *work, uint32_t end) {
    while (work->done < end) {
        pg_ticket_lock_take(&work->lock);
        for (bool paused = false; !paused && work->done < end; work->done++) {
            paused = is_second(&self->steps[work->done]);
            work->prepare(self, &self->steps[work->done]);
        }
        pg_ticket_lock_release(&work->lock);
    }
}

static void prepare_all(pg_schedule *self, uint32_t end) {
    for (stage *work = self->stages; work != self->stages + PG_COUNT(self->stages); work++)
        prepare(self, work, end);
}

/* It prepares whatever the other threads have not yet. */
static void take_steps(pg_schedule *self) {
    for (uint32_t at = 0; at < self->count; at++) {
        const pg_schedule_step *const step = &self->steps[at];
        if (is_second(step))
            prepare_all(self, at + 1);
        self->take(self->context, step);
        if (!is_second(step))
            continue;
        pg_buffer_pool_give_back(self->buffers, (void *)step->sum.entries,
                                 step->sum.count * sizeof(pg_counter_update));
        set_taken_flows(self, step->flows);
    }
    prepare_all(self, self->count);
}

static void take_or_prepare(void *context, uint32_t job) {
    pg_schedule *self = context;
    if (job == 0)
        take_steps(self);
    else
        prepare(self, &self->stages[job - 1], self->count);
}

static void run(pg_schedule *self, bool shared) {
    pg_parallel_for(1 + PG_COUNT(self->stages), shared, take_or_prepare, self);
    self->count = 0;
    for (stage *work = self->stages; work != self->stages + PG_COUNT(self->stages); work++)
        work->done = 0;
}

void pg_schedule_add(pg_schedule *self, const pg_tick *ticks, uint32_t count) {
    uint64_t entries = 0;
    for (const pg_tick *tick = ticks; tick != ticks + count; tick++) {
        plan_tick(self, tick);
        entries += tick->delta.count;
    }
    run(self, count >= SHARED_TICKS && entries >= SHARED_ENTRIES);
}

void pg_schedule_end_stretch(pg_schedule *self) {
    plan_end(self);
    run(self, false);
    pg_buffer_pool_trim(self->buffers);
}
