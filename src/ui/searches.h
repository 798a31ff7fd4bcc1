/* The window's two searches, for the typed pattern and for those of --match: asks what the view wants to
 * know, and keeps the answers ready to draw. One thread. */
#pragma once

#include "portglow/app/session.h"
#include "portglow/view/signals.h"
#include "portglow/view/view.h"

typedef struct pg_searches pg_searches;

/* Borrows the session. Destroy it before the session closes. */
pg_searches *pg_searches_create(const pg_session *session);
void pg_searches_destroy(pg_searches *self); /* accepts NULL */

/* Whether the text would do as a pattern with that many errors. */
bool pg_searches_check(const char *text, uint32_t errors, pg_error *error);

/* Starts or withdraws the view's search. Returns whether that changed anything. */
bool pg_searches_ask(pg_searches *self, const pg_view *view);
void pg_searches_settle(pg_searches *self); /* waits for the answers */
/* Brings `matches` up to date, and returns whether they changed. */
bool pg_searches_gather(pg_searches *self, pg_matches *matches);

/* Moves through the list. The choice stays with its pattern as the order changes. */
void pg_searches_choose(pg_searches *self, int64_t row);
/* The nearest hit strictly after, or before, `time`. Negative where there is none. */
int64_t pg_searches_hit(const pg_searches *self, int64_t time, bool after);
