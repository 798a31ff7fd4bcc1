#include "lru_table.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { SHARDS = 64, MALLOC_OVERHEAD = 16, TOLD_AT_ONCE = 4096 /* bytes */ };

typedef struct pg_lru_entry {
    struct pg_lru_entry *next; /* in its bucket */
    TAILQ_ENTRY(pg_lru_entry) by_use;
    uint32_t hash, size;
    pg_name_key key;
    uint64_t value[];
} entry;

typedef struct pg_lru_shard {
    pthread_mutex_t lock;
    TAILQ_HEAD(, pg_lru_entry) by_use; /* oldest first */
    entry **buckets;
    uint32_t mask;
    size_t used, room;
    size_t untold; /* bytes written that `until_warning` does not yet reflect */
    pg_lru_table *table;
    uint64_t evicted;
    uint8_t apart[64]; /* keeps shards off one another's cache lines */
} shard;

struct pg_lru_table {
    uint64_t secret; /* keeps senders from choosing keys that collide */
    entry **buckets;
    shard shards[SHARDS];
    int64_t quarter;               /* of its bytes */
    _Atomic int64_t until_warning; /* bytes */
};

pg_lru_table *pg_lru_create(size_t bytes, uint32_t buckets) {
    pg_lru_table *table = pg_alloc(1, sizeof *table);
    table->secret = (uint64_t)pg_now() ^ (uintptr_t)table;
    table->buckets = pg_alloc(buckets, sizeof(entry *));
    table->quarter = (int64_t)bytes / 4;
    atomic_init(&table->until_warning, 3 * table->quarter);
    for (uint32_t index = 0; index < SHARDS; index++) {
        shard *part = &table->shards[index];
        pthread_mutex_init(&part->lock, NULL);
        TAILQ_INIT(&part->by_use);
        part->buckets = table->buckets + index * (buckets / SHARDS);
        part->mask = buckets / SHARDS - 1;
        part->room = bytes / SHARDS;
        part->table = table;
    }
    return table;
}

void pg_lru_destroy(pg_lru_table *table) {
    for (shard *part = table->shards; part < table->shards + SHARDS; part++) {
        for (entry *item = TAILQ_FIRST(&part->by_use), *next; item; item = next) {
            next = TAILQ_NEXT(item, by_use);
            free(item);
        }
        pthread_mutex_destroy(&part->lock);
    }
    free(table->buckets);
    free(table);
}

uint64_t pg_lru_evicted(pg_lru_table *table) {
    uint64_t evicted = 0;
    for (shard *part = table->shards; part < table->shards + SHARDS; part++) {
        pthread_mutex_lock(&part->lock);
        evicted += part->evicted;
        pthread_mutex_unlock(&part->lock);
    }
    return evicted;
}

bool pg_lru_warns(const pg_lru_table *table) {
    return atomic_load_explicit(&table->until_warning, memory_order_relaxed) <= 0;
}

void pg_lru_clear_warning(pg_lru_table *table) {
    atomic_store_explicit(&table->until_warning, table->quarter, memory_order_relaxed);
}

static void note_written(shard *part, size_t bytes) {
    part->used += bytes;
    part->untold += bytes;
    if (part->untold < TOLD_AT_ONCE)
        return;
    atomic_fetch_sub_explicit(&part->table->until_warning, (int64_t)part->untold, memory_order_relaxed);
    part->untold = 0;
}

static uint64_t hash_of(const pg_name_key *key, uint64_t hash) {
    uint64_t words[6];
    static_assert(sizeof words == sizeof *key, "a key has no padding");
    memcpy(words, key, sizeof words);
    for (uint32_t at = 0; at < PG_COUNT(words); at++) {
        hash ^= words[at];
        hash = pg_random(&hash);
    }
    return hash;
}

/* What points to the key's entry, or ends its bucket. */
static entry **find(shard *part, const pg_name_key *key, uint32_t hash) {
    entry **link = &part->buckets[hash & part->mask];
    while (*link && ((*link)->hash != hash || memcmp(&(*link)->key, key, sizeof *key) != 0))
        link = &(*link)->next;
    return link;
}

static size_t cost_of(const entry *item) {
    return sizeof *item + item->size + MALLOC_OVERHEAD;
}

static entry *detach(shard *part, entry **link) {
    entry *const item = *link;
    assert(item);
    *link = item->next;
    TAILQ_REMOVE(&part->by_use, item, by_use);
    part->used -= cost_of(item);
    return item;
}

pg_lru_place pg_lru_open(pg_lru_table *table, const pg_name_key *key) {
    const uint64_t hash = hash_of(key, table->secret);
    shard *const part = &table->shards[(hash >> 32) % SHARDS];
    pthread_mutex_lock(&part->lock);
    entry **const link = find(part, key, (uint32_t)hash), *const item = *link;
    if (item) {
        TAILQ_REMOVE(&part->by_use, item, by_use);
        TAILQ_INSERT_TAIL(&part->by_use, item, by_use);
    }
    return (pg_lru_place){item ? item->value : NULL, key, part, link, (uint32_t)hash};
}

void *pg_lru_reserve(pg_lru_place *place, uint32_t size) {
    if (place->value && (*place->link)->size >= size)
        return place->value;
    entry *item = place->value ? detach(place->shard, place->link) : NULL;
    const uint32_t kept = item ? item->size : 0;
    item = pg_realloc(item, 1, sizeof *item + size);
    *item = (entry){.next = *place->link, .hash = place->hash, .size = size, .key = *place->key};
    memset((uint8_t *)item->value + kept, 0, size - kept);
    *place->link = item;
    TAILQ_INSERT_TAIL(&place->shard->by_use, item, by_use);
    note_written(place->shard, cost_of(item));
    return place->value = item->value;
}

void pg_lru_remove(pg_lru_place *place) {
    if (place->value)
        free(detach(place->shard, place->link));
    place->value = NULL;
}

void pg_lru_close(pg_lru_place *place) {
    shard *const part = place->shard;
    for (entry *oldest = TAILQ_FIRST(&part->by_use), *next; part->used > part->room; oldest = next) {
        next = TAILQ_NEXT(oldest, by_use);
        free(detach(part, find(part, &oldest->key, oldest->hash)));
        part->evicted++;
    }
    pthread_mutex_unlock(&part->lock);
}
