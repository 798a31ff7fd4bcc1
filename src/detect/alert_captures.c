#include "alert_captures.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SHARES = 4 /* one capture takes at most one of these, so that it cannot push out all the others */ };

bool pg_captures_prepare(const pg_detector_desc *desc, pg_error *error) {
    if (!desc->save_packets)
        return pg_fail_usage(error,
                             "--alert-captures needs the recent packets, which --private does not keep: "
                             "leave one of the two out");
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/.", desc->captures);
    if ((mkdir(desc->captures, 0700) != 0 && errno != EEXIST) || access(inside, W_OK | X_OK) != 0)
        return pg_fail(error, "cannot save captures in %s: %s; name a folder that this user can write",
                       desc->captures, strerror(errno));
    return true;
}

/* Nothing else in the folder is counted or deleted. */
static int is_ours(const struct dirent *entry) {
    return fnmatch("alert-[0-9]*T[0-9]*Z-[0-9]*-*.pcapng", entry->d_name, 0) == 0;
}

/* Names sort by time. */
static void make_room(const char *folder, uint64_t most_bytes) {
    struct dirent **entries = NULL;
    uint64_t bytes = 0;
    for (int at = scandir(folder, &entries, is_ours, versionsort); at-- > 0;) {
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof path, "%s/%s", folder, entries[at]->d_name);
        if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            (bytes += (uint64_t)status.st_size) > most_bytes)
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
    make_room(desc->captures, desc->captures_bytes - share);
    char path[PATH_MAX];
    find_free_name(desc->captures, query->alert, name, name_size, path);
    if (desc->save_packets(desc->context, query, path, share, error))
        return true;
    unlink(path);
    name[0] = '\0';
    return false;
}
