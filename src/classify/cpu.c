/* The CPU back end. Each thread has one of these to itself, so nothing here is atomic. */
#include <stdlib.h>

#include "portglow/backend.h"
#include "portglow/decode.h"
#include "portglow/timing.h"

enum { PREFETCH_AHEAD = 8, MANY_KEYS = PG_KEYS / 32 };

typedef struct cpu_counter {
    pg_counter base;
    pg_tunnels tunnels;
    uint32_t touched_count, entry_room;
    pg_entry *entries;
    uint64_t *packed;
    uint32_t touched[PG_KEYS + 1]; /* keys that are not zero, so that a drain need not search; one spare */
} cpu_counter;

static bool count(pg_counter *base, const pg_batch *batch, pg_error *error) {
    (void)error;
    cpu_counter *counter = (cpu_counter *)base;
    const int64_t started = pg_now();
    const pg_tunnels tunnels = counter->tunnels;
    const uint8_t *const bytes = batch->bytes;
    uint64_t *const packed = counter->packed;
    uint32_t *touched = counter->touched + counter->touched_count;

    for (const pg_slot *slot = batch->slots, *end = slot + batch->count; slot != end; slot++) {
        if (end - slot > PREFETCH_AHEAD)
            __builtin_prefetch(bytes + slot[PREFETCH_AHEAD].offset + 40);
        const uint32_t length = slot->length;
        const pg_packet packet = pg_decode(bytes + slot->offset, *slot, tunnels);
        /* The key is always stored and seldom kept: a branch on a cache miss would stall the next packet. */
#define ADD(key)                                         \
    do {                                                 \
        const uint32_t at = (key);                       \
        const uint64_t before = packed[at];              \
        packed[at] = before + PG_PACKED_PACKET + length; \
        *touched = at;                                   \
        touched += before == 0;                          \
    } while (0)
        PG_FOR_EACH_KEY(&packet, length, ADD);
#undef ADD
    }
    counter->touched_count = (uint32_t)(touched - counter->touched);
    pg_timing_add(PG_STAGE_CLASSIFY, pg_now() - started);
    return true;
}

static bool drain(pg_counter *base, pg_delta *delta, pg_error *error) {
    (void)error;
    cpu_counter *counter = (cpu_counter *)base;
    if (counter->touched_count > counter->entry_room) {
        counter->entry_room = counter->touched_count;
        counter->entries = pg_realloc(counter->entries, counter->entry_room, sizeof(pg_entry));
    }
    /* Many keys are quicker to find again in order than to visit at random, here and wherever they are
     * merged. */
    if (counter->touched_count > MANY_KEYS)
        for (uint32_t key = 0, found = 0; key < PG_KEYS; key++) {
            counter->touched[found] = key;
            found += counter->packed[key] != 0;
        }
    for (uint32_t index = 0; index < counter->touched_count; index++) {
        const uint32_t key = counter->touched[index];
        counter->entries[index] = pg_packed_entry(key, counter->packed[key]);
        counter->packed[key] = 0;
    }
    *delta = (pg_delta){counter->entries, counter->touched_count};
    counter->touched_count = 0;
    return true;
}

static void destroy(pg_counter *base) {
    free(((cpu_counter *)base)->entries);
    free(((cpu_counter *)base)->packed);
    free(base);
}

pg_counter *pg_counter_create_cpu(pg_tunnels tunnels) {
    cpu_counter *counter = pg_alloc(1, sizeof *counter);
    counter->base = (pg_counter){count, drain, destroy};
    counter->tunnels = tunnels;
    counter->packed = pg_alloc_table(PG_KEYS * sizeof(uint64_t));
    return &counter->base;
}
