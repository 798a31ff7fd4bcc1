/* Interop, CUDA through the host and the CPU draw the same picture. */
#include <string.h>

#include "support/check.h"
#include "support/render_fixture.h"

enum { WIDTH = 1280, HEIGHT = 720, BYTES = WIDTH * HEIGHT * 3, FRAMES = 6 };

/* Each frame has new counts and other choices, so that the device's mirror is both patched and replaced. */
static uint8_t *draw_frames(pg_render_desc desc) {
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
        fixture_play_tick(self, &seed);
        self->view = (pg_view){.layout = frame % PG_LAYOUTS,
                               .bins = frame % 3,
                               .sides = frame / 2,
                               .measure = frame > 3,
                               .unit = frame % 2};
        fixture_draw(self);
        memcpy(frames + frame * BYTES, self->rgb, BYTES);
    }
    assert_int_equal(pg_render_describe(self->renderer).cuda, desc.cuda);
    fixture_close(self);
    return frames;
}

static void compare_with_cpu(pg_render_desc desc) {
    require_gpu();
    uint8_t *seen = draw_frames(desc), *expected = draw_frames((pg_render_desc){0});
    uint32_t different = 0;
    for (uint32_t at = 0; at < FRAMES * BYTES; at++)
        different +=
            abs(seen[at] - expected[at]) > 2; /* a logarithm's last bit may move a colour by one step */
    free(seen);
    free(expected);
    assert_int_equal(different, 0);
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
