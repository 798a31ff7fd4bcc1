#include "portglow/base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACCESS_LIST "system.posix_acl_access"

/* The draft may have taken a list from its folder, where the old file has none. */
static bool copy_rights(const char *from, int to) {
    struct stat old;
    uint8_t *list = pg_alloc(XATTR_SIZE_MAX, 1);
    const ssize_t size = getxattr(from, ACCESS_LIST, list, XATTR_SIZE_MAX);
    fremovexattr(to, ACCESS_LIST);
    const bool copied =
        stat(from, &old) == 0 && fchown(to, old.st_uid, old.st_gid) == 0 &&
        (size > 0 ? fsetxattr(to, ACCESS_LIST, list, (size_t)size, 0) : fchmod(to, old.st_mode & 0777)) == 0;
    free(list);
    return copied;
}

static bool can_be_renamed_over(const char *name) {
    struct statx file;
    pg_path path;
    return realpath(name, path.text) && statx(AT_FDCWD, path.text, 0, STATX_BASIC_STATS, &file) == 0 &&
           S_ISREG(file.stx_mode) && !(file.stx_attributes & STATX_ATTR_MOUNT_ROOT) && file.stx_nlink == 1 &&
           file.stx_uid == geteuid() && access(pg_path_folder(path.text).text, W_OK) == 0;
}

bool pg_draft_begin(pg_draft *draft, const char *name) {
    if (can_be_renamed_over(name) && realpath(name, draft->target.text)) {
        snprintf(draft->path.text, sizeof draft->path.text, "%.4000s/.portglow-XXXXXX",
                 pg_path_folder(draft->target.text).text);
        const int descriptor = mkostemp(draft->path.text, O_CLOEXEC);
        if (descriptor < 0) {
            draft->target.text[0] = '\0';
            return false;
        }
        const bool alike = copy_rights(name, descriptor);
        close(descriptor);
        if (alike)
            return true;
        unlink(draft->path.text);
    }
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
