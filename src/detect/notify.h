/* Everything slow that follows an alert: hosts, saved packets, the log and the user's program.
 * They run in order on a thread of their own. */
#pragma once

#include "alert_state.h"

/* Runs on the worker. Copies details to or from the detector's list: `found` says whether the alert brings
 * new hosts and a capture, or needs those that were found at its start. */
typedef void pg_notify_exchange(void *context, pg_alert *alert, bool found);

typedef struct pg_notify pg_notify;

pg_notify *pg_notify_create(const pg_detector_desc *desc, pg_notify_exchange *exchange, void *context,
                            pg_error *error);
bool pg_notify_start(pg_notify *notify, pg_error *error); /* makes the files */
bool pg_notify_close(pg_notify *notify,
                     pg_error *error);     /* after the last post; false where anything was lost */
void pg_notify_destroy(pg_notify *notify); /* finishes what was queued; accepts NULL */

/* Never waits. No packet before `earliest` is looked at. */
void pg_notify_post(pg_notify *notify, pg_transition transition, const pg_alert *alert, int64_t earliest);
bool pg_notify_is_filling(pg_notify *notify); /* so far that more should wait, or some might be lost */
void pg_notify_wait(pg_notify *notify);       /* until all that was queued is done, bar running programs */
