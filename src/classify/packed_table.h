/* A packed counter for every key, in which one thread gathers a group's counts until it hands them on. */
#pragma once

#include "portglow/classify/classifier.h"

enum {
    PG_LINE_KEYS = 8, /* in a cache line */
    PG_TABLE_LINES = (PG_KEYS + 8 * PG_LINE_KEYS - 1) / (8 * PG_LINE_KEYS) * 8
};

typedef struct pg_packed_table {
    pg_delta_consumer consumer;
    uint64_t group;
    pg_counter held;           /* not yet drained: the packets, and at least their bytes */
    uint64_t *packed, *memory; /* the first lies in the second */
    uint32_t *keys; /* these two have room for every key, of which only the pages in use take memory */
    uint64_t *values;
    /* Marks the lines that a drain must look at. A list of keys would be exact, but where it is stored would
     * depend on a counter's old value, and so make each packet wait for the last one's cache miss. */
    bool touched[PG_TABLE_LINES];
} pg_packed_table;

/* Start it zeroed. One that is `dense` has huge pages, for keys that come in no order. */
void pg_packed_table_init(pg_packed_table *table, pg_delta_consumer consumer, bool dense);
void pg_packed_table_free(pg_packed_table *table); /* accepts one that is still zeroed */

/* Hands on whatever it holds, and is then empty. */
void pg_packed_table_drain(pg_packed_table *table);
/* Hands on the series keys and a few beside them, as the counts of no packets. */
void pg_packed_table_drain_series(pg_packed_table *table);
/* Drains it if it holds another group. */
void pg_packed_table_set_group(pg_packed_table *table, uint64_t group);
/* `size` is the packets that the delta counts, and at least their bytes. */
void pg_packed_table_add_delta(pg_packed_table *table, pg_counter size, pg_packed_delta delta);

/* The caller keeps `held` up. `packed` is the table's own, which a loop can so keep in a register. */
static inline void pg_packed_table_add(pg_packed_table *table, uint64_t *packed, size_t key, uint64_t value) {
    packed[key] += value;
    table->touched[key / PG_LINE_KEYS] = true;
}
