/* Packets by address, in a table of fixed size. It is exact until it fills. Then it forgets its lighter half,
 * and notes in every newcomer the most that may have been forgotten of it: lossy counting.
 * That error stays near 2 / capacity of all packets at worst, and no heavier host is ever lost.
 * One thread at a time. */
#pragma once

#include "portglow/hosts.h"

typedef struct pg_census pg_census;

/* `capacity` is a power of two. Each host has `extra` bytes for the caller, zero when it enters the table. */
pg_census *pg_census_create(uint32_t capacity, size_t extra);
void pg_census_destroy(pg_census *census); /* accepts NULL */
void pg_census_clear(pg_census *census);

/* Returns the host's extra bytes, valid until the next call. */
void *pg_census_add(pg_census *census, const pg_address *address, pg_cell cell);
/* Adds a census that has forgotten nothing. Extra bytes are not carried over. */
void pg_census_merge(pg_census *census, const pg_census *part);
uint32_t pg_census_room(const pg_census *census); /* new hosts that fit with nothing forgotten */

const void *pg_census_extra(const pg_census *census, const pg_address *address); /* NULL where absent */
pg_ranking pg_census_rank(const pg_census *census, uint32_t most);
pg_distinct pg_census_distinct_in_either(const pg_census *one, const pg_census *other);
