/* Adds counts to a time that a model has passed. Those for one bucket are summed first, since each change
 * makes the bucket anew. */
#include <stdlib.h>

#include "model_state.h"

/* Probes' ticks do not begin with ours, so their counts may seem to leave this much time out. */
#define SEAM (2 * PG_TICK)

typedef struct late_addition {
    pg_model *model;
    int64_t present; /* its tick's start */
    pg_delta_sum *sum;
    pg_rollup_place place; /* of that sum */
} late_addition;

/* Of the packets that are spread over `ticks`, those in the first `passed`. Each key has a phase of its own,
 * or the keys with one packet would all come in one tick. */
static pg_counter spread(pg_counter_update entry, uint64_t passed, uint64_t ticks) {
    const uint64_t phase = pg_random(&(uint64_t){entry.key}) % ticks;
    const uint64_t packets = (uint64_t)(((__uint128_t)entry.counter.packets * passed + phase) / ticks);
    return (pg_counter){packets,
                        (uint64_t)((__uint128_t)entry.counter.bytes * packets / entry.counter.packets)};
}

static pg_counter share(const pg_late_counts *late, pg_counter_update entry, int64_t from, int64_t to) {
    if (from == late->from && to == late->to)
        return entry.counter;
    const uint64_t ticks = (uint64_t)((late->to - late->from) / PG_TICK);
    const pg_counter before = spread(entry, (uint64_t)((from - late->from) / PG_TICK), ticks),
                     after = spread(entry, (uint64_t)((to - late->from) / PG_TICK), ticks);
    return (pg_counter){after.packets - before.packets, after.bytes - before.bytes};
}

static void add_to_rate(pg_model *model, uint32_t key, pg_counter counter, float gain, int64_t tick) {
    pg_ewma *ewma = &model->ewmas[key];
    if (ewma->tick < tick) {
        *ewma = pg_ewma_after(pg_model_carry(model, *ewma, tick), counter, gain, tick);
        return;
    }
    gain *= pg_model_left(model, ewma->tick - tick);
    *ewma = pg_ewma_after(ewma->rate, counter, gain, ewma->tick);
    model->carried[key] = pg_ewma_after(model->carried[key], counter, gain, 0).rate;
}

/* An overlay counts nothing from before its start. */
static void add_to_counters(pg_model *model, const pg_late_counts *late) {
    const int64_t from = pg_model_is_overlay(model) ? PG_MAX(late->from, model->since) : late->from;
    if (from >= late->to)
        return;
    const float gain = (float)(pg_ewma_weight(PG_MAX(from, model->counted_from), late->to) *
                               (double)PG_SECOND / (double)(late->to - from));
    for (uint32_t done = 0; done < late->delta.count;) {
        pg_ticket_lock_take(model->own_rollup.lock);
        model->version++;
        for (const uint32_t end = PG_MIN(late->delta.count, done + PG_KEYS_A_HOLD); done < end; done++) {
            const uint32_t key = late->delta.entries[done].key;
            const pg_counter counter = share(late, late->delta.entries[done], from, late->to);
            pg_counter_add(&model->totals[key], counter);
            if (gain > 0)
                add_to_rate(model, key, counter, gain, late->to / PG_TICK - 1);
            pg_model_touch(model, key);
        }
        pg_ticket_lock_release(model->own_rollup.lock);
    }
}

static void store_sum(late_addition *self) {
    if (pg_delta_sum_get(self->sum).count == 0)
        return;
    pg_rollup_add_at(self->model->rollup, self->place, pg_delta_sum_get(self->sum));
    pg_delta_sum_clear(self->sum);
    pg_rollup_hold_cap(self->model->rollup);
}

static void add_to_history(late_addition *self, const pg_late_counts *late) {
    const pg_rollup *rollup = self->model->rollup;
    for (int64_t from = late->from; late->delta.count && from < late->to;) {
        if (from < self->place.start || from >= self->place.end) {
            store_sum(self);
            from = PG_MAX(from, PG_MAX(rollup->horizon, self->model->since));
            self->place = from < late->to
                              ? pg_rollup_place_of(rollup, from, (pg_history_age){self->present, 0})
                              : (pg_rollup_place){0};
            if (!self->place.taken)
                self->place.start = PG_MAX(self->place.start, self->model->since);
        }
        const int64_t to = PG_MIN(late->to, self->place.end);
        if (from >= to)
            return;
        for (uint32_t at = 0; at < late->delta.count; at++) {
            const pg_counter_update part = {late->delta.entries[at].key,
                                            share(late, late->delta.entries[at], from, to)};
            if (part.counter.packets)
                pg_delta_sum_add(self->sum, (pg_delta){&part, 1});
        }
        from = to;
    }
}

void pg_model_add_late(pg_model *model, const pg_late_counts *list, uint32_t count) {
    if (!model->spare)
        model->spare = pg_delta_sum_create();
    late_addition self = {model, model->time / PG_TICK * PG_TICK, model->spare, {0}};
    const bool has_history = !pg_model_is_overlay(model);
    for (const pg_late_counts *late = list; late != list + count; late++) {
        add_to_counters(model, late);
        if (has_history)
            add_to_history(&self, late);
    }
    store_sum(&self);
    pg_ticket_lock_take(model->own_rollup.lock);
    for (const pg_late_counts *late = list; has_history && late != list + count; late++)
        pg_gaps_fill(&model->rollup->gaps, late->from - SEAM, late->to + SEAM);
    model->epoch = pg_model_new_epoch();
    model->version++;
    pg_ticket_lock_release(model->own_rollup.lock);
}

void pg_model_add_old(pg_model *model, const pg_late_counts *list, uint32_t count, int64_t counted_to,
                      pg_history_age age) {
    pg_rollup *rollup = model->rollup;
    /* To the end of a tick, so that what the present one has is in a bucket before those are merged. */
    pg_model_advance(model, PG_MIN(pg_tick_ceiling(counted_to), pg_history_first_tick(age)));
    pg_rollup_age_fully(rollup, age);
    for (const pg_late_counts *old = list; old != list + count; old++) {
        add_to_counters(model, old);
        if (old->from >= rollup->horizon)
            pg_rollup_add_at(rollup, pg_rollup_place_of(rollup, old->from, age), old->delta);
    }
    pg_rollup_age_fully(rollup, age);
}
