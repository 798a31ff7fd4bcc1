/* The heaviest records of some conversation tables. Ties go by key, so the order of arrival does not matter.
 */
#pragma once

#include "portglow/counters/conversation_table.h"

/* The host has at least `counter`, and at most `error` packets and `byte_error` bytes more. With no error the
 * count is exact. */
typedef struct pg_host {
    pg_address address;
    pg_counter counter;
    uint64_t error, byte_error;
} pg_host;

/* Valid until its table changes. */
typedef struct pg_ranked {
    uint64_t weight;
    const pg_conversation *record;
    const pg_conversation_table *table;
} pg_ranked;

/* The records of one table that may be among its heaviest in either unit. */
typedef struct pg_shortlist {
    uint32_t *numbers; /* the caller frees them */
    uint32_t count;
    pg_counter least; /* that the heaviest in each unit have */
    pg_counter rest;  /* the most that any other record has */
} pg_shortlist;

pg_shortlist pg_conversation_table_shortlist(const pg_conversation_table *table, uint32_t most);

typedef struct pg_rank_query {
    pg_unit unit;
    uint32_t most;
    bool with_ports;           /* leaves out conversations that have none */
    const pg_shortlist *among; /* or NULL; of the only table, which makes it quicker */
} pg_rank_query;

/* Fills `ranked`, which has room for the query's `most`, heaviest first. Returns how many. */
uint32_t pg_conversation_tables_rank(const pg_conversation_table *const *tables, uint32_t count,
                                     pg_rank_query query, pg_ranked *ranked);

pg_conversation_info pg_ranked_conversation(pg_ranked ranked);
pg_host pg_ranked_host(pg_ranked ranked);
pg_host pg_host_describe(const pg_conversation *host, pg_counter error);
