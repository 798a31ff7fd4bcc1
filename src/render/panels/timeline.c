/* The replay timeline: the whole capture's rate, and the playhead. */
#include "../search_alert_panels.h"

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

/* A wall's time does not start at anything that its user knows. */
static pg_label moment_label(const pg_frame *frame, int64_t time) {
    return pg_frame_is_wall(frame) || pg_coverage_starts_late(&frame->model->coverage)
               ? pg_moment_label(frame, time, false)
               : time_label(time, frame->data->status.length);
}

static void draw_pointer(pg_frame *frame, pg_rect track) {
    const float u = frame->u, x = track.x + track.w * (float)frame->view->cursor.place;
    const pg_label label = moment_label(frame, frame->data->timeline.cursor_time);
    const pg_rect tip =
        pg_keep_inside((pg_rect){x - 40 * u, track.y - 26 * u, 80 * u, 24 * u}, frame->draw_list->bounds);
    pg_draw_list_rect(frame->draw_list, (pg_rect){x, track.y, u, track.h}, frame->palette->soft);
    pg_overlay(frame, tip, false);
    pg_write(frame, tip, PG_BODY, PG_CENTRE, label.text);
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
    draw_marks(frame, (pg_rect){track.x, rect.y, track.w, 4 * u});
    pg_draw_list_round(frame->draw_list,
                       (pg_rect){track.x + track.w * (float)status->place - 1.5f * u, rect.y, 3 * u, rect.h},
                       u, frame->palette->text);
    pg_frame_hit(frame, (pg_hit){.rect = {track.x, rect.y, track.w, rect.h},
                                 .target = {.kind = PG_PICK_TIMELINE},
                                 .viewport = {0, 0, 1, 1}});
    if (frame->view->cursor.kind == PG_PICK_TIMELINE)
        draw_pointer(frame, track);
}
