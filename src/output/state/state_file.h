/* The state file's container: named sections under a version and a checksum, replaced atomically. */
#pragma once

#include "portglow/output/state.h"

#define PG_SECTION_CLOCK "clock"
#define PG_SECTION_METRICS "metrics"

typedef enum pg_load_result {
    PG_LOAD_RESULT_GOOD,
    PG_LOAD_RESULT_ABSENT,
    PG_LOAD_RESULT_DAMAGED,
    PG_LOAD_RESULT_REFUSED
} pg_load_result;

/* Clear the sections whatever the result. For a damaged file, the error says only what is wrong. */
pg_load_result pg_state_file_read(const char *path, bool has_lock, pg_sections *sections, pg_error *error);
/* On return the new file is on the disk, or the old one is untouched. `*size` is the new one's. A section of
 * `kept` is left out where `own` has one of that name. */
bool pg_state_file_write(const pg_state_paths *names, const pg_sections *own, const pg_sections *kept,
                         size_t *size, pg_error *error);
/* Puts a whole copy of the file on the disk as `names->old_copy`, and replaces nothing. */
bool pg_state_file_copy(const pg_state_paths *names, pg_error *error);
