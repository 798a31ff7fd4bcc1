/* The one reader of files that people type: patterns, captions, scripts, host names and configuration. */
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/base/text.h"

static char *read_whole(const char *path, size_t limit, size_t *size, pg_error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        pg_fail(error, "cannot open %s: %s; check the name and its permissions", path, strerror(errno));
        return NULL;
    }
    char *bytes = NULL;
    *size = 0;
    for (size_t room = 4096; *size <= limit && !feof(file) && !ferror(file); room *= 2) {
        bytes = pg_realloc(bytes, room, 1);
        *size += fread(bytes + *size, 1, PG_MIN(room, limit + 1) - *size, file);
    }
    const bool whole = !ferror(file) && *size <= limit;
    if (ferror(file))
        pg_fail(error, "cannot read %s: %s; name a text file", path, strerror(errno));
    else if (!whole)
        pg_fail(error, "%s is over the limit of %s: shorten it", path, pg_text_si((double)limit, "B").text);
    fclose(file);
    if (whole)
        return bytes;
    free(bytes);
    return NULL;
}

char *pg_text_load(const char *path, size_t limit, pg_error *error) {
    size_t size;
    char *bytes = read_whole(path, limit, &size, error);
    if (!bytes)
        return NULL;
    /* Nothing is guessed: a file is UTF-8 unless its byte-order mark says UTF-16. */
    const bool utf16 = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
    size_t room = size * 2;
    char *text = pg_alloc(room + 1, 1), *in = bytes, *out = text;
    iconv_t converter = iconv_open("UTF-8", utf16 ? "UTF-16" : "UTF-8");
    const bool converted = iconv(converter, &in, &size, &out, &room) != (size_t)-1;
    iconv_close(converter);
    free(bytes);

    const size_t length = strlen(text);
    if (!converted || text + length != out) {
        uint64_t line = 1;
        for (const char *at = text; *at; at++)
            line += *at == '\n';
        pg_fail(error, "%s, line %" PRIu64 ": this is not UTF-8 text; save the file as UTF-8", path, line);
        free(text);
        return NULL;
    }
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? memmove(text, text + 3, length - 2) : text;
}

char *pg_text_line(char **rest) {
    char *line = *rest;
    if (*line == '\0')
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    *rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    *end = '\0';
    return line;
}
