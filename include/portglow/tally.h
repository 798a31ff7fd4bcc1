/* Merges deltas by addition, at a cost that follows the keys touched. One thread at a time. */
#pragma once

#include "portglow/counters.h"

typedef struct pg_tally pg_tally;

pg_tally *pg_tally_create(void);
void pg_tally_destroy(pg_tally *tally);
void pg_tally_add(pg_tally *tally, pg_delta delta);
pg_cell pg_tally_cell(const pg_tally *tally, uint32_t key);

/* The sum so far, valid until the tally is next changed. */
pg_delta pg_tally_sum(const pg_tally *tally);
void pg_tally_clear(pg_tally *tally);
