#include "portglow/base/time_text.h"

#include <time.h>

#define HOUR (3600 * PG_SECOND)
#define DAY (24 * HOUR)
#define DAYS_FROM (100 * HOUR) /* where the timeline, too, stops counting hours */

static pg_label clock_face(int64_t time, bool hours, bool milliseconds) {
    const int64_t seconds = time / PG_SECOND;
    const pg_label fraction =
        milliseconds ? pg_format(".%03ld", time / PG_MILLISECOND % 1000) : (pg_label){0};
    if (!hours)
        return pg_format("%ld:%02ld%s", seconds / 60, seconds % 60, fraction.text);
    return pg_format("%ld:%02ld:%02ld%s", seconds / 3600, seconds / 60 % 60, seconds % 60, fraction.text);
}

pg_label pg_format_script_time(int64_t time) {
    return clock_face(time, time >= HOUR, true);
}

pg_label pg_format_time(int64_t time, bool milliseconds) {
    if (time < DAYS_FROM)
        return clock_face(time, time >= HOUR, milliseconds);
    return pg_format("%s days %s", pg_text_count((uint64_t)(time / DAY)).text,
                     clock_face(time % DAY, true, milliseconds).text);
}

pg_label pg_format_clock(int64_t stamp, bool dated) {
    pg_label label = {""};
    struct tm local;
    if (localtime_r(&(time_t){stamp / PG_SECOND}, &local))
        strftime(label.text, sizeof label.text, dated ? "%Y-%m-%d %H:%M:%S" : "%H:%M:%S", &local);
    return label;
}

pg_label pg_format_file_stem(void) {
    const time_t now = time(NULL);
    pg_label stem;
    strftime(stem.text, sizeof stem.text, "portglow-%Y%m%d-%H%M%S", localtime_r(&now, &(struct tm){0}));
    return stem;
}
