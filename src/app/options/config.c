/* --config: lines of "name = value", with comments, and headings that mean nothing. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/app/options.h"
#include "portglow/base/lexer.h"

#define COMMENT_MARKS "#;"

enum { LARGEST_FILE = 1 << 20, LONGEST_NAME = 64 };

typedef struct reader {
    pg_options *options;
    pg_error *error;
    pg_lexer lexer;
    struct earlier {
        uint32_t number;
        const char *value;
    } * earlier; /* for each option, where it was last set */
} reader;

static bool is_comment_mark(char character) {
    return character && strchr(COMMENT_MARKS, character);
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
    const char *after = end ? pg_lexer_trim(end + strlen(quote)) : NULL;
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
    char *comment = pg_lexer_comment(value, COMMENT_MARKS, free_text), *text;
    while (free_text && *(text = comment + strspn(comment, COMMENT_MARKS)) && !pg_lexer_space(text)) {
        if (*comment != '#' || !isdigit((uint8_t)*text)) {
            pg_fail(error,
                    "\"%.40s\" may be a comment or part of the value: put a space after the %c, or quotes "
                    "around the value",
                    comment, *comment);
            return NULL;
        }
        comment = pg_lexer_comment(text, COMMENT_MARKS, true);
    }
    *comment = '\0';
    return pg_lexer_trim(value);
}

/* "--Top_Hosts" is "top-hosts". */
static const pg_option *find_option(const char *typed, size_t length, pg_error *error) {
    char copy[LONGEST_NAME];
    const size_t dashes = strspn(typed, "-");
    snprintf(copy, sizeof copy, "%.*s", (int)(length - dashes), typed + dashes);
    char *name = pg_lexer_trim(copy);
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

static bool read_setting(reader *in, char *line) {
    pg_error *error = in->error;
    char *mark = line + strcspn(line, "=:" COMMENT_MARKS), *value = NULL;
    const pg_option *option = find_option(line, (size_t)(mark - line), error);
    if (!option)
        return false;
    if (option->field == offsetof(pg_options, config))
        return pg_fail(error, "one configuration file cannot name another: join the two");

    if (*mark == '=' || *mark == ':') {
        value = pg_lexer_trim(mark + 1);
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
    *earlier = (struct earlier){in->lexer.number, given};
    return set(in->options, option, value, error);
}

static bool read_line(reader *in, char *line) {
    if (*line == '[')
        return strchr(line, ']') || pg_fail(in->error, "the heading needs a closing ]");
    return is_comment_mark(*line) || read_setting(in, line);
}

bool pg_config_load(pg_options *options, const char *path, pg_error *error) {
    char *text = pg_lexer_load(path, LARGEST_FILE, error);
    if (!text)
        return false;
    size_t option_count = 0;
    while (pg_option_table[option_count].name)
        option_count++;
    reader in = {options, error, pg_lexer_start(text),
                 .earlier = pg_alloc(option_count + 1, sizeof *in.earlier)};
    bool good = true;
    for (char *line; good && (line = pg_lexer_line(&in.lexer));)
        good = read_line(&in, line);
    free(in.earlier);
    free(text);
    return good || pg_fail_usage(error, "%s, line %u: %s", path, in.lexer.number, error->text);
}
