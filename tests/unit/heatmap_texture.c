/* The host's side of the CUDA heat path, with a pretended device that knows only what it was sent. These
 * functions take the place of the library's. */
#include <limits.h>
#include <string.h>

#include "src/render/heat_cpu.h"
#include "support/check.h"
#include "support/render_fixture.h"

struct pg_heat_cuda {
    pg_heat_staging *staging;
    const pg_model_copy *model;
    pg_mirrored counters[PG_PAGES * PG_PAGE_KEYS];
    float normals[PG_KEY_FRAME_LENGTHS];
    uint16_t column_of[PG_PORTS + 1];
    pg_heat_cpu kernels;
};

static int calls_left; /* before every call fails */
static int devices_open;
static uint32_t pages_sent;

static bool works(pg_error *error) {
    return calls_left-- > 0 || pg_fail(error, "the device is lost");
}

pg_heat_cuda *pg_heat_cuda_create(int32_t gpu, pg_heat_staging *staging, pg_error *error) {
    (void)gpu;
    if (!works(error))
        return NULL;
    pg_heat_cuda *cuda = pg_alloc(1, sizeof *cuda);
    cuda->staging = staging;
    devices_open++;
    return cuda;
}

void pg_heat_cuda_destroy(pg_heat_cuda *cuda) {
    devices_open -= cuda != NULL;
    free(cuda);
}

bool pg_heat_cuda_share(pg_heat_cuda *cuda, uint32_t texture, pg_error *error) {
    (void)cuda, (void)texture;
    return works(error);
}

bool pg_heat_cuda_wait(pg_heat_cuda *cuda, pg_error *error) {
    (void)cuda;
    return works(error);
}

bool pg_heat_cuda_pin(pg_heat_cuda *cuda, const pg_model_copy *model, pg_error *error) {
    cuda->model = model;
    return works(error);
}

bool pg_heat_cuda_begin(pg_heat_cuda *cuda, pg_measure table, uint32_t page_count, pg_error *error) {
    const pg_mirrored *from =
        table == PG_MEASURE_TOTAL ? (const void *)cuda->model->totals : (const void *)cuda->model->ewmas;
    for (uint32_t at = 0; at < page_count; at++) {
        const uint32_t key = cuda->staging->pages[at] * PG_PAGE_KEYS;
        memcpy(cuda->counters + key, from + key, PG_PAGE_KEYS * sizeof *from);
    }
    pages_sent += page_count;
    return works(error);
}

bool pg_heat_cuda_send_normals(pg_heat_cuda *cuda, const float *normals, uint32_t first_key,
                               pg_error *error) {
    memcpy(cuda->normals + first_key, normals + first_key, PG_PORTS * sizeof(float));
    return works(error);
}

bool pg_heat_cuda_send_columns(pg_heat_cuda *cuda, const uint16_t column_of[PG_PORTS + 1], pg_error *error) {
    memcpy(cuda->column_of, column_of, sizeof cuda->column_of);
    return works(error);
}

bool pg_heat_cuda_judge(pg_heat_cuda *cuda, const pg_unusual_job *job, pg_error *error) {
    pg_heat_cpu_judge(&cuda->kernels, job, &cuda->counters->ewma, cuda->normals, cuda->staging);
    return works(error);
}

bool pg_heat_cuda_make_rows(pg_heat_cuda *cuda, const pg_waterfall_job *job, pg_error *error) {
    pg_heat_cpu_make_rows(&cuda->kernels, job, cuda->column_of, cuda->staging);
    return works(error);
}

bool pg_heat_cuda_run(pg_heat_cuda *cuda, const pg_heat_request *request, pg_texel *texels, pg_error *error) {
    pg_heat_cpu_run(&cuda->kernels, request, cuda->counters, texels);
    if (works(error))
        return true;
    for (uint32_t at = 0; at < PG_HEAT_COLUMNS * PG_HEAT_ROWS; at++)
        texels[at] = (pg_texel){1, 1}; /* a failed copy may leave anything */
    return false;
}

static void test_the_cpu_makes_the_very_frame_that_failed(void **state) {
    (void)state;
    static const pg_view_id views[] = {PG_VIEW_OVERVIEW, PG_VIEW_WATERFALL, PG_VIEW_UNUSUAL};
    for (int round = 0; round < 36; round++) {
        calls_left = round / 3;
        render_fixture *self =
            fixture_open(640, 360, (pg_render_desc){.cuda = true, .no_interop = round % 2});
        self->view.id = views[round % 3];
        uint64_t seed = 4;
        do {
            fixture_play_tick(self, &seed);
            fixture_draw(self);
        } while (pg_render_describe(self->renderer).cuda && calls_left > -8);
        const pg_render_info info = pg_render_describe(self->renderer);
        assert_false(info.cuda || info.interop);
        assert_string_equal(info.why_not, "the device is lost");
        assert_int_equal(devices_open, 0);
        fixture_assert_fresh(self);
        fixture_close(self);
    }
}

static void test_the_device_has_every_counter_that_it_reads(void **state) {
    (void)state;
    calls_left = INT_MAX;
    render_fixture *self = fixture_open(640, 360, (pg_render_desc){.cuda = true, .no_interop = true});
    uint64_t seed = 6;
    for (uint32_t round = 0; round < 90; round++) {
        const uint64_t bits = pg_random(&seed);
        if (round == 60) { /* as after a seek */
            pg_model_destroy(self->model);
            self->model = pg_model_create(0);
        }
        if (round < 20) /* the longest length rises, past counters that an earlier measure left */
            fixture_count(self, pg_key_frame_length(round * 50), 1);
        else
            fixture_play_tick(self, &seed);
        if (bits % 3 == 0)
            fixture_learn_normals(self, &seed);
        self->view = (pg_view){.id = (bits >> 8) % PG_VIEWS,
                               .sides = (bits >> 16) % 3,
                               .transports = (bits >> 24) % 4,
                               .bins = (bits >> 32) % 3,
                               .measure = bits >> 40 & 1,
                               .udp_lengths = bits >> 41 & 1};
        if (bits >> 43 & 1)
            pg_view_move_cursor(&self->view, 0, 0);
        pg_view_zoom(&self->view, bits >> 42 & 1 ? 64 : 1);
        fixture_draw(self);
        fixture_assert_fresh(self);
    }
    assert_true(pg_render_describe(self->renderer).cuda);
    fixture_close(self);
}

static void test_the_device_is_sent_only_what_is_shown_and_has_changed(void **state) {
    (void)state;
    calls_left = INT_MAX;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){.cuda = true});
    const pg_decoded packet = {
        .transport = PG_TRANSPORT_TCP, .has_ports = true, .port = {40000, 22, 22}, .detail = PG_ABSENT};
#define COUNT(key) fixture_count(self, key, 1)
    PG_FOR_EACH_KEY(&packet, 99, COUNT);
    pages_sent = 0;
    fixture_draw(self);
    assert_int_equal(
        pages_sent,
        4); /* the service, the destination, the length, and the last, shared with protocol classes */
    fixture_draw(self);
    assert_int_equal(pages_sent, 4);
    fixture_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_cpu_makes_the_very_frame_that_failed),
        cmocka_unit_test(test_the_device_has_every_counter_that_it_reads),
        cmocka_unit_test(test_the_device_is_sent_only_what_is_shown_and_has_changed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
