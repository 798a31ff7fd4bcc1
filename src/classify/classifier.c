/* Drives a back end: drains it in time, and replaces a GPU that fails. */
#include <stdatomic.h>
#include <stdlib.h>

#include "portglow/classify/backend.h"

struct pg_classifier {
    pg_backend_ops *ops;
    pg_delta_consumer sink;
    pg_tunnels tunnels;
    bool may_fall_back;
    pg_counter held; /* counted and not yet drained */
};

static atomic_bool fell_back;

static void add_to_counters(void *context, pg_delta delta) {
    pg_counter *counters = context;
    for (uint32_t index = 0; index < delta.count; index++)
        pg_counter_add(&counters[delta.entries[index].key], delta.entries[index].counter);
}

pg_delta_consumer pg_delta_consumer_into(pg_counter *counters) {
    return (pg_delta_consumer){counters, add_to_counters};
}

bool pg_classifier_fell_back(void) {
    return atomic_load(&fell_back);
}

static pg_backend_ops *fall_back(pg_tunnels tunnels, const pg_error *cause) {
    if (!atomic_exchange(&fell_back, true))
        pg_say("%s; counting goes on with the CPU, and nothing was lost", cause->text);
    return pg_backend_create_cpu(tunnels);
}

pg_classifier *pg_classifier_wrap(pg_backend_ops *ops, const pg_backend_config *backend,
                                  pg_delta_consumer sink) {
    const pg_classifier classifier = {.ops = ops,
                                      .sink = sink,
                                      .tunnels = backend->tunnels,
                                      .may_fall_back = backend->cuda && backend->may_fall_back};
    return pg_copy(&classifier, sizeof classifier);
}

pg_classifier *pg_classifier_create(const pg_backend_config *backend, uint32_t worker, pg_delta_consumer sink,
                                    pg_error *error) {
    const pg_backend_config cpu = {.tunnels = backend->tunnels};
    if (!backend->cuda)
        return pg_classifier_wrap(pg_backend_create_cpu(cpu.tunnels), &cpu, sink);
    const int32_t device = backend->gpu_count ? backend->gpus[worker % backend->gpu_count] : 0;
    pg_backend_ops *ops = pg_backend_create_cuda(device, backend->tunnels, error);
    if (ops)
        return pg_classifier_wrap(ops, backend, sink);
    return backend->may_fall_back ? pg_classifier_wrap(fall_back(cpu.tunnels, error), &cpu, sink) : NULL;
}

void pg_classifier_destroy(pg_classifier *classifier) {
    if (classifier)
        classifier->ops->destroy(classifier->ops);
    free(classifier);
}

static bool give_up(pg_error *error) {
    return pg_fail(error, "%s; the counts end there. Use --backend auto to go on with the CPU", error->text);
}

static bool drain(pg_classifier *classifier, pg_error *error) {
    if (classifier->held.packets == 0)
        return true;
    pg_delta delta;
    classifier->held = (pg_counter){0};
    if (!classifier->ops->drain(classifier->ops, &delta, error))
        return false;
    classifier->sink.take(classifier->sink.context, delta);
    return true;
}

bool pg_classifier_flush(pg_classifier *classifier, pg_error *error) {
    return drain(classifier, error) || give_up(error);
}

/* A GPU that may fail is drained while the packets are at hand, so that the CPU can count them again. */
static bool count(pg_classifier *classifier, const pg_batch *batch, pg_error *error) {
    const pg_counter held = classifier->held;
    const bool counted = classifier->ops->count(classifier->ops, batch, error);
    if (!classifier->may_fall_back)
        return counted || give_up(error);
    if (counted && drain(classifier, error))
        return true;
    classifier->ops->destroy(classifier->ops);
    classifier->ops = fall_back(classifier->tunnels, error);
    classifier->may_fall_back = false;
    classifier->held = held;
    return classifier->ops->count(classifier->ops, batch, error);
}

bool pg_classifier_add(pg_classifier *classifier, const pg_batch *batch, pg_error *error) {
    for (uint32_t done = 0; done < batch->count;) {
        const uint32_t fitting =
            pg_packed_admit(&classifier->held, batch->descriptors + done, batch->count - done);
        const pg_batch part = pg_batch_part(batch, done, fitting);
        if (!(fitting ? count(classifier, &part, error) : pg_classifier_flush(classifier, error)))
            return false;
        done += fitting;
    }
    return true;
}
