/* The CPU back end. Each thread has one of these to itself, so nothing here is atomic. */
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "backends.h"
#include "portglow/base/timing.h"
#include "portglow/packet/decode.h"

enum {
    BURST = 128,
    PREFETCH_AHEAD = 8,
    LINE_KEYS = 8, /* in a cache line */
    LINES = (PG_KEYS + 8 * LINE_KEYS - 1) / (8 * LINE_KEYS) * 8
};

typedef struct cpu_backend {
    pg_classifier base;
    pg_tunnels tunnels;
    pg_delta_consumer consumer;
    uint64_t group;
    pg_counter held; /* counted and not yet drained */
    uint64_t *packed;
    uint32_t *keys; /* these two have room for every key, of which only the pages in use take memory */
    uint64_t *values;
    /* Marks the lines that a drain must look at. A list of keys would be exact, but where it is stored would
     * depend on a counter's old value, and so make each packet wait for the last one's cache miss. */
    bool touched[LINES];
} cpu_backend;

/* A port's counter is seldom in the cache. It is fetched at once and added to a little later. */
typedef struct deferred {
    uint32_t key, length;
} deferred;

static inline void add(cpu_backend *self, uint64_t *packed, size_t key, uint32_t length) {
    packed[key] += PG_PACKED_PACKET + length;
    self->touched[key / LINE_KEYS] = true;
}

static __attribute__((noinline)) void add_any(cpu_backend *self, const uint8_t *bytes,
                                              const pg_descriptor *descriptor) {
    const pg_decoded packet = pg_decode_any(bytes, *descriptor, self->tunnels);
#define ADD(key) add(self, self->packed, key, descriptor->length)
    PG_FOR_EACH_KEY(&packet, descriptor->length, ADD);
#undef ADD
}

static inline deferred *add_or_defer(cpu_backend *self, uint64_t *packed, deferred *later, uint32_t key,
                                     uint32_t length) {
    if (key > PG_LAST_KEY_PORTS) {
        add(self, packed, key, length);
        return later;
    }
    __builtin_prefetch(&packed[key], 1);
    *later = (deferred){key, length};
    return later + 1;
}

/* pg_decode, with its two paths kept apart so that the usual packet's fields never leave the registers. */
static void count_burst(cpu_backend *self, const uint8_t *bytes, const pg_descriptor *descriptor,
                        uint32_t count, uint32_t ahead) {
    const pg_tunnels tunnels = self->tunnels;
    uint64_t *const packed = self->packed;
    deferred ports[BURST * PG_SIDES], *later = ports;
    for (const pg_descriptor *end = descriptor + count; descriptor != end; descriptor++) {
        __builtin_prefetch(bytes + descriptor[ahead].offset + 40);
        const uint32_t length = descriptor->length;
        pg_walk walk = pg_walk_start(bytes + descriptor->offset, *descriptor, tunnels);
#define ADD(key) later = add_or_defer(self, packed, later, key, length)
        if (PG_LIKELY(descriptor->link == PG_LINK_ETHERNET && pg_decode_usual(&walk)))
            PG_FOR_EACH_KEY(&walk.packet, length, ADD);
        else
            add_any(self, bytes + descriptor->offset, descriptor);
#undef ADD
    }
    for (const deferred *port = ports; port != later; port++)
        add(self, packed, port->key, port->length);
}

static void count(cpu_backend *self, const pg_batch *batch) {
    const int64_t started = pg_now();
    for (uint32_t done = 0; done < batch->count; done += BURST) {
        const uint32_t left = batch->count - done, burst = PG_MIN(left, BURST);
        count_burst(self, batch->bytes, batch->descriptors + done, burst,
                    PG_MIN(left - burst, PREFETCH_AHEAD));
    }
    pg_timing_add(PG_STAGE_CLASSIFY, pg_now() - started);
}

/* Without a branch, since which of a line's counters are in use cannot be foretold. */
static inline uint32_t drain_line(uint64_t *packed, uint32_t line, uint32_t *keys, uint64_t *values,
                                  uint32_t found) {
#pragma GCC unroll 8
    for (uint32_t place = 0; place < LINE_KEYS; place++) {
        const uint32_t key = line * LINE_KEYS + place;
        const uint64_t value = packed[key];
        keys[found] = key;
        values[found] = value;
        found += value != 0;
    }
    memset(&packed[line * LINE_KEYS], 0, LINE_KEYS * sizeof *packed);
    return found;
}

static void drain(cpu_backend *self) {
    if (self->held.packets == 0)
        return;
    uint32_t found = 0;
    for (uint32_t line = 0; line < LINES; line += 8) {
        uint64_t marks;
        memcpy(&marks, &self->touched[line], sizeof marks);
        if (!marks) {
            const bool *next = memchr(&self->touched[line], true, LINES - line);
            if (!next)
                break;
            line = (uint32_t)(next - self->touched) / 8 * 8;
            memcpy(&marks, &self->touched[line], sizeof marks);
        }
        memset(&self->touched[line], 0, sizeof marks);
        for (marks = le64toh(marks); marks; marks &= marks - 1)
            found = drain_line(self->packed, line + (uint32_t)__builtin_ctzll(marks) / 8, self->keys,
                               self->values, found);
    }
    const uint32_t packets = (uint32_t)self->held.packets;
    self->held = (pg_counter){0};
    self->consumer.consume(self->consumer.context, self->group, packets,
                           (pg_packed_delta){self->keys, self->values, found});
}

static bool add_batch(pg_classifier *classifier, const pg_batch *batch, uint64_t group, pg_error *error) {
    (void)error;
    cpu_backend *self = (cpu_backend *)classifier;
    if (group != self->group)
        drain(self);
    self->group = group;
    for (uint32_t done = 0; done < batch->count;) {
        const uint32_t fitting = pg_packed_admit(&self->held, batch->descriptors + done, batch->count - done);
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
    free(self->values);
    free(self->keys);
    free(self->packed);
    free(self);
}

pg_classifier *pg_cpu_backend_create(pg_tunnels tunnels, pg_delta_consumer consumer) {
    static const pg_backend_ops ops = {add_batch, flush, destroy};
    cpu_backend *self = pg_alloc(1, sizeof *self);
    self->base.ops = &ops;
    self->tunnels = tunnels;
    self->consumer = consumer;
    self->packed = pg_alloc_table(LINES * LINE_KEYS * sizeof(uint64_t));
    self->keys = pg_alloc(LINES * LINE_KEYS, sizeof(uint32_t));
    self->values = pg_alloc(LINES * LINE_KEYS, sizeof(uint64_t));
    return &self->base;
}
