#include "drop_log.h"

#include <string.h>

enum { MOST_READINGS = 1 << 16 }; /* past which the last one stretches */

void pg_drop_log_add(pg_drop_log *log, pg_drop_reading reading) {
    const uint32_t end = log->first + log->count;
    if (log->count == MOST_READINGS || (log->count > 1 && log->readings[end - 2].total == reading.total)) {
        log->readings[end - 1] = reading;
        return;
    }
    if (end == log->room && log->first > log->count) {
        memmove(log->readings, log->readings + log->first, log->count * sizeof reading);
        log->first = 0;
    } else if (end == log->room) {
        log->readings = pg_realloc(log->readings, log->room = 2 * log->room + 16, sizeof reading);
    }
    log->readings[log->first + log->count++] = reading;
}

uint64_t pg_drop_log_take(pg_drop_log *log, int64_t time) {
    if (log->count == 0)
        return 0;
    pg_drop_reading *last = &log->readings[log->first];
    const uint64_t taken = last->total;
    for (; log->count > 1 && last[1].time <= time; log->first++, log->count--)
        last++;
    if (log->count > 1 && time > last->time) {
        const double share = (double)(time - last->time) / (double)(last[1].time - last->time);
        *last =
            (pg_drop_reading){time, last->total + (uint64_t)(share * (double)(last[1].total - last->total))};
    }
    return last->total - taken;
}
