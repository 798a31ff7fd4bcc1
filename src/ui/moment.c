#include "portglow/ui/moment.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "portglow/base/time_sum.h"
#include "portglow/base/time_text.h"

#define MINUTE (60 * PG_SECOND)
#define DAY (MINUTE * 60 * 24)
#define DIGITS "0123456789"

/* Digits, and then one of `ends`. */
static bool read_field(const char **text, size_t most_digits, const char *ends, int32_t *value) {
    const size_t digits = strspn(*text, DIGITS);
    if (digits == 0 || digits > most_digits || !(*text)[digits] || !strchr(ends, (*text)[digits]))
        return false;
    *value = (int32_t)strtol(*text, NULL, 10);
    *text += digits + 1;
    return true;
}

static bool read_date(pg_moment *moment, const char **text) {
    if (!read_field(text, 4, "-", &moment->year) || !read_field(text, 2, "-", &moment->month) ||
        !read_field(text, 2, "Tt ", &moment->day))
        return false;
    struct tm date = {.tm_year = moment->year - 1900, .tm_mon = moment->month - 1, .tm_mday = moment->day};
    timegm(&date); /* which carries a day that the month lacks over into the next */
    return moment->year > 0 && date.tm_mon == moment->month - 1 && date.tm_mday == moment->day;
}

static bool read_clock(pg_moment *moment, const char *text) {
    if (strchr(text, '-') && !read_date(moment, &text))
        return false;
    const char *colon = strchr(text, ':');
    if (!colon || memchr(text, '.', (size_t)(strrchr(text, ':') - text)))
        return false;
    const bool has_seconds = strchr(colon + 1, ':') != NULL, has_fraction = strchr(text, '.') != NULL;
    if ((has_fraction && !has_seconds) || !pg_text_seconds(text, &moment->time) ||
        moment->time >= (has_seconds ? DAY : DAY / 60))
        return false;
    moment->time *= has_seconds ? 1 : 60;
    moment->precision = has_fraction ? PG_MILLISECOND : has_seconds ? PG_SECOND : MINUTE;
    return true;
}

bool pg_moment_parse(pg_moment *moment, const char *text) {
    *moment = (pg_moment){.kind = *text == '@'                   ? PG_MOMENT_CLOCK
                                  : strcasecmp(text, "end") == 0 ? PG_MOMENT_END
                                                                 : PG_MOMENT_ELAPSED};
    if (moment->kind == PG_MOMENT_CLOCK)
        return read_clock(moment, text + 1);
    return moment->kind == PG_MOMENT_END || pg_text_seconds(text, &moment->time);
}

/* False for the hour that the clock leaves out in spring, and for the wrong choice of `summer`. */
static bool stamp_on(const pg_moment *moment, struct tm day, bool summer, int64_t *stamp) {
    const int seconds = (int)(moment->time / PG_SECOND);
    day.tm_hour = seconds / 3600;
    day.tm_min = seconds / 60 % 60;
    day.tm_sec = seconds % 60;
    day.tm_isdst = summer;
    const time_t found = mktime(&day);
    if (day.tm_hour != seconds / 3600 || day.tm_min != seconds / 60 % 60 ||
        llabs(found) >= PG_LATEST_TIME / PG_SECOND)
        return false;
    *stamp = found * PG_SECOND + moment->time % PG_SECOND;
    return true;
}

bool pg_moment_stamp(const pg_moment *moment, int64_t first, int64_t last, int64_t near, int64_t *stamp) {
    struct tm day = {.tm_year = moment->year - 1900, .tm_mon = moment->month - 1, .tm_mday = moment->day};
    near = PG_CLAMP(near, first, last);
    if (!moment->year && !localtime_r(&(time_t){near / PG_SECOND}, &day))
        return false;
    const int days = moment->year ? 0 : 1;
    double nearest = INFINITY;
    day.tm_mday -= days;
    for (int turn = -days; turn <= days; turn++, day.tm_mday++)
        for (int summer = 0; summer < 2; summer++) {
            int64_t found;
            if (!stamp_on(moment, day, summer, &found) || found > last || found + moment->precision <= first)
                continue;
            const double apart = fabs((double)found - (double)near);
            if (apart < nearest)
                *stamp = PG_MAX(found, first);
            nearest = fmin(nearest, apart);
        }
    return !isinf(nearest);
}

bool pg_moment_fail_outside(int64_t first, int64_t last, pg_error *error) {
    const pg_label from = pg_format_clock(first, true), to = pg_format_clock(last, true);
    const bool one_day = strncmp(from.text, to.text, strcspn(from.text, " ")) == 0;
    return pg_fail(error, "the input has no such time: give one from %s to %s", from.text,
                   pg_format_clock(last, !one_day).text);
}
