#include <stdatomic.h>

#include "backends.h"
#include "portglow/classify/conversation_totals.h"

static atomic_bool fell_back;

static void add_to_counters(void *context, uint64_t group, uint32_t packets, pg_packed_delta delta) {
    (void)group, (void)packets;
    pg_packed_add_to(context, delta);
}

pg_delta_consumer pg_delta_consumer_into(pg_counter *counters) {
    return (pg_delta_consumer){.context = counters, .consume = add_to_counters};
}

bool pg_classifier_fell_back(void) {
    return atomic_load(&fell_back);
}

void pg_classifier_note_fall_back(const pg_error *cause) {
    if (!atomic_exchange(&fell_back, true))
        pg_say("%s; counting goes on with the CPU, and nothing was lost", cause->text);
}

pg_conversation_consumer pg_backend_conversation_consumer(const pg_backend_config *backend,
                                                          pg_delta_consumer consumer) {
    if (backend->conversations)
        return pg_conversation_totals_consumer(backend->conversations);
    return (pg_conversation_consumer){consumer.context,
                                      backend->group_conversations ? consumer.consume_conversations : NULL};
}

/* The CPU could not count a resident table's packets again, so none is used where it may have to take over.
 */
static pg_classify_device *open_device(const pg_backend_config *backend, uint32_t worker, pg_error *error) {
    pg_classify_device_desc desc = {.gpu = pg_backend_gpu(backend, worker),
                                    .tunnels = backend->tunnels,
                                    .rules = pg_rules_or_default(backend->rules),
                                    .conversations = backend->conversations || backend->group_conversations};
    desc.keeps_runs = desc.conversations && backend->keeper.add;
    if (backend->conversations && !backend->may_fall_back) {
        desc.resident = pg_conversation_totals_on_gpu(backend->conversations, desc.gpu, error);
        if (!desc.resident)
            return NULL;
    }
    return pg_classify_device_open(&desc, error);
}

pg_classifier *pg_classifier_create(const pg_backend_config *backend, uint32_t worker,
                                    pg_delta_consumer consumer, pg_error *error) {
    if (backend->cuda) {
        pg_classify_device *device = open_device(backend, worker, error);
        if (device)
            return pg_gpu_backend_create(device, backend, worker, consumer);
        if (!backend->may_fall_back)
            return NULL;
        pg_classifier_note_fall_back(error);
    }
    return pg_cpu_backend_create(backend, worker, consumer);
}

void pg_classifier_destroy(pg_classifier *classifier) {
    if (classifier)
        classifier->ops->destroy(classifier);
}

bool pg_classifier_add(pg_classifier *classifier, const pg_batch *batch, uint64_t group, pg_error *error) {
    return classifier->ops->add(classifier, batch, group, error);
}

bool pg_classifier_flush(pg_classifier *classifier, pg_error *error) {
    return classifier->ops->flush(classifier, error);
}

bool pg_classifier_lend(pg_classifier *classifier, uint32_t size, uint8_t **room, pg_error *error) {
    *room = NULL;
    return !classifier->ops->lend || classifier->ops->lend(classifier, size, room, error);
}
