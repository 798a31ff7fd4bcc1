#include "words.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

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

pg_label pg_words_time(int64_t time, bool milliseconds) {
    const int64_t seconds = time / PG_SECOND;
    pg_label label;
    const int used = seconds < 3600
                         ? snprintf(label.text, sizeof label.text, "%ld:%02ld", seconds / 60, seconds % 60)
                         : snprintf(label.text, sizeof label.text, "%ld:%02ld:%02ld", seconds / 3600,
                                    seconds / 60 % 60, seconds % 60);
    if (milliseconds)
        snprintf(label.text + used, sizeof label.text - (size_t)used, ".%03ld", time / PG_MILLISECOND % 1000);
    return label;
}

pg_label pg_words_file_stem(void) {
    const time_t now = time(NULL);
    pg_label stem;
    strftime(stem.text, sizeof stem.text, "portglow-%Y%m%d-%H%M%S", localtime_r(&now, &(struct tm){0}));
    return stem;
}
