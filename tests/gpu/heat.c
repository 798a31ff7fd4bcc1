/* Interop, CUDA through the host and the CPU draw the same picture. */
#include <string.h>

#include "support/check.h"
#include "support/render_fixture.h"

enum { WIDTH = 1280, HEIGHT = 720, BYTES = WIDTH * HEIGHT * 3, FRAMES = 6 };

/* Sets up one of the frames, given those before it. */
typedef void frame_setup(render_fixture *self, uint32_t frame, uint64_t *seed);

/* Each frame has new counts and other choices, so that the device's counters are both patched and replaced.
 */
static void maps_and_bars(render_fixture *self, uint32_t frame, uint64_t *seed) {
    fixture_play_tick(self, seed);
    self->view = (pg_view){.layout = frame % PG_LAYOUTS,
                           .bins = frame % 3,
                           .sides = frame % (PG_SHOW_BOTH + 1),
                           .measure = frame > 3,
                           .unit = frame % 2};
}

/* From a few subnets to a flood that fills every row, with a port map between, which uses the same texels. */
static void addresses(render_fixture *self, uint32_t frame, uint64_t *seed) {
    fixture_play_tick(self, seed);
    for (uint32_t packet = 0; frame >= 3 && packet < 20000; packet++)
        fixture_send(self, (uint32_t)pg_random(seed), 0x0a000000 | (uint32_t)pg_random(seed) >> 8,
                     1 + packet % 50);
    self->view = (pg_view){.id = frame == 2 ? PG_VIEW_PORTS : PG_VIEW_ADDRESSES,
                           .sides = PG_SHOW_BOTH,
                           .measure = frame == 4,
                           .unit = frame % 2};
    pg_view_zoom(&self->view, frame == 5 ? 6 : 1);
}

static void unusual(render_fixture *self, uint32_t frame, uint64_t *seed) {
    fixture_play_tick(self, seed);
    if (frame % 2)
        fixture_learn_normals(self, seed);
    self->data->alerts.status.learning = frame == 3;
    self->view = (pg_view){.id = PG_VIEW_UNUSUAL,
                           .layout = frame % PG_LAYOUTS,
                           .sides = frame % (PG_SHOW_BOTH + 1),
                           .transports = frame % 4};
}

static void sparse_waterfall(render_fixture *self, uint32_t frame, uint64_t *seed) {
    for (uint32_t tick = 0; tick < 70; tick++)
        fixture_play_tick(self, seed);
    self->view = (pg_view){.id = PG_VIEW_WATERFALL, .sides = frame % (PG_SHOW_BOTH + 1), .unit = frame == 5};
}

/* Every port is busy: a row takes several batches, and from the fourth frame on history has merged ports. */
static void dense_waterfall(render_fixture *self, uint32_t frame, uint64_t *seed) {
    pg_counter_update *entries = pg_alloc(PG_KEY_FRAME_LENGTHS + 1, sizeof *entries);
    entries[PG_KEY_FRAME_LENGTHS] = (pg_counter_update){PG_KEY_PROTO_CLASSES, {1, 100}};
    if (frame == 3)
        pg_model_set_cap(self->model, 4 << 20);
    for (uint32_t tick = 400 + 2 * frame; tick < 402 + 2 * frame; tick++) {
        for (uint32_t key = 0; key < PG_KEY_FRAME_LENGTHS; key++) {
            const uint64_t packets = 1 + pg_random(seed) % (UINT64_C(2) << (key / 1000 + tick) % 20);
            entries[key] = (pg_counter_update){key, {packets, packets * 700}};
        }
        pg_model_add(self->model, tick, (pg_delta){entries, PG_KEY_FRAME_LENGTHS + 1});
    }
    free(entries);
    pg_model_advance(self->model, (402 + 2 * frame) * PG_TICK);
    self->view = (pg_view){.id = PG_VIEW_WATERFALL, .sides = frame == 2 ? PG_SHOW_SERVICE : PG_SHOW_BOTH};
    pg_view_zoom(&self->view, frame == 1 || frame == 5 ? 7 : 1);
}

/* Both kinds of length on each axis, with the ports' waterfall between, which uses the same rows. */
static void sparse_lengths(render_fixture *self, uint32_t frame, uint64_t *seed) {
    for (uint32_t tick = 0; tick < 70; tick++) {
        fixture_count(self, PG_KEY_LONG_FRAMES, 1 + tick);
        fixture_play_tick(self, seed);
    }
    self->view = (pg_view){.id = frame == 2 ? PG_VIEW_WATERFALL : PG_VIEW_LENGTHS,
                           .bins = frame % 3,
                           .udp_lengths = frame % 2,
                           .unit = frame == 4};
    pg_view_zoom(&self->view, frame == 4 ? 5 : 1);
}

/* Every length is busy, and from the third frame on history has merged them. */
static void dense_lengths(render_fixture *self, uint32_t frame, uint64_t *seed) {
    enum { KEYS = PG_KEY_PROTO_CLASSES + 1 - PG_KEY_FRAME_LENGTHS };
    pg_counter_update *entries = pg_alloc(KEYS, sizeof *entries);
    if (frame == 2)
        pg_model_set_cap(self->model, 2 << 20);
    for (uint32_t tick = 400 + 4 * frame; tick < 404 + 4 * frame; tick++) {
        for (uint32_t at = 0; at < KEYS; at++) {
            const uint64_t packets = 1 + pg_random(seed) % (UINT64_C(2) << (at / 100 + tick) % 20);
            entries[at] = (pg_counter_update){PG_KEY_FRAME_LENGTHS + at, {packets, packets * 700}};
        }
        pg_model_add(self->model, tick, (pg_delta){entries, KEYS});
    }
    free(entries);
    pg_model_advance(self->model, (404 + 4 * frame) * PG_TICK);
    self->view = (pg_view){.id = PG_VIEW_LENGTHS, .bins = frame % 3, .udp_lengths = frame % 2};
    pg_view_zoom(&self->view, frame == 5 ? 40 : 1);
}

static uint8_t *draw_frames(pg_render_desc desc, frame_setup *setup) {
    render_fixture *self = fixture_open(WIDTH, HEIGHT, desc);
    const pg_render_info info = pg_render_describe(self->renderer);
    assert_int_equal(info.cuda, desc.cuda);
    if (desc.cuda && !desc.no_interop && !info.interop) {
        fixture_close(self);
        skip_because(info.why_not);
    }
    pg_error error;
    assert_ok(pg_render_check(self->renderer, &error), error);
    uint8_t *frames = pg_alloc(FRAMES, BYTES);
    uint64_t seed = 3;
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        setup(self, frame, &seed);
        fixture_draw(self);
        memcpy(frames + frame * BYTES, self->rgb, BYTES);
    }
    assert_int_equal(pg_render_describe(self->renderer).cuda, desc.cuda);
    assert_int_equal(pg_model_gave_up_detail(self->model),
                     setup == dense_waterfall || setup == dense_lengths);
    fixture_close(self);
    return frames;
}

static void compare_with_cpu(pg_render_desc desc) {
    static frame_setup *const setups[] = {maps_and_bars,   addresses,      unusual,      sparse_waterfall,
                                          dense_waterfall, sparse_lengths, dense_lengths};
    require_gpu();
    for (size_t which = 0; which < PG_COUNT(setups); which++) {
        uint8_t *seen = draw_frames(desc, setups[which]),
                *expected = draw_frames((pg_render_desc){0}, setups[which]);
        /* A logarithm's last bit may move a colour by one step. */
        for (uint32_t at = 0; at < FRAMES * BYTES; at++)
            if (abs(seen[at] - expected[at]) > 2)
                fail_msg("case %zu, frame %u, differs at %u, %u", which, at / BYTES, at / 3 % WIDTH,
                         at % BYTES / 3 / WIDTH);
        free(seen);
        free(expected);
    }
}

static void test_interop_draws_what_the_cpu_does(void **state) {
    (void)state;
    compare_with_cpu((pg_render_desc){.cuda = true});
}

static void test_the_host_path_draws_what_the_cpu_does(void **state) {
    (void)state;
    compare_with_cpu((pg_render_desc){.cuda = true, .no_interop = true});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_interop_draws_what_the_cpu_does),
                                       cmocka_unit_test(test_the_host_path_draws_what_the_cpu_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
