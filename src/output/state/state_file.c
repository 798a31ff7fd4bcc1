#include "state_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "portglow/counters/serialize.h"

enum { VERSION = 1, MAGIC_SIZE = 8, WORD = 4, BEST_RATIO = 1032 /* that deflate can reach */ };

static const char magic[MAGIC_SIZE] = PG_STATE_MAGIC;

static uint32_t checksum(const char *bytes, size_t size) {
    return (uint32_t)crc32_z(0, (const Bytef *)bytes, size);
}

static uint32_t word_at(const char *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
}

static pg_load_result damaged(pg_error *error, const char *why) {
    pg_fail(error, "%s", why);
    return PG_LOAD_RESULT_DAMAGED;
}

static bool unpack_sections(char *bytes, size_t size, pg_state_section sections[PG_STATE_SECTIONS]) {
    pg_serial serial = {fmemopen(bytes, size, "rb"), .reading = true};
    for (size_t at = 0; serial.file && !serial.failed && at < size;) {
        uint64_t plain = 0, packed = 0;
        pg_state_section *section = &sections[pg_serial_below(&serial, 0, PG_STATE_SECTIONS)];
        pg_serial_u64(&serial, &plain);
        pg_serial_u64(&serial, &packed);
        at = (size_t)ftell(serial.file);
        serial.failed |= section->bytes || packed > size - at || plain / BEST_RATIO > packed;
        if (serial.failed)
            break;
        uLongf got = plain;
        *section = (pg_state_section){pg_alloc(plain + 1, 1), plain};
        serial.failed = uncompress((Bytef *)section->bytes, &got, (Bytef *)bytes + at, packed) != Z_OK ||
                        got != plain || fseek(serial.file, (long)packed, SEEK_CUR) != 0;
        at += packed;
    }
    return serial.file && fclose(serial.file) == 0 && !serial.failed;
}

/* Every version ends with the same checksum, so a damaged version number is not taken for a newer file. */
static pg_load_result unpack(const char *path, char *bytes, size_t size,
                             pg_state_section sections[PG_STATE_SECTIONS], pg_error *error) {
    if (checksum(bytes, size - WORD) != word_at(bytes + size - WORD))
        return damaged(error, "its checksum is wrong");
    const uint32_t version = word_at(bytes + MAGIC_SIZE);
    if (version > VERSION) {
        pg_fail(error,
                "%s is from a newer portglow (format %u; this one reads %d): upgrade, or name another file",
                path, version, VERSION);
        return PG_LOAD_RESULT_REFUSED;
    }
    if (version == 0 ||
        !unpack_sections(bytes + MAGIC_SIZE + WORD, size - MAGIC_SIZE - WORD - WORD, sections))
        return damaged(error, "its sections do not unpack");
    return PG_LOAD_RESULT_GOOD;
}

static pg_load_result unreadable(const char *path, pg_error *error) {
    pg_fail(error, "cannot read %s: %s; check its permissions and the disk", path, strerror(errno));
    return PG_LOAD_RESULT_REFUSED;
}

/* Of a file that starts otherwise: one byte is wrong, or the disk has lost everything and left zeros, which
 * only a lock beside them tells from any other zeros. */
static bool was_state(const char *start, size_t size, FILE *file, bool has_lock) {
    uint32_t wrong = 0;
    for (size_t at = 0; at < size; at++)
        wrong += start[at] != magic[at];
    if (size == MAGIC_SIZE && wrong == 1)
        return true;
    int byte = has_lock && fseek(file, 0, SEEK_SET) == 0 ? 0 : 1;
    while (byte == 0)
        byte = getc(file);
    return byte == EOF && !ferror(file);
}

static pg_load_result read_open(const char *path, bool has_lock, FILE *file, size_t size,
                                pg_state_section sections[PG_STATE_SECTIONS], pg_error *error) {
    char start[MAGIC_SIZE];
    const size_t got = fread(start, 1, MAGIC_SIZE, file);
    if (ferror(file))
        return unreadable(path, error);
    if (memcmp(start, magic, got) != 0 && was_state(start, got, file, has_lock))
        return damaged(error, "it does not start as a state file does");
    if (memcmp(start, magic, got) != 0) {
        pg_fail(error,
                "%s is not a state file, or is too damaged to be known as one, and was left as it is: "
                "name another file, or move it away",
                path);
        return PG_LOAD_RESULT_REFUSED;
    }
    if (size < MAGIC_SIZE + WORD + WORD)
        return damaged(error, size ? "it is cut short" : "it is empty");
    char *bytes = pg_alloc(size, 1);
    const bool whole = fseek(file, 0, SEEK_SET) == 0 && fread(bytes, 1, size, file) == size;
    const pg_load_result reading =
        whole ? unpack(path, bytes, size, sections, error) : unreadable(path, error);
    free(bytes);
    return reading;
}

pg_load_result pg_state_file_read(const char *path, bool has_lock,
                                  pg_state_section sections[PG_STATE_SECTIONS], pg_error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return errno == ENOENT ? PG_LOAD_RESULT_ABSENT : unreadable(path, error);
    /* The size is the open file's, since a running portglow may put a new one under the name. */
    struct stat status;
    const pg_load_result reading =
        fstat(fileno(file), &status) == 0
            ? read_open(path, has_lock, file, (size_t)status.st_size, sections, error)
            : unreadable(path, error);
    fclose(file);
    return reading;
}

static bool pack(const pg_state_section sections[PG_STATE_SECTIONS], pg_state_section *whole) {
    pg_serial serial = {.file = open_memstream(&whole->bytes, &whole->size)};
    if (!serial.file)
        return false;
    pg_serial_bytes(&serial, (char *)magic, MAGIC_SIZE);
    pg_serial_below(&serial, VERSION, VERSION + 1);
    for (pg_state_section_id id = 0; id < PG_STATE_SECTIONS; id++) {
        if (!sections[id].bytes)
            continue;
        uLongf room = compressBound(sections[id].size);
        Bytef *packed = pg_realloc(NULL, room, 1);
        serial.failed |=
            compress2(packed, &room, (Bytef *)sections[id].bytes, sections[id].size, Z_BEST_SPEED) != Z_OK;
        pg_serial_below(&serial, id, PG_STATE_SECTIONS);
        pg_serial_u64(&serial, &(uint64_t){sections[id].size});
        pg_serial_u64(&serial, &(uint64_t){room});
        pg_serial_bytes(&serial, packed, room);
        free(packed);
    }
    serial.failed |= fflush(serial.file) != 0;
    pg_serial_bytes(&serial, &(uint32_t){htole32(checksum(whole->bytes, whole->size))}, WORD);
    return fclose(serial.file) == 0 && !serial.failed;
}

/* Private, since alerts name hosts; but it keeps the mode that the user gave the file that it replaces. */
static bool write_draft(const char *draft, const char *path, pg_state_section whole) {
    unlink(draft);
    const int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return false;
    struct stat old;
    if (stat(path, &old) == 0)
        fchmod(descriptor, old.st_mode & 0666);
    FILE *file = fdopen(descriptor, "wb");
    if (!file) {
        close(descriptor);
        return false;
    }
    const bool written =
        fwrite(whole.bytes, 1, whole.size, file) == whole.size && fflush(file) == 0 && fsync(descriptor) == 0;
    return fclose(file) == 0 && written;
}

/* The new name only survives a power cut once its folder is on the disk too. */
static void sync_folder(const char *path) {
    const int folder = open(pg_path_folder(path).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    fsync(folder);
    close(folder);
}

bool pg_state_file_write(const pg_state_names *names, const pg_state_section sections[PG_STATE_SECTIONS],
                         size_t *size, pg_error *error) {
    const char *path = names->file.text, *draft = names->draft.text;
    pg_state_section whole = {0};
    const bool saved = pack(sections, &whole) && write_draft(draft, path, whole) && rename(draft, path) == 0;
    if (saved) {
        sync_folder(path);
        *size = whole.size;
    } else {
        pg_fail(error, "cannot save %s: %s; check its folder's permissions and free space", path,
                strerror(errno));
        unlink(draft);
    }
    free(whole.bytes);
    return saved;
}
