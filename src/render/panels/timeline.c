/* The replay timeline: the whole capture's rate, its bookmarks, its clock and the playhead. */
#include "../search_alert_panels.h"
#include "../timeline_axis.h"

#define DATED_FROM (PG_SECOND * 3600 * 12)

static bool has_stretch(const pg_frame *frame) {
    return frame->data->selection.choices >> PG_CHOICE_STRETCH & 1;
}

/* Each series fills the height. What is counted in the picture is lit, unless it is only a `backdrop`. */
static void draw_rates(pg_frame *frame, pg_rect track, const pg_rate *rates, bool backdrop) {
    const uint32_t count = frame->data->timeline.column_count;
    const pg_timeline_mark lit = has_stretch(frame)
                                     ? frame->data->timeline.stretch
                                     : (pg_timeline_mark){.to = (float)frame->data->status.place};
    float highest = 0;
    for (uint32_t at = 0; at < count; at++)
        highest = fmaxf(highest, pg_rate_amount(rates[at], frame->view->unit));
    const float width = track.w / (float)count;
    for (uint32_t at = 0; at < count; at++) {
        const float amount = pg_rate_amount(rates[at], frame->view->unit);
        if (amount <= 0)
            continue;
        /* A square root keeps ordinary traffic in sight beside a flood. */
        const float height = fmaxf(track.h * sqrtf(amount / highest), 2 * frame->u);
        const float middle = ((float)at + 0.5f) / (float)count;
        const pg_color color = !backdrop && middle >= lit.from && middle <= lit.to ? frame->palette->accent
                                                                                   : frame->palette->faint;
        pg_rect column = {track.x + width * (float)at, pg_bottom(track) - height, width, height};
        pg_draw_list_rect(frame->draw_list, column, pg_alpha(color, backdrop ? 0.14f : 0.22f));
        if (!backdrop)
            pg_draw_list_rect(frame->draw_list, pg_cut_top(&column, 1.3f * frame->u), pg_alpha(color, 0.85f));
    }
}

static void draw_stretch(pg_frame *frame, pg_rect track) {
    const pg_timeline_mark stretch = frame->data->timeline.stretch;
    const float u = frame->u;
    pg_rect band = {track.x + track.w * stretch.from - u, track.y,
                    track.w * (stretch.to - stretch.from) + 2 * u, track.h};
    pg_draw_list_rect(frame->draw_list, band, pg_alpha(frame->palette->accent, 0.14f));
    pg_draw_list_rect(frame->draw_list, pg_cut_left(&band, u), frame->palette->accent);
    pg_draw_list_rect(frame->draw_list, pg_cut_right(&band, u), frame->palette->accent);
}

static void draw_gaps(pg_frame *frame, pg_rect track) {
    const pg_timeline_data *timeline = &frame->data->timeline;
    const float width = track.w / (float)timeline->column_count;
    for (uint32_t first = 0, end = 0; first < timeline->column_count; first = end + 1) {
        for (end = first; end < timeline->column_count && timeline->rates[end].packets == PG_RATE_GAP;)
            end++;
        pg_hatch(frame,
                 (pg_rect){track.x + width * (float)first, track.y, width * (float)(end - first), track.h},
                 PG_NOT_RUNNING);
    }
}

/* A brief alert is wider than the playhead, which would hide it. Red ones lie above amber ones. */
static void draw_marks(pg_frame *frame, pg_rect strip) {
    const pg_timeline_data *timeline = &frame->data->timeline;
    const pg_color layers[] = {frame->palette->warning, frame->palette->bad, frame->palette->good};
    for (size_t layer = 0; layer < PG_COUNT(layers); layer++)
        for (const pg_timeline_mark *mark = timeline->marks; mark < timeline->marks + timeline->mark_count;
             mark++) {
            const pg_color color = mark->is_alert ? pg_alert_color(frame, mark->kind) : frame->palette->good;
            const float width =
                fmaxf(strip.w * (mark->to - mark->from), (mark->is_alert ? 8.0f : 2.0f) * frame->u);
            if (color == layers[layer])
                pg_draw_list_rect(frame->draw_list,
                                  (pg_rect){strip.x + fminf(strip.w * mark->from, strip.w - width), strip.y,
                                            width, strip.h},
                                  color);
        }
}

static pg_label time_label(int64_t time, int64_t length) {
    return length < 10 * PG_SECOND && time < 10 * PG_SECOND
               ? pg_format("%.*f s", length < PG_SECOND ? 3 : 1, (double)time / PG_SECOND)
               : pg_clock_label(time);
}

/* Only a file's time starts at anything that its user knows. */
static bool goes_by_clock(const pg_frame *frame) {
    const pg_player_status *status = &frame->data->status;
    return status->kind == PG_SOURCE_LIVE || (status->run_start && !pg_source_can_read_again(status->kind)) ||
           pg_frame_is_wall(frame) || pg_coverage_starts_late(&frame->model->coverage);
}

static pg_label moment_label(const pg_frame *frame, int64_t time) {
    return goes_by_clock(frame) ? pg_moment_label(frame, time, false)
                                : time_label(time, frame->data->status.length);
}

/* A flag with its label, which ends before the next. */
static void draw_bookmarks(pg_frame *frame, pg_rect track) {
    const pg_timeline_data *timeline = &frame->data->timeline;
    const float u = frame->u;
    const pg_style style = pg_tinted(pg_text_style(frame, PG_SMALL, PG_LEFT), frame->palette->text);
    for (uint32_t at = 0; at < timeline->bookmark_count; at++) {
        const pg_timeline_bookmark *bookmark = &timeline->bookmarks[at];
        const float x = track.x + track.w * bookmark->place,
                    end = track.x + track.w * (at + 1 < timeline->bookmark_count ? bookmark[1].place : 1);
        const pg_rect room = {x + 8 * u, track.y + 2 * u, end - x - 12 * u, 15 * u};
        const float width = pg_draw_list_measure(frame->draw_list, style, bookmark->label);
        if (width > 0 && room.w >= fminf(width, 40 * u)) {
            pg_draw_list_rect(frame->draw_list, (pg_rect){x, room.y, fminf(width, room.w) + 11 * u, room.h},
                              frame->palette->raised);
            pg_draw_list_text(frame->draw_list, room, style, bookmark->label);
        }
        pg_draw_list_rect(frame->draw_list, (pg_rect){x, room.y, u, pg_bottom(track) - room.y},
                          frame->palette->soft);
        pg_draw_list_rect(frame->draw_list, (pg_rect){x, room.y, 5 * u, 5 * u}, frame->palette->soft);
    }
}

static const char *label_near(const pg_frame *frame, float place, float slack) {
    const pg_timeline_data *timeline = &frame->data->timeline;
    for (uint32_t at = 0; at < timeline->bookmark_count; at++)
        if (fabsf(timeline->bookmarks[at].place - place) <= slack)
            return timeline->bookmarks[at].label;
    return "";
}

/* The clock, the time that a script would name, and any bookmark there. */
static void draw_pointer(pg_frame *frame, pg_rect track) {
    const pg_player_status *status = &frame->data->status;
    const float u = frame->u, place = (float)frame->view->cursor.place, x = track.x + track.w * place;
    const int64_t time = frame->data->timeline.cursor_time;
    const pg_label words[] = {
        pg_moment_label(frame, pg_time_sum(status->pass_start, time), status->length > DATED_FROM),
        status->stamp && !goes_by_clock(frame) ? time_label(time, status->length) : (pg_label){""}};
    const char *const texts[] = {words[0].text, words[1].text, label_near(frame, place, 6 * u / track.w)};
    const pg_style styles[] = {pg_text_style(frame, PG_STRONG, PG_LEFT),
                               pg_text_style(frame, PG_SMALL, PG_LEFT),
                               pg_text_style(frame, PG_BODY, PG_LEFT)};
    float width = 12 * u;
    for (size_t at = 0; at < PG_COUNT(texts); at++)
        width += *texts[at] ? pg_draw_list_measure(frame->draw_list, styles[at], texts[at]) + 10 * u + 1 : 0;
    pg_rect tip =
        pg_keep_inside((pg_rect){x - width / 2, track.y - 26 * u, width, 24 * u}, frame->draw_list->bounds);
    pg_draw_list_rect(frame->draw_list, (pg_rect){x, track.y, u, track.h}, frame->palette->soft);
    pg_overlay(frame, tip, false);
    pg_cut_left(&tip, 11 * u);
    for (size_t at = 0; at < PG_COUNT(texts); at++)
        if (*texts[at])
            pg_write_next(frame, &tip, styles[at], texts[at], 10);
}

/* Takes the room for the time shown, and for the length, off either end of `*rect`. Returns the track. */
static pg_rect cut_ends(pg_frame *frame, pg_rect *rect, pg_label widest, pg_rect ends[2]) {
    const float u = frame->u;
    const float text =
        pg_draw_list_measure(frame->draw_list, pg_text_style(frame, PG_BODY, PG_LEFT), widest.text);
    const float room = fmaxf(text + 12 * u, 48 * u);
    ends[0] = pg_cut_left(rect, room);
    ends[1] = pg_cut_right(rect, room);
    return pg_inset(*rect, rintf(4 * u), rintf(2 * u));
}

uint32_t pg_timeline_columns(pg_frame *frame, pg_rect rect, int64_t length) {
    const pg_rect track = cut_ends(frame, &rect, time_label(length, length), (pg_rect[2]){0});
    return PG_CLAMP((uint32_t)(track.w / (4 * frame->u)), 1u, (uint32_t)PG_MOST_TIMELINE_COLUMNS);
}

void pg_draw_timeline(pg_frame *frame, pg_rect rect) {
    const float u = frame->u;
    const pg_player_status *status = &frame->data->status;
    const pg_timeline_data *timeline = &frame->data->timeline;
    if (timeline->column_count == 0)
        return;
    pg_rect ends[2];
    const pg_rect clock = pg_cut_bottom(&rect, fmaxf(rect.h - 24 * u, 0));
    const pg_rect track = cut_ends(frame, &rect, moment_label(frame, status->length), ends);
    pg_write(frame, ends[0], PG_BODY, PG_CENTRE, moment_label(frame, status->time).text);
    pg_write(frame, ends[1], PG_SMALL, PG_CENTRE, moment_label(frame, status->length).text);
    pg_draw_list_rect(frame->draw_list, (pg_rect){track.x, pg_bottom(track), track.w, u},
                      frame->palette->edge);
    draw_gaps(frame, track);
    const pg_rect below_marks = {track.x, track.y + 3 * u, track.w, track.h - 3 * u};
    draw_rates(frame, below_marks, timeline->rates, timeline->narrowed);
    if (timeline->narrowed)
        draw_rates(frame, below_marks, timeline->selected, false);
    if (has_stretch(frame))
        draw_stretch(frame, (pg_rect){track.x, rect.y, track.w, rect.h});
    pg_timeline_axis(frame, (pg_rect){track.x, clock.y, track.w, clock.h});
    draw_bookmarks(frame, track);
    draw_marks(frame, (pg_rect){track.x, rect.y, track.w, 4 * u});
    pg_draw_list_round(frame->draw_list,
                       (pg_rect){track.x + track.w * (float)status->place - 1.5f * u, rect.y, 3 * u, rect.h},
                       u, frame->palette->text);
    pg_frame_hit(frame, (pg_hit){.rect = {track.x, rect.y, track.w, rect.h + clock.h},
                                 .target = {.kind = PG_PICK_TIMELINE},
                                 .viewport = {0, 0, 1, 1}});
    if (frame->view->cursor.kind == PG_PICK_TIMELINE)
        draw_pointer(frame, track);
}
