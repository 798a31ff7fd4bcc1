/* The replay timeline: the whole capture's rate, and the playhead. */
#include "../panels.h"

enum { MOST_COLUMNS = 512 };

static void draw_rates(pg_frame *frame, pg_rect track) {
    const pg_player_status *status = &frame->scene->status;
    const uint32_t count = PG_CLAMP((uint32_t)(track.w / (4 * frame->u)), 1u, (uint32_t)MOST_COLUMNS);
    pg_rate rates[MOST_COLUMNS];
    pg_player_timeline(frame->scene->player, rates, count);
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
        const bool played = at + 0.5 <= status->place * count;
        const pg_color color = played ? frame->palette->accent : frame->palette->faint;
        pg_rect column = {track.x + width * (float)at, pg_bottom(track) - height, width, height};
        pg_draw_list_rect(frame->draw_list, column, pg_alpha(color, 0.22f));
        pg_draw_list_rect(frame->draw_list, pg_cut_top(&column, 1.3f * frame->u), pg_alpha(color, 0.85f));
    }
}

static pg_label time_label(const pg_frame *frame, int64_t time) {
    const int64_t length = frame->scene->status.length;
    return length < 10 * PG_SECOND && time < 10 * PG_SECOND
               ? pg_format("%.*f s", length < PG_SECOND ? 3 : 1, (double)time / PG_SECOND)
               : pg_clock_label(time);
}

static void draw_pointer(pg_frame *frame, pg_rect track) {
    const float u = frame->u, x = track.x + track.w * (float)frame->view->cursor.place;
    const pg_label label =
        time_label(frame, pg_player_time_at(frame->scene->player, frame->view->cursor.place));
    const pg_rect tip =
        pg_keep_inside((pg_rect){x - 40 * u, track.y - 26 * u, 80 * u, 24 * u}, frame->draw_list->bounds);
    pg_draw_list_rect(frame->draw_list, (pg_rect){x, track.y, u, track.h}, frame->palette->soft);
    pg_overlay(frame, tip, false);
    pg_write(frame, tip, PG_BODY, PG_CENTRE, label.text);
}

void pg_draw_timeline(pg_frame *frame, pg_rect rect, const pg_timeline_mark *marks, uint32_t mark_count) {
    const float u = frame->u;
    const pg_scene *scene = frame->scene;
    if (!scene->player)
        return;
    const pg_label length = time_label(frame, scene->status.length);
    const float room = fmaxf(
        pg_draw_list_measure(frame->draw_list, pg_text_style(frame, PG_BODY, PG_LEFT), length.text) + 12 * u,
        48 * u);
    pg_write(frame, pg_cut_left(&rect, room), PG_BODY, PG_CENTRE, time_label(frame, scene->status.time).text);
    pg_write(frame, pg_cut_right(&rect, room), PG_SMALL, PG_CENTRE, length.text);
    const pg_rect track = pg_inset(rect, rintf(4 * u), rintf(2 * u));
    pg_draw_list_rect(frame->draw_list, (pg_rect){track.x, pg_bottom(track), track.w, u},
                      frame->palette->edge);
    draw_rates(frame, (pg_rect){track.x, track.y + 3 * u, track.w, track.h - 3 * u}); /* below the marks */
    for (const pg_timeline_mark *mark = marks; mark < marks + mark_count; mark++) {
        const float from = (float)pg_player_place_of(scene->player, mark->from - scene->status.pass_start),
                    to = (float)pg_player_place_of(scene->player, mark->to - scene->status.pass_start);
        pg_draw_list_rect(
            frame->draw_list,
            (pg_rect){track.x + track.w * from, rect.y, fmaxf(track.w * (to - from), 2 * u), 4 * u},
            mark->color);
    }
    pg_draw_list_round(
        frame->draw_list,
        (pg_rect){track.x + track.w * (float)scene->status.place - 1.5f * u, rect.y, 3 * u, rect.h}, u,
        frame->palette->text);
    pg_frame_hit(frame, (pg_hit){.rect = {track.x, rect.y, track.w, rect.h},
                                 .target = {.kind = PG_PICK_TIMELINE},
                                 .viewport = {0, 0, 1, 1}});
    if (frame->view->cursor.kind == PG_PICK_TIMELINE)
        draw_pointer(frame, track);
}
