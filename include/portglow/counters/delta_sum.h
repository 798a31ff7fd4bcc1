/* Merges deltas by addition, at a cost that follows the keys touched. One thread at a time. */
#pragma once

#include "portglow/counters/counters.h"

typedef struct pg_delta_sum pg_delta_sum;

pg_delta_sum *pg_delta_sum_create(void);
void pg_delta_sum_destroy(pg_delta_sum *sum);
void pg_delta_sum_add(pg_delta_sum *sum, pg_delta delta);
pg_counter pg_delta_sum_counter(const pg_delta_sum *sum, uint32_t key);

/* The sum so far, valid until the sum is next changed. */
pg_delta pg_delta_sum_get(const pg_delta_sum *sum);
/* The same in key order, in entries for the caller to free(). It leaves the sum empty. */
pg_delta pg_delta_sum_take(pg_delta_sum *sum);
void pg_delta_sum_clear(pg_delta_sum *sum);
