/* The CPU back end. Each thread has one of these to itself, so nothing here is atomic. */
#include <stdlib.h>

#include "backends.h"
#include "cpu_conversations.h"
#include "packed_table.h"
#include "portglow/base/timing.h"
#include "portglow/packet/decode.h"

enum { BURST = 128, PREFETCH_AHEAD = 8 };

typedef struct cpu_backend {
    pg_classifier base;
    pg_tunnels tunnels;
    const pg_rules *rules;
    pg_packed_table table;
    pg_cpu_conversations conversations; /* zeroed where none are wanted */
} cpu_backend;

static inline void add(cpu_backend *self, uint64_t *packed, size_t key, uint32_t length) {
    pg_packed_table_add(&self->table, packed, key, PG_PACKED_PACKET + length);
}

static __attribute__((noinline)) void add_any(cpu_backend *self, const uint8_t *bytes,
                                              const pg_descriptor *descriptor) {
    pg_decoded packet = pg_decode_any(bytes, *descriptor, self->tunnels);
    pg_rules_apply(self->rules, bytes, *descriptor, &packet);
#define ADD(key) add(self, self->table.packed, key, descriptor->length)
    PG_FOR_EACH_KEY(&packet, descriptor->length, ADD);
#undef ADD
}

/* A port's counter is seldom in the cache. It is fetched at once and added to a little later. */
static inline uint64_t *defer(uint64_t *packed, uint64_t *later, size_t key, uint32_t length) {
    __builtin_prefetch(&packed[key], 1);
    *later = (uint64_t)length << 32 | key;
    return later + 1;
}

/* pg_decode, with its two paths kept apart so that the usual packet's fields never leave the registers. */
static void count_burst(cpu_backend *self, const uint8_t *bytes, const pg_descriptor *descriptor,
                        uint32_t count, uint32_t ahead) {
    const pg_tunnels tunnels = self->tunnels;
    const pg_rules *const rules = self->rules;
    uint64_t *const packed = self->table.packed;
    uint64_t ports[BURST * (PG_PORT_SIDES + 1)], *later = ports;
    for (const pg_descriptor *end = descriptor + count; descriptor != end; descriptor++) {
        __builtin_prefetch(bytes + descriptor[ahead].offset + 40);
        const uint32_t length = descriptor->length;
        pg_walk walk = pg_walk_start(bytes + descriptor->offset, *descriptor, tunnels);
#define ADD(key) add(self, packed, key, length)
#define DEFER(key) later = defer(packed, later, key, length)
        if (PG_LIKELY(descriptor->link == PG_LINK_ETHERNET && pg_decode_usual(&walk))) {
            pg_rules_apply(rules, walk.bytes, *descriptor, &walk.packet);
            PG_FOR_EACH_KEY_AND_PORT(&walk.packet, length, ADD, DEFER);
        } else {
            add_any(self, bytes + descriptor->offset, descriptor);
        }
#undef DEFER
#undef ADD
    }
#pragma GCC unroll 4
    for (const uint64_t *port = ports; port != later; port++)
        add(self, packed, (uint32_t)*port, (uint32_t)(*port >> 32));
}

static void count(cpu_backend *self, const pg_batch *batch) {
    const int64_t started = pg_now();
    for (uint32_t done = 0; done < batch->count; done += BURST) {
        const uint32_t left = batch->count - done, burst = PG_MIN(left, BURST);
        count_burst(self, batch->bytes, batch->descriptors + done, burst,
                    PG_MIN(left - burst, PREFETCH_AHEAD));
    }
    if (self->conversations.rules)
        pg_cpu_conversations_add(&self->conversations, batch, self->table.group);
    pg_timing_add(PG_STAGE_CLASSIFY, pg_now() - started);
}

static void drain(cpu_backend *self) {
    pg_cpu_conversations_drain(&self->conversations);
    pg_packed_table_drain(&self->table);
}

static bool add_batch(pg_classifier *classifier, const pg_batch *batch, uint64_t group, pg_error *error) {
    (void)error;
    cpu_backend *self = (cpu_backend *)classifier;
    if (group != self->table.group)
        drain(self);
    pg_packed_table_set_group(&self->table, group);
    for (uint32_t done = 0; done < batch->count;) {
        const uint32_t fitting =
            pg_packed_admit(&self->table.held, batch->descriptors + done, batch->count - done);
        const pg_batch part = pg_batch_part(batch, done, fitting);
        count(self, &part);
        done += fitting;
        if (done < batch->count)
            drain(self);
    }
    return true;
}

static bool flush(pg_classifier *classifier, pg_error *error) {
    (void)error;
    drain((cpu_backend *)classifier);
    return true;
}

static void destroy(pg_classifier *classifier) {
    cpu_backend *self = (cpu_backend *)classifier;
    pg_cpu_conversations_free(&self->conversations);
    pg_packed_table_free(&self->table);
    free(self);
}

pg_classifier *pg_cpu_backend_create(const pg_backend_config *backend, pg_delta_consumer consumer) {
    static const pg_backend_ops ops = {add_batch, flush, destroy};
    cpu_backend *self = pg_alloc(1, sizeof *self);
    self->base.ops = &ops;
    self->tunnels = backend->tunnels;
    self->rules = pg_rules_or_default(backend->rules);
    pg_packed_table_init(&self->table, consumer, true);
    const pg_conversation_consumer conversations = pg_backend_conversation_consumer(backend, consumer);
    if (conversations.consume)
        pg_cpu_conversations_init(&self->conversations, self->tunnels, self->rules, conversations);
    return &self->base;
}
