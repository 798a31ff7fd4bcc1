#include "alert_captures.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

/* Holds the name that a capture was given, so that it is known to have been renamed even to a name of our
 * form. */
#define NAME_ATTRIBUTE "user.portglow.name"
#define FOUR_DIGITS "[0-9][0-9][0-9][0-9]"

enum { SHARES = 4 /* one capture takes at most one of these, so that it cannot push out all the others */ };

bool pg_captures_prepare(const char *folder, pg_error *error) {
    return mkdir(folder, 0700) == 0 || errno == EEXIST ||
           pg_fail(error, "cannot save captures in %s: %s; name a folder that this user can write", folder,
                   strerror(errno));
}

static int has_our_form(const struct dirent *entry) {
#define OR_KIND(id, name) "|" name
    /* The first choice of kind, a slash, is in no name: it only gives the list's first bar something to
     * follow. */
    return fnmatch("alert-" FOUR_DIGITS FOUR_DIGITS "T" FOUR_DIGITS
                   "[0-9][0-9]Z-[1-9]*([0-9])-@(/" PG_ALERT_LIST(OR_KIND) ")?(_[2-9]|_[1-9]+([0-9])).pcapng",
                   entry->d_name, FNM_EXTMATCH) == 0;
#undef OR_KIND
}

/* Not every file system or copy keeps attributes, and then the form of the name has to do. */
static bool was_renamed(const char *path, const char *name) {
    char given[NAME_MAX + 1] = "";
    return lgetxattr(path, NAME_ATTRIBUTE, given, sizeof given - 1) > 0 && strcmp(given, name) != 0;
}

/* Names sort by time. Other files in the folder are neither counted nor deleted. */
static void make_room(const pg_detector_desc *desc, uint64_t most_bytes) {
    struct dirent **entries = NULL;
    uint64_t bytes = 0;
    for (int at = scandir(desc->captures, &entries, has_our_form, versionsort); at-- > 0;) {
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof path, "%s/%s", desc->captures, entries[at]->d_name);
        if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && !was_renamed(path, entries[at]->d_name) &&
            (bytes += (uint64_t)status.st_size) > most_bytes &&
            !(desc->in_use && desc->in_use(desc->in_use_context, path)))
            unlink(path);
        free(entries[at]);
    }
    free(entries);
}

/* A second run over one file, or a second probe, comes to the same time and number. */
static void find_free_name(const char *folder, const pg_alert *alert, char *name, size_t name_size,
                           char path[PATH_MAX]) {
    struct tm utc;
    char when[20], copy[12] = "";
    strftime(when, sizeof when, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){alert->stamp / PG_SECOND}, &utc));
    for (uint32_t number = 2;; number++) {
        snprintf(name, name_size, "alert-%s-%" PRIu64 "-%s%s.pcapng", when, alert->id,
                 pg_alert_kind_name(alert->kind), copy);
        snprintf(path, PATH_MAX, "%s/%s", folder, name);
        if (lstat(path, &(struct stat){0}) != 0)
            return;
        snprintf(copy, sizeof copy, "_%" PRIu32, number);
    }
}

bool pg_captures_save(const pg_detector_desc *desc, const pg_alert_query *query, char *name, size_t name_size,
                      pg_error *error) {
    const uint64_t share = desc->captures_bytes / SHARES;
    make_room(desc, desc->captures_bytes - share);
    char path[PATH_MAX];
    find_free_name(desc->captures, query->alert, name, name_size, path);
    if (desc->save_packets(desc->context, query, path, share, error)) {
        lsetxattr(path, NAME_ATTRIBUTE, name, strlen(name), 0);
        return true;
    }
    unlink(path);
    name[0] = '\0';
    return false;
}
