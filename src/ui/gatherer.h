/* The part of the ui that gathers search's and the detector's signals, and knows which the user chose. */
#pragma once

#include "commands/commands.h"
#include "searches.h"

typedef struct pg_gatherer {
    pg_signals *signals;
    pg_searches *searches;
    uint64_t chosen_alert; /* its id, or 0 */
    uint64_t alarms_digest;
    int64_t gather_at;
    int64_t normals_second; /* of capture time, or -1 while they are not kept up */
} pg_gatherer;

void pg_gatherer_open(pg_gatherer *gatherer, const pg_session *session);
void pg_gatherer_close(pg_gatherer *gatherer);
/* After the view or the moment may have changed. Unless `at_once`, a running search is read only a few times
 * a second. */
void pg_gatherer_update(pg_ui *ui, bool at_once);
void pg_gatherer_settle(pg_ui *ui); /* waits for the search, so that a film's frames repeat */
bool pg_gatherer_is_blank(const pg_ui *ui, pg_view_id id); /* the view has nothing to show */
