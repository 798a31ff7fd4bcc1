#include "portglow/ui/script.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "portglow/base/lexer.h"
#include "portglow/base/time_text.h"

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

static bool read_step(pg_script_step *step, char *line, pg_error *error) {
    const char *time = pg_lexer_word(&line);
    if (!pg_text_seconds(time, &step->time))
        return pg_fail(error, "\"%.40s\" is not a time; start the line with one such as 90, 1.5 or 1:30",
                       time);
    if (*line == '\0')
        return pg_fail(error, "the time needs a command after it, such as \"view ports\"");
    if (starts_with_word(line, "bookmark")) {
        char label[128];
        pg_lexer_word(&line);
        pg_text_clean(label, sizeof label, line);
        step->label = pg_copy(label, strlen(label) + 1);
        return true;
    }
    if (!pg_request_parse(&step->request, line, error))
        return false;
    const pg_request *request = &step->request;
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
        if (step->label && after && step->time > time)
            return step;
        if (step->label && !after && step->time < time)
            before = step;
    }
    return before;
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
    for (const char *at = line + ended; *at; at++) {
        const char padded[] = {0, *at, 0};
        fwrite(padded + !big, 1, little || big ? 2 : 1, file);
    }
    return !ferror(file);
}

bool pg_script_add_bookmark(pg_script *script, int64_t time, const char *path, pg_error *error) {
    add_step(script, (pg_script_step){
                         .time = time - time % PG_MILLISECOND, .line = UINT32_MAX, .label = pg_alloc(1, 1)});
    sort_steps(script);
    if (!path)
        return true;
    struct stat kind;
    if (stat(path, &kind) == 0 && !S_ISREG(kind.st_mode))
        return pg_fail(error, "%s is not a file that can be added to", path);
    FILE *file = fopen(path, "a+e");
    const bool appended =
        file && append_line(file, pg_format("\n%s bookmark\n", pg_format_script_time(time).text).text);
    if (file && fclose(file) == 0 && appended)
        return true;
    return pg_fail(error, "cannot write %s: %s", path, strerror(errno));
}
