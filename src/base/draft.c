#include "portglow/base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool pg_draft_create(pg_draft *draft, const char *name) {
    struct stat old;
    if (!realpath(name, draft->target.text) || stat(name, &old) != 0)
        return false;
    snprintf(draft->path.text, sizeof draft->path.text, "%.4000s/.portglow-XXXXXX",
             pg_path_folder(draft->target.text).text);
    const int descriptor = mkostemp(draft->path.text, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    /* Another group must not get the rights of the old one. */
    fchmod(descriptor, old.st_mode & (fchown(descriptor, old.st_uid, old.st_gid) == 0 ? 0777 : 0707));
    close(descriptor);
    return true;
}

static bool can_be_renamed_over(const char *name) {
    struct statx file;
    pg_path path;
    return realpath(name, path.text) && statx(AT_FDCWD, path.text, 0, STATX_BASIC_STATS, &file) == 0 &&
           S_ISREG(file.stx_mode) && !(file.stx_attributes & STATX_ATTR_MOUNT_ROOT) && file.stx_nlink == 1 &&
           file.stx_uid == geteuid() && access(pg_path_folder(path.text).text, W_OK) == 0;
}

bool pg_draft_begin(pg_draft *draft, const char *name) {
    if (can_be_renamed_over(name))
        return pg_draft_create(draft, name);
    draft->target.text[0] = '\0';
    snprintf(draft->path.text, sizeof draft->path.text, "%s", name);
    return true;
}

static void end(pg_draft *draft) {
    draft->path = draft->target;
    draft->target.text[0] = '\0';
}

bool pg_draft_commit(pg_draft *draft) {
    if (!pg_draft_is_apart(draft))
        return true;
    if (rename(draft->path.text, draft->target.text) != 0) {
        pg_draft_discard(draft);
        return false;
    }
    end(draft);
    return true;
}

void pg_draft_discard(pg_draft *draft) {
    if (!pg_draft_is_apart(draft))
        return;
    const int cause = errno;
    unlink(draft->path.text);
    errno = cause;
    end(draft);
}
