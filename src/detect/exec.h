/* Runs the user's program for each alert, a few at a time, and never waits for it. One thread at a time. */
#pragma once

#include "portglow/detect/detector.h"

typedef struct pg_exec pg_exec;

/* Returns NULL where the program cannot be run. Borrows the name. */
pg_exec *pg_exec_create(const char *program, pg_error *error);
/* Gives waiting and running programs a few seconds, then leaves them to finish alone. Frees `exec`, and fails
 * where the program was not run for every alert. Accepts NULL. */
bool pg_exec_close(pg_exec *exec, pg_error *error);

void pg_exec_add(pg_exec *exec, const pg_alert *alert, const char *json_line);
/* Collects programs that have ended and starts waiting ones. Returns whether any are left. */
bool pg_exec_poll(pg_exec *exec);
