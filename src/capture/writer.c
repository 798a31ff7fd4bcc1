/* libpcap's dumper writes one link type, in this machine's byte order, and hides write errors; hence this. */
#include "portglow/capture/writer.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "portglow/base/draft.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/header_block.h"

enum {
    SNAPLEN = 262144, /* libpcap and Wireshark refuse a longer record */
    BUFFER_SIZE = 1 << 20,
    PCAP_HEADER_SIZE = 24,
    MOST_LINKS = 256, /* a section; one more starts another */
    LINK_USB = 189,
    LINK_USB_MAPPED = 220,
    BLOCK_SECTION = 0x0a0d0d0a,
    BLOCK_INTERFACE = 1,
    BLOCK_STATISTICS = 5,
    BLOCK_PACKET = 6,
    OPTION_SYSTEM_DROPS = 7,
    OPTION_RESOLUTION = 9
};

/* A file being written; for pcapng, the state of its last section. */
typedef struct output {
    FILE *file;
    char *buffer;
    uint64_t size;
    bool pcapng, big_endian;
    uint32_t link_count;
    uint16_t links[MOST_LINKS];
} output;

struct pg_writer {
    pthread_mutex_t lock;
    char *path;
    bool never_overwrite, replace_at_close;
    pg_draft draft;
    output out;
    bool made;     /* the file did not exist */
    bool replaced; /* what it held is gone */
    bool failed;
    pg_drops drops;
    uint64_t last_stamp;
    pg_error fault;
};

static bool attach(output *out, int descriptor) {
    out->file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!out->file)
        return false;
    out->buffer = pg_alloc(BUFFER_SIZE, 1);
    setvbuf(out->file, out->buffer, _IOFBF, BUFFER_SIZE);
    return true;
}

static bool detach(output *out) {
    const bool stored = !out->file || fclose(out->file) == 0;
    free(out->buffer);
    return stored;
}

static void put(output *out, const void *bytes, size_t size) {
    out->size += fwrite_unlocked(bytes, 1, size, out->file);
}

static void put_words(output *out, uint32_t *words, size_t count) {
    for (size_t at = 0; at < count; at++)
        words[at] = out->big_endian ? htobe32(words[at]) : htole32(words[at]);
    put(out, words, count * sizeof *words);
}

#define PUT_WORDS(out, ...) put_words(out, (uint32_t[]){__VA_ARGS__}, PG_COUNT(((uint32_t[]){__VA_ARGS__})))

/* Two 16-bit fields as one word. */
static uint32_t pair(const output *out, uint32_t first, uint32_t second) {
    return out->big_endian ? first << 16 | second : second << 16 | first;
}

/* Readers take these links' headers to be in the byte order of the file. */
static bool follows_file_order(uint16_t link) {
    return link == PG_LINK_NULL || link == PG_LINK_ENC || link == PG_LINK_PFLOG || link == PG_LINK_NFLOG ||
           link == LINK_USB || link == LINK_USB_MAPPED;
}

static bool order_suits(const output *out, const pg_descriptor *descriptor) {
    return !follows_file_order(descriptor->link) || out->big_endian == pg_is_big_endian(*descriptor);
}

static void put_header(output *out, const pg_descriptor *descriptor) {
    out->big_endian = follows_file_order(descriptor->link) && pg_is_big_endian(*descriptor);
    out->links[0] = descriptor->link;
    out->link_count = out->pcapng ? 0 : 1;
    if (out->pcapng)
        PUT_WORDS(out, BLOCK_SECTION, 28, 0x1a2b3c4d, pair(out, 1, 0), UINT32_MAX, UINT32_MAX, 28);
    else
        PUT_WORDS(out, 0xa1b23c4d, pair(out, 2, 4), 0, 0, SNAPLEN, descriptor->link);
}

/* The packet's interface, after any header or description that the file still lacks for it. */
static uint32_t interface_for(output *out, const pg_descriptor *descriptor) {
    if (!out->size || !order_suits(out, descriptor) || out->link_count == MOST_LINKS)
        put_header(out, descriptor);
    for (uint32_t at = 0; at < out->link_count; at++)
        if (out->links[at] == descriptor->link)
            return at;
    PUT_WORDS(out, BLOCK_INTERFACE, 32, pair(out, descriptor->link, 0), SNAPLEN,
              pair(out, OPTION_RESOLUTION, 1));
    put(out, (const uint8_t[4]){9 /* nanoseconds */}, 4);
    PUT_WORDS(out, 0, 32);
    out->links[out->link_count] = descriptor->link;
    return out->link_count++;
}

static void put_packet(output *out, const uint8_t *packet, const pg_descriptor *descriptor, uint64_t stamp) {
    const uint32_t interface = interface_for(out, descriptor),
                   captured = PG_MIN(descriptor->captured, (uint32_t)SNAPLEN);
    const uint32_t length = pg_file_length(packet, *descriptor);
    if (out->pcapng) {
        const uint32_t padding = -captured % 4, size = 32 + captured + padding;
        PUT_WORDS(out, BLOCK_PACKET, size, interface, (uint32_t)(stamp >> 32), (uint32_t)stamp, captured,
                  length);
        put(out, packet, captured);
        put(out, (const uint8_t[4]){0}, padding);
        PUT_WORDS(out, size);
    } else {
        PUT_WORDS(out, (uint32_t)(stamp / PG_SECOND), (uint32_t)(stamp % PG_SECOND), captured, length);
        put(out, packet, captured);
    }
}

static void put_drops(output *out, uint64_t dropped, uint64_t stamp) {
    const uint32_t high = (uint32_t)(dropped >> 32), low = (uint32_t)dropped;
    PUT_WORDS(out, BLOCK_STATISTICS, 40, 0, (uint32_t)(stamp >> 32), (uint32_t)stamp,
              pair(out, OPTION_SYSTEM_DROPS, 8), out->big_endian ? high : low, out->big_endian ? low : high,
              0, 40);
}

static bool fits_pcap(const output *out, const pg_descriptor *descriptor, uint64_t stamp) {
    return stamp / PG_SECOND <= UINT32_MAX &&
           (!out->size || (descriptor->link == out->links[0] && order_suits(out, descriptor)));
}

static bool copy_packets(const output *from, FILE *in, output *to) {
    uint8_t *packet = pg_alloc(SNAPLEN, 1);
    uint64_t done = PCAP_HEADER_SIZE;
    fseek(in, PCAP_HEADER_SIZE, SEEK_SET);
    for (uint32_t words[4]; !ferror(to->file) && fread(words, sizeof words, 1, in) == 1;) {
        for (size_t at = 0; at < PG_COUNT(words); at++)
            words[at] = from->big_endian ? be32toh(words[at]) : le32toh(words[at]);
        pg_descriptor descriptor = {0, words[2], words[3], from->links[0], from->big_endian, 0};
        if (descriptor.captured > SNAPLEN || fread(packet, 1, descriptor.captured, in) != descriptor.captured)
            break;
        descriptor.length -= pg_prefix_length(packet, descriptor);
        put_packet(to, packet, &descriptor, words[0] * (uint64_t)PG_SECOND + words[1]);
        done += sizeof words + descriptor.captured;
    }
    free(packet);
    if (fflush(to->file) != 0 || ferror(to->file))
        return false;
    errno = ESTALE; /* for a file that another program has changed */
    return done == from->size;
}

/* For a file that is about to be overwritten. Closes it, and returns NULL on failure. */
static FILE *set_aside(FILE *file) {
    FILE *copy = tmpfile();
    ssize_t sent = -1;
    while (copy && (sent = sendfile(fileno(copy), fileno(file), NULL, INT_MAX)) > 0)
        continue;
    const int cause = errno;
    if (copy && sent < 0)
        fclose(copy);
    fclose(file);
    errno = cause;
    return sent < 0 ? NULL : copy;
}

/* Where a draft can take the file's place, a failure loses nothing that was written. */
static bool become_pcapng(pg_writer *writer) {
    output *old = &writer->out, fresh = {.pcapng = true};
    if (!old->size)
        return old->pcapng = true;
    pg_draft draft;
    if (fflush(old->file) != 0 || !pg_draft_begin(&draft, writer->draft.path.text))
        return false;
    FILE *in = fopen(writer->draft.path.text, "rbe");
    if (in && !pg_draft_is_apart(&draft))
        in = set_aside(in);
    const bool copied = in && attach(&fresh, open(draft.path.text, O_WRONLY | O_TRUNC | O_CLOEXEC)) &&
                        copy_packets(old, in, &fresh) && pg_draft_commit(&draft);
    const int cause = errno;
    if (in)
        fclose(in);
    if (!copied) {
        pg_draft_discard(&draft);
        detach(&fresh);
        errno = cause;
        return false;
    }
    detach(old);
    *old = fresh;
    return true;
}

static void fail(pg_writer *writer, const char *action, const char *cure) {
    if (!writer->failed)
        pg_fail(&writer->fault, "cannot %s %s: %s; %s", action,
                pg_path_is_dash(writer->path) ? "standard output" : writer->path, strerror(errno), cure);
    writer->failed = true;
}

static void fail_to_write(pg_writer *writer) {
    fail(writer, "write packets to",
         errno == EPIPE ? "let the program that reads them take them all" : "save them where there is room");
}

static bool verdict(const pg_writer *writer, pg_error *error) {
    if (writer->failed)
        *error = writer->fault;
    return !writer->failed;
}

static bool is_plain_file(const pg_writer *writer) {
    struct stat status;
    return !pg_path_is_dash(writer->path) && fstat(fileno(writer->out.file), &status) == 0 &&
           S_ISREG(status.st_mode);
}

pg_writer *pg_writer_create(const pg_writer_desc *desc, pg_error *error) {
    if (pg_path_is_dash(desc->path) && isatty(STDOUT_FILENO)) {
        pg_fail_usage(error, "packets cannot go to a terminal; give -w a file name, or add a pipe");
        return NULL;
    }
    pg_writer *writer = pg_alloc(1, sizeof *writer);
    pthread_mutex_init(&writer->lock, NULL);
    writer->path = pg_copy(desc->path, strlen(desc->path) + 1);
    writer->never_overwrite = desc->never_overwrite;
    writer->replace_at_close = desc->replace_at_close;
    return writer;
}

bool pg_writer_start(pg_writer *writer, pg_error *error) {
    const bool standard = pg_path_is_dash(writer->path);
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (writer->never_overwrite ? O_EXCL : 0);
    writer->made = !standard && access(writer->path, F_OK) != 0;
    snprintf(writer->draft.path.text, sizeof writer->draft.path.text, "%s", writer->path);
    if ((!standard && !writer->never_overwrite && !pg_draft_begin(&writer->draft, writer->path)) ||
        !attach(&writer->out, standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : open(writer->draft.path.text, flags, 0666)))
        return pg_fail(error, "cannot create %s: %s; %s", writer->path, strerror(errno),
                       errno == EEXIST ? "choose another name" : "check the folder and its permissions");
    const char *suffix = strrchr(writer->path, '.');
    writer->out.pcapng = (suffix && strcasecmp(suffix, ".pcapng") == 0) || !is_plain_file(writer);
    return true;
}

pg_writer *pg_writer_open(const pg_writer_desc *desc, pg_error *error) {
    pg_writer *writer = pg_writer_create(desc, error);
    if (!writer || pg_writer_start(writer, error))
        return writer;
    pg_writer_close(writer, error);
    return NULL;
}

/* By a draft even where that happens at once, since the old file may be what a pipe is reading. */
static void replace(pg_writer *writer) {
    if (writer->replaced)
        return;
    writer->replaced = true;
    const bool direct = !pg_draft_is_apart(&writer->draft);
    if (direct ? is_plain_file(writer) && ftruncate(fileno(writer->out.file), 0) != 0
               : !writer->replace_at_close && !pg_draft_commit(&writer->draft))
        fail_to_write(writer);
}

void pg_writer_replace(pg_writer *writer) {
    pthread_mutex_lock(&writer->lock);
    replace(writer);
    pthread_mutex_unlock(&writer->lock);
}

bool pg_writer_add(pg_writer *writer, const pg_batch *batch, pg_error *error) {
    pthread_mutex_lock(&writer->lock);
    if (batch->count)
        replace(writer);
    for (uint32_t at = 0; at < batch->count && !writer->failed; at++) {
        const pg_descriptor *descriptor = pg_batch_captured_frame(batch, at);
        if (!descriptor)
            continue;
        const uint64_t stamp = (uint64_t)PG_MAX(batch->stamps[at], 0);
        if (!writer->out.pcapng && !fits_pcap(&writer->out, descriptor, stamp) && !become_pcapng(writer)) {
            fail(writer, "make pcapng of", "mixed link types need it, so end the name with .pcapng");
            break;
        }
        put_packet(&writer->out, batch->bytes + descriptor->offset, descriptor, stamp);
        writer->last_stamp = stamp;
        if (ferror_unlocked(writer->out.file))
            fail_to_write(writer);
    }
    const bool stored = verdict(writer, error);
    pthread_mutex_unlock(&writer->lock);
    return stored;
}

static bool see(void *writer, uint32_t queue, const pg_batch *batch, pg_error *error) {
    (void)queue;
    return pg_writer_add(writer, batch, error);
}

/* Lets a reader of the file or pipe keep up with live input. */
static bool flush(void *context, uint32_t queue, pg_error *error) {
    (void)queue;
    pg_writer *writer = context;
    pthread_mutex_lock(&writer->lock);
    if (fflush(writer->out.file) != 0)
        fail_to_write(writer);
    const bool stored = verdict(writer, error);
    pthread_mutex_unlock(&writer->lock);
    return stored;
}

pg_batch_consumer pg_writer_consumer(pg_writer *writer) {
    return (pg_batch_consumer){.context = writer, .consume = see, .flush = flush};
}

uint64_t pg_writer_size(pg_writer *writer) {
    pthread_mutex_lock(&writer->lock);
    const uint64_t size = writer->out.size;
    pthread_mutex_unlock(&writer->lock);
    return size;
}

void pg_writer_set_drops(pg_writer *writer, pg_drops drops) {
    writer->drops = drops;
}

void pg_writer_abandon(pg_writer *writer, bool keep_new) {
    if (writer->replaced || !writer->out.file || (writer->made && keep_new))
        return;
    char path[PATH_MAX];
    if (writer->made && realpath(writer->path, path))
        unlink(path);
    else if (is_plain_file(writer))
        pg_say("no packet was counted, so %s is left as it was", writer->path);
    detach(&writer->out);
    writer->out = (output){0};
}

bool pg_writer_close(pg_writer *writer, pg_error *error) {
    if (!writer)
        return true;
    if (writer->out.file)
        replace(writer);
    /* Even a capture of no packets has to name a link type. */
    if (writer->out.file && !writer->out.size && !writer->failed)
        interface_for(&writer->out, &(pg_descriptor){.link = PG_LINK_ETHERNET});
    if (writer->out.pcapng && writer->drops.known && !writer->failed)
        put_drops(&writer->out, writer->drops.count, writer->last_stamp);
    const bool open = writer->out.file != NULL;
    if (!detach(&writer->out) || (open && !writer->failed && !pg_draft_commit(&writer->draft)))
        fail_to_write(writer);
    pg_draft_discard(&writer->draft);
    const bool stored = verdict(writer, error);
    pthread_mutex_destroy(&writer->lock);
    free(writer->path);
    free(writer);
    return stored;
}
