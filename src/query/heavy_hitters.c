#include "heavy_hitters.h"

#include <math.h>
#include <stdlib.h>

enum {
    SAMPLES = 255,      /* whose median divides the lighter half from the heavier */
    REGISTER_BITS = 14, /* a standard error of 0.81%, whence PG_DISTINCT_ERROR */
    REGISTERS = 1 << REGISTER_BITS,
    LOOK_AHEAD = 16
};

struct pg_heavy_hitters {
    uint32_t capacity, count;
    pg_host *hosts; /* in order of arrival, so that results do not depend on `secret` */
    uint8_t *extras;
    size_t extra;
    /* Open addressing, at most half full. A slot holds a host's number plus one in the bits of `mask`, and
     * more of its hash above them, which spares most visits to the wrong host. */
    uint32_t *slots, mask;
    uint64_t secret; /* keeps senders from choosing addresses that collide */
    uint64_t floor;  /* no forgotten host had more packets; 0 until one is forgotten */
    uint64_t random;
    uint8_t registers[REGISTERS]; /* HyperLogLog of the forgotten hosts */
};

pg_heavy_hitters *pg_heavy_hitters_create(uint32_t capacity, size_t extra) {
    pg_heavy_hitters *table = pg_alloc(1, sizeof *table);
    table->capacity = capacity;
    table->hosts = pg_alloc(capacity, sizeof *table->hosts);
    table->extras = pg_alloc(capacity, extra);
    table->extra = extra;
    table->mask = 2 * capacity - 1;
    table->slots = pg_alloc(table->mask + 1, sizeof *table->slots);
    table->secret = (uint64_t)pg_now() ^ (uintptr_t)table;
    return table;
}

void pg_heavy_hitters_destroy(pg_heavy_hitters *table) {
    if (!table)
        return;
    free(table->hosts);
    free(table->extras);
    free(table->slots);
    free(table);
}

static void clear_slots(pg_heavy_hitters *table) {
    memset(table->slots, 0, (table->mask + 1) * sizeof *table->slots);
    table->count = 0;
}

void pg_heavy_hitters_clear(pg_heavy_hitters *table) {
    if (table->count)
        clear_slots(table);
    if (table->floor)
        memset(table->registers, 0, sizeof table->registers);
    table->floor = table->random = 0;
}

static uint64_t hash_of(const pg_address *address, uint64_t key) {
    uint32_t words[4];
    memcpy(words, address->bytes, sizeof words);
    uint64_t state = key ^ words[0];
    if (address->version == 6) {
        state ^= (uint64_t)words[1] << 32;
        state = pg_random(&state) ^ words[2] ^ (uint64_t)words[3] << 32;
    }
    return pg_random(&state);
}

static uint32_t tag_of(const pg_heavy_hitters *table, uint64_t hash) {
    return (uint32_t)(hash >> 32) & ~table->mask;
}

/* The address's slot, or the empty one that it would take. */
static uint32_t *find(const pg_heavy_hitters *table, const pg_address *address, uint64_t hash) {
    const uint32_t tag = tag_of(table, hash), mask = table->mask;
    for (uint32_t at = (uint32_t)hash & mask;; at = (at + 1) & mask) {
        const uint32_t slot = table->slots[at];
        if (!slot ||
            ((slot & ~mask) == tag && pg_address_same(&table->hosts[(slot & mask) - 1].address, address)))
            return &table->slots[at];
    }
}

static void mark(uint8_t *registers, const pg_address *address) {
    const uint64_t hash = hash_of(address, 0);
    const uint8_t rank = (uint8_t)(__builtin_clzll(hash | (REGISTERS - 1)) + 1);
    registers[hash % REGISTERS] = PG_MAX(registers[hash % REGISTERS], rank);
}

static int ascending(const void *one, const void *other) {
    const uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;
    return (a > b) - (a < b);
}

static uint64_t at_most(const pg_host *host) {
    return host->counter.packets + host->error;
}

static void forget_lighter_half(pg_heavy_hitters *table) {
    uint64_t samples[SAMPLES];
    for (uint32_t at = 0; at < SAMPLES; at++)
        samples[at] = at_most(&table->hosts[pg_random(&table->random) % table->capacity]);
    qsort(samples, SAMPLES, sizeof *samples, ascending);
    table->floor = samples[SAMPLES / 2];

    clear_slots(table);
    for (uint32_t at = 0; at < table->capacity; at++) {
        const pg_host host = table->hosts[at];
        if (at_most(&host) <= table->floor) {
            mark(table->registers, &host.address);
            continue;
        }
        const uint64_t hash = hash_of(&host.address, table->secret);
        uint32_t *slot = find(table, &host.address, hash);
        table->hosts[table->count] = host;
        memmove(table->extras + table->count * table->extra, table->extras + at * table->extra, table->extra);
        *slot = tag_of(table, hash) | ++table->count;
    }
}

void *pg_heavy_hitters_add(pg_heavy_hitters *table, const pg_address *address, pg_counter counter) {
    const uint64_t hash = hash_of(address, table->secret);
    uint32_t *slot = find(table, address, hash);
    if (!*slot) {
        if (table->count == table->capacity) {
            forget_lighter_half(table);
            slot = find(table, address, hash);
        }
        table->hosts[table->count] = (pg_host){.address = *address, .error = table->floor};
        if (table->extra)
            memset(table->extras + table->count * table->extra, 0, table->extra);
        *slot = tag_of(table, hash) | ++table->count;
    }
    const uint32_t number = (*slot & table->mask) - 1;
    pg_counter_add(&table->hosts[number].counter, counter);
    return table->extras + number * table->extra;
}

void pg_heavy_hitters_merge(pg_heavy_hitters *table, const pg_heavy_hitters *part) {
    for (uint32_t at = 0; at < part->count; at++) {
        if (at + LOOK_AHEAD < part->count) {
            const uint64_t hash = hash_of(&part->hosts[at + LOOK_AHEAD].address, table->secret);
            __builtin_prefetch(&table->slots[hash & table->mask]);
        }
        pg_heavy_hitters_add(table, &part->hosts[at].address, part->hosts[at].counter);
    }
}

uint32_t pg_heavy_hitters_room(const pg_heavy_hitters *table) {
    return table->capacity - table->count;
}

const void *pg_heavy_hitters_extra(const pg_heavy_hitters *table, const pg_address *address) {
    const uint32_t slot = *find(table, address, hash_of(address, table->secret));
    return slot ? table->extras + ((slot & table->mask) - 1) * table->extra : NULL;
}

/* Forgetting starts past 65,536 hosts or so, where plain HyperLogLog has no bias to correct. */
static uint64_t estimate(const pg_heavy_hitters *one, const pg_heavy_hitters *other) {
    const double alpha = 0.7213; /* Flajolet and others 2007, for many registers */
    uint8_t registers[REGISTERS];
    for (uint32_t at = 0; at < REGISTERS; at++)
        registers[at] = PG_MAX(one->registers[at], other->registers[at]);
    for (uint32_t at = 0; at < one->count; at++)
        mark(registers, &one->hosts[at].address);
    for (uint32_t at = 0; other != one && at < other->count; at++)
        mark(registers, &other->hosts[at].address);
    double sum = 0;
    for (uint32_t at = 0; at < REGISTERS; at++)
        sum += ldexp(1, -registers[at]);
    return (uint64_t)llround(alpha * REGISTERS * REGISTERS / sum);
}

pg_distinct pg_heavy_hitters_distinct_in_either(const pg_heavy_hitters *one, const pg_heavy_hitters *other) {
    if (one->floor || other->floor)
        return (pg_distinct){estimate(one, other), false};
    pg_distinct distinct = {one->count, true};
    for (uint32_t at = 0; other != one && at < other->count; at++)
        distinct.count += !pg_heavy_hitters_extra(one, &other->hosts[at].address);
    return distinct;
}

static int busiest_first(const void *one, const void *other) {
    const pg_host *a = one, *b = other;
    const int order = ascending(&b->counter.packets, &a->counter.packets);
    return order ? order : memcmp(&a->address, &b->address, sizeof a->address);
}

/* Sorts whenever the list has grown to twice what is wanted; the last one kept then bars most of the rest. */
pg_ranking pg_heavy_hitters_rank(const pg_heavy_hitters *table, uint32_t most) {
    most = PG_MIN(most, table->count);
    pg_ranking ranking = {pg_alloc(2 * (size_t)most, sizeof(pg_host)), 0,
                          pg_heavy_hitters_distinct_in_either(table, table)};
    bool barred = false;
    for (uint32_t at = 0; most && at < table->count; at++) {
        if (!barred || busiest_first(&table->hosts[at], &ranking.list[most - 1]) < 0)
            ranking.list[ranking.count++] = table->hosts[at];
        if (ranking.count == 2 * most || at + 1 == table->count) {
            qsort(ranking.list, ranking.count, sizeof(pg_host), busiest_first);
            ranking.count = most;
            barred = true;
        }
    }
    return ranking;
}
