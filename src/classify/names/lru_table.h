/* A hash table of bounded size for many threads, in which the entries that were used longest ago give way. */
#pragma once

#include "portglow/packet/address.h"

/* Compared whole, so what is not used must be zero. It has no padding. */
typedef struct pg_name_key {
    pg_address address[PG_SIDES];
    uint16_t port[PG_SIDES];
    uint16_t kind;
    uint64_t stream;
} pg_name_key;

typedef struct pg_lru_table pg_lru_table;

/* A key's place, which is locked from pg_lru_open to pg_lru_close. */
typedef struct pg_lru_place {
    void *value; /* NULL where the key has none */
    const pg_name_key *key;
    struct pg_lru_shard *shard;
    struct pg_lru_entry **link;
    uint32_t hash;
} pg_lru_place;

/* `bytes` bounds the entries with their overhead. `buckets` is a power of two, near their usual number. */
pg_lru_table *pg_lru_create(size_t bytes, uint32_t buckets);
void pg_lru_destroy(pg_lru_table *table);
uint64_t pg_lru_evicted(pg_lru_table *table);
/* A warning comes once the table is three quarters full, and again when another quarter has been written
 * since it was cleared. An entry that is used during each warning does not give way, if writers wait for
 * that. */
bool pg_lru_warns(const pg_lru_table *table);
void pg_lru_clear_warning(pg_lru_table *table);

pg_lru_place pg_lru_open(pg_lru_table *table, const pg_name_key *key); /* counts as a use */
/* Gives the key a value of at least this size, and returns it. It may move; new bytes are zero. */
void *pg_lru_reserve(pg_lru_place *place, uint32_t size) __attribute__((returns_nonnull));
void pg_lru_remove(pg_lru_place *place); /* only pg_lru_close may follow */
void pg_lru_close(pg_lru_place *place);
