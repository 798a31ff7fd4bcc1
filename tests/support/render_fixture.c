#include "render_fixture.h"

#include <string.h>

#include "check.h"

render_fixture *fixture_open(uint32_t width, uint32_t height, pg_render_desc desc) {
    pg_error error;
    pg_offscreen *offscreen = pg_offscreen_create(width, height, &error);
    if (!offscreen)
        skip_because(error.text);
    pg_renderer *renderer = pg_render_create(&desc, &error);
    assert_ok(renderer, error);
    render_fixture *self = pg_alloc(1, sizeof *self);
    *self =
        (render_fixture){.offscreen = offscreen, .renderer = renderer, .rgb = pg_alloc(width * height, 3)};
    self->scene =
        (pg_scene){.model = pg_model_create(0), .view = &self->view, .width = width, .height = height};
    return self;
}

void fixture_close(render_fixture *self) {
    pg_render_destroy(self->renderer);
    pg_offscreen_destroy(self->offscreen);
    pg_model_destroy(self->scene.model);
    free(self->rgb);
    free(self);
}

void fixture_count(render_fixture *self, uint32_t key, uint64_t packets) {
    pg_model_add(self->scene.model, pg_model_time(self->scene.model) / PG_TICK,
                 (pg_delta){&(pg_counter_update){key, {packets, packets * 100}}, 1});
}

void fixture_play_tick(render_fixture *self, uint64_t *seed) {
    for (uint32_t flow = 0; flow < 60; flow++) {
        const uint32_t port = pg_random(seed) % (flow % 2 ? 1024 : PG_PORTS),
                       length = pg_random(seed) % (flow % 9 ? 1500 : 65536);
        const pg_decoded packet = {.network = PG_NETWORK_IPV4,
                                   .transport = flow % 3,
                                   .has_ports = true,
                                   .port = {65535 - port, port},
                                   .detail = length % 256};
        const uint64_t packets = UINT64_C(1) << pg_random(seed) % 20;
#define COUNT(key) fixture_count(self, key, packets)
        PG_FOR_EACH_KEY(&packet, length, COUNT);
    }
    pg_model_advance(self->scene.model, pg_model_time(self->scene.model) + PG_TICK);
}

void fixture_compose(render_fixture *self) {
    pg_render_compose(self->renderer, &self->scene);
}

void fixture_draw(render_fixture *self) {
    pg_error error;
    fixture_compose(self);
    assert_ok(pg_render_draw(self->renderer, &error), error);
    pg_picture_read(self->scene.width, self->scene.height, self->rgb);
}

void fixture_assert_fresh(render_fixture *self) {
    const size_t size = (size_t)self->scene.width * self->scene.height * 3;
    uint8_t *first = pg_copy(self->rgb, size);
    pg_error error;
    pg_render_destroy(self->renderer);
    self->renderer = pg_render_create(&(pg_render_desc){0}, &error);
    assert_ok(self->renderer, error);
    fixture_draw(self);
    assert_true(memcmp(first, self->rgb, size) == 0);
    free(first);
}

pg_color fixture_pixel(const render_fixture *self, float x, float y) {
    const uint8_t *pixel = self->rgb + 3 * ((uint32_t)y * self->scene.width + (uint32_t)x);
    return (uint32_t)pixel[0] << 24 | pixel[1] << 16 | pixel[2] << 8 | 0xff;
}

void fixture_assert_clear_text(const pg_draw_list *draw_list) {
    const pg_written *end = draw_list->written + draw_list->written_count;
    assert_true(draw_list->written_count > 10);
    for (const pg_written *one = draw_list->written; one < end; one++) {
        const pg_rect rect = pg_inset(one->rect, 0.5f, 0.5f),
                      inside = pg_keep_inside(rect, draw_list->bounds);
        if (inside.x != rect.x || inside.y != rect.y)
            fail_msg("\"%s\" leaves the window", one->text);
        for (const pg_written *other = one + 1; other < end; other++)
            if (one->layer == other->layer && pg_overlap(rect, other->rect))
                fail_msg("\"%s\" overlaps \"%s\" at %g, %g of %g", one->text, other->text, rect.x, rect.y,
                         draw_list->bounds.w);
    }
}
