/* Every file that a run reads or writes, so that none is harmed. It looks at files, and changes none. */
#pragma once

#include "portglow/app/options.h"

typedef struct pg_run_files pg_run_files;

/* Borrows the options' strings. */
pg_run_files *pg_run_files_create(const pg_options *options);
void pg_run_files_destroy(pg_run_files *files); /* accepts NULL */

/* Fails where an output is also another of the run's files, or would spoil a file of another kind. */
bool pg_run_files_check_harmless(const pg_run_files *files, pg_error *error);
/* Fails where an output could not be made. Ask it with the rights that the run will write with. */
bool pg_run_files_check_writable(const pg_run_files *files, pg_error *error);

bool pg_run_files_include(const pg_run_files *files, const char *path); /* any thread */
