#include "state_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "portglow/store/saved_model.h"

enum {
    VERSION = 2,
    MAGIC_SIZE = 8,
    WORD = 4,
    MOST_SECTIONS = 4096,
    BEST_RATIO = 1032 /* that deflate can reach */
};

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

/* Format 1 numbered its sections. */
static pg_label get_name(pg_serial *serial, uint32_t version) {
    static const pg_label numbered[] = {{PG_SECTION_CLOCK},
                                        {PG_SECTION_FORMAT_1_MODEL},
                                        {PG_SECTION_FORMAT_1_DETECTOR},
                                        {PG_SECTION_METRICS}};
    if (version == 1)
        return numbered[pg_serial_below(serial, 0, PG_COUNT(numbered))];
    pg_label name = {0};
    const uint32_t length = pg_serial_below(serial, 0, sizeof name.text);
    pg_serial_bytes(serial, name.text, length);
    serial->failed |= length == 0 || strlen(name.text) != length;
    return name;
}

static bool unpack_sections(char *bytes, size_t size, uint32_t version, pg_sections *sections) {
    pg_serial serial = {fmemopen(bytes, size, "rb"), .reading = true};
    for (size_t at = 0; serial.file && !serial.failed && at < size;) {
        uint64_t plain = 0, packed = 0;
        const pg_label name = get_name(&serial, version);
        pg_serial_u64(&serial, &plain);
        pg_serial_u64(&serial, &packed);
        at = (size_t)ftell(serial.file);
        serial.failed |= sections->count == MOST_SECTIONS || pg_sections_find(sections, name.text) ||
                         packed > size - at || plain / BEST_RATIO > packed;
        if (serial.failed)
            break;
        uLongf got = plain;
        const pg_section section = {name, pg_alloc(plain + 1, 1), plain};
        pg_sections_add(sections, section);
        serial.failed = uncompress((Bytef *)section.bytes, &got, (Bytef *)bytes + at, packed) != Z_OK ||
                        got != plain || fseek(serial.file, (long)packed, SEEK_CUR) != 0;
        at += packed;
    }
    return serial.file && fclose(serial.file) == 0 && !serial.failed;
}

/* Every version ends with the same checksum, so a damaged version number is not taken for a newer file. */
static pg_load_result unpack(const char *path, char *bytes, size_t size, pg_sections *sections,
                             pg_error *error) {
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
        !unpack_sections(bytes + MAGIC_SIZE + WORD, size - MAGIC_SIZE - WORD - WORD, version, sections))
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
                                pg_sections *sections, pg_error *error) {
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

pg_load_result pg_state_file_read(const char *path, bool has_lock, pg_sections *sections, pg_error *error) {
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

static void pack_section(pg_serial *serial, pg_section section) {
    uLongf room = compressBound(section.size);
    Bytef *packed = pg_realloc(NULL, room, 1);
    serial->failed |= compress2(packed, &room, (Bytef *)section.bytes, section.size, Z_BEST_SPEED) != Z_OK;
    pg_serial_string(serial, section.name.text, sizeof section.name.text);
    pg_serial_u64(serial, &(uint64_t){section.size});
    pg_serial_u64(serial, &(uint64_t){room});
    pg_serial_bytes(serial, packed, room);
    free(packed);
}

static bool pack(const pg_sections *own, const pg_sections *kept, pg_section *whole) {
    pg_serial serial = {.file = open_memstream(&whole->bytes, &whole->size)};
    if (!serial.file)
        return false;
    pg_serial_bytes(&serial, (char *)magic, MAGIC_SIZE);
    pg_serial_below(&serial, VERSION, VERSION + 1);
    for (uint32_t at = 0; at < own->count; at++)
        pack_section(&serial, own->list[at]);
    for (uint32_t at = 0; at < kept->count; at++)
        if (!pg_sections_find(own, kept->list[at].name.text))
            pack_section(&serial, kept->list[at]);
    serial.failed |= fflush(serial.file) != 0;
    pg_serial_bytes(&serial, &(uint32_t){htole32(checksum(whole->bytes, whole->size))}, WORD);
    return fclose(serial.file) == 0 && !serial.failed;
}

/* Private, since alerts name hosts; but it keeps the mode that the user gave the file that it replaces. */
static bool write_draft(const char *draft, const char *path, pg_section whole) {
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

bool pg_state_file_write(const pg_state_paths *names, const pg_sections *own, const pg_sections *kept,
                         size_t *size, pg_error *error) {
    const char *path = names->file.text, *draft = names->draft.text;
    pg_section whole = {0};
    const bool saved = pack(own, kept, &whole) && write_draft(draft, path, whole) && rename(draft, path) == 0;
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

static bool read_whole(const char *path, pg_section *whole) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    struct stat status;
    if (fstat(fileno(file), &status) == 0)
        *whole =
            (pg_section){.bytes = pg_alloc((size_t)status.st_size + 1, 1), .size = (size_t)status.st_size};
    const bool read = whole->bytes && fread(whole->bytes, 1, whole->size, file) == whole->size;
    fclose(file);
    return read;
}

/* Some file systems have only one of the two ways. */
static bool rename_if_free(const char *from, const char *to) {
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0 || link(from, to) == 0;
}

bool pg_state_file_copy(const pg_state_paths *names, pg_error *error) {
    const char *path = names->file.text, *draft = names->draft.text, *copy = names->old_copy.text;
    pg_state_paths now;
    if (access(copy, F_OK) == 0 && pg_state_paths_of(path, &now) && strcmp(now.old_copy.text, copy) == 0)
        return true;
    pg_section whole = {0};
    const bool copied =
        read_whole(path, &whole) && write_draft(draft, path, whole) && rename_if_free(draft, copy);
    if (copied)
        sync_folder(path);
    else
        pg_fail(
            error,
            "%s is in format 1, and was left as it is, since it cannot first be copied to %s: %s; check the "
            "folder's permissions and free space",
            path, copy, strerror(errno));
    unlink(draft);
    free(whole.bytes);
    return copied;
}
