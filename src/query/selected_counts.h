/* Counts the packets of an archive reader's step on its threads, and then adds them to a model in order of
 * time.
 */
#pragma once

#include "counting_step.h"
#include "portglow/classify/conversation_totals.h"
#include "portglow/query/archive.h"

typedef struct pg_selected_counts pg_selected_counts;

/* Addresses, where the archive's rules count them, double the cost of the keys. The conversations are
 * borrowed, and may be NULL. */
pg_selected_counts *pg_selected_counts_create(const pg_packet_archive *archive, bool with_addresses,
                                              pg_conversation_totals *conversations);
void pg_selected_counts_destroy(pg_selected_counts *self); /* accepts NULL */
pg_batch_consumer pg_selected_counts_consumer(pg_selected_counts *self);

/* Before a step. Returns how many packets a thread should read in it. */
uint64_t pg_selected_counts_begin(pg_selected_counts *self, const pg_counting_step *step);
/* After it. Moves the store on to `covered`, the time before which it then has every packet. */
void pg_selected_counts_end(pg_selected_counts *self, int64_t covered);
