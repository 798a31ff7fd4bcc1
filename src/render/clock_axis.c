/* Time axes in the capture's local time, for the timeline and for graphs that reach back hours or weeks. */
#include <time.h>

#include "timeline_axis.h"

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

/* `run` is a part of the axis's `span` in which the clock does not jump. */
static void draw_run(pg_frame *frame, pg_ruler *ruler, pg_span span, pg_span run, int64_t apart) {
    const pg_rect strip = ruler->strip;
    const double length = (double)(span.to - span.from) / PG_SECOND;
    const double start = (double)pg_stamp_at(frame, run.from) / PG_SECOND,
                 before = (double)(run.from - span.from) / PG_SECOND;
    const int64_t first = (int64_t)start + zone_offset((int64_t)start);
    const int64_t last = first + (run.to - run.from) / PG_SECOND + 1 + HOUR * (apart >= HOUR);
    for (int64_t tick = first / apart * apart; tick <= last; tick += apart) {
        const double since = (double)(tick - zone_offset(tick - (first - (int64_t)start))) - start;
        const float x = strip.x + strip.w * (float)((before + since) / length);
        const bool in_another = (since < 0 && run.from > span.from) ||
                                (since * PG_SECOND >= (double)(run.to - run.from) && run.to < span.to);
        if (!in_another && pg_ruler_label(frame, ruler, x, tick_label(tick, apart).text))
            pg_draw_list_rect(frame->draw_list, (pg_rect){x, strip.y - 4 * frame->u, frame->u, 4 * frame->u},
                              frame->palette->faint);
    }
}

void pg_clock_axis(pg_frame *frame, pg_rect strip, pg_span span) {
    const double length = (double)(span.to - span.from) / PG_SECOND;
    if (!frame->data->status.stamp || length < 2) {
        pg_time_axis(frame, strip, false, span);
        return;
    }
    const int64_t apart = seconds_apart(length / fmax(strip.w / 84 / frame->u, 1));
    pg_ruler ruler = {.strip = strip};
    for (pg_span run = {.from = span.from, .to = span.from}; run.to < span.to; run.from = run.to) {
        const pg_gap *gap = pg_gaps_next_with_origin(&frame->model->coverage.gaps, run.from);
        run.to = gap ? PG_MIN(gap->to, span.to) : span.to;
        draw_run(frame, &ruler, span, run, apart);
    }
}

static int64_t time_apart(double least) {
    static const int32_t steps[] = {1, 2, 5, 10, 20, 50, 100, 200, 500};
    for (size_t at = 0; at < PG_COUNT(steps); at++)
        if (steps[at] * PG_MILLISECOND >= llround(fmin(least, PG_SECOND)))
            return steps[at] * PG_MILLISECOND;
    return seconds_apart(least / PG_SECOND) * PG_SECOND;
}

static int64_t local_time_at(const pg_frame *frame, int64_t time) {
    const int64_t stamp = pg_stamp_at(frame, pg_time_sum(frame->data->status.pass_start, time));
    return PG_MAX(pg_stamp_sum(stamp, zone_offset(stamp / PG_SECOND) * PG_SECOND), 0);
}

static pg_label fine_tick_label(int64_t local, int64_t apart) {
    const pg_label whole = tick_label(local / PG_SECOND, apart / PG_SECOND);
    const int milliseconds = (int)(local % PG_SECOND / PG_MILLISECOND);
    return apart >= PG_SECOND ? whole : pg_format("%.32s.%03d", whole.text, milliseconds);
}

static bool starts_day(pg_time_range local) {
    return local.to / PG_SECOND / DAY != local.from / PG_SECOND / DAY;
}

static pg_label date_label(int64_t local_time, const char *format) {
    struct tm local;
    pg_label label = {""};
    if (gmtime_r(&(time_t){local_time / PG_SECOND}, &local))
        strftime(label.text, sizeof label.text, format, &local);
    return label;
}

static pg_label cut_label(pg_time_range cut, int64_t apart) {
    return date_label(cut.to, starts_day(cut)              ? "%b %d %H:%M"
                              : apart < MINUTE * PG_SECOND ? "%H:%M:%S"
                                                           : "%H:%M");
}

static void draw_tick(pg_frame *frame, pg_ruler *ruler, float column, pg_label label) {
    const pg_rect strip = ruler->strip;
    const float x = strip.x + strip.w * column / (float)frame->data->timeline.column_count;
    if (pg_ruler_label(frame, ruler, x, label.text))
        pg_draw_list_rect(frame->draw_list, (pg_rect){x, strip.y - 4 * frame->u, frame->u, 4 * frame->u},
                          frame->palette->faint);
}

static void label_date(pg_frame *frame, pg_ruler *ruler, uint32_t column, int64_t local) {
    draw_tick(frame, ruler, (float)column,
              pg_stamp_has_date(local) ? date_label(local, "%Y-%m-%d") : (pg_label){"no date"});
}

/* A column that holds a cut says nothing of where in it the time lies. So the label after one is of the time
 * at which the traffic goes on, and is not round. */
static void label_column(pg_frame *frame, pg_ruler *ruler, uint32_t column, pg_time_range local,
                         int64_t apart) {
    const int64_t round = local.to / apart * apart;
    if (round < local.from + (column > 0))
        return;
    const bool cut = local.to - local.from > apart;
    const float within = cut ? 1 : (float)(round - local.from) / (float)(local.to - local.from + 1);
    draw_tick(frame, ruler, (float)column + within,
              cut ? cut_label(local, apart) : fine_tick_label(round, apart));
}

int64_t pg_shortest_column(const pg_timeline_data *timeline) {
    const int64_t *times = timeline->times;
    int64_t shortest = PG_FOREVER;
    for (uint32_t at = 0; at < timeline->column_count; at++)
        shortest = times[at + 1] > times[at] ? PG_MIN(shortest, times[at + 1] - times[at]) : shortest;
    return shortest;
}

void pg_timeline_axis(pg_frame *frame, pg_rect strip) {
    const uint32_t count = frame->data->timeline.column_count;
    const int64_t *times = frame->data->timeline.times;
    const int64_t shortest = pg_shortest_column(&frame->data->timeline);
    int64_t local[PG_MOST_TIMELINE_COLUMNS + 1];
    if (!frame->data->status.stamp || shortest == PG_FOREVER)
        return;
    for (uint32_t at = 0; at <= count; at++)
        local[at] = local_time_at(frame, times[at]);
    const int64_t apart = time_apart((double)shortest * count * 130 * frame->u / strip.w);
    pg_ruler ruler = {.strip = strip};
    const bool years = local[count] - local[0] > PG_SECOND * DAY * 300;
    if (years)
        label_date(frame, &ruler, 0, local[0]);
    /* New days get their labels first. */
    for (int round = 0; round < 2; round++)
        for (uint32_t at = 0; at < count; at++) {
            const pg_time_range column = {local[at], local[at + 1]};
            if (starts_day(column) != (round == 0))
                continue;
            if (years && round == 0)
                label_date(frame, &ruler, at + 1, column.to);
            else
                label_column(frame, &ruler, at, column, apart);
        }
}
