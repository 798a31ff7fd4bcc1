/* A time axis in the capture's local time, for graphs that reach back hours or weeks. */
#include <time.h>

#include "widgets.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

static int64_t seconds_apart(double least) {
    static const int32_t steps[] = {1,       2,          5,          10,          15,          30,
                                    MINUTE,  2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE,
                                    HOUR,    2 * HOUR,   3 * HOUR,   6 * HOUR,    12 * HOUR,   DAY,
                                    2 * DAY, 4 * DAY,    7 * DAY};
    for (size_t at = 0; at < PG_COUNT(steps); at++)
        if (steps[at] >= least)
            return steps[at];
    return INT64_C(14) * DAY;
}

static int64_t zone_offset(int64_t seconds) {
    struct tm local;
    return localtime_r(&(time_t){seconds}, &local) ? local.tm_gmtoff : 0;
}

/* Midnight goes by its date. */
static pg_label tick_label(int64_t local_seconds, int64_t apart) {
    struct tm local;
    pg_label label = {""};
    if (gmtime_r(&(time_t){local_seconds}, &local))
        strftime(label.text, sizeof label.text,
                 apart < MINUTE        ? "%H:%M:%S"
                 : local_seconds % DAY ? "%H:%M"
                                       : "%b %d",
                 &local);
    return label;
}

void pg_clock_axis(pg_frame *frame, pg_rect strip, pg_span span) {
    const pg_player_status *status = &frame->data->status;
    const double length = (double)(span.to - span.from) / PG_SECOND;
    if (!status->stamp || length < 2) {
        pg_time_axis(frame, strip, false, span);
        return;
    }
    const double start = (double)status->stamp / PG_SECOND +
                         (double)(span.from - status->pass_start - status->time) / PG_SECOND;
    const int64_t apart = seconds_apart(length / fmax(strip.w / 84 / frame->u, 1));
    const int64_t first = (int64_t)start + zone_offset((int64_t)start);
    pg_ruler ruler = {.strip = strip};
    for (int64_t tick = first / apart * apart; tick <= first + (int64_t)length + 1 + HOUR * (apart >= HOUR);
         tick += apart) {
        const int64_t moment = tick - zone_offset(tick - (first - (int64_t)start));
        const float x = strip.x + strip.w * (float)(((double)moment - start) / length);
        if (pg_ruler_label(frame, &ruler, x, tick_label(tick, apart).text))
            pg_draw_list_rect(frame->draw_list, (pg_rect){x, strip.y - 4 * frame->u, frame->u, 4 * frame->u},
                              frame->palette->faint);
    }
}
