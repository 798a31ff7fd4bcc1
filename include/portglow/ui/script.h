/* Scripts: lines of a time and a command, and bookmarks. Times are on the capture's clock. */
#pragma once

#include "portglow/ui/commands.h"

typedef struct pg_script_step {
    int64_t time;
    uint32_t line;
    pg_request request; /* a bookmark has no command */
    char *label;        /* a bookmark's, clean and perhaps empty; otherwise NULL */
    bool was_muted;     /* what a step that mutes or unmutes found, when it was last applied */
} pg_script_step;

typedef struct pg_script {
    pg_script_step *steps; /* by time, then by line */
    uint32_t count;
} pg_script;

/* Cuts `text` up. `name` is for messages. Start from zeroes, and free the script whatever the result. */
bool pg_script_parse(pg_script *script, const char *name, char *text, pg_error *error);
void pg_script_free(pg_script *script);

/* How many steps fall at or before `time`. */
uint32_t pg_script_due(const pg_script *script, int64_t time);

/* The nearest bookmark after `time`, or before it. NULL where there is none. */
const pg_script_step *pg_script_bookmark(const pg_script *script, int64_t time, bool after);

/* Adds a bookmark, and appends its line to the file at `path` unless that is NULL. The bookmark is added even
 * where the file cannot be written. */
bool pg_script_add_bookmark(pg_script *script, int64_t time, const char *path, pg_error *error);
