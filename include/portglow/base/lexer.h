/* Lines, words and comments of what people type: configuration, host names, patterns, scripts, captions and
 * prompts. Text is cut up in place. Tabs, form feeds and no-break spaces, as pasted from a web page, all
 * count as spaces. */
#pragma once

#include "portglow/base/base.h"

typedef struct pg_lexer {
    char *rest;
    uint32_t number; /* of the line last returned */
} pg_lexer;

/* Reads a typed file whole, as UTF-8 with no byte-order mark; refuses one over `limit` bytes or not text.
 * Returns NULL on failure. The caller frees the result. */
char *pg_lexer_load(const char *path, size_t limit, pg_error *error);

pg_lexer pg_lexer_start(char *text);
/* The next line as typed, less its LF, CRLF or CR and any byte-order mark; NULL after the last. */
char *pg_lexer_raw_line(pg_lexer *lexer);
/* The next line that is not blank, trimmed; NULL after the last. */
char *pg_lexer_line(pg_lexer *lexer);

/* The bytes in the space that `text` starts with, or 0. */
size_t pg_lexer_space(const char *text);
/* Removes the spaces at either end. */
char *pg_lexer_trim(char *text);
/* Trims, and makes each space within a plain one. Passes NULL on. */
char *pg_lexer_normalize(char *text);

/* Cuts the next word off trimmed text; empty after the last. */
char *pg_lexer_word(char **rest);

/* Where the first comment starts, with one of `marks`, or else the end of the text. In free text a mark must
 * start a word, and # before a digit is a number: "C#" and "Lab #3" have no comment. */
char *pg_lexer_comment(char *text, const char *marks, bool free_text);
