#include "portglow/ui/captions.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "portglow/base/lexer.h"
#include "portglow/base/text.h"
#include "portglow/view/view.h"

#define DIGITS "0123456789"

enum { LONGEST = sizeof(((pg_view *)NULL)->caption) - 1 };

static bool read_time(char **at, int64_t *time) {
    char word[32];
    *at += strspn(*at, " ");
    const size_t length = strspn(*at, DIGITS ":,.");
    if (length >= sizeof word || !memchr(*at, ':', length))
        return false;
    snprintf(word, sizeof word, "%.*s", (int)length, *at);
    char *comma = strchr(word, ',');
    if (comma)
        *comma = '.';
    *at += length;
    *at += strspn(*at, " ");
    return pg_text_seconds(word, time);
}

/* Some editors put screen coordinates after the times. */
static bool read_times(char *line, pg_caption *caption) {
    if (!read_time(&line, &caption->start) || strncmp(line, "-->", 3) != 0)
        return false;
    line += 3;
    return read_time(&line, &caption->end);
}

/* A mistyped line of times must be refused rather than shown as text. */
static bool resembles_times(const char *line) {
    const size_t length = strspn(line, DIGITS ":,.");
    if (!memchr(line, ':', length))
        return false;
    line += length;
    const size_t arrow = strcspn(line, DIGITS);
    return line[arrow] && memchr(line, '>', arrow);
}

static bool is_number(const char *line) {
    return line[strspn(line, DIGITS)] == '\0';
}

/* The length of the styling at `at`, such as <i> or {\an8}, or 0. Other brackets are text. */
static size_t styling_at(const char *at) {
    static const char *const tags[] = {"i>", "b>", "u>", "s>", "font>", "font "};
    const char *end = NULL;
    if (at[0] == '{' && at[1] == '\\')
        end = strpbrk(at + 1, "{}");
    for (size_t i = 0; at[0] == '<' && i < PG_COUNT(tags); i++)
        if (strncasecmp(at + 1 + (at[1] == '/'), tags[i], strlen(tags[i])) == 0)
            end = strpbrk(at + 1, "<>");
    return end && *end != *at ? (size_t)(end - at) + 1 : 0;
}

/* Some editors escape the characters that styling is made of. */
static const char *const entities[][2] = {{"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&nbsp;", " "}};

static char read_character(const char **at) {
    for (size_t i = 0; **at == '&' && i < PG_COUNT(entities); i++)
        if (strncmp(*at, entities[i][0], strlen(entities[i][0])) == 0) {
            *at += strlen(entities[i][0]);
            return *entities[i][1];
        }
    return *(*at)++;
}

static char *strip_styling(char *line) {
    char *out = line;
    for (const char *at = line; *at;) {
        const size_t length = styling_at(at);
        if (length)
            at += length;
        else
            *out++ = read_character(&at);
    }
    *out = '\0';
    return pg_lexer_normalize(line);
}

static bool add_text(pg_caption *caption, char *line, pg_error *error) {
    char clean[2 * LONGEST];
    pg_text_clean(clean, sizeof clean, strip_styling(line));
    const size_t used = strlen(caption->text), size = used + strlen(clean) + 2;
    if (size > LONGEST + 1)
        return pg_fail(error, "this caption is over %d bytes long; split it in two", LONGEST);
    if (*clean) {
        caption->text = pg_realloc(caption->text, size, 1);
        snprintf(caption->text + used, size - used, "%s\n", clean);
    }
    return true;
}

static bool add_caption(pg_captions *captions, char *line, pg_error *error) {
    pg_caption caption;
    if (!read_times(line, &caption))
        return pg_fail(error, "expected times such as 00:01:02,500 --> 00:01:05,000");
    if (caption.end < caption.start)
        return pg_fail(error, "this caption ends before it starts; correct its times");
    caption.text = pg_alloc(1, 1);
    if ((captions->count & (captions->count - 1)) == 0)
        captions->list = pg_realloc(captions->list, 2 * (size_t)captions->count + 1, sizeof caption);
    captions->list[captions->count++] = caption;
    return true;
}

/* Editors differ over blank lines and numbering, so it is the line of times that starts a caption. */
bool pg_captions_parse(pg_captions *captions, const char *name, char *text, pg_error *error) {
    pg_lexer lines = pg_lexer_start(text);
    bool times_due = false;
    uint32_t previous = 0, spacing = 1; /* between the lines of a caption: 2 where line ends were doubled */
    for (char *line = pg_lexer_normalize(pg_lexer_line(&lines)), *next; line; line = next) {
        const uint32_t number = lines.number;
        next = pg_lexer_normalize(pg_lexer_line(&lines));
        const uint32_t count = captions->count;
        const bool starts_block = !count || (*captions->list[count - 1].text && number > previous + spacing);
        spacing = times_due ? number - previous : spacing;
        previous = number;
        const bool heads_times = next && lines.number <= number + spacing && resembles_times(next);
        if (!times_due && is_number(line) && next && (starts_block || heads_times)) {
            times_due = true;
            continue;
        }
        if (times_due || !count || resembles_times(line) ? !add_caption(captions, line, error)
                                                         : !add_text(&captions->list[count - 1], line, error))
            return pg_fail(error, "%s, line %u: %s", name, number, error->text);
        times_due = false;
    }
    return captions->count || pg_fail(error, "%s holds no captions: name a SubRip (.srt) file", name);
}

void pg_captions_free(pg_captions *captions) {
    for (uint32_t i = 0; i < captions->count; i++)
        free(captions->list[i].text);
    free(captions->list);
    *captions = (pg_captions){0};
}

static pg_label time_label(int64_t time) {
    const int64_t seconds = time / PG_SECOND;
    return pg_format("%02ld:%02ld:%02ld,%03ld", seconds / 3600, seconds / 60 % 60, seconds % 60,
                     time / PG_MILLISECOND % 1000);
}

/* SubRip has no escape for a brace, so a space keeps one from starting a style. */
static void write_line(FILE *out, const char *text, size_t length) {
    char line[LONGEST + 1], clean[LONGEST + 1];
    snprintf(line, sizeof line, "%.*s", (int)PG_MIN(length, sizeof line - 1), text);
    pg_text_clean(clean, sizeof clean, line);
    for (const char *at = clean; *at; at++) {
        size_t entity = 0;
        while (entity < PG_COUNT(entities) && (*entities[entity][1] != *at || *at == ' '))
            entity++;
        if (entity < PG_COUNT(entities))
            fputs(entities[entity][0], out);
        else
            fprintf(out, "%c%s", *at, at[0] == '{' && at[1] == '\\' ? " " : "");
    }
    fputc('\n', out);
}

void pg_captions_write(FILE *out, uint32_t number, int64_t start, int64_t end, const char *text) {
    fprintf(out, "%u\n%s --> %s\n", number, time_label(start).text, time_label(end).text);
    for (size_t length; *text; text += length + (text[length] != '\0'))
        write_line(out, text, length = strcspn(text, "\n"));
    fputc('\n', out);
}

void pg_captions_at(const pg_captions *captions, int64_t time, char *out, size_t size) {
    size_t used = 0;
    *out = '\0';
    for (uint32_t i = 0; i < captions->count; i++) {
        const pg_caption *caption = &captions->list[i];
        if (time >= caption->start && time < caption->end && used + strlen(caption->text) < size)
            used += (size_t)snprintf(out + used, size - used, "%s", caption->text);
    }
}
