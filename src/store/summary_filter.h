/* Picks the few records of a busy tick that may belong to its heaviest conversations and hosts, so that no
 * table need hold them all. Packets are summed in buckets by a hash that is the same in every run. A key has
 * no more than its bucket, so only those in the heaviest buckets are candidates. The first buckets are the
 * tick's sample. */
#pragma once

#include "portglow/store/conversation_summary.h"

enum {
    PG_FILTER_CONVERSATION = 1 << PG_ENDS * PG_SIDES,
    PG_FILTER_ALL = 2 * PG_FILTER_CONVERSATION - 1,
    PG_FILTER_SAMPLED = 2 * PG_FILTER_CONVERSATION /* only where there are buckets */
};

/* The host on that side of what `sender` has sent. */
static inline uint32_t pg_filter_host(uint32_t sender, pg_side side) {
    return 1u << ((uint32_t)side * PG_ENDS + (sender ^ (uint32_t)side));
}

typedef struct pg_record_buckets {
    uint16_t ends[PG_ENDS], conversation;
} pg_record_buckets;

typedef struct pg_summary_filter {
    pg_counter total;
    size_t records;
    pg_counter floors[PG_SUMMARY_LISTS]; /* no key that it turns away has more */
    uint32_t level;                      /* of the sample */
    pg_record_buckets *buckets;          /* for each record; NULL where they are so few that all pass */
    uint8_t *passes;                     /* for each bucket, as bits for end 0 */
} pg_summary_filter;

void pg_summary_filter_init(pg_summary_filter *filter, const pg_packed_conversations *parts, uint32_t count,
                            bool with_hosts);
void pg_summary_filter_free(pg_summary_filter *filter);

/* The bits above for a record, by its number through all the parts. */
static inline uint32_t pg_summary_filter_wants(const pg_summary_filter *filter, uint32_t number) {
    if (!filter->buckets)
        return PG_FILTER_ALL;
    const pg_record_buckets buckets = filter->buckets[number];
    const uint32_t hosts = PG_FILTER_CONVERSATION - 1;
    return (filter->passes[buckets.ends[0]] & hosts) | (filter->passes[buckets.ends[1]] & hosts) << 1 |
           (filter->passes[buckets.conversation] & ~hosts);
}
