#include "portglow/base/path.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

bool pg_path_is_dash(const char *name) {
    return name && strcmp(name, "-") == 0;
}

pg_path pg_path_folder(const char *name) {
    pg_path copy, folder;
    snprintf(copy.text, sizeof copy.text, "%s", name);
    snprintf(folder.text, sizeof folder.text, "%s", dirname(copy.text));
    return folder;
}

static bool join(pg_path *path, const char *folder, const char *rest) {
    pg_path joined;
    const bool bare = !*folder || !*rest || folder[strlen(folder) - 1] == '/';
    if (snprintf(joined.text, sizeof joined.text, "%s%s%s", folder, bare ? "" : "/", rest) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    *path = joined;
    return true;
}

bool pg_path_resolve(const char *name, pg_path *path) {
    pg_path head, missing = {0}; /* the name, cut where its existing part may end */
    if (!*name || !join(&head, "", name))
        return false;
    for (uint32_t links = 0; !realpath(head.text, path->text);) {
        const pg_path folder = pg_path_folder(head.text);
        if (errno != ENOENT || links > MOST_LINKS || strcmp(folder.text, head.text) == 0)
            return false;
        pg_path target = {0};
        const bool link = readlink(head.text, target.text, sizeof target.text - 1) > 0;
        const char *last = basename(head.text);
        links += link;
        if (link ? !join(&head, *target.text == '/' ? "" : folder.text, target.text)
                 : strcmp(last, ".") != 0 && !join(&missing, last, missing.text))
            return false;
        if (!link)
            head = folder;
    }
    return join(path, path->text, missing.text);
}
