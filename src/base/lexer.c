#include "portglow/base/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/base/text.h"

static char *skip_byte_order_mark(char *text) {
    return text + (strncmp(text, "\ufeff", 3) == 0 ? 3 : 0);
}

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

char *pg_lexer_load(const char *path, size_t limit, pg_error *error) {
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
    const char *start = skip_byte_order_mark(text);
    return memmove(text, start, strlen(start) + 1);
}

pg_lexer pg_lexer_start(char *text) {
    return (pg_lexer){text, 0};
}

char *pg_lexer_raw_line(pg_lexer *lexer) {
    char *line = lexer->rest;
    if (*line == '\0')
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    lexer->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    lexer->number++;
    *end = '\0';
    /* Files that were joined together keep their marks. */
    return skip_byte_order_mark(line);
}

char *pg_lexer_line(pg_lexer *lexer) {
    for (char *line; (line = pg_lexer_raw_line(lexer));) {
        line = pg_lexer_trim(line);
        if (*line)
            return line;
    }
    return NULL;
}

size_t pg_lexer_space(const char *text) {
    return *text && strchr(" \t\f\v", *text) ? 1 : strncmp(text, "\u00a0", 2) == 0 ? 2 : 0;
}

static char *skip_spaces(char *text) {
    while (pg_lexer_space(text))
        text += pg_lexer_space(text);
    return text;
}

static char *skip_word(char *text) {
    while (*text && !pg_lexer_space(text))
        text++;
    return text;
}

char *pg_lexer_trim(char *text) {
    text = skip_spaces(text);
    char *end = text;
    for (char *word = text; *word; word = skip_spaces(end))
        end = skip_word(word);
    *end = '\0';
    return text;
}

char *pg_lexer_normalize(char *text) {
    if (!text)
        return NULL;
    text = pg_lexer_trim(text);
    char *out = text;
    for (const char *at = text; *at;) {
        const size_t space = pg_lexer_space(at);
        *out++ = (char)(space ? ' ' : *at);
        at += PG_MAX(space, 1);
    }
    *out = '\0';
    return text;
}

char *pg_lexer_word(char **rest) {
    char *word = *rest, *end = skip_word(word);
    *rest = skip_spaces(end);
    *end = '\0';
    return word;
}

char *pg_lexer_comment(char *text, const char *marks, bool free_text) {
    if (!free_text)
        return text + strcspn(text, marks);
    while (*text && (!strchr(marks, *text) || (text[0] == '#' && isdigit((uint8_t)text[1]))))
        text = skip_spaces(skip_word(text));
    return text;
}
