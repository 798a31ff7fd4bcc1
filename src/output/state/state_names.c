/* The files that belong to one state file. */
#include <stdio.h>
#include <sys/stat.h>

#include "portglow/base/format.h"
#include "portglow/output/state.h"

static bool with_suffix(pg_path *path, const pg_path *file, const char *suffix) {
    return snprintf(path->text, sizeof path->text, "%s%s", file->text, suffix) < PATH_MAX;
}

bool pg_state_names_of(const char *path, pg_state_names *names) {
    /* A draft that a crash has left is deleted, so its name must be one that nobody else would choose. */
    bool named = pg_path_resolve(path, &names->file) &&
                 with_suffix(&names->draft, &names->file, ".portglow-draft") &&
                 with_suffix(&names->lock, &names->file, ".lock");
    for (uint32_t number = 1; named; number++) {
        named = with_suffix(&names->aside, &names->file, pg_format(".damaged-%u", number).text);
        if (lstat(names->aside.text, &(struct stat){0}) != 0)
            break;
    }
    return named;
}
