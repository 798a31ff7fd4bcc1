/* What the mouse does: hover, click, drag and wheel. */
#include "control.h"

#define WHEEL_FACTOR 1.4f
#define CLICK_SLACK 4.0f /* pixels that a press may wander and still be a click */

static void seek_to_place(pg_control *control, double place) {
    pg_control_seek(control, pg_player_time_at(control->session->player, place));
}

/* A drag keeps hold of the timeline when the pointer strays above it or past its ends. */
static void drag_timeline(pg_control *control, float x) {
    const pg_drag *drag = &control->drag;
    pg_target target = pg_render_pick(control->renderer, x, drag->press_y);
    if (target.kind != PG_TARGET_TIMELINE)
        target = (pg_target){.kind = PG_TARGET_TIMELINE, .place = x > drag->press_x};
    control->view.cursor = target;
    seek_to_place(control, target.place);
}

void pg_pointer_move(pg_control *control, float x, float y) {
    pg_drag *drag = &control->drag;
    if (control->locked) /* a nudged mouse gets no notice */
        return;
    pg_control_admits(control);
    if (!drag->held) {
        control->view.cursor = pg_render_pick(control->renderer, x, y);
        return;
    }
    drag->moved |= hypotf(x - drag->press_x, y - drag->press_y) > CLICK_SLACK;
    if (!drag->moved)
        return;
    if (drag->target.kind == PG_TARGET_TIMELINE)
        drag_timeline(control, x);
    else
        pg_render_pan(control->renderer, &control->view, x - drag->x, y - drag->y);
    drag->x = x;
    drag->y = y;
}

void pg_pointer_button(pg_control *control, bool down, float x, float y) {
    pg_drag *drag = &control->drag;
    if (!down) {
        if (drag->held && !drag->moved) {
            control->view.cursor = drag->target;
            pg_inquiry_click(control, drag->target);
            pg_matches_click(control, drag->target);
            pg_alarms_click(control, drag->target);
        }
        drag->held = false;
    } else if (pg_control_admits(control)) {
        *drag = (pg_drag){.held = true,
                          .target = pg_render_pick(control->renderer, x, y),
                          .press_x = x,
                          .press_y = y,
                          .x = x,
                          .y = y};
        if (drag->target.kind == PG_TARGET_TIMELINE)
            seek_to_place(control, drag->target.place);
    }
}

void pg_pointer_wheel(pg_control *control, bool closer, float x, float y) {
    pg_view *view = &control->view;
    if (!pg_control_admits(control))
        return;
    if (pg_view_shows_hosts(view)) {
        pg_control_key(control, closer ? "Up" : "Down");
        return;
    }
    pg_render_zoom(control->renderer, view, closer ? WHEEL_FACTOR : 1 / WHEEL_FACTOR, x, y);
    pg_control_name_zoom(control);
}

void pg_pointer_leave(pg_control *control) {
    if (!control->drag.held && !control->locked)
        control->view.cursor = (pg_target){0};
}
