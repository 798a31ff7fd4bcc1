#include "portglow/base/assets.h"

#include <assert.h>
#include <string.h>

/* Made by the Makefile: a path and its text in turn, each ended by NUL. */
extern const char pg_embedded[];

const char *pg_asset(const char *path) {
    const char *name = pg_embedded;
    while (*name && strcmp(name, path) != 0) {
        const char *text = strchr(name, '\0') + 1;
        name = strchr(text, '\0') + 1;
    }
    assert(*name && "no such asset");
    return strchr(name, '\0') + 1;
}
