/* Plain files are read directly. All else goes through libarchive on a thread of its own and arrives over a
 * socket, which puts decompression on another core and lets the reader wait with a timeout. A file passes
 * through zlib first, since libarchive ignores gzip's checksum and drops the last block of a cut file. */
#include "byte_stream.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "format.h"

struct pg_byte_stream {
    const char *path;
    pg_byte_stream_kind kind;
    int file;
    uint64_t size, delivered;
    _Atomic uint64_t consumed;

    gzFile inflated; /* of a packed file; it owns `file` */
    bool unpacking;
    int reading_end, writing_end;
    pthread_t thread;
    atomic_bool faulty; /* set after `fault`, which it publishes */
    pg_error fault;
    uint8_t block[64 << 10];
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

/* The first fault is kept. */
static void note_fault(pg_byte_stream *input, const char *cause) {
    if (atomic_load(&input->faulty))
        return;
    pg_fail(&input->fault, "%s", cause ? cause : "it cannot be decompressed");
    atomic_store(&input->faulty, true);
}

/* A fault is passed on as the end of the file, so that libarchive gives up all that it has read ahead. */
static la_ssize_t supply_file(struct archive *archive, void *context, const void **block) {
    (void)archive;
    pg_byte_stream *input = context;
    *block = input->block;
    const int count = gzread(input->inflated, input->block, sizeof input->block);
    int status;
    gzerror(input->inflated, &status);
    if (status != Z_OK)
        note_fault(input, status == Z_ERRNO       ? strerror(errno)
                          : status == Z_BUF_ERROR ? "its gzip data ends early"
                                                  : "its gzip data or checksum is wrong");
    if (count <= 0)
        return 0;
    input->consumed = (uint64_t)gzoffset(input->inflated);
    return count;
}

static la_ssize_t supply_pipe(struct archive *archive, void *context, const void **block) {
    pg_byte_stream *input = context;
    *block = input->block;
    for (;;) {
        /* The second entry wakes when the reader hangs up. */
        struct pollfd watched[] = {{.fd = input->file, .events = POLLIN}, {.fd = input->writing_end}};
        if (poll(watched, PG_COUNT(watched), -1) <= 0)
            continue;
        const ssize_t count = watched[1].revents ? 0 : read(input->file, input->block, sizeof input->block);
        if (count >= 0) {
            input->consumed += (uint64_t)count;
            return count;
        }
        if (errno != EAGAIN && errno != EINTR) {
            archive_set_error(archive, errno, "%s", strerror(errno));
            return ARCHIVE_FATAL;
        }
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

static void *unpack(void *context) {
    pg_byte_stream *input = context;
    struct archive *archive = archive_read_new();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);

    struct archive_entry *entry;
    int status = archive_read_open(archive, input, NULL, input->inflated ? supply_file : supply_pipe, NULL);
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(archive, &entry);
    const void *bytes = NULL;
    size_t size = 0;
    la_int64_t offset;
    while (status == ARCHIVE_OK && deliver(input->writing_end, bytes, size))
        status = archive_read_data_block(archive, &bytes, &size, &offset);
    if (status < ARCHIVE_OK)
        note_fault(input, archive_error_string(archive));
    archive_read_free(archive);
    shutdown(input->writing_end, SHUT_WR);
    return NULL;
}

static bool start_unpacking(pg_byte_stream *input, pg_error *error) {
    if (input->kind == PG_BYTE_STREAM_PACKED && !(input->inflated = gzdopen(input->file, "rb")))
        return pg_fail(error, "cannot read %s: out of memory; close other programs", input->path);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pg_fail(error, "cannot read %s: %s; raise ulimit -n", pg_byte_stream_name(input->path),
                       strerror(errno));
    input->reading_end = ends[0];
    input->writing_end = ends[1];
    input->unpacking = true;
    input->thread = pg_thread_start(unpack, input);
    return true;
}

static bool open_file(pg_byte_stream *input, pg_error *error) {
    const char *path = input->path;
    if (is_standard_input(path) && isatty(STDIN_FILENO))
        return pg_fail_usage(error,
                             "standard input is a terminal: pipe a capture in, as from tcpdump -U -w -");
    input->file = is_standard_input(path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (input->file < 0 || fstat(input->file, &status) != 0)
        return pg_fail(error, "cannot open %s: %s; %s", pg_byte_stream_name(path), strerror(errno),
                       errno == EACCES ? "ask its owner for read permission (chmod +r)" : "check the name");
    if (S_ISDIR(status.st_mode))
        return pg_fail(error, "%s is a folder: name the captures in it, as in %s/*.pcap",
                       pg_byte_stream_name(path), is_standard_input(path) ? "FOLDER" : path);

    uint8_t start[4];
    input->size = (uint64_t)status.st_size;
    if (pg_byte_stream_is_pipe(path))
        input->kind = PG_BYTE_STREAM_PIPE;
    else if (pread(input->file, start, sizeof start, 0) != sizeof start || !pg_format_known(start))
        input->kind = PG_BYTE_STREAM_PACKED;
    return input->kind == PG_BYTE_STREAM_PLAIN || start_unpacking(input, error);
}

pg_byte_stream *pg_byte_stream_open(const char *path, pg_error *error) {
    pg_byte_stream *input = pg_alloc(1, sizeof *input);
    input->path = path;
    input->file = -1;
    if (open_file(input, error))
        return input;
    pg_byte_stream_close(input);
    return NULL;
}

void pg_byte_stream_close(pg_byte_stream *input) {
    if (!input)
        return;
    if (input->unpacking) {
        shutdown(input->reading_end, SHUT_RDWR);
        pthread_join(input->thread, NULL);
        close(input->reading_end);
        close(input->writing_end);
    }
    if (input->inflated)
        gzclose(input->inflated);
    else if (input->file >= 0)
        close(input->file);
    free(input);
}

pg_byte_stream_kind pg_byte_stream_kind_of(const pg_byte_stream *input) {
    return input->kind;
}

uint64_t pg_byte_stream_size(const pg_byte_stream *input) {
    return input->size;
}

uint64_t pg_byte_stream_consumed(const pg_byte_stream *input) {
    return input->unpacking ? input->consumed : input->delivered;
}

bool pg_byte_stream_fail_truncated(const char *path, uint64_t offset, pg_error *error) {
    return pg_fail(error,
                   "%s was truncated while it was being read, and is counted up to byte %" PRIu64
                   ": read it again once its writer has finished",
                   path, offset);
}

static bool ended_well(const pg_byte_stream *input, pg_error *error) {
    if (atomic_load(&input->faulty))
        return pg_fail(error,
                       "%s is cut short or damaged (%s), and is counted up to decompressed byte %" PRIu64
                       ": copy it again",
                       pg_byte_stream_name(input->path), input->fault.text, input->delivered);
    if (input->kind != PG_BYTE_STREAM_PLAIN || input->delivered >= input->size)
        return true;
    return pg_byte_stream_fail_truncated(input->path, input->delivered, error);
}

int64_t pg_byte_stream_read(pg_byte_stream *input, uint8_t *bytes, uint32_t size, int64_t wait,
                            pg_error *error) {
    struct pollfd watched = {.fd = input->unpacking ? input->reading_end : input->file, .events = POLLIN};
    const struct timespec timeout = {wait / PG_SECOND, wait % PG_SECOND};
    if (input->kind == PG_BYTE_STREAM_PIPE && ppoll(&watched, 1, &timeout, NULL) <= 0)
        return PG_BYTE_STREAM_IDLE;
    const ssize_t count = TEMP_FAILURE_RETRY(read(watched.fd, bytes, size));
    if (count < 0)
        pg_fail(error, "cannot read %s at byte %" PRIu64 ": %s; check the disk",
                pg_byte_stream_name(input->path), input->delivered, strerror(errno));
    if (count < 0 || (count == 0 && !ended_well(input, error)))
        return PG_BYTE_STREAM_FAILED;
    input->delivered += (uint64_t)count;
    return count;
}

bool pg_byte_stream_skip(pg_byte_stream *input, uint64_t offset, pg_error *error) {
    if (input->kind == PG_BYTE_STREAM_PLAIN && offset <= input->size &&
        lseek(input->file, (off_t)offset, SEEK_SET) >= 0)
        input->delivered = offset;
    while (input->delivered < offset) {
        uint8_t passed[64 << 10];
        const uint32_t size = (uint32_t)PG_MIN(sizeof passed, offset - input->delivered);
        const int64_t count = pg_byte_stream_read(input, passed, size, 0, error);
        if (count <= 0)
            return count == PG_BYTE_STREAM_END &&
                   pg_byte_stream_fail_truncated(input->path, input->delivered, error);
    }
    return true;
}
