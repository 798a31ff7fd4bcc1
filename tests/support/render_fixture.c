#include "render_fixture.h"

#include <string.h>

#include "check.h"

render_fixture *fixture_open(uint32_t width, uint32_t height, pg_render_desc desc) {
    pg_error error;
    pg_offscreen *offscreen = pg_offscreen_create(width, height, 0, &error);
    if (!offscreen)
        skip_because(error.text);
    pg_renderer *renderer = pg_render_create(&desc, &error);
    assert_ok(renderer, error);
    render_fixture *self = pg_alloc(1, sizeof *self);
    *self =
        (render_fixture){.offscreen = offscreen, .renderer = renderer, .rgb = pg_alloc(width * height, 3)};
    self->model = pg_model_create(0);
    self->data = pg_frame_data_create();
    self->data->width = width;
    self->data->height = height;
    self->data->alerts.normals = self->normals = pg_alloc(PG_LEARNED_KEYS, sizeof(float));
    self->data->rules = self->rules = pg_alloc(1, sizeof *self->rules);
    pg_rules_init(self->rules, true);
    pg_address_cells_init(&self->rules->cells, &self->rules->local);
    return self;
}

void fixture_close(render_fixture *self) {
    pg_render_destroy(self->renderer);
    pg_offscreen_destroy(self->offscreen);
    pg_model_destroy(self->model);
    pg_frame_data_destroy(self->data);
    free(self->rules);
    free(self->normals);
    free(self->rgb);
    free(self);
}

void fixture_count(render_fixture *self, uint32_t key, uint64_t packets) {
    pg_model_add(self->model, pg_model_time(self->model) / PG_TICK,
                 (pg_delta){&(pg_counter_update){key, {packets, packets * 100}}, 1});
}

#define COUNT(key) fixture_count(self, key, packets)

static void set_addresses(const render_fixture *self, pg_decoded *packet, uint32_t from, uint32_t to) {
    uint8_t header[PG_IPV4_OPTIONS] = {0x45};
    for (uint32_t at = 0; at < 8; at++)
        header[PG_IPV4_ADDRESSES + at] = (uint8_t)((at < 4 ? from : to) >> (24 - at % 4 * 8));
    pg_decoded ruled = {.network = PG_NETWORK_IPV4, .addresses = PG_IPV4_ADDRESSES};
    pg_rules_apply(self->rules, header, (pg_descriptor){0}, &ruled);
    memcpy(packet->places, ruled.places, sizeof packet->places);
}

void fixture_send(render_fixture *self, uint32_t from, uint32_t to, uint64_t packets) {
    pg_decoded packet = {
        .network = PG_NETWORK_IPV4, .transport = PG_TRANSPORT_OTHER, .vlan = PG_ABSENT, .detail = PG_ABSENT};
    set_addresses(self, &packet, from, to);
    PG_FOR_EACH_KEY(&packet, 100, COUNT);
}

void fixture_play_tick(render_fixture *self, uint64_t *seed) {
    for (uint32_t flow = 0; flow < 60; flow++) {
        const uint32_t port = pg_random(seed) % (flow % 2 ? 1024 : PG_PORTS),
                       length = pg_random(seed) % (flow % 9 ? 1500 : 65536);
        pg_decoded packet = {.network = PG_NETWORK_IPV4,
                             .transport = flow % 3,
                             .has_ports = true,
                             .port = {65535 - port, port, port},
                             .vlan = PG_ABSENT,
                             .detail = length % 256};
        const uint64_t packets = UINT64_C(1) << pg_random(seed) % 20;
        const uint32_t local = flow % 20 ? 0xc0a80000 | port % 768 : 0x0a000000 | port * 251;
        set_addresses(self, &packet, local, port << 16 | length);
        PG_FOR_EACH_KEY(&packet, length, COUNT);
    }
    pg_model_advance(self->model, pg_model_time(self->model) + PG_TICK);
}

void fixture_learn_normals(render_fixture *self, uint64_t *seed) {
    for (uint32_t key = 0; key < PG_LEARNED_KEYS; key += 1 + (uint32_t)(pg_random(seed) % 40))
        self->normals[key] = ldexpf(0.01f, (int)(pg_random(seed) % 16));
    self->data->alerts.normals_version++;
}

static void read_model(const render_fixture *self, pg_frame_data *data) {
    pg_frame_data_set_view(data, &self->view);
    pg_frame_data_read_models(data, self->model, NULL);
    pg_model_copy_look_up_ports(&data->model, &data->view);
}

void fixture_compose(render_fixture *self) {
    read_model(self, self->data);
    pg_render_compose(self->renderer, self->data);
}

static void draw(pg_renderer *renderer, const pg_frame_data *data, uint8_t *rgb) {
    pg_error error;
    assert_ok(pg_render_draw(renderer, &error), error);
    pg_picture_read(data->width, data->height, rgb);
}

void fixture_draw(render_fixture *self) {
    fixture_compose(self);
    draw(self->renderer, self->data, self->rgb);
}

void fixture_assert_fresh(render_fixture *self) {
    const size_t size = (size_t)self->data->width * self->data->height * 3;
    uint8_t *fresh = pg_alloc(size, 1);
    pg_frame_data *data = pg_frame_data_create();
    data->width = self->data->width;
    data->height = self->data->height;
    data->status = self->data->status;
    data->alerts = self->data->alerts;
    data->rules = self->rules;
    read_model(self, data);
    memcpy(data->model.totals, pg_model_totals(self->model), PG_KEYS * sizeof(pg_counter));
    memcpy(data->model.ewmas, pg_model_ewmas(self->model), PG_KEYS * sizeof(pg_ewma));
    pg_error error;
    pg_renderer *renderer = pg_render_create(&(pg_render_desc){0}, &error);
    assert_ok(renderer, error);
    pg_render_compose(renderer, data);
    draw(renderer, data, fresh);
    assert_true(memcmp(fresh, self->rgb, size) == 0);
    pg_render_destroy(renderer);
    pg_frame_data_destroy(data);
    free(fresh);
}

int color_distance(pg_color a, pg_color b) {
    int most = 0;
    for (int shift = 8; shift < 32; shift += 8)
        most = PG_MAX(most, abs((int)(a >> shift & 0xff) - (int)(b >> shift & 0xff)));
    return most;
}

pg_color fixture_pixel(const render_fixture *self, float x, float y) {
    const uint8_t *pixel = self->rgb + 3 * ((uint32_t)y * self->data->width + (uint32_t)x);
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
