/* Counts the packets of an archive reader's step on its threads, and then adds them to a model in order of
 * time.
 */
#pragma once

#include "portglow/classify/conversation_totals.h"
#include "portglow/query/archive.h"
#include "portglow/store/store.h"
#include "portglow/store/tick_series.h"

/* Each has all that the one before has, and takes longer. */
typedef enum pg_counting {
    PG_COUNTING_TRAFFIC, /* each tick's packets and bytes */
    PG_COUNTING_TOTALS,  /* the series keys by tick, and the totals of the others */
    PG_COUNTING_BY_TICK  /* every key */
} pg_counting;

typedef struct pg_selected_counts pg_selected_counts;

/* Addresses, where the archive's rules count them, double the cost of the keys. The conversations are
 * borrowed, and may be NULL. */
pg_selected_counts *pg_selected_counts_create(const pg_packet_archive *archive, bool with_addresses,
                                              pg_conversation_totals *conversations);
void pg_selected_counts_destroy(pg_selected_counts *self); /* accepts NULL */
pg_batch_consumer pg_selected_counts_consumer(pg_selected_counts *self);

/* Before a step. Returns how many packets a thread should read in it. */
uint64_t pg_selected_counts_begin(pg_selected_counts *self, pg_counting counting);
/* After it. Moves the store on to `covered`, the time before which it then has every packet. It may be NULL
 * with PG_COUNTING_TRAFFIC. So may the series, whose ticks count from `series_start`. */
void pg_selected_counts_end(pg_selected_counts *self, pg_store *store, int64_t covered,
                            pg_tick_series *series, int64_t series_start);
