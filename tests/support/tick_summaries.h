/* Counts one busy tick on a back end, to compare what comes of it. */
#pragma once

#include "portglow/store/conversation_summary.h"
#include "support/backend_cases.h"
#include "support/traffic.h"

typedef struct tick_summary {
    pg_conversation_summary *summary;
    pg_conversation_sample *sample;
    pg_counter *counters; /* PG_KEYS of them, or NULL */
    uint64_t host_records, device_records, device_entries;
} tick_summary;

/* With a pool, all but the first quarter of the packets leave their records there. */
tick_summary tick_summary_count(const tested_backend *backend, pg_launch_pool *pool,
                                const traffic_desc *traffic);
void tick_summary_free(tick_summary *tick);

void assert_same_summaries(const pg_conversation_summary *one, const pg_conversation_summary *other);
void assert_same_samples(pg_conversation_sample *one, pg_conversation_sample *other); /* sorts both */

/* For ordinary traffic, IPv6 and a flood, a pool gives the CPU's counters, summary and sample, and gets its
 * room back.
 */
void assert_pool_changes_nothing(const tested_backend *backend, pg_pool_device_opener *open);
