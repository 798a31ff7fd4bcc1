#include "ticks_to_seconds.h"

#include <stdlib.h>

#include "portglow/base/parallel.h"
#include "portglow/base/worker.h"
#include "second_sum.h"

enum {
    TICKS_A_SECOND = PG_SECOND / PG_TICK,
    LONGEST_GAP = 120,    /* empty seconds that are judged; the rest of a longer gap was not watched */
    SHARED_FLAGS = 16384, /* of samples; fewer are not worth a second thread */
    SPLIT_STEPS = 4 * TICKS_A_SECOND,
    MOST_TRAILING = 12 << 20, /* bytes of steps, past which no more are made */
    IDLE_BUFFER_BYTES = 10 << 20
};

/* What one call has made. */
typedef struct step_list {
    struct step_list *next;
    pg_detector_step *steps;
    uint32_t count, room;
    pg_counter_update *entries; /* of its ticks, once they are copied */
    size_t size;
} step_list;

struct pg_ticks_to_seconds {
    pg_ticks_to_seconds_desc desc;
    pg_buffer_pool *buffers;

    /* The caller's. */
    bool started;
    int64_t next_tick;
    step_list making;
    pg_second_sum *sums[2]; /* the open second's; and an empty one, or NULL until needed */
    uint32_t split;         /* the first step that goes to the second of those */
    pg_flows *flows;

    pg_judged_flows taken_flows; /* the taker's: the last second's, which the next starts from */

    pg_worker taker;     /* its lock guards the rest */
    step_list *trailing; /* oldest first, and the one being taken among them */
    size_t trailing_size;
};

static bool is_second(const pg_detector_step *step) {
    return step->action == PG_DETECTOR_STEP_SECOND || step->action == PG_DETECTOR_STEP_LAST_SECOND;
}

static void set_taken_flows(pg_ticks_to_seconds *self, pg_judged_flows flows) {
    pg_buffer_pool_give_back(self->buffers, (void *)self->taken_flows.list,
                             self->taken_flows.count * sizeof(pg_flow));
    self->taken_flows = flows;
}

static void take_steps(pg_ticks_to_seconds *self, step_list *list) {
    for (const pg_detector_step *step = list->steps; step != list->steps + list->count; step++) {
        self->desc.take(self->desc.context, step);
        if (!is_second(step))
            continue;
        pg_buffer_pool_give_back(self->buffers, (void *)step->sum.entries,
                                 step->sum.count * sizeof(pg_counter_update));
        set_taken_flows(self, step->flows);
    }
    free(list->entries);
    free(list->steps);
}

static int64_t take_trailing(void *context) {
    pg_ticks_to_seconds *self = context;
    step_list *const list = self->trailing;
    if (!list)
        return PG_FOREVER;
    pg_worker_unlock(&self->taker);
    take_steps(self, list);
    pg_worker_lock(&self->taker);
    self->trailing = list->next;
    self->trailing_size -= list->size;
    free(list);
    return 0;
}

pg_ticks_to_seconds *pg_ticks_to_seconds_create(const pg_ticks_to_seconds_desc *desc) {
    pg_ticks_to_seconds *self = pg_alloc(1, sizeof *self);
    *self = (pg_ticks_to_seconds){.desc = *desc,
                                  .buffers = pg_buffer_pool_create(desc->dense ? IDLE_BUFFER_BYTES : 0),
                                  .sums = {pg_second_sum_create(desc->dense)},
                                  .flows = pg_flows_create(desc->dense)};
    pg_worker_init(&self->taker, take_trailing, self);
    return self;
}

void pg_ticks_to_seconds_destroy(pg_ticks_to_seconds *self) {
    pg_worker_stop(&self->taker);
    set_taken_flows(self, (pg_judged_flows){0});
    pg_flows_destroy(self->flows);
    free(self->sums[0]);
    free(self->sums[1]);
    pg_buffer_pool_destroy(self->buffers);
    free(self);
}

static void plan(pg_ticks_to_seconds *self, pg_detector_action action, const pg_tick *tick) {
    step_list *const list = &self->making;
    if (list->count == list->room)
        list->steps = pg_realloc(list->steps, list->room = 2 * list->room + 4, sizeof *list->steps);
    list->steps[list->count++] = (pg_detector_step){
        .action = action, .tick = tick ? *tick : (pg_tick){0}, .end_tick = self->next_tick};
}

static void plan_end(pg_ticks_to_seconds *self) {
    if (self->started)
        plan(self, PG_DETECTOR_STEP_LAST_SECOND, NULL);
    plan(self, PG_DETECTOR_STEP_END, NULL);
    self->started = false;
}

static void plan_empty_seconds(pg_ticks_to_seconds *self, int64_t until_tick) {
    for (uint32_t passed = 0; self->next_tick / TICKS_A_SECOND < until_tick / TICKS_A_SECOND; passed++) {
        if (passed > LONGEST_GAP) {
            plan_end(self);
            return;
        }
        self->next_tick = (self->next_tick / TICKS_A_SECOND + 1) * TICKS_A_SECOND;
        plan(self, PG_DETECTOR_STEP_SECOND, NULL);
    }
}

static void plan_tick(pg_ticks_to_seconds *self, const pg_tick *tick) {
    if (self->started && tick->after_seek)
        plan_end(self);
    else if (self->started)
        plan_empty_seconds(self, tick->tick);
    self->started = true;
    self->next_tick = tick->tick + 1;
    plan(self, PG_DETECTOR_STEP_TICK, tick);
    if (self->next_tick % TICKS_A_SECOND == 0)
        plan(self, PG_DETECTOR_STEP_SECOND, NULL);
}

/* The caller follows the flows, whose table then stays in its core's cache. */
enum { FLOWS, EARLY_SUMS, LATE_SUMS, PREPARATIONS };

static void prepare(void *context, uint32_t what) {
    pg_ticks_to_seconds *self = context;
    const step_list *const list = &self->making;
    pg_second_sum *const sum = self->sums[what == LATE_SUMS];
    pg_detector_step *const end = list->steps + (what == EARLY_SUMS ? self->split : list->count);
    for (pg_detector_step *step = list->steps + (what == LATE_SUMS ? self->split : 0); step != end; step++)
        if (step->action == PG_DETECTOR_STEP_TICK && what != FLOWS)
            pg_second_sum_add(sum, step->tick.delta);
        else if (step->action == PG_DETECTOR_STEP_TICK)
            pg_flows_add(self->flows, &step->tick);
        else if (is_second(step) && what != FLOWS)
            step->sum = pg_second_sum_take(sum, self->buffers);
        else if (is_second(step))
            step->flows = pg_flows_judge(self->flows, step->end_tick,
                                         step->action == PG_DETECTOR_STEP_LAST_SECOND, self->buffers);
}

/* Of many seconds, the later half is summed on another thread. */
static void prepare_steps(pg_ticks_to_seconds *self, bool shared) {
    const step_list *const list = &self->making;
    self->split = shared && list->count >= SPLIT_STEPS ? (list->count - TICKS_A_SECOND) / 2 : list->count;
    while (self->split < list->count && !is_second(&list->steps[self->split - 1]))
        self->split++;
    const bool splits = self->split < list->count;
    if (splits && !self->sums[1])
        self->sums[1] = pg_second_sum_create(self->desc.dense);
    pg_parallel_for(splits ? PREPARATIONS : LATE_SUMS, shared, prepare, self);
    if (splits) {
        pg_second_sum *const emptied = self->sums[0];
        self->sums[0] = self->sums[1];
        self->sums[1] = emptied;
    }
}

/* Cuts the ticks down to what the taker reads, in the list's own memory. */
static void copy_ticks(step_list *list) {
    size_t entries = 0;
    for (pg_detector_step *step = list->steps; step != list->steps + list->count; step++) {
        const pg_counter_update *const first = pg_delta_first_from(step->tick.delta, PG_KEY_PROTO_CLASSES),
                                       *const end =
                                           pg_delta_first_from(step->tick.delta, PG_LAST_KEY_LINKS + 1);
        step->tick.delta = (pg_delta){first, (uint32_t)(end - first)};
        step->tick.samples = (pg_tick_samples){0};
        entries += step->tick.delta.count;
        list->size += sizeof *step + (step->tick.delta.count + step->sum.count) * sizeof(pg_counter_update) +
                      step->flows.count * sizeof(pg_flow);
    }
    pg_counter_update *next = list->entries = pg_realloc(NULL, entries, sizeof *next);
    for (pg_detector_step *step = list->steps; step != list->steps + list->count; step++)
        if (step->tick.delta.count) {
            step->tick.delta.entries =
                memcpy(next, step->tick.delta.entries, step->tick.delta.count * sizeof *next);
            next += step->tick.delta.count;
        }
}

/* Of the list that is being made. */
static void hand_on(pg_ticks_to_seconds *self, bool shared, bool trails) {
    step_list *const list = &self->making;
    prepare_steps(self, shared);
    copy_ticks(list);
    pg_worker_lock(&self->taker);
    if (trails) {
        step_list **last = &self->trailing;
        while (*last)
            last = &(*last)->next;
        *last = pg_copy(list, sizeof *list);
        self->trailing_size += list->size;
        pg_worker_wake(&self->taker);
    }
    while (trails ? self->trailing_size > MOST_TRAILING : self->trailing != NULL)
        pg_worker_wait(&self->taker);
    pg_worker_unlock(&self->taker);
    if (!trails)
        take_steps(self, list);
    *list = (step_list){0};
}

void pg_ticks_to_seconds_add(pg_ticks_to_seconds *self, const pg_tick *ticks, uint32_t count) {
    uint64_t flags = 0;
    for (const pg_tick *tick = ticks; tick != ticks + count; tick++) {
        plan_tick(self, tick);
        for (uint32_t at = 0; at < tick->samples.count; at++)
            flags += tick->samples.list[at]->flags_count;
    }
    hand_on(self, flags >= SHARED_FLAGS, count > 0 && ticks[count - 1].more_follows && self->desc.may_trail);
}

void pg_ticks_to_seconds_end_stretch(pg_ticks_to_seconds *self) {
    plan_end(self);
    hand_on(self, false, false);
    pg_buffer_pool_trim(self->buffers);
}
