/* The row under the header. It is always there, so that what comes and goes in it moves nothing: the
 * selection, the search and an alert's banner. Without those it says what the view shows. */
#include "../host_panels.h"
#include "../search_alert_panels.h"
#include "../timeline_axis.h"
#include "portglow/base/time_text.h"

static const char *const purposes[PG_VIEWS] = {
    [PG_VIEW_OVERVIEW] = "What is on the network",       [PG_VIEW_PORTS] = "Which ports are in use",
    [PG_VIEW_LENGTHS] = "How large the packets are",     [PG_VIEW_WATERFALL] = "When each port was busy",
    [PG_VIEW_PROTOCOLS] = "What the traffic is made of", [PG_VIEW_HOSTS] = "Who talks to whom",
    [PG_VIEW_MATCHES] = "Where the patterns were found", [PG_VIEW_UNUSUAL] = "What differs from normal",
    [PG_VIEW_ALERTS] = "What has called for attention",  [PG_VIEW_LINKS] = "How full the links are",
    [PG_VIEW_ADDRESSES] = "Which addresses are in use",
};

/* Rounded down, as the timeline's clock is. */
static pg_label length_label(int64_t length) {
    const int seconds = (int)(PG_MIN(length, PG_LONGEST_CLOCK) / PG_SECOND), minutes = seconds / 60;
    if (seconds < 10 || length >= PG_LONGEST_CLOCK)
        return pg_text_duration(length);
    if (minutes == 0)
        return pg_format("%d s", seconds);
    if (minutes < 60)
        return seconds % 60 ? pg_format("%d min %d s", minutes, seconds % 60) : pg_format("%d min", minutes);
    return minutes % 60 ? pg_format("%d h %d min", minutes / 60, minutes % 60)
                        : pg_format("%d h", minutes / 60);
}

/* A column of the timeline that holds no cut is as long as its share of what is played. */
static void draw_active_time(pg_frame *frame, pg_rect *line, int64_t length) {
    const pg_timeline_data *timeline = &frame->data->timeline;
    const double played = (double)pg_shortest_column(timeline) * timeline->column_count;
    if (played > 0 && played < (double)length / 2 && pg_source_can_read_again(frame->data->status.kind) &&
        frame->data->status.pass_start == 0)
        pg_write_next(frame, line, (pg_style){15 * frame->u, frame->palette->text, true, PG_LEFT},
                      pg_format("active for about %s", pg_text_duration((int64_t)played).text).text, 18);
}

static pg_label times_label(const pg_frame *frame, int64_t from, int64_t to) {
    if (!pg_stamp_has_date(pg_stamp_at(frame, to)))
        return pg_format("no date: the capture's clock was not set");
    return pg_format("%s to %s",
                     pg_stamp_has_date(pg_stamp_at(frame, from)) ? pg_moment_label(frame, from, true).text
                                                                 : "from a clock that was not set",
                     pg_moment_label(frame, to, to - from > 12 * PG_SECOND * 3600).text);
}

static void draw_span(pg_frame *frame, pg_rect line) {
    const pg_coverage *coverage = &frame->model->coverage;
    const pg_counter all = frame->summary.all;
    const int64_t from = coverage->dropped ? 0 : coverage->from, covered = coverage->to - from;
    /* Coverage runs a little past the last packet, which may take it into the next second. */
    const int64_t last = frame->data->status.pass_start + frame->data->status.time,
                  to = covered >= 10 * PG_SECOND ? PG_CLAMP(last, coverage->to - PG_TICK, coverage->to)
                                                 : coverage->to,
                  length = to - from;
    /* Totals outlast history, and with it the knowledge of when counting stood still. */
    const int64_t counted = coverage->dropped ? 0 : pg_gaps_time_outside(&coverage->gaps, from, coverage->to);
    pg_write_next(frame, &line, pg_text_style(frame, PG_LARGE, PG_LEFT),
                  pg_format("%s, %s%s%s", pg_plural(all.packets, "packet").text,
                            pg_text_si((double)all.bytes, "B").text, length >= 1000 ? " in " : "",
                            length >= 1000 ? length_label(length).text : "")
                      .text,
                  18);
    const pg_style style = {15 * frame->u, frame->palette->soft, false, PG_LEFT};
    draw_active_time(frame, &line, length);
    if (frame->data->status.stamp)
        pg_write_next(frame, &line, style, times_label(frame, from, to).text, 18);
    if (counted >= PG_MILLISECOND && counted < PG_HISTORY_SPAN)
        pg_write_next(
            frame, &line, style,
            pg_format("mean %s",
                      pg_rate_label((double)all.bytes * 8 * PG_SECOND / (double)counted, "bit/s").text)
                .text,
            0);
}

static pg_color gravest_color(const pg_frame *frame) {
    const pg_alert_data *alerts = &frame->data->alerts;
    const pg_alert *gravest = NULL;
    for (const pg_alert *alert = alerts->list + alerts->ahead; alert < alerts->list + alerts->count; alert++)
        if (!alert->muted && (!gravest || pg_alert_severity(alert->kind) > pg_alert_severity(gravest->kind)))
            gravest = alert;
    return gravest ? pg_alert_color(frame, gravest->kind) : frame->palette->good;
}

static void draw_heading(pg_frame *frame, pg_rect row) {
    const uint32_t alerts = pg_unmuted_alerts(frame);
    pg_rect line = pg_inset(row, 12 * frame->u, 0);
    pg_draw_list_round(frame->draw_list, row, 7 * frame->u, frame->palette->card);
    if (frame->summary.all.packets)
        pg_badge(frame, &line, PG_RIGHT, gravest_color(frame),
                 pg_format("%s%s", alerts ? pg_plural(alerts, "alert").text : "no alerts",
                           frame->model->whole ? "" : " so far")
                     .text);
    if (frame->model->whole && frame->summary.all.packets)
        draw_span(frame, line);
    else
        pg_draw_list_text(
            frame->draw_list, line, (pg_style){17 * frame->u, frame->palette->soft, false, PG_LEFT},
            frame->view->inspection.open ? "Whose packets these are" : purposes[frame->view->id]);
}

void pg_draw_header_rows(pg_frame *frame, pg_rect *page) {
    const pg_rect header = pg_cut_top(page, 42 * frame->u);
    pg_rect row = pg_take_top(frame, page, 38 * frame->u);
    const bool selects = frame->data->selection.choices, searches = pg_has_search_strip(frame);
    const bool alerts = pg_has_alert_banner(frame) && !pg_shows_capture_summary(frame);
    if (alerts && (selects || searches))
        pg_draw_alert_banner(frame, pg_inset(pg_draw_bare_header(frame, header), 0, 3 * frame->u));
    else
        pg_draw_header(frame, header);
    if (searches)
        pg_draw_search_strip(frame, selects ? pg_take_right(frame, &row, row.w * 0.4f) : row);
    if (selects)
        pg_draw_selection(frame, row);
    else if (alerts && !searches)
        pg_draw_alert_banner(frame, row);
    else if (!searches)
        draw_heading(frame, row);
}
