/* Makes a run's records from its ticks: one for each tick with packets, or several where it is large, and one
 * a second while there are none. Alerts and top conversations go with them once a second. */
#pragma once

#include "portglow/remote/publisher.h"
#include "record.h"

typedef struct pg_ticks_to_records pg_ticks_to_records;

/* It borrows the description, and lends each record to `take`. */
pg_ticks_to_records *pg_ticks_to_records_create(const pg_publisher_desc *desc,
                                                void (*take)(void *context, const pg_record *record),
                                                void *context);
void pg_ticks_to_records_destroy(pg_ticks_to_records *self);
pg_batch_consumer pg_ticks_to_records_consumer(pg_ticks_to_records *self);
void pg_ticks_to_records_follow_hosts(pg_ticks_to_records *self,
                                      pg_conversation_history *history); /* any thread */

/* One thread at a time. */
void pg_ticks_to_records_add(pg_ticks_to_records *self, const pg_tick *tick);
void pg_ticks_to_records_flush(pg_ticks_to_records *self);
