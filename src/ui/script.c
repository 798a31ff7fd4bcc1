#include "portglow/ui/script.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "portglow/base/lexer.h"
#include "portglow/base/time_text.h"

#define ESCAPED "\\#|" /* within a label or a card, by a backslash */

/* The list doubles whenever its length reaches a power of two. */
static void add_step(pg_script *script, pg_script_step step) {
    if ((script->count & (script->count - 1)) == 0)
        script->steps = pg_realloc(script->steps, 2 * (size_t)script->count + 1, sizeof step);
    script->steps[script->count++] = step;
}

static int compare_steps(const void *left, const void *right) {
    const pg_script_step *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static void sort_steps(pg_script *script) {
    if (script->count)
        qsort(script->steps, script->count, sizeof *script->steps, compare_steps);
}

static bool starts_with_word(const char *text, const char *word) {
    return strcspn(text, " ") == strlen(word) && strncasecmp(text, word, strlen(word)) == 0;
}

/* In a pattern "#ops" could be a comment or not, and a wrong guess would search for something else. */
static bool cut_comment(char *line, pg_error *error) {
    const char *command = line + strcspn(line, " ");
    char *comment = pg_lexer_comment(line, "#", true);
    if (*comment && !strchr(" #", comment[1]) && starts_with_word(command + strspn(command, " "), "search"))
        return pg_fail(error,
                       "\"%.40s\" may be a comment or part of the pattern: put a space after the #, or write "
                       "it as \\x23",
                       comment);
    *comment = '\0';
    return true;
}

static char *clean_label(const char *text) {
    char label[PG_LONGEST_LABEL];
    pg_text_clean(label, sizeof label, text);
    return pg_copy(label, strlen(label) + 1);
}

/* Undoes the escapes up to the first bare `end`, and cuts that much off the text. */
static char *cut_text(char **text, char end) {
    char *const start = *text, *out = start, *at = start;
    for (; *at && *at != end; at++) {
        at += at[0] == '\\' && at[1] && strchr(ESCAPED, at[1]);
        *out++ = *at;
    }
    *text = at + (*at != '\0');
    *out = '\0';
    return pg_lexer_trim(start);
}

void pg_script_write_text(FILE *out, const char *text) {
    char clean[2 * PG_LONGEST_CARD];
    pg_text_clean(clean, sizeof clean, text);
    for (const char *at = clean; *at; at++)
        fprintf(out, "%s%c", strchr(ESCAPED, *at) ? "\\" : "", *at);
}

static bool read_card(pg_script_step *step, char *text, pg_error *error) {
    char card[PG_LONGEST_CARD] = "", line[2 * PG_LONGEST_CARD];
    for (size_t used = 0; *text; used = strlen(card)) {
        pg_text_clean(line, sizeof line, cut_text(&text, '|'));
        if ((size_t)snprintf(card + used, sizeof card - used, "%s\n", line) >= sizeof card - used)
            return pg_fail(error, "this card is over %d bytes long; split it in two", PG_LONGEST_CARD - 1);
    }
    step->label = pg_copy(card, strlen(card) + 1);
    return true;
}

static bool read_hold(pg_script_step *step, char *line, bool has_card, pg_error *error) {
    step->kind = PG_SCRIPT_HOLD;
    pg_lexer_word(&line);
    if (!pg_text_seconds(pg_lexer_word(&line), &step->duration) || has_card != (*line != '\0'))
        return pg_fail(error, "%s",
                       has_card ? "card needs seconds and then a title, as in \"card 3 The flood | Monday\""
                                : "hold takes seconds and nothing else, as in \"hold 2.5\"");
    return read_card(step, line, error);
}

static int64_t time_of(const pg_moment *moment) {
    return moment->kind == PG_MOMENT_ELAPSED ? moment->time : PG_FOREVER;
}

static bool read_step(pg_script_step *step, char *line, pg_error *error) {
    const char *time = pg_lexer_word(&line);
    if (!pg_moment_parse(&step->when, time))
        return pg_fail(error, "\"%.40s\" is not a time; start the line with one such as " PG_MOMENTS, time);
    step->time = time_of(&step->when);
    if (*line == '\0')
        return pg_fail(error, "the time needs a command after it, such as \"view ports\"");
    if (starts_with_word(line, "bookmark")) {
        pg_lexer_word(&line);
        step->kind = PG_SCRIPT_BOOKMARK;
        step->label = clean_label(cut_text(&line, '\0'));
        return true;
    }
    if (starts_with_word(line, "hold") || starts_with_word(line, "card"))
        return read_hold(step, line, starts_with_word(line, "card"), error);
    if (!pg_request_parse(&step->request, line, error))
        return false;
    const pg_request *request = &step->request;
    if (pg_request_names(request, "seek")) {
        pg_moment_parse(&step->where, request->text);
        step->kind = PG_SCRIPT_SEEK;
        step->target = time_of(&step->where);
        step->request.command = NULL;
        return true;
    }
    if (request->command->effect == PG_EFFECT_NONE)
        return pg_fail(error, "%s is for the keyboard; scripts change the view, zoom and speed",
                       request->command->name);
    if (request->command->effect == PG_EFFECT_MUTE && !*request->text)
        return pg_fail(error, "in a script, give mute a port, an address or a kind of alert");
    if (request->turn || pg_request_is(request, "faster") || pg_request_is(request, "slower"))
        return pg_fail(error, "in a script, give %s the value itself", request->command->name);
    return true;
}

static bool read_line(pg_script *script, char *line, uint32_t number, pg_error *error) {
    if (*line == '#')
        return true;
    if (!cut_comment(line, error))
        return false;
    pg_script_step step = {.line = number};
    if (!read_step(&step, pg_lexer_normalize(line), error))
        return false;
    add_step(script, step);
    return true;
}

bool pg_script_parse(pg_script *script, const char *name, char *text, pg_error *error) {
    pg_lexer lines = pg_lexer_start(text);
    for (char *line; (line = pg_lexer_normalize(pg_lexer_line(&lines)));)
        if (!read_line(script, line, lines.number, error))
            return pg_fail(error, "%s, line %u: %s", name, lines.number, error->text);
    sort_steps(script);
    return true;
}

void pg_script_free(pg_script *script) {
    for (uint32_t i = 0; i < script->count; i++)
        free(script->steps[i].label);
    free(script->steps);
    *script = (pg_script){0};
}

bool pg_script_step_needs_input(const pg_script_step *step) {
    return step->when.kind != PG_MOMENT_ELAPSED || step->where.kind != PG_MOMENT_ELAPSED;
}

/* A clock time with no date is the first such in the input. */
static bool resolve(const pg_moment *moment, int64_t length, int64_t first, int64_t *time, pg_error *error) {
    const int64_t last = pg_stamp_sum(first, length);
    int64_t stamp = first;
    if (moment->kind == PG_MOMENT_CLOCK &&
        !pg_moment_stamp(moment, first, last, pg_stamp_sum(first, 12 * 3600 * PG_SECOND - moment->precision),
                         &stamp))
        return pg_moment_fail_outside(first, last, error);
    *time = moment->kind == PG_MOMENT_END ? length : moment->kind == PG_MOMENT_CLOCK ? stamp - first : *time;
    return true;
}

bool pg_script_resolve(pg_script *script, const char *name, int64_t length, int64_t first_stamp,
                       pg_error *error) {
    for (uint32_t i = 0; i < script->count; i++) {
        pg_script_step *step = &script->steps[i];
        if (!resolve(&step->when, length, first_stamp, &step->time, error) ||
            !resolve(&step->where, length, first_stamp, &step->target, error))
            return pg_fail(error, "%s, line %u: %s", name, step->line, error->text);
        step->target = PG_MIN(step->target, length);
    }
    sort_steps(script);
    return true;
}

bool pg_script_step_is_speed(const pg_script_step *step) {
    return step->kind == PG_SCRIPT_COMMAND && step->request.command->effect == PG_EFFECT_SPEED;
}

double pg_script_step_speed(const pg_script_step *step) {
    return pg_request_is(&step->request, "max") ? INFINITY : step->request.number;
}

bool pg_script_step_fires(const pg_script_step *step) {
    return step->kind == PG_SCRIPT_HOLD || step->kind == PG_SCRIPT_SEEK;
}

uint32_t pg_script_due(const pg_script *script, int64_t time) {
    uint32_t low = 0, high = script->count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (script->steps[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const pg_script_step *pg_script_bookmark(const pg_script *script, int64_t time, bool after) {
    const pg_script_step *before = NULL;
    for (uint32_t i = 0; i < script->count; i++) {
        const pg_script_step *step = &script->steps[i];
        if (step->kind == PG_SCRIPT_BOOKMARK && after && step->time > time)
            return step;
        if (step->kind == PG_SCRIPT_BOOKMARK && !after && step->time < time)
            before = step;
    }
    return before;
}

/* Of text that is clean UTF-8. */
static void write_utf16(FILE *file, const char *text, bool big) {
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        const int more = (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
        uint32_t code = *at++ & (more ? 0x3fu >> more : 0x7fu);
        for (int i = 0; i < more; i++)
            code = code << 6 | (*at++ & 0x3fu);
        const uint32_t pair[] = {0xd7c0 + (code >> 10), code > 0xffff ? 0xdc00 | (code & 0x3ff) : code};
        for (size_t i = code <= 0xffff; i < PG_COUNT(pair); i++) {
            fputc((int)(big ? pair[i] >> 8 : pair[i] & 0xff), file);
            fputc((int)(big ? pair[i] & 0xff : pair[i] >> 8), file);
        }
    }
}

/* The line must be in the file's own encoding, and must not join a last line that has no end. */
static bool append_line(FILE *file, const char *line) {
    char mark[2] = "";
    const bool marked = fread(mark, 1, 2, file) == 2;
    const bool little = marked && memcmp(mark, "\xff\xfe", 2) == 0;
    const bool big = marked && memcmp(mark, "\xfe\xff", 2) == 0;
    const bool ended = fseek(file, little ? -2 : -1, SEEK_END) != 0 || fgetc(file) == '\n';
    if (fseek(file, 0, SEEK_END) != 0)
        return false;
    if (little || big)
        write_utf16(file, line + ended, big);
    else
        fputs(line + ended, file);
    return !ferror(file);
}

static bool append_bookmark(FILE *file, const pg_script_step *bookmark) {
    char line[2 * PG_LONGEST_LABEL + sizeof(pg_label)] = "";
    FILE *out = fmemopen(line, sizeof line, "w");
    if (!out)
        return false;
    fprintf(out, "\n%s bookmark%s", pg_format_script_time(bookmark->time).text, *bookmark->label ? " " : "");
    pg_script_write_text(out, bookmark->label);
    fputc('\n', out);
    return fclose(out) == 0 && append_line(file, line);
}

bool pg_script_add_bookmark(pg_script *script, int64_t time, const char *label, const char *path,
                            pg_error *error) {
    const pg_script_step bookmark = {.kind = PG_SCRIPT_BOOKMARK,
                                     .line = UINT32_MAX,
                                     .time = time - time % PG_MILLISECOND,
                                     .label = clean_label(label)};
    add_step(script, bookmark);
    sort_steps(script);
    if (!path)
        return true;
    struct stat kind;
    if (stat(path, &kind) == 0 && !S_ISREG(kind.st_mode))
        return pg_fail(error, "%s is not a file that can be added to", path);
    FILE *file = fopen(path, "a+e");
    const bool appended = file && append_bookmark(file, &bookmark);
    if (file && fclose(file) == 0 && appended)
        return true;
    return pg_fail(error, "cannot write %s: %s", path, strerror(errno));
}
