/* The words that the app reads, in captions, scripts and prompts, and a few that it writes. Text that is read
 * is cut up in place. */
#pragma once

#include "portglow/base/text.h"

typedef struct pg_lines {
    char *rest;
    uint32_t number; /* of the line last returned */
} pg_lines;

/* Turns tabs and no-break spaces into spaces, and removes those at either end. */
char *pg_words_trim(char *text);

pg_lines pg_words_lines(char *text);

/* The next line that is not blank, trimmed; NULL after the last. */
char *pg_words_line(pg_lines *lines);

/* The next word of trimmed text; empty after the last. */
char *pg_words_next(char **rest);

/* A time for people: "1:05", "1:05.250" with the milliseconds, "14 days 2:03:04". */
pg_label pg_words_time(int64_t time, bool milliseconds);
/* A time as pg_text_seconds reads it back: "1:05.250", "338:03:04.000". */
pg_label pg_words_script_time(int64_t time);

/* "portglow-20240131-235959", for a file that a key saves now. */
pg_label pg_words_file_stem(void);
