/* Conversations or hosts by their whole keys, in bounded memory. It is exact until it fills. Then it forgets
 * its lighter records, and notes in each newcomer that may be one of those the most that it may lack: lossy
 * counting. That error stays near 4 / capacity of all packets and bytes at worst, and nothing heavier is
 * ever lost. One thread at a time. */
#pragma once

#include "portglow/counters/conversation.h"

/* A number of different keys. An estimate is within PG_DISTINCT_ERROR of the truth, 99 times in 100. */
#define PG_DISTINCT_ERROR 0.021
typedef struct pg_distinct {
    uint64_t count;
    bool exact;
} pg_distinct;

typedef struct pg_conversation_table_desc {
    uint32_t capacity;
    uint32_t expected; /* records that it has memory for at once; it grows from there */
    uint32_t extra;    /* bytes that each record has for the caller, zero when it enters */
    /* Optional. Sees each record that is about to be forgotten. */
    void (*forget)(void *context, const pg_conversation *conversation, const void *extra);
    void *context;
} pg_conversation_table_desc;

typedef struct pg_forgotten pg_forgotten;

/* Read `list` and `count` freely. A record stays in its place until the next one enters. */
typedef struct pg_conversation_table {
    pg_conversation_table_desc desc;
    pg_conversation *list; /* in order of arrival, so that results do not depend on the hash's seed */
    uint32_t count, room;
    uint8_t *extras;
    /* Open addressing, at most half full. A slot holds a record's number plus one in the bits of `mask`, and
     * more of its hash above them, which spares most visits to the wrong record. */
    uint32_t *slots, mask;
    pg_counter floor;   /* nothing that was forgotten had more */
    pg_counter *errors; /* for each record; both are NULL until it forgets */
    pg_forgotten *forgotten;
} pg_conversation_table;

void pg_conversation_table_init(pg_conversation_table *table, const pg_conversation_table_desc *desc);
void pg_conversation_table_free(pg_conversation_table *table); /* accepts one that is zeroed */
void pg_conversation_table_clear(pg_conversation_table *table);

/* The key's slot, or the empty one that it would take. */
static inline uint32_t *pg_conversation_table_slot(const pg_conversation_table *table,
                                                   const pg_conversation_key *key, uint32_t hash) {
    const uint32_t mask = table->mask;
    for (uint32_t at = hash & mask;; at = (at + 1) & mask) {
        const uint32_t slot = table->slots[at];
        if (!slot ||
            ((slot ^ hash) <= mask && pg_conversation_key_same(&table->list[(slot & mask) - 1].key, key)))
            return &table->slots[at];
    }
}

/* For pg_conversation_table_enter: grows or forgets if it must, and returns the new key's slot. */
uint32_t *pg_conversation_table_prepare(pg_conversation_table *table, const pg_conversation_key *key,
                                        uint32_t hash);

/* The key's record, which is blank if it is new. */
static inline __attribute__((always_inline)) pg_conversation *
pg_conversation_table_enter(pg_conversation_table *table, const pg_conversation_key *key, uint32_t hash) {
    uint32_t *slot = pg_conversation_table_slot(table, key, hash);
    if (*slot)
        return &table->list[(*slot & table->mask) - 1];
    if (!PG_LIKELY(table->count < table->room && !table->errors && !table->extras))
        slot = pg_conversation_table_prepare(table, key, hash);
    pg_conversation *const fresh = &table->list[table->count];
    *slot = (hash & ~table->mask) | ++table->count;
    *fresh = pg_conversation_blank(key, hash);
    return fresh;
}

static inline pg_conversation *pg_conversation_table_add(pg_conversation_table *table,
                                                         const pg_conversation *part) {
    pg_conversation *const record = pg_conversation_table_enter(table, &part->key, part->hash);
    pg_conversation_merge(record, part);
    return record;
}

/* The same for many, where the table is larger than the cache. */
void pg_conversation_table_add_all(pg_conversation_table *table, const pg_conversation *const *parts,
                                   uint32_t count);

/* These two take one of its own records. */
static inline void *pg_conversation_table_extra(const pg_conversation_table *table,
                                                const pg_conversation *record) {
    return table->extras + (size_t)(record - table->list) * table->desc.extra;
}

static inline pg_counter pg_conversation_table_error(const pg_conversation_table *table,
                                                     const pg_conversation *record) {
    return table->errors ? table->errors[record - table->list] : (pg_counter){0, 0};
}

/* The keys that any of the tables has had, less conversations with no ports. Unless they may `overlap`, no
 * key is in two of them. */
pg_distinct pg_conversation_tables_distinct(const pg_conversation_table *const *tables, uint32_t count,
                                            bool overlap);
