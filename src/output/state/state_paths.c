/* The files that belong to one state file. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "portglow/base/time_text.h"
#include "portglow/output/state.h"

static bool with_suffix(pg_path *path, const pg_path *file, const char *suffix) {
    return snprintf(path->text, sizeof path->text, "%s%s", file->text, suffix) < PATH_MAX;
}

static bool is_copy_of(const char *path, const struct stat *status, const char *original) {
    struct stat wanted;
    if (!S_ISREG(status->st_mode) || stat(original, &wanted) != 0 || !S_ISREG(wanted.st_mode) ||
        wanted.st_size != status->st_size || wanted.st_ino == status->st_ino)
        return false;
    FILE *one = fopen(path, "rbe"), *other = fopen(original, "rbe");
    bool same = one && other;
    for (char bytes[2][4096]; same && !feof(one);) {
        const size_t got = fread(bytes[0], 1, sizeof bytes[0], one);
        same = !ferror(one) && fread(bytes[1], 1, sizeof bytes[1], other) == got &&
               memcmp(bytes[0], bytes[1], got) == 0;
    }
    if (one)
        fclose(one);
    if (other)
        fclose(other);
    return same;
}

/* A start that fails after the copy is made, as on a full disk, must not leave another at each try. */
static bool name_old_copy(pg_state_paths *names) {
    for (uint32_t number = 1;; number++) {
        struct stat status;
        if (!with_suffix(&names->old_copy, &names->file,
                         number == 1 ? ".format-1" : pg_format(".format-1.%u", number).text))
            return false;
        if (lstat(names->old_copy.text, &status) != 0 ||
            is_copy_of(names->old_copy.text, &status, names->file.text))
            return true;
    }
}

bool pg_state_paths_of(const char *path, pg_state_paths *names) {
    /* A draft that a crash has left is deleted, so its name must be one that nobody else would choose. */
    bool named = pg_path_resolve(path, &names->file) &&
                 with_suffix(&names->draft, &names->file, ".portglow-draft") &&
                 with_suffix(&names->lock, &names->file, ".lock");
    for (uint32_t number = 1; named; number++) {
        named = with_suffix(&names->aside, &names->file, pg_format(".damaged-%u", number).text);
        if (lstat(names->aside.text, &(struct stat){0}) != 0)
            break;
    }
    return named && name_old_copy(names);
}
