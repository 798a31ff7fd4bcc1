#include "alert_log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "portglow/base/interrupt.h"
#include "portglow/base/worker.h"

#define PIPE_RETRY (20 * PG_MILLISECOND)
#define DISK_RETRY PG_SECOND
#define EXIT_GRACE (3 * PG_SECOND) /* for a reader that takes nothing */

enum { MOST_HELD = 16 << 20 /* bytes */ };

struct pg_alert_log {
    const char *path;
    bool standard;

    pg_worker worker; /* its lock guards the rest */
    int file;         /* or -1 */
    struct stat status;
    char *held;
    size_t first, end; /* of the bytes that are not yet written */
    int cause;         /* the errno that holds them up */
    bool told;
    uint64_t lost; /* lines */
};

static void close_file(pg_alert_log *log) {
    if (log->file >= 0)
        close(log->file);
    log->file = -1;
}

/* A FIFO stays open while it has the name: closing it would end its reader, and discard what is unread. */
static bool open_file(pg_alert_log *log) {
    struct stat named;
    if (log->file >= 0 &&
        (log->standard || (stat(log->path, &named) == 0 && named.st_dev == log->status.st_dev &&
                           named.st_ino == log->status.st_ino)))
        return true;
    close_file(log);
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    log->file = log->standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(log->path, flags, 0640);
    return log->file >= 0 && fstat(log->file, &log->status) == 0;
}

/* A plain file is opened again for the next line, so that it can be rotated with no signal. */
static void rest(pg_alert_log *log) {
    if (S_ISREG(log->status.st_mode))
        close_file(log);
}

static bool is_fifo(const pg_alert_log *log) {
    struct stat named;
    return !log->standard && stat(log->path, &named) == 0 && S_ISFIFO(named.st_mode);
}

static bool waits_for_reader(const pg_alert_log *log) {
    return log->cause == EAGAIN || ((log->cause == ENXIO || log->cause == EPIPE) && is_fifo(log));
}

/* As a crash or another program may have left it. */
static bool ends_within_line(const pg_alert_log *log) {
    const int file = log->standard ? -1 : open(log->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    char last = '\n';
    const bool torn = pread(file, &last, 1, lseek(file, 0, SEEK_END) - 1) == 1 && last != '\n';
    close(file);
    return torn;
}

/* Takes back the part of a line that was written, unless another program has written after it. */
static void take_back(const pg_alert_log *log, size_t written) {
    const int cause = errno;
    const off_t end = lseek(log->file, 0, SEEK_CUR);
    struct stat status;
    if (written && fstat(log->file, &status) == 0 && status.st_size == end &&
        ftruncate(log->file, end - (off_t)written) == 0)
        lseek(log->file, 0, SEEK_END);
    errno = cause;
}

/* These two return how much was written, and set errno where that is nothing. */
static size_t write_to_disk(const pg_alert_log *log, const char *line, size_t size) {
    if (ends_within_line(log) && write(log->file, "\n", 1) != 1)
        return 0;
    for (size_t done = 0; done < size;) {
        const ssize_t wrote = write(log->file, line + done, size - done);
        if (wrote <= 0) {
            take_back(log, done);
            return 0;
        }
        done += (size_t)wrote;
    }
    return size;
}

/* Standard output is shared, so it cannot be made non-blocking. A pipe with room takes PIPE_BUF bytes whole.
 */
static size_t write_to_stream(const pg_alert_log *log, const char *line, size_t size) {
    if (poll(&(struct pollfd){.fd = log->file, .events = POLLOUT}, 1, 0) != 1) {
        errno = EAGAIN;
        return 0;
    }
    const ssize_t wrote = write(log->file, line, PG_MIN(size, (size_t)PIPE_BUF));
    return (size_t)PG_MAX(wrote, 0);
}

static const char *reason(const pg_alert_log *log) {
    return log->cause == EAGAIN    ? "its reader takes nothing"
           : waits_for_reader(log) ? "it has no reader"
                                   : strerror(log->cause);
}

static const char *cure(const pg_alert_log *log) {
    return waits_for_reader(log) || log->cause == EPIPE ? "keep a program reading it"
                                                        : "check its folder, permissions and free space";
}

static const char *name_of(const pg_alert_log *log) {
    return log->standard ? "on standard output" : log->path;
}

/* Returns whether nothing is held any more. */
static bool flush(pg_alert_log *log) {
    while (log->first < log->end) {
        const char *line = log->held + log->first;
        const size_t size = (size_t)((const char *)memchr(line, '\n', log->end - log->first) + 1 - line);
        const size_t wrote = !open_file(log)                ? 0
                             : S_ISREG(log->status.st_mode) ? write_to_disk(log, line, size)
                                                            : write_to_stream(log, line, size);
        if (!wrote) {
            log->cause = errno;
            break;
        }
        log->first += wrote;
    }
    rest(log);
    const bool empty = log->first == log->end;
    if (!empty && !log->told && log->cause != EAGAIN)
        pg_say("cannot write the alert log %s: %s; its lines are held, and tried again", name_of(log),
               reason(log));
    log->told = !empty && (log->told || log->cause != EAGAIN);
    return empty;
}

static int64_t retry(void *context) {
    pg_alert_log *log = context;
    return flush(log) ? PG_FOREVER : waits_for_reader(log) ? PIPE_RETRY : DISK_RETRY;
}

pg_alert_log *pg_alert_log_create(const char *path) {
    pg_alert_log *log = pg_alloc(1, sizeof *log);
    log->path = path;
    log->standard = strcmp(path, "-") == 0;
    log->file = -1;
    pg_worker_init(&log->worker, retry, log);
    return log;
}

bool pg_alert_log_start(pg_alert_log *log, pg_error *error) {
    pg_worker_lock(&log->worker);
    log->cause = open_file(log) ? 0 : errno;
    rest(log);
    const bool usable =
        !log->cause || waits_for_reader(log) ||
        pg_fail(error, "cannot write the alert log %s: %s; %s", name_of(log), reason(log), cure(log));
    pg_worker_unlock(&log->worker);
    return usable;
}

static void hold(pg_alert_log *log, const char *line, size_t size) {
    if (log->first > log->end / 2) {
        memmove(log->held, log->held + log->first, log->end - log->first);
        log->end -= log->first;
        log->first = 0;
    }
    log->held = pg_realloc(log->held, log->end + size, 1);
    memcpy(log->held + log->end, line, size);
    log->end += size;
}

void pg_alert_log_add(pg_alert_log *log, const char *line) {
    const size_t size = strlen(line);
    pg_worker_lock(&log->worker);
    if (log->end - log->first + size <= MOST_HELD)
        hold(log, line, size);
    else if (log->lost++ == 0)
        pg_say("the alert log %s is %d MiB behind, so lines are being lost: %s", name_of(log),
               MOST_HELD >> 20, cure(log));
    if (!flush(log))
        pg_worker_wake(&log->worker);
    pg_worker_unlock(&log->worker);
}

/* Bytes in a FIFO go with its last descriptor, so they are safe only while it has a reader. */
static bool has_unread_lines(pg_alert_log *log) {
    struct pollfd state = {.fd = log->file};
    int unread = 0;
    if (log->file < 0 || !is_fifo(log) || poll(&state, 1, 0) != 1 ||
        ioctl(log->file, FIONREAD, &unread) != 0 || !unread)
        return false;
    log->cause = EPIPE;
    return true;
}

/* The reader of standard output may take its time, as with any program, until a signal comes. */
static bool drain(pg_alert_log *log) {
    for (int64_t moved = pg_now();; pg_sleep(PIPE_RETRY)) {
        const size_t before = log->first;
        if (flush(log) && !has_unread_lines(log))
            return true;
        if (log->first != before || (log->standard && !pg_interrupted()))
            moved = pg_now();
        if (!waits_for_reader(log) || pg_now() - moved > EXIT_GRACE)
            return false;
    }
}

bool pg_alert_log_close(pg_alert_log *log, pg_error *error) {
    if (!log)
        return true;
    pg_worker_stop(&log->worker);
    /* A reader that came after the start is waiting for a writer, and would never see the end. */
    if (is_fifo(log))
        open_file(log);
    const bool whole = drain(log) && !log->lost;
    if (!whole)
        pg_fail(error, "alerts are missing from the log %s: %s; %s", name_of(log), reason(log), cure(log));
    close_file(log);
    free(log->held);
    free(log);
    return whole;
}
