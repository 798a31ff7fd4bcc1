#include "portglow/pipeline/parallel_counter.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "portglow/counters/delta_sum.h"

#define FLUSH_EVERY (20 * PG_MILLISECOND)
#define IDLE_WAIT (100 * PG_MILLISECOND)
/* The kernel holds a part-filled block of live packets back for a moment: wait that long for the last one. */
#define DRAIN_QUIET (60 * PG_MILLISECOND)
#define DRAIN_LONGEST (2 * PG_SECOND)

typedef struct worker {
    pg_parallel_counter *pump;
    uint32_t lane;
    pg_source *source;
    pg_classifier *classifier;
    pthread_t thread;
    int64_t *times;
    uint32_t time_room;
    int64_t held_since; /* when the oldest unflushed batch came, or 0 */
    _Atomic int64_t pulse;
} worker;

struct pg_parallel_counter {
    pg_parallel_counter_desc desc;
    int64_t started;
    uint32_t worker_count;
    bool threads_started;
    _Atomic uint64_t admitted;  /* packets, against the limit */
    _Atomic int64_t stop_stamp; /* wall clock when the input was told to end, or 0 */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t finished;
    uint32_t running;
    bool failed;
    pg_error fault;
    pg_delta_sum *filling, *spare; /* swapped, so that no lane waits while counts are collected */
    worker workers[];
};

static void merge(void *context, pg_delta delta) {
    pg_parallel_counter *pump = context;
    pthread_mutex_lock(&pump->lock);
    pg_delta_sum_add(pump->filling, delta);
    pthread_mutex_unlock(&pump->lock);
}

static void stop_as_of(pg_parallel_counter *pump, int64_t ago) {
    int64_t running = 0;
    atomic_compare_exchange_strong(&pump->stop_stamp, &running, pg_stamp_now() - ago);
}

void pg_parallel_counter_stop(pg_parallel_counter *pump) {
    stop_as_of(pump, 0);
}

static bool flush(worker *self, pg_error *error) {
    self->held_since = 0;
    return pg_classifier_flush(self->classifier, error) &&
           pg_batch_consumers_flush(&self->pump->desc.consumers, self->lane, error);
}

static bool count(worker *self, const pg_batch *batch, pg_error *error) {
    return batch->count == 0 ||
           (pg_classifier_add(self->classifier, batch, error) &&
            pg_batch_consumers_consume(&self->pump->desc.consumers, self->lane, batch, error));
}

/* A chunk that has been dealt is always counted, so stopping leaves no hole before the place it stops. */
static bool pump_file(worker *self, pg_error *error) {
    while (!atomic_load(&self->pump->stop_stamp)) {
        pg_batch batch;
        const pg_read result = self->source->ops->read(self->source, &batch, IDLE_WAIT, error);
        if (result == PG_READ_END || result == PG_READ_FAILED)
            return result == PG_READ_END;
        if (!(result == PG_READ_IDLE ? flush(self, error) : count(self, &batch, error)))
            return false;
    }
    return true;
}

/* Cuts a live batch at the stop and at the packet limit. Returns false once nothing more is wanted. */
static bool admit(pg_parallel_counter *pump, pg_batch *batch) {
    const int64_t stop_stamp = atomic_load(&pump->stop_stamp);
    const uint64_t limit = pump->desc.limits.packets;
    const uint32_t offered = batch->count;
    while (stop_stamp && batch->count > 0 && batch->stamps[batch->count - 1] > stop_stamp)
        batch->count--;
    if (!limit)
        return batch->count == offered;
    const uint64_t before = atomic_fetch_add(&pump->admitted, batch->count);
    batch->count = (uint32_t)PG_MIN(batch->count, limit - PG_MIN(before, limit));
    if (before + batch->count < limit)
        return batch->count == offered;
    pg_parallel_counter_stop(pump);
    return false;
}

static void set_times(worker *self, pg_batch *batch, int64_t elapsed) {
    const pg_parallel_counter_desc *desc = &self->pump->desc;
    if (batch->count > self->time_room)
        self->times = pg_realloc(self->times, self->time_room = batch->count, sizeof(int64_t));
    const int64_t time =
        desc->start_time + (desc->limits.duration ? PG_MIN(elapsed, desc->limits.duration - 1) : elapsed);
    for (uint32_t index = 0; index < batch->count; index++)
        self->times[index] = time;
    batch->times = self->times;
}

static bool pump_live(worker *self, pg_error *error) {
    pg_parallel_counter *pump = self->pump;
    const int64_t duration = pump->desc.limits.duration;
    int64_t draining_since = 0;
    for (bool wanted = true; wanted;) {
        if (!draining_since && atomic_load(&pump->stop_stamp))
            draining_since = pg_now();
        const int64_t wait = draining_since ? DRAIN_QUIET : self->held_since ? FLUSH_EVERY / 2 : IDLE_WAIT;
        pg_batch batch;
        const pg_read result = self->source->ops->read(self->source, &batch, wait, error);
        if (result == PG_READ_END || result == PG_READ_FAILED)
            return result == PG_READ_END;

        const int64_t now = pg_now(), elapsed = now - pump->started;
        atomic_store_explicit(&self->pulse, now, memory_order_relaxed);
        if (duration && elapsed >= duration)
            stop_as_of(pump, elapsed - duration);
        wanted =
            !draining_since || now - draining_since < (result == PG_READ_IDLE ? DRAIN_QUIET : DRAIN_LONGEST);
        if (result == PG_READ_PACKETS) {
            wanted &= admit(pump, &batch);
            set_times(self, &batch, elapsed);
            self->held_since = self->held_since ? self->held_since : now;
            if (!count(self, &batch, error))
                return false;
        }
        if (self->held_since && (result == PG_READ_IDLE || now - self->held_since >= FLUSH_EVERY) &&
            !flush(self, error))
            return false;
    }
    return true;
}

static void *work(void *context) {
    worker *self = context;
    pg_parallel_counter *pump = self->pump;
    pg_error error, later;
    bool well = self->source->kind == PG_SOURCE_LIVE ? pump_live(self, &error) : pump_file(self, &error);
    well = flush(self, well ? &error : &later) && well;
    if (!well)
        pg_parallel_counter_stop(pump);

    pthread_mutex_lock(&pump->lock);
    if (!well && !pump->failed)
        pump->fault = error;
    pump->failed |= !well;
    if (--pump->running == 0)
        pthread_cond_signal(&pump->finished);
    pthread_mutex_unlock(&pump->lock);
    return NULL;
}

pg_parallel_counter *pg_parallel_counter_start(const pg_parallel_counter_desc *desc, pg_error *error) {
    const uint32_t lanes = desc->queues->count;
    pg_parallel_counter *pump = pg_alloc(1, sizeof *pump + lanes * sizeof(worker));
    pump->desc = *desc;
    pump->worker_count = pump->running = lanes;
    pump->filling = pg_delta_sum_create();
    pump->spare = pg_delta_sum_create();
    pthread_mutex_init(&pump->lock, NULL);
    pthread_cond_init(&pump->finished, NULL);
    for (uint32_t lane = 0; lane < lanes; lane++) {
        worker *self = &pump->workers[lane];
        *self = (worker){.pump = pump, .lane = lane, .source = desc->queues->list[lane]};
        self->classifier =
            pg_classifier_create(&desc->backend, lane, (pg_delta_consumer){pump, merge}, error);
        if (!self->classifier) {
            pg_parallel_counter_destroy(pump);
            return NULL;
        }
    }
    pump->started = pg_now();
    pump->threads_started = true;
    for (uint32_t lane = 0; lane < lanes; lane++)
        pump->workers[lane].thread = pg_thread_start(work, &pump->workers[lane]);
    return pump;
}

void pg_parallel_counter_destroy(pg_parallel_counter *pump) {
    if (!pump)
        return;
    pg_parallel_counter_stop(pump);
    for (worker *self = pump->workers; self != pump->workers + pump->worker_count; self++) {
        if (pump->threads_started)
            pthread_join(self->thread, NULL);
        pg_classifier_destroy(self->classifier);
        free(self->times);
    }
    pg_delta_sum_destroy(pump->filling);
    pg_delta_sum_destroy(pump->spare);
    free(pump);
}

int64_t pg_parallel_counter_pulse(pg_parallel_counter *pump) {
    int64_t slowest = PG_FOREVER;
    for (worker *self = pump->workers; self != pump->workers + pump->worker_count; self++) {
        const int64_t pulse = atomic_load_explicit(&self->pulse, memory_order_relaxed);
        slowest = PG_MIN(slowest, pulse);
    }
    return slowest;
}

pg_step pg_parallel_counter_collect(pg_parallel_counter *pump, int64_t wait, pg_delta_consumer sink,
                                    pg_error *error) {
    pthread_mutex_lock(&pump->lock);
    if (pump->running > 0 && wait > 0)
        pg_thread_wait(&pump->finished, &pump->lock, wait);
    pg_delta_sum *full = pump->filling;
    pump->filling = pump->spare;
    pump->spare = full;
    const pg_step step = pump->running > 0 ? PG_STEP_MORE : pump->failed ? PG_STEP_FAILED : PG_STEP_END;
    if (step == PG_STEP_FAILED)
        *error = pump->fault;
    pthread_mutex_unlock(&pump->lock);

    const pg_delta delta = pg_delta_sum_get(full);
    if (delta.count > 0)
        sink.take(sink.context, delta);
    pg_delta_sum_clear(full);
    return step;
}
