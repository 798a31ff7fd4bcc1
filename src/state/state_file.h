/* The state file's container: tagged sections under a version and a checksum, replaced atomically. */
#pragma once

#include "portglow/base.h"

/* The numbers are stored. */
typedef enum pg_section_id {
    PG_SECTION_CLOCK,
    PG_SECTION_MODEL,
    PG_SECTION_WATCH,
    PG_SECTION_METRICS,
    PG_SECTIONS
} pg_section_id;

typedef struct pg_section {
    char *bytes; /* NULL where the section is absent */
    size_t size;
} pg_section;

typedef enum pg_reading {
    PG_READING_GOOD,
    PG_READING_ABSENT,
    PG_READING_DAMAGED,
    PG_READING_REFUSED
} pg_reading;

/* Free the sections whatever the result. For a damaged file, the error says only what is wrong. */
pg_reading pg_state_file_read(const char *path, pg_section sections[PG_SECTIONS], pg_error *error);
/* On return the new file is on the disk, or the old one is untouched. `*size` is the new one's. */
bool pg_state_file_write(const char *path, const pg_section sections[PG_SECTIONS], size_t *size,
                         pg_error *error);
