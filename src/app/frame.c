#include "frame.h"

#include "control/addresses.h"
#include "portglow/offscreen.h"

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
    pg_addresses_veil(copy->filter);
    pg_addresses_veil(copy->typed);
    pg_addresses_veil(copy->typed_error);
    return copy;
}

bool pg_frame_draw(const pg_control *control, pg_size size, pg_error *error) {
    pg_player *player = control->session->player;
    pg_sieve *sieve = control->inquiry.sieve;
    pg_view copy;
    pg_scene scene = {
        .player = player,
        .model = pg_player_lock(player),
        .signals = control->gatherer.signals,
        .findings = &control->inquiry.findings,
        .view = control->options->is_private ? veiled(&control->view, &copy) : &control->view,
        .counted_on = pg_session_counted_on(control->session),
        .width = size.width,
        .height = size.height,
    };
    scene.status = pg_player_describe(player);
    if (sieve) {
        scene.whole = scene.model;
        scene.model = pg_sieve_lock(sieve, pg_model_time(scene.whole), &(pg_sieve_status){0});
    }
    pg_render_compose(control->renderer, &scene);
    if (sieve)
        pg_sieve_unlock(sieve);
    pg_player_unlock(player);
    return pg_render_draw(control->renderer, error);
}

uint8_t *pg_frame_read(pg_size size) {
    uint8_t *rgb = pg_realloc(NULL, (size_t)size.width * size.height, 3);
    pg_picture_read(size.width, size.height, rgb);
    return rgb;
}

pg_size pg_frame_size(const pg_options *options, pg_size usual) {
    return options->size.width ? options->size : usual;
}
