/* The CPU's twin of kernels/conversations.cu. One thread gathers packets in a table that fits its cache, and
 * hands the records on when that fills. */
#pragma once

#include "portglow/classify/classifier.h"
#include "portglow/counters/conversation_table.h"

typedef struct pg_cpu_conversations {
    pg_tunnels tunnels;
    const pg_rules *rules;
    pg_conversation_consumer consumer;
    uint64_t seed, group;
    uint64_t packets;        /* in the table */
    uint32_t unmerged_fills; /* still to come, in which each packet gets a record of its own */
    pg_conversation_table table;
} pg_cpu_conversations;

void pg_cpu_conversations_init(pg_cpu_conversations *self, pg_tunnels tunnels, const pg_rules *rules,
                               pg_conversation_consumer consumer);
void pg_cpu_conversations_free(pg_cpu_conversations *self); /* accepts one that is zeroed */

/* Drains it first if it holds another group. The batch has times. */
void pg_cpu_conversations_add(pg_cpu_conversations *self, const pg_batch *batch, uint64_t group);
void pg_cpu_conversations_drain(pg_cpu_conversations *self); /* accepts one that is zeroed */
