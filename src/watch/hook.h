/* Runs the user's program for each alert, a few at a time, and never waits for it. One thread at a time. */
#pragma once

#include "portglow/watch.h"

typedef struct pg_hook pg_hook;

/* Returns NULL where the program cannot be run. The name must outlive the hook. */
pg_hook *pg_hook_create(const char *program, pg_error *error);
/* Gives waiting and running programs a few seconds, then leaves them to finish alone. Accepts NULL. */
void pg_hook_destroy(pg_hook *hook);

void pg_hook_add(pg_hook *hook, const pg_alert *alert, const char *json_line);
/* Collects programs that have ended and starts waiting ones. Returns whether any are left. */
bool pg_hook_poll(pg_hook *hook);
