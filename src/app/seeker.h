/* The window's side of search: asks what the view wants to know, and keeps the answers ready to draw. */
#pragma once

#include "portglow/session.h"
#include "portglow/signals.h"
#include "portglow/view.h"

typedef struct pg_seeker pg_seeker;

pg_seeker *pg_seeker_create(const pg_session *session);
void pg_seeker_destroy(pg_seeker *self); /* accepts NULL */

/* Whether the text would do as a pattern with that many errors. */
bool pg_seeker_check(const char *text, uint32_t errors, pg_error *error);

/* Starts or withdraws the view's search. Returns whether that changed anything. */
bool pg_seeker_ask(pg_seeker *self, const pg_view *view);
void pg_seeker_settle(pg_seeker *self); /* waits for the answers */
/* Brings `matches` up to date, and returns whether they changed. */
bool pg_seeker_gather(pg_seeker *self, pg_matches *matches);

/* Moves through the list. The choice stays with its pattern as the order changes. */
void pg_seeker_choose(pg_seeker *self, int64_t row);
/* The nearest hit strictly after, or before, `time`. Negative where there is none. */
int64_t pg_seeker_hit(const pg_seeker *self, int64_t time, bool after);
