/* Works out top ports. The result depends on the model alone: a ranker only remembers what saves it work. */
#pragma once

#include "portglow/store/model.h"

enum { PG_RANKED_QUERIES = 8 /* that are remembered at once */ };

typedef struct pg_ranker pg_ranker; /* for one model, and one thread at a time */

pg_ranker *pg_ranker_create(void);
void pg_ranker_destroy(pg_ranker *ranker); /* accepts NULL */
uint32_t pg_ranker_rank(pg_ranker *ranker, const pg_model *model, const pg_top_query *query,
                        pg_top tops[PG_MOST_TOPS]);
/* The finished ticks that means are taken over. With none, an answer changes with the time within the tick.
 */
int64_t pg_ranker_ticks(const pg_model *model);

static inline bool pg_top_query_equal(const pg_top_query *one, const pg_top_query *other) {
    return one->transports == other->transports && one->sides == other->sides && one->unit == other->unit &&
           one->by_total == other->by_total;
}
