/* Sums the ticks of one second, for the keys that the detector reads. */
#pragma once

#include "portglow/base/buffer_pool.h"
#include "portglow/counters/counters.h"

enum { PG_SUMMED_KEYS = PG_KEY_FRAGMENTS + 1, PG_SUM_SLACK = 32 };

typedef struct pg_second_sum pg_second_sum;

pg_second_sum *pg_second_sum_create(bool dense); /* free() it */
void pg_second_sum_add(pg_second_sum *self, pg_delta sorted);
/* In key order, and followed by PG_SUM_SLACK entries for key 0, so that readers may look ahead. The sum
 * starts afresh, and the caller gives the entries back. */
pg_delta pg_second_sum_take(pg_second_sum *self, pg_buffer_pool *pool);
