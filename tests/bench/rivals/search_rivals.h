/* Approximate search by other libraries, as a consumer that counts each pattern's packets. */
#pragma once

#include "support/corpus.h"

enum { RIVAL_MOST_PATTERNS = 64 };

typedef struct rival rival;

/* For the corpus's first patterns. With `hyperscan`, edlib takes only those that Hyperscan refuses. */
rival *rival_create(const corpus *made, uint32_t count, bool hyperscan);
void rival_destroy(rival *other);
pg_batch_consumer rival_consumer(rival *other);
uint64_t rival_packets(const rival *other, uint32_t pattern); /* while no worker is at work */
uint32_t rival_edlib_patterns(const rival *other);
