/* Every key, bound once in src/ui/keys.c. The help overlay and the manual page come from that table,
 * and a test holds docs/keys.md to it. All that is returned is static; any thread. */
#pragma once

#include "portglow/base/base.h"

enum { PG_MOST_BINDINGS = 12 };

typedef struct pg_binding {
    const char *key;     /* the character typed, or a name: "g", "Space", "F12", "Shift+Left", "Ctrl+L" */
    const char *command; /* as in a script */
} pg_binding;

typedef struct pg_key_row {
    const char *group, *action;
    pg_binding bindings[PG_MOST_BINDINGS + 1]; /* ends with one that has no key */
    const char *brief;                         /* stands for a long list of keys, or NULL */
} pg_key_row;

/* Ends with a row that has no group. Rows of one group are adjacent. */
const pg_key_row *pg_keys_table(void);

/* A row's keys for people to read: "Left Right", "Shift+arrows". */
const char *pg_keys_label(const pg_key_row *row);

/* NULL where the key is not bound. */
const char *pg_keys_command(const char *key);
