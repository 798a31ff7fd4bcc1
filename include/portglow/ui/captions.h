/* Timed captions from SubRip (.srt) text. Times are on the capture's clock. */
#pragma once

#include <stdio.h>

#include "portglow/base/base.h"

typedef struct pg_caption {
    int64_t start, end;
    char *text; /* clean UTF-8; each line ends with \n */
} pg_caption;

typedef struct pg_captions {
    pg_caption *list;
    uint32_t count;
} pg_captions;

/* Cuts `text` up. `name` is for messages. Start from zeroes, and free the captions whatever the result. */
bool pg_captions_parse(pg_captions *captions, const char *name, char *text, pg_error *error);
void pg_captions_free(pg_captions *captions);

/* Adds one to a file, so that its lines are read back as no more than text. */
void pg_captions_write(FILE *out, uint32_t number, int64_t start, int64_t end, const char *text);

/* The captions due at `time`, one under another, as many as fit. */
void pg_captions_at(const pg_captions *captions, int64_t time, char *out, size_t size);
