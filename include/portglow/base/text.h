/* Short labels: numbers with their units, text made safe to show, and seconds read back. */
#pragma once

#include "portglow/base/base.h"

/* Small enough to return by value: printf("%s", pg_text_si(rate, "pps").text). */
typedef struct pg_label {
    char text[64];
} pg_label;

PG_BEGIN_C

pg_label pg_format(const char *format, ...) PG_PRINTF(1); /* cut to fit */

pg_label pg_text_si(double value, const char *unit); /* three digits: "48.0 kpps", "1.25 M" */
pg_label pg_text_count(uint64_t value);              /* "1,234,567" */
pg_label pg_text_duration(int64_t duration);         /* "250 ms", "4.2 s", "3 min", "10 years" */

/* Copies `text` as valid UTF-8, with control characters and stray bytes as \xNN. Cuts it to fit. */
void pg_text_clean(char *out, size_t size, const char *text);

/* Seconds as people type them: "90", "1.5", "1:30", "1:02:03.5". */
bool pg_text_seconds(const char *text, int64_t *duration);

PG_END_C
