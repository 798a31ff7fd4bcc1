/* The host's side of the CUDA back end. It packs many groups into a launch, and waits for that only when the
 * next is full. If the GPU is lost, the CPU counts the buffers that were in flight. */
#include <stdlib.h>

#include "backends.h"
#include "launch_runs.h"
#include "packed_table.h"
#include "portglow/base/timing.h"
#include "portglow/classify/launch_pool.h"

typedef struct launch_slot {
    pg_launch launch;
    uint64_t groups[PG_LAUNCH_GROUPS];
    pg_counter held[PG_LAUNCH_GROUPS]; /* at least what each group has */
    pg_run_notes run_notes;
} launch_slot;

typedef struct gpu_backend {
    pg_classifier base;
    pg_backend_config config;
    uint32_t worker;
    pg_delta_consumer consumer;
    pg_conversation_consumer conversations;
    pg_classify_device *device;
    bool lost;          /* it has been given up, and is kept only because a batch may lie in its buffers */
    pg_classifier *cpu; /* NULL until needed */
    launch_slot slots[PG_STAGING_BUFFERS];
    uint32_t filling;
    pg_packed_table sum; /* of launches, where groups are long */
} gpu_backend;

static uint32_t group_start(const pg_launch *launch, uint32_t group) {
    return group ? launch->ends[group - 1] : 0;
}

static pg_classifier *cpu_of(gpu_backend *self) {
    if (!self->cpu)
        self->cpu = pg_cpu_backend_create(&self->config, self->worker, self->consumer);
    return self->cpu;
}

static void release_room(const gpu_backend *self, const pg_launch *launch) {
    if (launch->pooled.records)
        pg_launch_pool_release(self->config.launch_pool, launch->pooled.records);
}

static bool survive_loss(gpu_backend *self, pg_error *error) {
    pg_packed_table_drain(&self->sum);
    if (!self->config.may_fall_back)
        return pg_fail(error, "%s; the counts end there. Use --backend auto to go on with the CPU",
                       error->text);
    pg_classifier_note_fall_back(error);
    for (const launch_slot *slot = self->slots; slot != self->slots + PG_STAGING_BUFFERS; slot++)
        for (uint32_t group = 0; group < slot->launch.groups; group++) {
            const pg_batch batch = pg_staging_buffer_batch(
                &slot->launch.buffer, group_start(&slot->launch, group), slot->launch.ends[group]);
            pg_classifier_add(cpu_of(self), &batch, slot->groups[group], error);
        }
    self->lost = true;
    return true;
}

static void hand_on(gpu_backend *self, const launch_slot *slot, uint32_t group, pg_packed_delta delta) {
    const uint32_t packets = slot->launch.ends[group] - group_start(&slot->launch, group);
    const pg_conversations records = self->device->conversations[group];
    if (slot->launch.pooled.records) {
        const uint32_t entries = pg_delta_is_pooled(delta.count, packets) ? delta.count : 0;
        self->consumer.consume_device_part(self->consumer.context, slot->groups[group],
                                           (pg_device_part){records.list, records.count, entries});
        delta.count -= entries;
    } else if (records.count) {
        self->conversations.consume(self->conversations.context, slot->groups[group], records);
    }
    if (!self->config.long_groups) {
        self->consumer.consume(self->consumer.context, slot->groups[group], packets, delta);
        return;
    }
    pg_packed_table_set_group(&self->sum, slot->groups[group]);
    pg_packed_table_add_delta(&self->sum, (pg_counter){packets, slot->held[group].bytes}, delta);
}

static bool finish(gpu_backend *self, uint32_t number, pg_error *error) {
    launch_slot *slot = &self->slots[number];
    pg_packed_delta deltas[PG_LAUNCH_GROUPS];
    if (slot->launch.groups == 0)
        return true;
    if (!self->device->finish(self->device, &slot->launch, deltas, error))
        return false;
    for (uint32_t group = 0; group < slot->launch.groups; group++)
        hand_on(self, slot, group, deltas[group]);
    pg_launch_runs_hand_on(&slot->launch, &slot->run_notes, &self->config.keeper);
    release_room(self, &slot->launch);
    *slot = (launch_slot){.launch.buffer = self->device->buffers[number]};
    return true;
}

/* Finishes the launch before, whose buffer is the next to fill, and starts the one that is being filled. */
static bool rotate(gpu_backend *self, pg_error *error) {
    launch_slot *full = &self->slots[self->filling];
    self->filling = (self->filling + 1) % PG_STAGING_BUFFERS;
    if (!finish(self, self->filling, error))
        return false;
    if (full->launch.groups == 0)
        return true;
    for (uint32_t group = 0; group < full->launch.groups; group++)
        full->launch.most_bytes += full->held[group].bytes;
    if (self->config.launch_pool)
        full->launch.pooled = pg_launch_pool_take(
            self->config.launch_pool, pg_backend_gpu(&self->config, self->worker), full->launch.most_bytes);
    pg_launch_runs_place(&full->launch, &full->run_notes, &self->config.keeper);
    return self->device->start(self->device, &full->launch, error);
}

/* Returns how many of the batch's first packets it took. */
static uint32_t pack(launch_slot *slot, const pg_batch *batch, uint64_t group,
                     const pg_backend_config *config) {
    pg_launch *launch = &slot->launch;
    const bool new_group = launch->groups == 0 || slot->groups[launch->groups - 1] != group;
    if ((new_group && launch->groups == PG_LAUNCH_GROUPS) || !pg_launch_runs_have_room(launch))
        return 0;
    pg_counter *held = &slot->held[launch->groups - !new_group];
    if (new_group)
        *held = (pg_counter){0};
    const int64_t started = pg_now();
    const uint32_t offered = PG_MIN(batch->count, PG_LAUNCH_PACKETS - launch->buffer.count);
    const pg_batch fitting = pg_batch_part(batch, 0, pg_packed_admit(held, batch->descriptors, offered));
    const uint32_t packed = pg_staging_buffer_pack(&launch->buffer, &fitting, config->tunnels);
    pg_timing_add(PG_STAGE_COPY, pg_now() - started);
    if (packed == 0)
        return 0;
    const pg_batch taken = pg_batch_part(batch, 0, packed);
    pg_launch_runs_note(launch, &slot->run_notes, &taken, &config->keeper);
    launch->groups += new_group;
    slot->groups[launch->groups - 1] = group;
    launch->ends[launch->groups - 1] = launch->buffer.count;
    return packed;
}

static bool add_batch(pg_classifier *classifier, const pg_batch *batch, uint64_t group, pg_error *error) {
    gpu_backend *self = (gpu_backend *)classifier;
    pg_batch rest = *batch;
    while (rest.count > 0 && !self->lost) {
        launch_slot *slot = &self->slots[self->filling];
        uint32_t taken = pack(slot, &rest, group, &self->config);
        if (slot->launch.groups == 0) { /* this packet's headers alone are larger than a buffer */
            const pg_batch one = pg_batch_part(&rest, 0, taken = 1);
            pg_classifier_add(cpu_of(self), &one, group, error);
            pg_classifier_flush(self->cpu, error);
        } else if (taken < rest.count && !rotate(self, error) && !survive_loss(self, error)) {
            return false;
        }
        rest = pg_batch_part(&rest, taken, rest.count - taken);
    }
    return rest.count == 0 || pg_classifier_add(cpu_of(self), &rest, group, error);
}

static bool flush(pg_classifier *classifier, pg_error *error) {
    gpu_backend *self = (gpu_backend *)classifier;
    for (uint32_t turn = 0; !self->lost && turn < PG_STAGING_BUFFERS; turn++)
        if (!rotate(self, error) && !survive_loss(self, error))
            return false;
    pg_packed_table_drain(&self->sum);
    return !self->cpu || pg_classifier_flush(self->cpu, error);
}

static bool lend(pg_classifier *classifier, uint32_t size, uint8_t **room, pg_error *error) {
    gpu_backend *self = (gpu_backend *)classifier;
    if (self->lost || !pg_staging_buffer_room(self->device->buffers, size))
        return true;
    if (!pg_staging_buffer_room(&self->slots[self->filling].launch.buffer, size) && !rotate(self, error))
        return survive_loss(self, error);
    *room = pg_staging_buffer_room(&self->slots[self->filling].launch.buffer, size);
    return true;
}

static void destroy(pg_classifier *classifier) {
    gpu_backend *self = (gpu_backend *)classifier;
    self->device->destroy(self->device); /* after which it writes to no room in the pool */
    for (const launch_slot *slot = self->slots; slot != self->slots + PG_STAGING_BUFFERS; slot++)
        release_room(self, &slot->launch);
    pg_classifier_destroy(self->cpu);
    pg_packed_table_free(&self->sum);
    free(self);
}

pg_classifier *pg_gpu_backend_create(pg_classify_device *device, const pg_backend_config *backend,
                                     uint32_t worker, pg_delta_consumer consumer) {
    static const pg_backend_ops ops = {add_batch, flush, destroy, lend};
    gpu_backend *self = pg_alloc(1, sizeof *self);
    *self = (gpu_backend){
        .base.ops = &ops, .config = *backend, .worker = worker, .consumer = consumer, .device = device};
    self->conversations = pg_backend_conversation_consumer(backend, consumer);
    if (backend->long_groups)
        pg_packed_table_init(&self->sum, consumer, false);
    for (uint32_t number = 0; number < PG_STAGING_BUFFERS; number++)
        self->slots[number].launch.buffer = device->buffers[number];
    return &self->base;
}
