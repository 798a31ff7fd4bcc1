#include "frame.h"

#include "../ui/redact.h"
#include "portglow/render/offscreen.h"

pg_renderer *pg_frame_renderer(const pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    const pg_render_desc desc = {
        .cuda = session->backend.cuda,
        .gpu = session->backend.gpus[0],
        .no_interop = options->no_interop,
    };
    return pg_render_create(&desc, error);
}

/* What is typed may hold an address, and so may a complaint about it. */
static const pg_view *veiled(const pg_view *view, pg_view *copy) {
    *copy = *view;
    pg_redact_addresses(copy->filter);
    pg_redact_addresses(copy->typed);
    pg_redact_addresses(copy->typed_error);
    return copy;
}

bool pg_frame_draw(const pg_ui *ui, pg_size size, pg_error *error) {
    pg_player *player = ui->session->player;
    pg_display_filter *display_filter = ui->inquiry.display_filter;
    pg_view copy;
    pg_scene scene = {
        .player = player,
        .model = pg_player_lock(player),
        .signals = ui->gatherer.signals,
        .findings = &ui->inquiry.findings,
        .view = ui->options->is_private ? veiled(&ui->view, &copy) : &ui->view,
        .counted_on = pg_session_counted_on(ui->session),
        .width = size.width,
        .height = size.height,
    };
    scene.status = pg_player_describe(player);
    if (display_filter) {
        scene.whole = scene.model;
        scene.model = pg_display_filter_lock(display_filter, pg_model_time(scene.whole),
                                             &(pg_display_filter_status){0});
    }
    pg_render_compose(ui->renderer, &scene);
    if (display_filter)
        pg_display_filter_unlock(display_filter);
    pg_player_unlock(player);
    return pg_render_draw(ui->renderer, error);
}

uint8_t *pg_frame_read(pg_size size) {
    uint8_t *rgb = pg_realloc(NULL, (size_t)size.width * size.height, 3);
    pg_picture_read(size.width, size.height, rgb);
    return rgb;
}

pg_size pg_frame_size(const pg_options *options, pg_size usual) {
    return options->size.width ? options->size : usual;
}
