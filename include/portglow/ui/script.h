/* Scripts: lines of a time and a command, a bookmark, a hold or a card. Times are on the capture's clock. */
#pragma once

#include <stdio.h>

#include "portglow/playback/time_set.h"
#include "portglow/ui/commands.h"
#include "portglow/ui/moment.h"

typedef enum pg_script_step_kind {
    PG_SCRIPT_COMMAND,
    PG_SCRIPT_BOOKMARK,
    PG_SCRIPT_HOLD, /* perhaps with a card */
    PG_SCRIPT_SEEK
} pg_script_step_kind;

typedef struct pg_script_step {
    pg_script_step_kind kind;
    uint32_t line;
    pg_moment when, where; /* as typed: the step's own moment, and a seek's */
    int64_t time, target;  /* the same as times; one that has yet to be resolved is PG_FOREVER */
    int64_t duration;      /* of a hold */
    pg_request request;    /* only a PG_SCRIPT_COMMAND has a command */
    char *label;           /* a bookmark's, or the lines of a hold's card; clean and perhaps empty. Or NULL */
    bool was_muted;        /* what a step that mutes or unmutes found, when it was last applied */
    bool fired;            /* a hold or a seek, in this pass */
} pg_script_step;

typedef struct pg_script {
    pg_script_step *steps; /* by time, then by line */
    uint32_t count;
} pg_script;

/* Cuts `text` up. `name` is for messages. Start from zeroes, and free the script whatever the result. */
bool pg_script_parse(pg_script *script, const char *name, char *text, pg_error *error);
void pg_script_free(pg_script *script);

/* Whether it names "end" or a clock time, which need resolving. */
bool pg_script_step_needs_input(const pg_script_step *step);
/* Also brings seeks past the end back to it. */
bool pg_script_resolve(pg_script *script, const char *name, int64_t length, int64_t first_stamp,
                       pg_error *error);

/* How many steps fall at or before `time`. */
uint32_t pg_script_due(const pg_script *script, int64_t time);
bool pg_script_step_is_speed(const pg_script_step *step);
double pg_script_step_speed(const pg_script_step *step);
bool pg_script_step_fires(const pg_script_step *step); /* once a pass: a hold or a seek */

/* The nearest bookmark after `time`, or before it. NULL where there is none. */
const pg_script_step *pg_script_bookmark(const pg_script *script, int64_t time, bool after);

/* Adds a bookmark, and appends its line to the file at `path` unless that is NULL. The bookmark is added even
 * where the file cannot be written. */
bool pg_script_add_bookmark(pg_script *script, int64_t time, const char *label, const char *path,
                            pg_error *error);
/* Writes a label, or one line of a card, so that it is read back as no more than text. */
void pg_script_write_text(FILE *out, const char *text);

/* running_time.c. Nanoseconds that the viewer spends. */
typedef struct pg_running_time {
    double played, held;
} pg_running_time;

/* Of one pass from `span.from`, which is over once it gets to `span.to`. `speed` holds until the script sets
 * one. */
pg_running_time pg_script_running_time(const pg_script *script, pg_time_range span, double speed,
                                       const pg_time_set *skips);
