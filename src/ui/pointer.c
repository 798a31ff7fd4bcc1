/* What the mouse does: hover, click, drag and wheel. */
#include "portglow/ui/ui.h"

#define WHEEL_FACTOR 1.4f
#define CLICK_SLACK 4.0f /* pixels that a press may wander and still be a click */

static void seek_to_place(pg_ui *ui, double place) {
    pg_ui_seek(ui, pg_player_time_at(ui->inputs.player, place));
}

/* A drag keeps hold of the timeline when the pointer strays above it or past its ends. */
static void drag_timeline(pg_ui *ui, float x) {
    const pg_drag *drag = &ui->drag;
    pg_pick target = pg_render_pick(ui->renderer, x, drag->press_y);
    if (target.kind != PG_PICK_TIMELINE)
        target = (pg_pick){.kind = PG_PICK_TIMELINE, .place = x > drag->press_x};
    ui->view.cursor = target;
    seek_to_place(ui, target.place);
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
        if (drag->held && !drag->moved) {
            ui->view.cursor = drag->target;
            pg_host_list_click(ui, drag->target);
            pg_pattern_list_click(ui, drag->target);
            pg_alert_list_click(ui, drag->target);
        }
        drag->held = false;
    } else if (pg_ui_admits(ui)) {
        *drag = (pg_drag){.held = true,
                          .target = pg_render_pick(ui->renderer, x, y),
                          .press_x = x,
                          .press_y = y,
                          .x = x,
                          .y = y};
        if (drag->target.kind == PG_PICK_TIMELINE)
            seek_to_place(ui, drag->target.place);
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
