/* Tells what a file holds, so that an output replaces only its own kind. */
#pragma once

#include "portglow/base/base.h"

typedef enum pg_file_kind {
    PG_FILE_UNKNOWN,
    PG_FILE_EMPTY,
    PG_FILE_TEXT,
    PG_FILE_CAPTURE,
    PG_FILE_COMPRESSED,
    PG_FILE_PICTURE,
    PG_FILE_VIDEO,
    PG_FILE_STATE
} pg_file_kind;

pg_file_kind pg_file_kind_of(const char *path);    /* by its first bytes */
const char *pg_file_kind_words(pg_file_kind kind); /* "a capture" */
