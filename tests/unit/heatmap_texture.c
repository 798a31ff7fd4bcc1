/* The host's side of the CUDA heat path, with a pretended device. These functions take the place of the
 * library's. */
#include <limits.h>
#include <string.h>

#include "support/check.h"
#include "support/render_fixture.h"

static struct {
    int calls_left; /* before every call fails */
    int open;
    const pg_mirrored *host;
    pg_mirrored mirror[PG_HEAT_KEYS]; /* knows only what it was sent */
    pg_heat_work work;                /* the last */
    uint32_t keys_sent;               /* with it */
} device;

static bool works(pg_error *error) {
    return device.calls_left-- > 0 || pg_fail(error, "the device is lost");
}

pg_heat_cuda *pg_heat_cuda_create(int32_t gpu, pg_mirrored *mirror, pg_error *error) {
    (void)gpu;
    if (!works(error))
        return NULL;
    device.open++;
    device.host = mirror;
    memset(device.mirror, 0xff, sizeof device.mirror);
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
    (void)cuda;
    device.work = *work;
    device.keys_sent = 0;
    for (const pg_key_range *range = work->changed; range < work->changed + work->changed_count; range++) {
        memcpy(device.mirror + range->first, device.host + range->first, range->count * sizeof(pg_mirrored));
        device.keys_sent += range->count;
    }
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
        render_fixture *self =
            fixture_open(640, 360, (pg_render_desc){.cuda = true, .no_interop = round % 2});
        uint64_t seed = 4;
        do {
            fixture_play_tick(self, &seed);
            fixture_draw(self);
        } while (pg_render_describe(self->renderer).cuda && device.calls_left > -8);
        const pg_render_info info = pg_render_describe(self->renderer);
        assert_false(info.cuda || info.interop);
        assert_string_equal(info.why_not, "the device is lost");
        assert_int_equal(device.open, 0);
        fixture_assert_fresh(self);
        fixture_close(self);
    }
}

static void assert_device_has(const render_fixture *self, uint32_t first, uint32_t count) {
    const pg_mirrored *cells = self->view.measure == PG_MEASURE_TOTAL
                                   ? (const void *)pg_model_totals(self->scene.model)
                                   : (const void *)pg_model_ewmas(self->scene.model);
    assert_true(memcmp(device.mirror + first, cells + first, count * sizeof *cells) == 0);
}

static void test_the_device_has_every_cell_that_it_reads(void **state) {
    (void)state;
    device.calls_left = INT_MAX;
    render_fixture *self = fixture_open(320, 180, (pg_render_desc){.cuda = true});
    uint64_t seed = 6;
    for (uint32_t round = 0; round < 120; round++) {
        const uint64_t bits = pg_random(&seed);
        if (round < 40) /* the longest length rises, past cells that an earlier measure left */
            fixture_count(self, pg_key_frame_length(round * 50), 1);
        else
            fixture_play_tick(self, &seed);
        if (bits % 3 == 0)
            self->view = (pg_view){.id = (bits >> 8) % 3,
                                   .sides = (bits >> 16) % 3,
                                   .transports = (bits >> 24) % 4,
                                   .bins = (bits >> 32) % 3,
                                   .measure = bits >> 40 & 1,
                                   .udp_lengths = bits >> 41 & 1};
        pg_view_zoom(&self->view, bits >> 42 & 1 ? 8 : 0.125f);
        device.work.job = (pg_heat_job){0};
        fixture_draw(self);
        const pg_heat_job *job = &device.work.job;
        for (uint32_t key = 0; key < PG_KEY_FRAME_LENGTHS; key += PG_PORTS)
            if (job->transports >> pg_key_transport(key) & job->sides >> pg_key_side(key) & 1)
                assert_device_has(self, key, PG_PORTS);
        for (uint32_t bar = 0; bar < job->bar_count; bar++)
            assert_device_has(self, device.work.bars[bar].key, device.work.bars[bar].count);
    }
    fixture_close(self);
}

static void test_the_device_is_not_sent_what_never_had_traffic(void **state) {
    (void)state;
    device.calls_left = INT_MAX;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){.cuda = true});
    const pg_decoded packet = {
        .transport = PG_TRANSPORT_TCP, .has_ports = true, .port = {40000, 22}, .detail = PG_ABSENT};
#define COUNT(key) fixture_count(self, key, 1)
    PG_FOR_EACH_KEY(&packet, 99, COUNT);
    fixture_draw(self);
    assert_int_equal(device.keys_sent, PG_PORTS + 100); /* TCP's destination ports, and lengths 0 to 99 */
    fixture_draw(self);
    assert_int_equal(device.keys_sent, 0);
    fixture_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_cpu_makes_the_very_frame_that_failed),
                                       cmocka_unit_test(test_the_device_has_every_cell_that_it_reads),
                                       cmocka_unit_test(test_the_device_is_not_sent_what_never_had_traffic)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
