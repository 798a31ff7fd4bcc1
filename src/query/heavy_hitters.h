/* Packets by address, in a table of fixed size. It is exact until it fills. Then it forgets its lighter half,
 * and notes in every newcomer the most that may have been forgotten of it: lossy counting.
 * That error stays near 2 / capacity of all packets at worst, and no heavier host is ever lost.
 * One thread at a time. */
#pragma once

#include "portglow/query/hosts.h"

typedef struct pg_heavy_hitters pg_heavy_hitters;

/* `capacity` is a power of two. Each host has `extra` bytes for the caller, zero when it enters the table. */
pg_heavy_hitters *pg_heavy_hitters_create(uint32_t capacity, size_t extra);
void pg_heavy_hitters_destroy(pg_heavy_hitters *table); /* accepts NULL */
void pg_heavy_hitters_clear(pg_heavy_hitters *table);

/* Returns the host's extra bytes, valid until the next call. */
void *pg_heavy_hitters_add(pg_heavy_hitters *table, const pg_address *address, pg_counter counter);
/* Adds a table that has forgotten nothing. Extra bytes are not carried over. */
void pg_heavy_hitters_merge(pg_heavy_hitters *table, const pg_heavy_hitters *part);
uint32_t pg_heavy_hitters_room(const pg_heavy_hitters *table); /* new hosts that fit with nothing forgotten */

const void *pg_heavy_hitters_extra(const pg_heavy_hitters *table,
                                   const pg_address *address); /* NULL where absent */
pg_ranking pg_heavy_hitters_rank(const pg_heavy_hitters *table, uint32_t most);
pg_distinct pg_heavy_hitters_distinct_in_either(const pg_heavy_hitters *one, const pg_heavy_hitters *other);
