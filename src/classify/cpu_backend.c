/* The CPU back end. Each thread has one of these to itself, so nothing here is atomic. */
#include <stdlib.h>
#include <string.h>

#include "portglow/base/timing.h"
#include "portglow/classify/backend.h"
#include "portglow/packet/decode.h"

enum { BURST = 128, PREFETCH_AHEAD = 8, GROUP = 32 };

typedef struct cpu_counter {
    pg_backend_ops base;
    pg_tunnels tunnels;
    uint64_t *packed;
    pg_counter_update *entries; /* room for every key, of which only the pages in use take memory */
    /* Marks the groups of keys that a drain must look at. A list of keys would be exact, but where it is
     * stored would depend on a counter's old value, and so make each packet wait for the last one's cache
     * miss. */
    bool touched[PG_KEYS / GROUP + 1];
} cpu_counter;

/* A port's counter is seldom in the cache. It is fetched at once and added to a little later. */
typedef struct put_off {
    uint32_t key, length;
} put_off;

static inline void add(cpu_counter *counter, uint64_t *packed, size_t key, uint32_t length) {
    packed[key] += PG_PACKED_PACKET + length;
    counter->touched[key / GROUP] = true;
}

static __attribute__((noinline)) void add_any(cpu_counter *counter, const uint8_t *bytes,
                                              const pg_descriptor *descriptor) {
    const pg_decoded packet = pg_decode_any(bytes, *descriptor, counter->tunnels);
#define ADD(key) add(counter, counter->packed, key, descriptor->length)
    PG_FOR_EACH_KEY(&packet, descriptor->length, ADD);
#undef ADD
}

static inline put_off *add_or_put_off(cpu_counter *counter, uint64_t *packed, put_off *later, uint32_t key,
                                      uint32_t length) {
    if (key >= PG_KEY_FRAME_LENGTHS) {
        add(counter, packed, key, length);
        return later;
    }
    __builtin_prefetch(&packed[key], 1);
    *later = (put_off){key, length};
    return later + 1;
}

/* pg_decode, with its two paths kept apart so that the usual packet's fields never leave the registers. */
static void count_burst(cpu_counter *counter, const uint8_t *bytes, const pg_descriptor *descriptor,
                        uint32_t count, uint32_t ahead) {
    const pg_tunnels tunnels = counter->tunnels;
    uint64_t *const packed = counter->packed;
    put_off ports[BURST * PG_SIDES], *later = ports;
    for (const pg_descriptor *end = descriptor + count; descriptor != end; descriptor++) {
        __builtin_prefetch(bytes + descriptor[ahead].offset + 40);
        const uint32_t length = descriptor->length;
        pg_walk walk = pg_walk_start(bytes + descriptor->offset, *descriptor, tunnels);
#define ADD(key) later = add_or_put_off(counter, packed, later, key, length)
        if (PG_LIKELY(descriptor->link == PG_LINK_ETHERNET && pg_decode_usual(&walk)))
            PG_FOR_EACH_KEY(&walk.packet, length, ADD);
        else
            add_any(counter, bytes + descriptor->offset, descriptor);
#undef ADD
    }
    for (const put_off *port = ports; port != later; port++)
        add(counter, packed, port->key, port->length);
}

static bool count_batch(pg_backend_ops *base, const pg_batch *batch, pg_error *error) {
    (void)error;
    const int64_t started = pg_now();
    for (uint32_t done = 0; done < batch->count; done += BURST) {
        const uint32_t left = batch->count - done, count = PG_MIN(left, BURST);
        count_burst((cpu_counter *)base, batch->bytes, batch->descriptors + done, count,
                    PG_MIN(left - count, PREFETCH_AHEAD));
    }
    pg_timing_add(PG_STAGE_CLASSIFY, pg_now() - started);
    return true;
}

static uint32_t drain_group(cpu_counter *counter, uint32_t group, uint32_t found) {
    for (uint32_t key = group * GROUP; key < PG_MIN((group + 1) * GROUP, PG_KEYS); key++)
        if (counter->packed[key]) {
            counter->entries[found++] = pg_packed_update(key, counter->packed[key]);
            counter->packed[key] = 0;
        }
    counter->touched[group] = false;
    return found;
}

/* The keys come out in order, which also makes them quick to merge. */
static bool drain(pg_backend_ops *base, pg_delta *delta, pg_error *error) {
    (void)error;
    cpu_counter *counter = (cpu_counter *)base;
    const bool *const touched = counter->touched, *const end = touched + sizeof counter->touched;
    uint32_t found = 0;
    for (const bool *next = touched; (next = memchr(next, true, (size_t)(end - next))); next++)
        found = drain_group(counter, (uint32_t)(next - touched), found);
    *delta = (pg_delta){counter->entries, found};
    return true;
}

static void destroy(pg_backend_ops *base) {
    cpu_counter *counter = (cpu_counter *)base;
    free(counter->entries);
    free(counter->packed);
    free(counter);
}

pg_backend_ops *pg_backend_create_cpu(pg_tunnels tunnels) {
    cpu_counter *counter = pg_alloc(1, sizeof *counter);
    counter->base = (pg_backend_ops){count_batch, drain, destroy};
    counter->tunnels = tunnels;
    counter->packed = pg_alloc_table(PG_KEYS * sizeof(uint64_t));
    counter->entries = pg_realloc(NULL, PG_KEYS, sizeof(pg_counter_update));
    return &counter->base;
}
