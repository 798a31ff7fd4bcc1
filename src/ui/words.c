#include "words.h"

#include <string.h>
#include <time.h>

#define HOUR (3600 * PG_SECOND)
#define DAY (24 * HOUR)
#define DAYS_FROM (100 * HOUR) /* where the timeline, too, stops counting hours */

char *pg_words_trim(char *text) {
    char *out = text;
    for (const char *at = text; *at; at++) {
        const bool no_break = strncmp(at, "\u00a0", 2) == 0;
        at += no_break;
        *out++ = (char)(no_break || *at == '\t' ? ' ' : *at);
    }
    while (out > text && out[-1] == ' ')
        out--;
    *out = '\0';
    return text + strspn(text, " ");
}

pg_lines pg_words_lines(char *text) {
    return (pg_lines){text, 0};
}

char *pg_words_line(pg_lines *lines) {
    for (char *line; (line = pg_text_line(&lines->rest));) {
        lines->number++;
        /* Files that were joined together keep their byte-order marks. */
        line = pg_words_trim(line + (strncmp(line, "\ufeff", 3) == 0 ? 3 : 0));
        if (*line)
            return line;
    }
    return NULL;
}

char *pg_words_next(char **rest) {
    char *word = *rest, *end = word + strcspn(word, " ");
    *rest = end + strspn(end, " ");
    *end = '\0';
    return word;
}

static pg_label clock_face(int64_t time, bool hours, bool milliseconds) {
    const int64_t seconds = time / PG_SECOND;
    const pg_label fraction =
        milliseconds ? pg_format(".%03ld", time / PG_MILLISECOND % 1000) : (pg_label){0};
    if (!hours)
        return pg_format("%ld:%02ld%s", seconds / 60, seconds % 60, fraction.text);
    return pg_format("%ld:%02ld:%02ld%s", seconds / 3600, seconds / 60 % 60, seconds % 60, fraction.text);
}

pg_label pg_words_script_time(int64_t time) {
    return clock_face(time, time >= HOUR, true);
}

pg_label pg_words_time(int64_t time, bool milliseconds) {
    if (time < DAYS_FROM)
        return clock_face(time, time >= HOUR, milliseconds);
    return pg_format("%s days %s", pg_text_count((uint64_t)(time / DAY)).text,
                     clock_face(time % DAY, true, milliseconds).text);
}

pg_label pg_words_file_stem(void) {
    const time_t now = time(NULL);
    pg_label stem;
    strftime(stem.text, sizeof stem.text, "portglow-%Y%m%d-%H%M%S", localtime_r(&now, &(struct tm){0}));
    return stem;
}
