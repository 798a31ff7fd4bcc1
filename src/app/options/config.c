/* --config. inih tells names from headings and comments. Values are taken from the line itself, since inih
 * knows no quotes and cuts a line at 200 bytes. */
#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/app/options.h"
#include "portglow/base/text.h"

enum { LARGEST_FILE = 1 << 20, LONGEST_NAME = 64 };

typedef struct reader {
    pg_options *options;
    pg_error *error;
    char *rest, *line;
    uint32_t number;
    bool failed;
    struct earlier {
        uint32_t number;
        const char *value;
    } * earlier; /* for each option, where it was last set */
} reader;

/* A no-break space, as pasted from a web page, counts as a space. */
static size_t space_at(const char *text) {
    return *text == ' ' || *text == '\t' ? 1 : strncmp(text, "\u00a0", 2) == 0 ? 2 : 0;
}

static char *trim(char *text) {
    while (space_at(text))
        text += space_at(text);
    char *end = text;
    for (char *at = text; *at; at += PG_MAX(space_at(at), 1))
        if (!space_at(at))
            end = at + 1;
    *end = '\0';
    return text;
}

static char *next_line(char *buffer, int size, void *context) {
    reader *in = context;
    in->line = in->failed ? NULL : pg_text_line(&in->rest);
    if (!in->line)
        return NULL;
    in->number++;
    in->line = trim(in->line);
    /* inih sees a name with no value, so that a flag may also stand alone. */
    const bool setting = *in->line && !strchr("[#;", *in->line);
    const int length = (int)(setting ? strcspn(in->line, "=:#;") : strlen(in->line));
    snprintf(buffer, (size_t)size, "%.*s%s", PG_MIN(length, size - 3), in->line, setting ? "=" : "");
    return buffer;
}

static bool is_comment_mark(char character) {
    return character == '#' || character == ';';
}

static const char *closing_quote(const char *value) {
    static const char *const pairs[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
    for (size_t at = 0; at < PG_COUNT(pairs); at++)
        if (strncmp(value, pairs[at][0], strlen(pairs[at][0])) == 0)
            return pairs[at][1];
    return NULL;
}

static char *unquote(char *value, const char *quote, pg_error *error) {
    value += strlen(quote);
    char *end = strstr(value, quote);
    const char *after = end ? trim(end + strlen(quote)) : NULL;
    if (!end || (*after && !is_comment_mark(*after))) {
        pg_fail(error, "%s: put the whole value in quotes of a kind that it does not hold",
                end ? "there is text after the closing quote" : "the quote is not closed");
        return NULL;
    }
    *end = '\0';
    return value;
}

/* In free text "a # b" has a comment, "a#b" and "Lab #3" have none, and "a #b" could be either. */
static char *uncomment(char *value, bool free_text, pg_error *error) {
    bool after_space = true;
    for (char *at = value; *at; at += PG_MAX(space_at(at), 1)) {
        if (is_comment_mark(*at)) {
            const char *next = at + strspn(at, "#;");
            if (!free_text || (after_space && (!*next || space_at(next)))) {
                *at = '\0';
                break;
            }
            if (after_space && !(*at == '#' && isdigit((uint8_t)*next))) {
                pg_fail(error,
                        "\"%.40s\" may be a comment or part of the value: put a space after the %c, or "
                        "quotes around the value",
                        at, *at);
                return NULL;
            }
        }
        after_space = space_at(at) > 0;
    }
    return trim(value);
}

/* "--Top_Hosts" is "top-hosts". */
static const pg_option *find_option(const char *typed, pg_error *error) {
    char copy[LONGEST_NAME];
    snprintf(copy, sizeof copy, "%s", typed + strspn(typed, "-"));
    char *name = trim(copy);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((uint8_t)*at));
    const pg_option *option = pg_option_find(name, error);
    if (!option && (!*name || strpbrk(name, " \t")))
        pg_fail(error, "cannot read \"%s\": write name = value, or start a comment with #", name);
    return option;
}

/* No shell reads the file, but people write ~/ all the same. */
static bool set(pg_options *options, const pg_option *option, const char *value, pg_error *error) {
    const char *home = getenv("HOME");
    const bool names_file =
        option->value && (strstr(option->value, "FILE") || strstr(option->value, "FOLDER") ||
                          strstr(option->value, "PROGRAM"));
    char *expanded;
    if (!value || !home || !names_file || strncmp(value, "~/", 2) != 0 ||
        asprintf(&expanded, "%s%s", home, value + 1) < 0)
        return pg_option_set(options, option, value, error);
    const bool good = pg_option_set(options, option, expanded, error);
    free(expanded);
    return good;
}

static bool apply(reader *in, const char *name) {
    pg_error *error = in->error;
    const pg_option *option = find_option(name, error);
    if (!option)
        return false;
    if (option->field == offsetof(pg_options, config))
        return pg_fail(error, "one configuration file cannot name another: join the two");

    char *mark = in->line + strcspn(in->line, "=:#;"), *value = NULL;
    if (*mark == '=' || *mark == ':') {
        value = trim(mark + 1);
        const char *quote = closing_quote(value);
        const bool free_text = option->kind == PG_OPTION_STRING || option->kind == PG_OPTION_STRINGS;
        value = quote ? unquote(value, quote, error) : uncomment(value, free_text, error);
        if (!value)
            return false;
        if (!*value && !quote)
            return pg_fail(error, "%s has no value: give one, or delete the line", option->name);
    } else if (option->kind != PG_OPTION_FLAG) {
        return pg_fail(error, "%s has no value: write %s = %s", option->name, option->name, option->value);
    }

    struct earlier *earlier = &in->earlier[option - pg_option_table];
    const char *given = value ? value : "yes";
    if (earlier->value && option->kind != PG_OPTION_STRINGS && strcmp(earlier->value, given) != 0)
        return pg_fail(error, "%s has another value on line %u: keep one of them", option->name,
                       earlier->number);
    *earlier = (struct earlier){in->number, given};
    return set(in->options, option, value, error);
}

static int handle(void *context, const char *heading, const char *name, const char *value) {
    (void)heading, (void)value;
    reader *in = context;
    in->failed = name && !apply(in, name);
    return !in->failed;
}

bool pg_config_load(pg_options *options, const char *path, pg_error *error) {
    char *text = pg_text_load(path, LARGEST_FILE, error);
    if (!text)
        return false;
    size_t option_count = 0;
    while (pg_option_table[option_count].name)
        option_count++;
    reader in = {options, error, text, .earlier = pg_alloc(option_count + 1, sizeof *in.earlier)};
    const int line = ini_parse_stream(next_line, &in, handle, &in);
    free(in.earlier);
    free(text);
    if (line == 0)
        return true;
    const bool ours = in.failed && (uint32_t)line == in.number;
    return pg_fail_usage(error, "%s, line %d: %s", path, line,
                         ours ? error->text : "the heading needs a closing ]");
}
