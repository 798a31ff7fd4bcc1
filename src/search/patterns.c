/* Patterns as people type them. */
#include "patterns.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "dns_names.h"
#include "edit_distance.h"
#include "portglow/base/lexer.h"
#include "portglow/base/text.h"

enum {
    LARGEST_FILE = 128 << 20, /* the most patterns at their longest, every byte escaped */
    QUOTED_CHARACTERS = 40    /* of a wrong pattern, in its message */
};

typedef struct reader {
    pg_patterns *patterns;
    uint32_t *seen; /* a hash table of query numbers plus one */
} reader;

enum { SEEN_BITS = 18 };
_Static_assert(1 << SEEN_BITS >= 2 * PG_MOST_PATTERNS, "the table stays half empty");

/* How many bytes the first few characters of UTF-8 text take. */
static int span_of(const char *text, int characters) {
    const int most = 4 * characters; /* stray continuation bytes start no character */
    int length = 0;
    while (length < most && text[length] && (((uint8_t)text[length] & 0xc0) == 0x80 || characters-- > 0))
        length++;
    return length;
}

static bool unescape(const char *text, uint8_t *bytes, uint32_t *length, pg_error *error) {
    for (*length = 0; *text; (*length)++) {
        if (*length == PG_LONGEST_PATTERN)
            return pg_fail(error, "the pattern is longer than %d bytes; shorten it", PG_LONGEST_PATTERN);
        if (text[0] != '\\' || text[1] == '\\') {
            bytes[*length] = (uint8_t)text[0];
            text += text[0] == '\\' ? 2 : 1;
        } else if (text[1] == 'x' && isxdigit((uint8_t)text[2]) && isxdigit((uint8_t)text[3])) {
            bytes[*length] = (uint8_t)strtoul((const char[]){text[2], text[3], '\0'}, NULL, 16);
            text += 4;
        } else {
            return pg_fail(error, "bad escape \"%.*s\"; write a byte as \\xNN and a backslash as \\\\",
                           span_of(text, text[1] == 'x' ? 4 : 2), text);
        }
    }
    return *length > 0 || pg_fail(error, "the pattern is empty; give 1 to %d bytes", PG_LONGEST_PATTERN);
}

/* `encoded` is NULL unless the pattern is a domain name. */
static uint32_t find_or_add_query(reader *from, const uint8_t *bytes, const uint8_t *encoded,
                                  uint32_t length) {
    pg_queries *queries = &from->patterns->queries;
    pg_string_pool *pool = &queries->pool;
    uint64_t hash = 0;
    for (uint32_t i = 0; i < length; i++)
        hash = pg_random(&(uint64_t){hash + bytes[i]});
    for (;; hash++) {
        uint32_t *slot = &from->seen[hash % (1 << SEEN_BITS)];
        if (*slot == 0) {
            pg_string_pool_add(pool, bytes, length);
            *slot = pool->count;
            if (encoded) {
                queries->dns[pool->count] = true;
                pg_string_pool_add(pool, encoded, length);
            }
        }
        const uint32_t query = *slot - 1;
        if (pg_string_pool_length(pool, query) == length &&
            !memcmp(pool->bytes + pool->starts[query], bytes, length) &&
            pg_query_is_dns(queries, query + 1) == (encoded != NULL))
            return query;
    }
}

static bool add_pattern(reader *from, const char *text, pg_error *error) {
    pg_patterns *patterns = from->patterns;
    uint8_t bytes[PG_LONGEST_PATTERN], encoded[PG_LONGEST_PATTERN];
    uint32_t length;
    if (patterns->count == PG_MOST_PATTERNS)
        return pg_fail(error, "there are more than %s patterns; search for them in several runs",
                       pg_text_count(PG_MOST_PATTERNS).text);
    if (!unescape(text, bytes, &length, error))
        return false;
    if (length <= patterns->queries.errors)
        return pg_fail(error,
                       "with %u error%s, a pattern of %u byte%s would match everything; "
                       "lengthen it or allow fewer errors",
                       patterns->queries.errors, patterns->queries.errors == 1 ? "" : "s", length,
                       length == 1 ? "" : "s");
    for (uint32_t i = 0; patterns->queries.ignore_case && i < length; i++)
        bytes[i] = pg_fold(bytes[i]);
    const bool name = !strchr(text, '\\') && pg_dns_name_encode(bytes, length, encoded);
    patterns->query_of[patterns->count] = find_or_add_query(from, bytes, name ? encoded : NULL, length);
    patterns->texts[patterns->count++] = pg_copy(text, strlen(text) + 1);
    return true;
}

static bool add_file(reader *from, const char *path, pg_error *error) {
    char *text = pg_lexer_load(path, LARGEST_FILE, error);
    bool ok = text != NULL, warned = false;
    pg_lexer lexer = pg_lexer_start(text);
    /* Raw lines, since spaces and a # within a line are part of a pattern. */
    for (const char *line; ok && (line = pg_lexer_raw_line(&lexer));) {
        if (line[0] == '#' || line[strspn(line, " \t")] == '\0')
            continue;
        ok = add_pattern(from, line, error) ||
             pg_fail_usage(error, "%s, line %u: %s", path, lexer.number, error->text);
        if (ok && !warned && (isblank((uint8_t)line[0]) || isblank((uint8_t)line[strlen(line) - 1]))) {
            pg_say("%s, line %u: blanks at either end are part of a pattern; remove them, or write \\x20 "
                   "where one is meant",
                   path, lexer.number);
            warned = true;
        }
    }
    free(text);
    return ok;
}

static bool add_all(reader *from, const pg_patterns_desc *desc, pg_error *error) {
    if (desc->errors > PG_MOST_ERRORS)
        return pg_fail_usage(error, "%u errors are too many; allow 0 to %d", desc->errors, PG_MOST_ERRORS);
    for (uint32_t i = 0; i < desc->text_count; i++) {
        const char *text = desc->texts[i];
        const int quoted = span_of(text, QUOTED_CHARACTERS);
        if (!add_pattern(from, text, error))
            return pg_fail_usage(error, "\"%.*s%s\": %s", quoted, text, text[quoted] ? "..." : "",
                                 error->text);
    }
    for (uint32_t i = 0; i < desc->file_count; i++)
        if (!add_file(from, desc->files[i], error))
            return false;
    return from->patterns->count > 0 || pg_fail_usage(error, "%s has no patterns; write one a line",
                                                      desc->file_count ? desc->files[0] : "the search");
}

pg_patterns *pg_patterns_create(const pg_patterns_desc *desc, pg_error *error) {
    const uint32_t most =
        desc->file_count ? PG_MOST_PATTERNS : PG_MIN(desc->text_count, (uint32_t)PG_MOST_PATTERNS);
    pg_patterns *patterns = pg_alloc(1, sizeof *patterns);
    patterns->queries =
        (pg_queries){pg_string_pool_create(2 * most, (size_t)2 * most * PG_LONGEST_PATTERN), desc->errors,
                     desc->ignore_case, pg_alloc((size_t)2 * most, sizeof(bool))};
    patterns->texts = pg_alloc(most, sizeof(char *));
    patterns->query_of = pg_alloc(most, sizeof(uint32_t));

    reader from = {patterns, pg_alloc(1 << SEEN_BITS, sizeof(uint32_t))};
    const bool ok = add_all(&from, desc, error);
    free(from.seen);
    if (ok)
        return patterns;
    pg_patterns_destroy(patterns);
    return NULL;
}

void pg_patterns_destroy(pg_patterns *patterns) {
    if (!patterns)
        return;
    for (uint32_t i = 0; i < patterns->count; i++)
        free(patterns->texts[i]);
    pg_string_pool_destroy(&patterns->queries.pool);
    free(patterns->queries.dns);
    free(patterns->texts);
    free(patterns->query_of);
    free(patterns);
}

uint32_t pg_patterns_count(const pg_patterns *patterns) {
    return patterns->count;
}

uint32_t pg_patterns_errors(const pg_patterns *patterns) {
    return patterns->queries.errors;
}

bool pg_patterns_ignore_case(const pg_patterns *patterns) {
    return patterns->queries.ignore_case;
}

const char *pg_patterns_text(const pg_patterns *patterns, uint32_t pattern) {
    return patterns->texts[pattern];
}

void pg_match_escape(char *out, const uint8_t *bytes, uint32_t length) {
    for (uint32_t i = 0; i < length; i++) {
        if (bytes[i] == '\\')
            *out++ = '\\';
        if (bytes[i] >= ' ' && bytes[i] <= '~')
            *out++ = (char)bytes[i];
        else
            out += snprintf(out, 5, "\\x%02x", bytes[i]);
    }
    *out = '\0';
}
