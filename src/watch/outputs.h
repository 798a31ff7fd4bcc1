/* Everything slow that follows an alert: hosts, saved packets, the log and the user's program.
 * They run in order on a thread of their own. */
#pragma once

#include "events.h"

/* Runs on the outputs' thread. Swaps notes with the list: `found` says whether the alert brings new hosts
 * and a capture, or needs those that were found at its start. */
typedef void pg_outputs_exchange(void *context, pg_alert *alert, bool found);

typedef struct pg_outputs pg_outputs;

pg_outputs *pg_outputs_create(const pg_watch_desc *desc, pg_outputs_exchange *exchange, void *context,
                              pg_error *error);
void pg_outputs_destroy(pg_outputs *outputs); /* finishes what was posted; accepts NULL */

void pg_outputs_post(pg_outputs *outputs, pg_news news, const pg_alert *alert); /* never waits */
void pg_outputs_wait(pg_outputs *outputs); /* until all that was posted is done, bar running programs */
