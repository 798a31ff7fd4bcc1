/* Everything that a reader delivered, in a form that can be compared. */
#pragma once

#include "portglow/capture/file.h"

#define READING_ANY_STAMP INT64_MIN /* for a record that has none */

typedef struct reading_record {
    uint64_t hash; /* of the captured bytes, both lengths, the link type and the byte order */
    int64_t stamp;
} reading_record;

typedef struct reading {
    reading_record *list;
    size_t count, capacity;
    pg_drops drops; /* only from the two functions that read a whole input */
    bool failed;
    pg_error error;
} reading;

void reading_add(reading *all, const uint8_t *packet, pg_descriptor descriptor, int64_t stamp);
void reading_free(reading *all);

bool reading_step(reading *all, pg_source *source); /* one read; false at the end or on failure */
reading reading_ordered(const pg_file_desc *desc);
reading reading_parallel(const pg_file_desc *desc, uint32_t threads); /* sorted */
void reading_sort(reading *all);

/* Whether `part` is `whole` from its record `first` to its end. */
bool reading_same(const reading *part, const reading *whole, size_t first);
