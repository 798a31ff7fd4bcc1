/* The state file's container: tagged sections under a version and a checksum, replaced atomically. */
#pragma once

#include "portglow/output/state.h"

/* The numbers are stored. */
typedef enum pg_state_section_id {
    PG_STATE_SECTION_CLOCK,
    PG_STATE_SECTION_MODEL,
    PG_STATE_SECTION_DETECTOR,
    PG_STATE_SECTION_METRICS,
    PG_STATE_SECTIONS
} pg_state_section_id;

typedef struct pg_state_section {
    char *bytes; /* NULL where the section is absent */
    size_t size;
} pg_state_section;

typedef enum pg_load_result {
    PG_LOAD_RESULT_GOOD,
    PG_LOAD_RESULT_ABSENT,
    PG_LOAD_RESULT_DAMAGED,
    PG_LOAD_RESULT_REFUSED
} pg_load_result;

/* Free the sections whatever the result. For a damaged file, the error says only what is wrong. */
pg_load_result pg_state_file_read(const char *path, bool has_lock,
                                  pg_state_section sections[PG_STATE_SECTIONS], pg_error *error);
/* On return the new file is on the disk, or the old one is untouched. `*size` is the new one's. */
bool pg_state_file_write(const pg_state_names *names, const pg_state_section sections[PG_STATE_SECTIONS],
                         size_t *size, pg_error *error);
