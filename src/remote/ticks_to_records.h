/* Makes a run's records from its ticks: one for each tick with packets, or several where it is large, and one
 * a second while there are none. Alerts and top conversations go with them once a second. */
#pragma once

#include "portglow/remote/publisher.h"
#include "record.h"

typedef struct pg_recorder pg_recorder;

/* It borrows the description, and lends each record to `take`. */
pg_recorder *pg_recorder_create(const pg_publisher_desc *desc,
                                void (*take)(void *context, const pg_record *record), void *context);
void pg_recorder_destroy(pg_recorder *self);
pg_batch_consumer pg_recorder_consumer(pg_recorder *self);
void pg_recorder_follow_hosts(pg_recorder *self, pg_conversation_history *history); /* any thread */

/* One thread at a time. */
void pg_recorder_add(pg_recorder *self, const pg_tick *tick);
void pg_recorder_flush(pg_recorder *self);
