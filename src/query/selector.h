/* Tests packets against a selection. One thread at a time. */
#pragma once

#include "portglow/query/archive.h"

enum { PG_SELECTOR_PACKETS = 2048 };

typedef struct pg_selector pg_selector;

/* Borrows both. NULL where the selection's filter does not compile. */
pg_selector *pg_selector_create(const pg_packet_archive *archive, const pg_selection *selection,
                                pg_error *error);
void pg_selector_destroy(pg_selector *self); /* accepts NULL */

/* Returns the chosen among up to PG_SELECTOR_PACKETS, without their numbers. They last until the next call.
 */
pg_batch pg_selector_choose(pg_selector *self, const pg_batch *batch);
/* The same for kept headers, with `shift` added to their times. False where the filter wants bytes that were
 * not kept. */
bool pg_selector_choose_kept(pg_selector *self, const pg_kept_run *run, int64_t shift, pg_batch *chosen);
void pg_selector_forget_names(pg_selector *self); /* for when more may have been learned */
/* Whether the filter has looked past the end of a packet that was cut short, in pg_selector_choose. */
bool pg_selector_lacked_bytes(const pg_selector *self);
