/* Every conversation of a run, and the hosts that they add up to, in bounded memory. Any thread adds. A
 * conversation's packets go to its hosts before it is forgotten, so hosts stay exact past its limit. */
#pragma once

#include "portglow/classify/classifier.h"
#include "portglow/classify/names.h"
#include "portglow/counters/conversation_ranking.h"

/* So many at least are counted exactly. */
enum { PG_EXACT_CONVERSATIONS = 1 << 20, PG_EXACT_HOSTS = 1 << 18 /* a side */ };

/* Heaviest first. The caller frees `list`. */
typedef struct pg_ranking {
    pg_host *list;
    uint32_t count;
    pg_distinct distinct;
} pg_ranking;

typedef struct pg_conversation_ranking {
    pg_conversation_info *list;
    uint32_t count;
    pg_distinct distinct;
} pg_conversation_ranking;

typedef struct pg_resident_conversations pg_resident_conversations;

/* What will be ranked. Each costs time. */
typedef struct pg_totals_wanted {
    bool conversations, hosts;
} pg_totals_wanted;

/* The tunnels and rules are for the packets that it is given. */
pg_conversation_totals *pg_conversation_totals_create(pg_tunnels tunnels, const pg_rules *rules,
                                                      pg_totals_wanted wanted);
void pg_conversation_totals_destroy(pg_conversation_totals *totals); /* accepts NULL */

/* For packets with times. Calls for one worker never overlap. */
void pg_conversation_totals_add(pg_conversation_totals *totals, uint32_t worker, const pg_batch *batch);
/* For the records that a GPU has gathered. */
pg_conversation_consumer pg_conversation_totals_consumer(pg_conversation_totals *totals);
/* In place of pg_backend_config's `conversations`, where a seek may have packets counted twice. */
pg_batch_consumer pg_conversation_totals_batch_consumer(pg_conversation_totals *totals);

/* The table that stays on a GPU for these totals, made at the first call. NULL on failure. */
pg_resident_conversations *pg_conversation_totals_on_gpu(pg_conversation_totals *totals, int32_t gpu,
                                                         pg_error *error);

/* Keeps the names of the conversations that have the most bytes so far. */
pg_name_keeper pg_conversation_totals_name_keeper(pg_conversation_totals *totals);

/* Once, when nothing more will be added, and before any ranking. It fails where a GPU was lost with its
 * table; nothing is then called exact. */
bool pg_conversation_totals_finish(pg_conversation_totals *totals, pg_error *error);

/* The heaviest hosts of a side, or with PG_SIDES the heaviest conversations of any kind. Fills `ranked`,
 * which has room for the query's `most`, and returns how many. */
uint32_t pg_conversation_totals_rank_records(const pg_conversation_totals *totals, pg_side side,
                                             pg_rank_query query, pg_ranked *ranked);
/* Of those with ports, by bytes. */
pg_conversation_ranking pg_conversation_totals_rank(const pg_conversation_totals *totals, uint32_t most);
pg_ranking pg_conversation_totals_rank_hosts(const pg_conversation_totals *totals, pg_side side, pg_unit unit,
                                             uint32_t most);
