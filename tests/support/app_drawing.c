#include "support/app_drawing.h"

#include "portglow/render/offscreen.h"

static pg_offscreen *offscreen;

const pg_draw_list *app_draw(uint32_t width, uint32_t height) {
    pg_ui *const ui = &app.ui;
    pg_error error;
    if (!offscreen && !(offscreen = pg_offscreen_create(64, 64, 0, &error)))
        skip_because("there is no OpenGL");
    assert_ok(ui->renderer || (ui->renderer = pg_presentation_renderer(&app.session, &error)), error);
    assert_ok(pg_presentation_draw(ui, &app.session, (pg_size){width, height}, &error), error);
    return screen_draw_list(ui->renderer);
}

int app_close_drawn(void **state) {
    pg_render_destroy(app.ui.renderer);
    pg_offscreen_destroy(offscreen);
    offscreen = NULL;
    return app_close(state);
}
