#include "portglow/base/text.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

pg_label pg_format(const char *format, ...) {
    pg_label label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

static int decimals_for_three_digits(double value) {
    return value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
}

pg_label pg_text_si(double value, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t step = 0;
    for (; fabs(value) >= 999.5 && step + 1 < PG_COUNT(prefixes); step++)
        value /= 1000;
    const int decimals = step == 0 && value == floor(value) ? 0 : decimals_for_three_digits(fabs(value));
    return pg_format("%.*f%s%s%s", decimals, value, step || *unit ? " " : "", prefixes[step], unit);
}

pg_label pg_text_count(uint64_t value) {
    char digits[24];
    pg_label label = {0};
    char *out = label.text;
    const int count = snprintf(digits, sizeof digits, "%" PRIu64, value);
    for (int at = 0; at < count; at++) {
        if (at > 0 && (count - at) % 3 == 0)
            *out++ = ',';
        *out++ = digits[at];
    }
    return label;
}

pg_label pg_text_duration(int64_t duration) {
    static const struct {
        double below, size; /* in seconds */
        int decimals;
        const char *name;
    } units[] = {{0.001, 1e-6, 0, "µs"},
                 {1, 0.001, 0, "ms"},
                 {10, 1, 1, "s"},
                 {120, 1, 0, "s"},
                 {7200, 60, 0, "min"},
                 {172800, 3600, 0, "h"},
                 {63072000, 86400, 0, "days"},
                 {INFINITY, 31557600, 0, "years"}};
    const double seconds = (double)duration / PG_SECOND;
    size_t row = 0;
    while (seconds >= units[row].below)
        row++;
    return pg_format("%.*f %s", units[row].decimals, seconds / units[row].size, units[row].name);
}

static locale_t utf8;

static void open_utf8(void) {
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Marks that reorder the text around them. */
static bool is_bidi_control(wchar_t character) {
    return (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

void pg_text_clean(char *out, size_t size, const char *text) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_utf8);
    const locale_t previous = uselocale(utf8);
    size_t used = 0;
    for (size_t left = strlen(text); left > 0;) {
        wchar_t character = 0;
        size_t width = mbrtowc(&character, text, left, &(mbstate_t){0});
        const bool printable = width <= left && iswprint((wint_t)character) && !is_bidi_control(character);
        if (used + (printable ? width : 4) >= size)
            break;
        if (printable) {
            memcpy(out + used, text, width);
            used += width;
        } else {
            used += (size_t)snprintf(out + used, size - used, "\\x%02x", (uint8_t)*text);
            width = 1;
        }
        text += width;
        left -= width;
    }
    out[used] = '\0';
    uselocale(previous);
}

bool pg_text_seconds(const char *text, int64_t *duration) {
    double seconds = 0;
    for (uint32_t field = 0; field < 3; field++) {
        char *end;
        const double value = strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789.") || (field > 0 && value >= 60))
            return false;
        seconds = seconds * 60 + value;
        if (*end == '\0' && seconds < 9e9) {
            *duration = llround(seconds * PG_SECOND);
            return true;
        }
        if (*end != ':')
            return false;
        text = end + 1;
    }
    return false;
}
