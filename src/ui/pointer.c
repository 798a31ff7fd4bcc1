/* What the mouse does: hover, click, drag and wheel. */
#include "portglow/ui/ui.h"

#define WHEEL_FACTOR 1.4f
#define CLICK_SLACK 4.0f /* pixels that a press may wander and still be a click */
#define HANDLE 6.0f      /* pixels on either side of the playhead by which it can be taken */

static void seek_to_place(pg_ui *ui, double place) {
    pg_ui_seek(ui, pg_player_time_at(ui->inputs.player, place));
}

/* To a round figure that is within a pixel or so, but the timeline's ends are the input's. */
static int64_t round_time_at(pg_ui *ui, double place) {
    enum { PLACES = 1000 };
    pg_player *player = ui->inputs.player;
    const int64_t time = pg_player_time_at(player, place);
    const int64_t slack = PG_MIN(time - pg_player_time_at(player, place - 1.0 / PLACES),
                                 pg_player_time_at(player, place + 1.0 / PLACES) - time);
    int64_t unit = PG_SECOND;
    while (unit > PG_MAX(2 * slack, PG_MILLISECOND))
        unit /= 10;
    return place >= 1 ? pg_time_sum(time, unit - 1) / unit * unit : pg_time_sum(time, unit / 2) / unit * unit;
}

/* A drag keeps hold of the timeline when the pointer strays above it or past its ends. */
static void drag_timeline(pg_ui *ui, float x) {
    const pg_drag *drag = &ui->drag;
    pg_pick target = pg_render_pick(ui->renderer, x, drag->press_y);
    if (target.kind != PG_PICK_TIMELINE)
        target = (pg_pick){.kind = PG_PICK_TIMELINE, .place = x > drag->press_x};
    ui->view.cursor = target;
    if (drag->scrubs) {
        seek_to_place(ui, target.place);
        return;
    }
    const int64_t time = round_time_at(ui, target.place);
    if (time != drag->press_time)
        pg_ui_select(
            ui, &(pg_selection){.stretch = {PG_MIN(time, drag->press_time), PG_MAX(time, drag->press_time)}});
}

static bool is_on_playhead(pg_ui *ui, float x, float y) {
    const pg_pick left = pg_render_pick(ui->renderer, x - HANDLE, y),
                  right = pg_render_pick(ui->renderer, x + HANDLE, y);
    const pg_player_status status = pg_player_describe(ui->inputs.player);
    /* At either end the playhead is at rest, and a stretch is more often wanted from there. */
    return left.kind == PG_PICK_TIMELINE && right.kind == PG_PICK_TIMELINE && left.place <= status.place &&
           status.place <= right.place;
}

static void click(pg_ui *ui, pg_pick target) {
    ui->view.cursor = target;
    if (target.kind == PG_PICK_TIMELINE)
        seek_to_place(ui, target.place);
    pg_selection_click(ui, target);
    pg_host_list_click(ui, target);
    pg_pattern_list_click(ui, target);
    pg_alert_list_click(ui, target);
}

void pg_pointer_move(pg_ui *ui, float x, float y) {
    pg_drag *drag = &ui->drag;
    if (ui->locked) /* a nudged mouse gets no notice */
        return;
    pg_ui_admits(ui);
    if (!drag->held) {
        ui->view.cursor = pg_render_pick(ui->renderer, x, y);
        return;
    }
    drag->moved |= hypotf(x - drag->press_x, y - drag->press_y) > CLICK_SLACK;
    if (!drag->moved)
        return;
    if (drag->target.kind == PG_PICK_TIMELINE)
        drag_timeline(ui, x);
    else
        pg_render_pan(ui->renderer, &ui->view, x - drag->x, y - drag->y);
    drag->x = x;
    drag->y = y;
}

void pg_pointer_button(pg_ui *ui, bool down, float x, float y) {
    pg_drag *drag = &ui->drag;
    if (!down) {
        if (drag->held && !drag->moved)
            click(ui, drag->target);
        drag->held = false;
    } else if (pg_ui_admits(ui)) {
        *drag = (pg_drag){.held = true,
                          .target = pg_render_pick(ui->renderer, x, y),
                          .press_x = x,
                          .press_y = y,
                          .x = x,
                          .y = y};
        if (drag->target.kind == PG_PICK_TIMELINE) {
            drag->scrubs = is_on_playhead(ui, x, y);
            drag->press_time = round_time_at(ui, drag->target.place);
        }
    }
}

void pg_pointer_wheel(pg_ui *ui, bool closer, float x, float y) {
    pg_view *view = &ui->view;
    if (!pg_ui_admits(ui))
        return;
    if (pg_view_shows_hosts(view)) {
        pg_ui_key(ui, closer ? "Up" : "Down");
        return;
    }
    pg_render_zoom(ui->renderer, view, closer ? WHEEL_FACTOR : 1 / WHEEL_FACTOR, x, y);
    pg_ui_name_zoom(ui);
}

void pg_pointer_leave(pg_ui *ui) {
    if (!ui->drag.held && !ui->locked)
        ui->view.cursor = (pg_pick){0};
}
