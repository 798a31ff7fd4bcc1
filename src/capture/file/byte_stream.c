/* Plain files are read directly. All else is decompressed on a thread of its own and arrives over a socket,
 * which puts that work on another core and lets the reader wait with a timeout. */
#include "byte_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decompressor.h"
#include "format.h"

struct pg_byte_stream {
    const char *path;
    pg_byte_stream_kind kind;
    pg_shared_file *shared;
    int file;      /* -1 while a plain file is given back */
    bool borrowed; /* `file` belongs to `shared` */
    uint64_t size, delivered;
    _Atomic uint64_t consumed;

    bool threaded;
    int reading_end, writing_end;
    pthread_t thread;
    atomic_bool faulty; /* set after `fault`, which it publishes */
    pg_decompress_fault fault;
};

static bool is_standard_input(const char *path) {
    return strcmp(path, "-") == 0;
}

const char *pg_byte_stream_name(const char *path) {
    return is_standard_input(path) ? "standard input" : path;
}

bool pg_byte_stream_is_pipe(const char *path) {
    struct stat status;
    return is_standard_input(path) ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

pg_file_id pg_byte_stream_id(const char *path) {
    struct stat status;
    if ((is_standard_input(path) ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return (pg_file_id){0};
    return (pg_file_id){status.st_dev, status.st_ino};
}

/* Compressed files that overlap are all open at once, and may be more than the usual soft limit allows. */
static void keep_descriptors_spare(int newest) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)newest > limit.rlim_cur / 2 &&
        limit.rlim_cur < limit.rlim_max)
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){PG_MIN(2 * limit.rlim_cur, limit.rlim_max), limit.rlim_max});
}

static int64_t supply_file(void *context, uint8_t *bytes, size_t size) {
    pg_byte_stream *stream = context;
    const ssize_t count = TEMP_FAILURE_RETRY(pread(stream->file, bytes, size, (off_t)stream->consumed));
    stream->consumed += (uint64_t)PG_MAX(count, 0);
    return count;
}

static int64_t supply_pipe(void *context, uint8_t *bytes, size_t size) {
    pg_byte_stream *stream = context;
    for (;;) {
        /* The second entry wakes when the reader hangs up. */
        struct pollfd watched[] = {{.fd = stream->file, .events = POLLIN}, {.fd = stream->writing_end}};
        if (poll(watched, PG_COUNT(watched), -1) <= 0)
            continue;
        const ssize_t count = watched[1].revents ? 0 : read(stream->file, bytes, size);
        stream->consumed += (uint64_t)PG_MAX(count, 0);
        if (count >= 0 || (errno != EAGAIN && errno != EINTR))
            return count;
    }
}

static bool deliver(int socket, const uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t sent = send(socket, bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += (size_t)PG_MAX(sent, 0);
    }
    return true;
}

static void *decompress(void *context) {
    pg_byte_stream *stream = context;
    pg_decompressor *decompressor =
        pg_decompressor_create(stream->kind == PG_BYTE_STREAM_PIPE ? supply_pipe : supply_file, stream);
    const uint8_t *bytes;
    for (size_t size = 1; size > 0;) {
        size = pg_decompressor_read(decompressor, &bytes);
        if (!deliver(stream->writing_end, bytes, size))
            break;
    }
    stream->fault = pg_decompressor_fault(decompressor);
    atomic_store(&stream->faulty, *stream->fault.cause != '\0');
    pg_decompressor_destroy(decompressor);
    shutdown(stream->writing_end, SHUT_WR);
    return NULL;
}

static bool start_decompressing(pg_byte_stream *stream, pg_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pg_fail(error, "cannot read %s: %s; raise ulimit -n", pg_byte_stream_name(stream->path),
                       strerror(errno));
    stream->reading_end = ends[0];
    stream->writing_end = ends[1];
    stream->threaded = true;
    stream->thread = pg_thread_start(decompress, stream);
    return true;
}

static bool borrow(pg_byte_stream *stream, pg_error *error) {
    if (!stream->borrowed)
        stream->file = pg_shared_file_borrow(stream->shared);
    stream->borrowed = stream->file >= 0;
    return stream->borrowed || pg_file_fail_open(stream->path, errno, error);
}

static void give_back(pg_byte_stream *stream) {
    pg_shared_file_give_back(stream->shared);
    stream->borrowed = false;
    stream->file = -1;
}

static bool take_descriptor(pg_byte_stream *stream, int file, pg_error *error) {
    if (file < 0)
        return pg_file_fail_open(pg_byte_stream_name(stream->path), errno, error);
    if (stream->borrowed)
        give_back(stream);
    stream->file = file;
    keep_descriptors_spare(file);
    return true;
}

static bool open_pipe(pg_byte_stream *stream, pg_error *error) {
    const char *path = stream->path;
    stream->kind = PG_BYTE_STREAM_PIPE;
    if (!is_standard_input(path))
        return take_descriptor(stream, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), error);
    if (isatty(STDIN_FILENO))
        return pg_fail_usage(error,
                             "standard input is a terminal: pipe a capture in, as from tcpdump -U -w -");
    return take_descriptor(stream, fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), error);
}

/* The thread cannot give the shared descriptor back between reads, so it has one of its own. */
static bool open_compressed(pg_byte_stream *stream, pg_error *error) {
    stream->kind = PG_BYTE_STREAM_COMPRESSED;
    return take_descriptor(stream, fcntl(stream->file, F_DUPFD_CLOEXEC, 0), error);
}

static bool open_file(pg_byte_stream *stream, pg_error *error) {
    const char *path = stream->path;
    if (!(pg_byte_stream_is_pipe(path) ? open_pipe(stream, error) : borrow(stream, error)))
        return false;
    struct stat status;
    if (fstat(stream->file, &status) != 0)
        return pg_file_fail_open(pg_byte_stream_name(path), errno, error);
    if (S_ISDIR(status.st_mode))
        return pg_fail(error, "%s is a folder: name the captures in it, as in %s/*.pcap",
                       pg_byte_stream_name(path), is_standard_input(path) ? "FOLDER" : path);

    uint8_t start[4];
    stream->size = (uint64_t)status.st_size;
    if (stream->kind == PG_BYTE_STREAM_PIPE)
        return start_decompressing(stream, error);
    if (pread(stream->file, start, sizeof start, 0) == sizeof start && pg_format_known(start))
        return true;
    return open_compressed(stream, error) && start_decompressing(stream, error);
}

pg_byte_stream *pg_byte_stream_open(pg_shared_file *shared, pg_error *error) {
    pg_byte_stream *stream = pg_alloc(1, sizeof *stream);
    stream->shared = shared;
    stream->path = pg_shared_file_path(shared);
    stream->file = -1;
    if (open_file(stream, error))
        return stream;
    pg_byte_stream_close(stream);
    return NULL;
}

void pg_byte_stream_close(pg_byte_stream *stream) {
    if (!stream)
        return;
    if (stream->threaded) {
        shutdown(stream->reading_end, SHUT_RDWR);
        pthread_join(stream->thread, NULL);
        close(stream->reading_end);
        close(stream->writing_end);
    }
    if (stream->borrowed)
        give_back(stream);
    else if (stream->file >= 0)
        close(stream->file);
    free(stream);
}

pg_byte_stream_kind pg_byte_stream_kind_of(const pg_byte_stream *stream) {
    return stream->kind;
}

uint64_t pg_byte_stream_size(const pg_byte_stream *stream) {
    return stream->size;
}

uint64_t pg_byte_stream_consumed(const pg_byte_stream *stream) {
    return stream->threaded ? stream->consumed : stream->delivered;
}

bool pg_byte_stream_fail_truncated(const char *path, uint64_t offset, pg_error *error) {
    return pg_fail(error,
                   "%s was truncated while it was being read, and is counted up to byte %" PRIu64
                   ": read it again once its writer has finished",
                   path, offset);
}

static bool ended_well(const pg_byte_stream *stream, pg_error *error) {
    if (atomic_load(&stream->faulty))
        return pg_fail(error, "%s %s, and is counted up to decompressed byte %" PRIu64 ": %s",
                       pg_byte_stream_name(stream->path), stream->fault.cause, stream->delivered,
                       stream->fault.cure);
    if (stream->kind == PG_BYTE_STREAM_PIPE || pg_byte_stream_consumed(stream) >= stream->size)
        return true;
    return pg_byte_stream_fail_truncated(stream->path, stream->delivered, error);
}

void pg_byte_stream_wait(pg_byte_stream *const *pipes, uint32_t count, int64_t wait) {
    struct pollfd *watched = pg_alloc(count, sizeof *watched);
    for (uint32_t at = 0; at < count; at++)
        watched[at] = (struct pollfd){.fd = pipes[at]->reading_end, .events = POLLIN};
    ppoll(watched, count, &(struct timespec){wait / PG_SECOND, wait % PG_SECOND}, NULL);
    free(watched);
}

int64_t pg_byte_stream_read(pg_byte_stream *stream, uint8_t *bytes, uint32_t size, pg_error *error) {
    struct pollfd watched = {.fd = stream->reading_end, .events = POLLIN};
    if (stream->kind == PG_BYTE_STREAM_PIPE && poll(&watched, 1, 0) <= 0)
        return PG_BYTE_STREAM_IDLE;
    if (!stream->threaded && !borrow(stream, error))
        return PG_BYTE_STREAM_FAILED;
    const ssize_t count =
        TEMP_FAILURE_RETRY(stream->threaded ? read(stream->reading_end, bytes, size)
                                            : pread(stream->file, bytes, size, (off_t)stream->delivered));
    if (count < 0)
        pg_fail(error, "cannot read %s at byte %" PRIu64 ": %s; check the disk",
                pg_byte_stream_name(stream->path), stream->delivered, strerror(errno));
    if (stream->borrowed && pg_shared_file_is_crowded(stream->shared))
        give_back(stream);
    if (count < 0 || (count == 0 && !ended_well(stream, error)))
        return PG_BYTE_STREAM_FAILED;
    stream->delivered += (uint64_t)count;
    return count;
}

bool pg_byte_stream_skip(pg_byte_stream *stream, uint64_t offset, pg_error *error) {
    if (stream->kind == PG_BYTE_STREAM_PLAIN && offset <= stream->size)
        stream->delivered = offset;
    while (stream->delivered < offset) {
        uint8_t passed[64 << 10];
        const uint32_t size = (uint32_t)PG_MIN(sizeof passed, offset - stream->delivered);
        const int64_t count = pg_byte_stream_read(stream, passed, size, error);
        if (count <= 0)
            return count == PG_BYTE_STREAM_END &&
                   pg_byte_stream_fail_truncated(stream->path, stream->delivered, error);
    }
    return true;
}
