/* That the picture survives a CUDA device that fails. These functions take the place of the library's. */
#include "support/check.h"
#include "support/easel.h"

static struct {
    int calls_left; /* before every call fails */
    int open;
} device;

static bool works(pg_error *error) {
    return device.calls_left-- > 0 || pg_fail(error, "the device is lost");
}

pg_heat_cuda *pg_heat_cuda_create(int32_t gpu, pg_mirrored *mirror, pg_error *error) {
    (void)gpu, (void)mirror;
    if (!works(error))
        return NULL;
    device.open++;
    return (pg_heat_cuda *)&device;
}

void pg_heat_cuda_destroy(pg_heat_cuda *cuda) {
    device.open -= cuda != NULL;
}

bool pg_heat_cuda_share(pg_heat_cuda *cuda, uint32_t texture, pg_error *error) {
    (void)cuda, (void)texture;
    return works(error);
}

bool pg_heat_cuda_run(pg_heat_cuda *cuda, const pg_heat_work *work, pg_texel *texels, pg_error *error) {
    (void)cuda, (void)work;
    for (uint32_t at = 0; at < PG_MAP_COLUMNS * PG_HEAT_ROWS; at++)
        texels[at] = (pg_texel){1, 1}; /* a failed copy may leave anything */
    return works(error);
}

bool pg_heat_cuda_release_mirror(pg_heat_cuda *cuda, pg_error *error) {
    (void)cuda;
    return works(error);
}

static void test_the_cpu_makes_the_very_frame_that_failed(void **state) {
    (void)state;
    for (int round = 0; round < 12; round++) {
        device.calls_left = round / 2;
        easel *self = easel_open(640, 360, (pg_render_desc){.cuda = true, .no_interop = round % 2});
        uint64_t seed = 4;
        do {
            easel_play_tick(self, &seed);
            easel_draw(self);
        } while (pg_render_describe(self->renderer).cuda && device.calls_left > -8);
        const pg_render_info info = pg_render_describe(self->renderer);
        assert_false(info.cuda || info.interop);
        assert_string_equal(info.why_not, "the device is lost");
        assert_int_equal(device.open, 0);
        easel_assert_fresh(self);
        easel_close(self);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_cpu_makes_the_very_frame_that_failed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
