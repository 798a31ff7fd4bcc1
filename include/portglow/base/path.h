/* File names, whether or not the file exists yet. */
#pragma once

#include <limits.h>

#include "portglow/base/base.h"

typedef struct pg_path {
    char text[PATH_MAX];
} pg_path;

/* Where a file of this name is or would be made: from the root, with every link followed. Unlike realpath, it
 * also follows a link to a file that is yet to be made. False for a loop of links, or a name too long. */
bool pg_path_resolve(const char *name, pg_path *path);
bool pg_path_is_dash(const char *name);   /* "-", which names a standard stream; accepts NULL */
pg_path pg_path_folder(const char *name); /* "." for a name with none */
