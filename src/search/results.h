/* What a search has found, in bounded memory. The parts take no locks; pg_results does. */
#pragma once

#include <stdatomic.h>

#include "payload_batch.h"

/* Packets by port: a hash table that grows while `*spare` slots last. */
typedef struct pg_port_counts {
    pg_match_port *slots;
    uint32_t count, room;
    bool incomplete;
} pg_port_counts;

void pg_port_counts_add(pg_port_counts *counts, const pg_payload_meta *meta, atomic_int_least64_t *spare);
void pg_port_counts_prefetch(const pg_port_counts *counts, const pg_payload_meta *meta);
pg_match_port *pg_port_counts_copy(const pg_port_counts *counts); /* `count` of them; the caller frees it */
void pg_match_ports_sort(pg_match_port *ports, uint32_t count);

/* The earliest matches of one pattern. */
typedef struct pg_positions {
    struct pg_kept **list;
    uint32_t count;
    int64_t last_stamp; /* of the last in the list, which most matches are turned away by */
} pg_positions;

/* Copies of one batch's payloads for positions to share, which are made while `*spare` bytes last. */
typedef struct pg_payload_copies {
    atomic_int_least64_t *spare;
    struct pg_payload_copy *recent[256];
} pg_payload_copies;

void pg_payload_copies_release(pg_payload_copies *copies); /* positions keep those that they hold */

uint32_t pg_positions_allowed(const pg_queries *queries); /* for each pattern */
void pg_positions_offer(pg_positions *positions, uint32_t most, const pg_queries *queries,
                        pg_payload_batch *batch, pg_payload_copies *copies, pg_hit hit);
void pg_positions_read(pg_positions *positions, uint32_t i, const pg_queries *queries, pg_position *position);
void pg_positions_free(pg_positions *positions);

enum { PG_MOST_HIT_TIMES = 65536 };

/* Matching packets close together in time: within a millisecond, or more once there are very many. */
typedef struct pg_hit_time {
    int64_t time; /* of the first */
    uint64_t packets;
    uint64_t frame;   /* of the first */
    uint32_t service; /* the key of the first's */
} pg_hit_time;

/* Matches by time, in order, in bins that double in width whenever there are too many. */
typedef struct pg_hit_times {
    pg_hit_time *list;
    uint32_t count, doublings;
} pg_hit_times;

void pg_hit_times_add(pg_hit_times *hit_times, const pg_payload_meta *meta);
uint32_t pg_hit_times_before(const pg_hit_times *hit_times, int64_t time); /* how many are earlier */

typedef struct pg_results pg_results; /* any thread */

pg_results *pg_results_create(const pg_queries *queries);
void pg_results_destroy(pg_results *results);

/* Takes the hits in one payload batch from an engine, on one thread at a time. */
typedef struct pg_hit_collector {
    pg_results *results;
    pg_payload_batch *batch;
    uint64_t *matched; /* a bit a payload */
    pg_payload_copies copies;
} pg_hit_collector;

pg_hit_consumer pg_hit_collector_start(pg_hit_collector *collector, pg_results *results,
                                       pg_payload_batch *batch);
/* Counts the packets that matched anything. Returns `matched`, for the caller to free. */
uint64_t *pg_hit_collector_finish(pg_hit_collector *collector);

/* As the pg_search calls of the same names, but by query rather than by pattern as given. */
pg_search_totals pg_results_describe(pg_results *results);
pg_match pg_results_match(pg_results *results, uint32_t query);
uint32_t pg_results_ports(pg_results *results, uint32_t query, pg_match_port *ports, uint32_t most);
uint32_t pg_results_positions(pg_results *results, uint32_t query, pg_position *positions, uint32_t most);
int64_t pg_results_next(pg_results *results, int64_t time);
bool pg_results_packet_at(pg_results *results, int64_t time, uint32_t *key, uint64_t *frame);
int64_t pg_results_previous(pg_results *results, int64_t time);
