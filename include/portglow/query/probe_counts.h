/* What a wall has in place of the probes' packets: each link's most recent counts, from which a selection of
 * a probe, a link or a stretch is answered. One thread adds, and any reads. Times are the model's. */
#pragma once

#include "portglow/query/selection.h"
#include "portglow/store/conversation_summary.h"
#include "portglow/store/store.h"

typedef struct pg_probe_counts pg_probe_counts;

/* `alone` where the wall captures nothing itself. */
pg_probe_counts *pg_probe_counts_create(uint64_t cap, pg_link_table *links, bool alone);
void pg_probe_counts_destroy(pg_probe_counts *self); /* accepts NULL */

void pg_probe_counts_add(pg_probe_counts *self, uint8_t link,
                         const pg_late_counts *counts); /* in key order */
/* Holds the summary of a probe's tick. `link` is one of that probe's, and perhaps its only one. */
void pg_probe_counts_add_hosts(pg_probe_counts *self, uint8_t link, bool only_link, int64_t time,
                               pg_conversation_summary *hosts);

/* These two accept NULL. */
pg_probe_share pg_probe_counts_share(const pg_probe_counts *self, const pg_selection *selection);
bool pg_probe_counts_have_all(const pg_probe_counts *self,
                              const pg_selection *selection); /* no packet of it is here */

/* The time from which it can answer, which is `from` or later. `dropped` is set if earlier counts have gone.
 */
int64_t pg_probe_counts_reach(pg_probe_counts *self, const pg_selection *selection, int64_t from,
                              bool *dropped);

/* What one reader has been given. Start it zeroed. */
typedef struct pg_probe_cursor {
    uint64_t next;
    int64_t to;
} pg_probe_cursor;

typedef struct pg_probe_query {
    const pg_selection *selection; /* in which the probes have a share */
    int64_t from, to;
} pg_probe_query;

/* Both add what the cursor has not had, and move it on. The store must have reached the query's end. */
void pg_probe_counts_to_store(pg_probe_counts *self, pg_probe_query query, pg_probe_cursor *cursor,
                              pg_store *store);
void pg_probe_counts_to_series(pg_probe_counts *self, pg_probe_query query, pg_probe_cursor *cursor,
                               pg_tick_series *series);
/* The sum of the probes' top conversations and `own`, which may be NULL. Release it. */
pg_conversation_summary *pg_probe_counts_hosts(pg_probe_counts *self, pg_probe_query query,
                                               pg_conversation_summary *own);
