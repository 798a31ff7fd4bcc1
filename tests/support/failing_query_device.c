#include <stdatomic.h>
#include <stdlib.h>

#include "support/plain_query_device.h"

typedef struct failing_device {
    pg_query_device base, *inner;
    _Atomic int64_t calls_left;
    atomic_uint answers;
} failing_device;

static pg_query_device *inner_of(pg_query_device *device) {
    return ((failing_device *)device)->inner;
}

static pg_device_outcome after(pg_query_device *device, pg_device_outcome outcome, pg_error *error) {
    if (--((failing_device *)device)->calls_left > 0)
        return outcome;
    pg_fail(error, "the GPU has fallen off the bus");
    return PG_DEVICE_LOST;
}

static pg_device_outcome after_answer(pg_query_device *device, pg_device_outcome outcome, pg_error *error) {
    ((failing_device *)device)->answers += outcome == PG_DEVICE_ANSWERED;
    return after(device, outcome, error);
}

static uint8_t *allocate(pg_query_device *device, size_t size) {
    return inner_of(device)->allocate(inner_of(device), size);
}

static pg_device_outcome add_runs(pg_query_device *device, const pg_kept_run *runs, uint32_t count,
                                  pg_error *error) {
    return after(device, inner_of(device)->add_runs(inner_of(device), runs, count, error), error);
}

static pg_device_outcome count(pg_query_device *device, const pg_device_selection *selection,
                               const pg_device_counting *counting, pg_device_counts *counts,
                               pg_error *error) {
    return after_answer(device, inner_of(device)->count(inner_of(device), selection, counting, counts, error),
                        error);
}

static pg_device_outcome find_heaviest(pg_query_device *device, const pg_device_selection *selection,
                                       pg_heaviest_consumer consumer, pg_error *error) {
    return after_answer(device, inner_of(device)->find_heaviest(inner_of(device), selection, consumer, error),
                        error);
}

static pg_device_outcome gather(pg_query_device *device, const pg_device_selection *selection, uint32_t first,
                                uint32_t runs, pg_gathered_run *gathered, uint8_t *memory, pg_error *error) {
    return after(device,
                 inner_of(device)->gather(inner_of(device), selection, first, runs, gathered, memory, error),
                 error);
}

static void destroy(pg_query_device *device) {
    inner_of(device)->destroy(inner_of(device));
    free(device);
}

pg_query_device *query_device_that_fails(pg_query_device *inner, uint32_t calls) {
    failing_device *self = pg_alloc(1, sizeof *self);
    self->base = (pg_query_device){inner->memory, inner->free_memory, allocate, add_runs,
                                   count,         find_heaviest,      gather,   destroy};
    self->inner = inner;
    self->calls_left = calls;
    return &self->base;
}

uint32_t query_device_answers(const pg_query_device *that_fails) {
    return ((const failing_device *)that_fails)->answers;
}
