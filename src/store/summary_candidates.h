/* Picks the few records of a busy tick that may belong to its heaviest conversations and hosts, so that no
 * table need hold them all. A key has no more than its bucket, so only those in the heaviest buckets are
 * candidates. The first buckets are the tick's sample. */
#pragma once

#include "portglow/store/conversation_summary.h"

typedef struct pg_summary_candidates {
    pg_counter total;
    size_t records;                      /* on the host */
    pg_counter floors[PG_SUMMARY_LISTS]; /* no key that it turns away has more */
    uint32_t level;                      /* of the sample */
    uint32_t bits;
    pg_record_buckets *buckets; /* for each of those records; NULL where they are so few that all pass */
    uint8_t *passes;            /* for each bucket */
} pg_summary_candidates;

/* False where the device fails. Free it either way. */
bool pg_summary_candidates_init(pg_summary_candidates *filter, const pg_tick_records *records,
                                bool with_hosts);
void pg_summary_candidates_free(pg_summary_candidates *filter);

/* For a record on the host, by its number through all the parts. */
static inline uint32_t pg_summary_candidates_wants(const pg_summary_candidates *filter, uint32_t number) {
    return filter->buckets ? pg_filter_wants(filter->passes, filter->buckets[number]) : PG_FILTER_ALL;
}
