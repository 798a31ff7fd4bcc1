#include "file_kind.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "portglow/output/state.h"

enum { SAMPLE = 256 };

static const struct {
    pg_file_kind kind;
    uint32_t offset;
    const char *bytes;
} signatures[] = {
    {PG_FILE_CAPTURE, 0, "\xd4\xc3\xb2\xa1"},
    {PG_FILE_CAPTURE, 0, "\xa1\xb2\xc3\xd4"},
    {PG_FILE_CAPTURE, 0, "\x4d\x3c\xb2\xa1"},
    {PG_FILE_CAPTURE, 0, "\xa1\xb2\x3c\x4d"},
    {PG_FILE_CAPTURE, 0, "\x34\xcd\xb2\xa1"},
    {PG_FILE_CAPTURE, 0, "\xa1\xb2\xcd\x34"},
    {PG_FILE_CAPTURE, 0, "\n\r\r\n"},
    {PG_FILE_COMPRESSED, 0, "\x1f\x8b"},
    {PG_FILE_COMPRESSED, 0, "\x28\xb5\x2f\xfd"},
    {PG_FILE_COMPRESSED, 0, "\x04\x22\x4d\x18"},
    {PG_FILE_COMPRESSED, 0, "\3757zXZ"},
    {PG_FILE_COMPRESSED, 0, "BZh"},
    {PG_FILE_PICTURE, 0, "\x89PNG"},
    {PG_FILE_VIDEO, 4, "ftyp"},
    {PG_FILE_VIDEO, 0, "\x1a\x45\xdf\xa3"},
    {PG_FILE_VIDEO, 0, "GIF8"},
    {PG_FILE_VIDEO, 0, "YUV4MPEG2"},
    {PG_FILE_STATE, 0, PG_STATE_MAGIC},
};

/* A power cut can leave zeros where the last lines of a log were to be. */
static bool is_text(const uint8_t *bytes, size_t size) {
    while (size > 0 && bytes[size - 1] == 0)
        size--;
    for (size_t at = 0; at < size; at++)
        if (bytes[at] < ' ' && !isspace(bytes[at]) && bytes[at] != '\033')
            return false;
    return true;
}

pg_file_kind pg_file_kind_of(const char *path) {
    uint8_t bytes[SAMPLE] = {0};
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return PG_FILE_UNKNOWN;
    const ssize_t size = pread(file, bytes, sizeof bytes, 0);
    close(file);
    if (size <= 0)
        return size ? PG_FILE_UNKNOWN : PG_FILE_EMPTY;
    for (size_t at = 0; at < PG_COUNT(signatures); at++)
        if (memcmp(bytes + signatures[at].offset, signatures[at].bytes, strlen(signatures[at].bytes)) == 0)
            return signatures[at].kind;
    return is_text(bytes, (size_t)size) ? PG_FILE_TEXT : PG_FILE_UNKNOWN;
}

const char *pg_file_kind_words(pg_file_kind kind) {
    static const char *const words[] = {
        [PG_FILE_UNKNOWN] = "other data", [PG_FILE_EMPTY] = "nothing",
        [PG_FILE_TEXT] = "text",          [PG_FILE_CAPTURE] = "a capture",
        [PG_FILE_PICTURE] = "a picture",  [PG_FILE_COMPRESSED] = "compressed data",
        [PG_FILE_VIDEO] = "a video",      [PG_FILE_STATE] = "saved state"};
    return words[kind];
}
