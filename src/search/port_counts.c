/* Matching packets by port, in an open-addressed table whose empty slots have no packets. */
#include <stdlib.h>

#include "results.h"

static uint32_t hash(uint32_t key) {
    return (uint32_t)(key * PG_HASH_FACTOR >> 40);
}

static pg_match_port *find_slot(const pg_port_counts *counts, uint32_t key) {
    for (uint32_t at = hash(key);; at++) {
        pg_match_port *slot = &counts->slots[at & (counts->room - 1)];
        if (slot->key == key || slot->packets == 0)
            return slot;
    }
}

static bool grow(pg_port_counts *counts, atomic_int_least64_t *spare) {
    const pg_port_counts old = *counts;
    const uint32_t more = PG_MAX(old.room, 4u);
    if (spare && (atomic_load(spare) < more || atomic_fetch_sub(spare, more) < more))
        return false;
    counts->room += more;
    counts->slots = pg_alloc(counts->room, sizeof *counts->slots);
    for (uint32_t i = 0; i < old.room; i++)
        if (old.slots[i].packets)
            *find_slot(counts, old.slots[i].key) = old.slots[i];
    free(old.slots);
    return true;
}

void pg_port_counts_add(pg_port_counts *counts, const pg_payload_meta *meta, atomic_int_least64_t *spare) {
    const pg_side server = meta->port[PG_SIDE_DST] == meta->port[PG_SIDE_SERVICE] ? PG_SIDE_DST : PG_SIDE_SRC;
    for (pg_side side = PG_SIDE_SRC; side < PG_SIDES; side++) {
        const uint32_t key = pg_key_port(meta->transport, side, meta->port[side]);
        pg_match_port *slot = counts->room ? find_slot(counts, key) : NULL;
        if (slot && slot->packets) {
            slot->packets++;
            slot->as_service += side == server && slot->as_service < UINT32_MAX;
        } else if (counts->count < counts->room / 4 * 3 || grow(counts, spare)) {
            *find_slot(counts, key) = (pg_match_port){key, side == server, 1};
            counts->count++;
        } else {
            counts->incomplete = true;
        }
    }
}

void pg_port_counts_prefetch(const pg_port_counts *counts, const pg_payload_meta *meta) {
    for (pg_side side = PG_SIDE_SRC; side < PG_SIDES && counts->room; side++)
        __builtin_prefetch(
            &counts->slots[hash(pg_key_port(meta->transport, side, meta->port[side])) & (counts->room - 1)],
            1);
}

pg_match_port *pg_port_counts_copy(const pg_port_counts *counts) {
    pg_match_port *ports = pg_realloc(NULL, counts->count, sizeof *ports), *next = ports;
    for (uint32_t i = 0; i < counts->room; i++)
        if (counts->slots[i].packets)
            *next++ = counts->slots[i];
    return ports;
}

static int compare_ports(const void *a, const void *b) {
    const pg_match_port *first = a, *second = b;
    if (first->packets != second->packets)
        return first->packets > second->packets ? -1 : 1;
    return (first->key > second->key) - (first->key < second->key);
}

void pg_match_ports_sort(pg_match_port *ports, uint32_t count) {
    qsort(ports, count, sizeof *ports, compare_ports);
}
