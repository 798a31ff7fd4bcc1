/* That the lengths view is true to its counts. */
#include "src/render/direction_panels.h"
#include "support/check.h"
#include "support/composed_frame.h"
#include "support/render_fixture.h"

enum { TICKS = 320 };

static const pg_hit *chart_of(const render_fixture *self, bool over_time) {
    const pg_hit *hit = self->renderer->frame.hits;
    while (hit->chart != PG_CHART_LENGTHS || (hit->columns > 0) != over_time)
        hit++;
    return hit;
}

/* Of UDP in IPv4 on Ethernet. */
static void count_frames(render_fixture *self, uint32_t length, pg_direction direction, bool split,
                         uint64_t packets) {
    const pg_decoded packet = {.network = PG_NETWORK_IPV4,
                               .transport = PG_TRANSPORT_UDP,
                               .vlan = PG_ABSENT,
                               .detail = PG_MIN(length - 34, 65535u),
                               .direction = direction,
                               .length_by_direction = split};
#define COUNT(key)                                                  \
    pg_model_add(self->model, pg_model_time(self->model) / PG_TICK, \
                 (pg_delta){&(pg_counter_update){key, {packets, packets * length}}, 1})
    PG_FOR_EACH_KEY(&packet, length, COUNT);
#undef COUNT
}

/* A call of 100 pps throughout, a transfer of 1 kpps in the first quarter, and a flood of 100 kpps in the
 * last. */
static render_fixture *three_stripes(void) {
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    for (int64_t tick = 0; tick < TICKS; tick++) {
        count_frames(self, 214, PG_DIRECTION_OUT, true, 10);
        if (tick < TICKS / 4)
            count_frames(self, 1514, PG_DIRECTION_IN, true, 100);
        if (tick >= TICKS * 3 / 4)
            count_frames(self, 90, PG_DIRECTION_IN, true, 10000);
        pg_model_advance(self->model, (tick + 1) * PG_TICK);
    }
    return self;
}

/* Where a length below 1,536 starts, as docs/views.md describes the axes. */
static float place_of(pg_bins bins, uint32_t length) {
    if (bins != PG_BINS_WIRESHARK)
        return 0.8f * (float)length / 1536;
    uint32_t range = 1, start = 20;
    for (; length >= 2 * start; start *= 2)
        range++;
    return ((float)range + (float)(length - start) / (float)start) / 10;
}

static float x_of_dot(const pg_hit *hit, float place) {
    const float column = floorf((place - hit->viewport.x) / hit->viewport.w * (float)hit->columns + 1e-3f);
    return hit->rect.x + hit->rect.w * (column + 0.5f) / (float)hit->columns;
}

/* On a scale from 10 pps to 100 kpps. */
static pg_color color_of(float rate) {
    const pg_palette *palette = pg_palette_of(PG_THEME_DARK);
    return rate > 0 ? pg_ramp_color(palette, PG_RAMP_HEAT, 0.125f + 0.875f * log10f(rate / 10) / 4)
                    : palette->well;
}

static void assert_stripe(const render_fixture *self, uint32_t frame_length, float first, float last) {
    const uint32_t length = frame_length - (self->view.udp_lengths ? 34 : 0);
    const pg_hit *hit = chart_of(self, true);
    const float x = x_of_dot(hit, place_of(self->view.bins, length)), dot = hit->rect.w / (float)hit->columns,
                top = hit->rect.y + hit->rect.h * 0.12f, bottom = hit->rect.y + hit->rect.h * 0.88f;
    assert_in_range(color_distance(fixture_pixel(self, x, bottom), color_of(first)), 0, 3);
    assert_in_range(color_distance(fixture_pixel(self, x, top), color_of(last)), 0, 3);
    for (int side = -1; side <= 1; side += 2)
        assert_int_equal(fixture_pixel(self, x + (float)side * dot, first > 0 ? bottom : top), color_of(0));
    const pg_pick pick = pg_render_pick(self->renderer, x, top);
    assert_int_equal(pick.kind, self->view.udp_lengths ? PG_PICK_UDP_LENGTHS : PG_PICK_FRAME_LENGTHS);
    assert_in_range(length, pick.first, pick.last);
    assert_int_equal(pg_render_pick(self->renderer, x - dot, top).last + 1, pick.first);
    assert_int_equal(pg_render_pick(self->renderer, x + dot, top).first - 1, pick.last);
}

static void test_a_call_a_transfer_and_a_flood_are_three_stripes(void **state) {
    (void)state;
    render_fixture *self = three_stripes();
    for (uint32_t round = 0; round < 8; round++) {
        self->data->status.ended = round >= 4;
        self->view = (pg_view){.id = PG_VIEW_LENGTHS,
                               .udp_lengths = round & 1,
                               .bins = round & 2 ? PG_BINS_EXACT : PG_BINS_WIRESHARK};
        fixture_draw(self);
        assert_true(draw_list_shows(self->renderer->frame.draw_list, "100 kpps10100"));
        assert_stripe(self, 214, 100, 100);
        assert_stripe(self, 1514, 1000, 0);
        assert_stripe(self, 90, 0, 100000);
    }
    fixture_assert_fresh(self);
    fixture_close(self);
}

static void test_zoomed_in_a_length_is_as_wide_as_its_bar(void **state) {
    (void)state;
    render_fixture *self = three_stripes();
    for (uint32_t udp = 0; udp < 2; udp++) {
        const uint32_t length = udp ? 180 : 214;
        self->view = (pg_view){.id = PG_VIEW_LENGTHS, .bins = PG_BINS_EXACT, .udp_lengths = udp};
        self->view.zoom[PG_VIEW_LENGTHS] =
            (pg_zoom){192, place_of(PG_BINS_EXACT, length), 0.5f}; /* ten lengths */
        fixture_draw(self);
        const pg_rect plot = chart_of(self, true)->rect;
        for (uint32_t tenth = 0; tenth < 10; tenth++) {
            const float x = plot.x + plot.w * ((float)tenth + 0.5f) / 10, y = pg_centre(plot).y;
            assert_int_equal(fixture_pixel(self, x, y) != color_of(0), tenth == 5);
            assert_int_equal(pg_render_pick(self->renderer, x, y).first, length - 5 + tenth);
            assert_int_equal(pg_render_pick(self->renderer, x, y).last, length - 5 + tenth);
        }
    }
    fixture_close(self);
}

static void test_the_longest_frames_light_the_last_dot(void **state) {
    (void)state;
    render_fixture *self = three_stripes();
    for (int64_t tick = TICKS; tick < TICKS + 80; tick++) {
        count_frames(self, 200000, PG_DIRECTION_IN, true, 1000);
        pg_model_advance(self->model, (tick + 1) * PG_TICK);
    }
    self->view.id = PG_VIEW_LENGTHS;
    fixture_draw(self);
    const pg_rect plot = chart_of(self, true)->rect;
    assert_in_range(color_distance(fixture_pixel(self, pg_right(plot) - 3, plot.y + 9), color_of(10000)), 0,
                    3);
    assert_int_equal(fixture_pixel(self, pg_right(plot) - 3, pg_centre(plot).y), color_of(0));
    assert_int_equal(pg_render_pick(self->renderer, pg_right(plot) - 3, plot.y + 9).last, PG_LONGEST_FRAME);
    fixture_close(self);
}

/* Of the width of a range's bar, just under the top of the plot. */
static float share_of(const render_fixture *self, uint32_t range, pg_band band) {
    const pg_frame *frame = &self->renderer->frame;
    const pg_rect plot = chart_of(self, false)->rect;
    int32_t wide = 0, colored = 0;
    for (uint32_t x = 0; (float)x < plot.w / 10; x++) {
        const pg_color color =
            fixture_pixel(self, plot.x + plot.w * (float)range / 10 + (float)x, plot.y + 4);
        wide += color_distance(color, frame->palette->card) > 40;
        colored += color_distance(color, pg_band_color(frame, band)) < 12;
    }
    assert_true((float)wide > plot.w / 10 * 0.8f);
    return (float)colored / (float)wide;
}

static void test_a_bars_width_is_shared_by_direction(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    count_frames(self, 700, PG_DIRECTION_IN, true, 600);
    count_frames(self, 1200, PG_DIRECTION_OUT, true, 300);
    count_frames(self, 1200, PG_DIRECTION_LOCAL, true, 100);
    count_frames(self, 60, PG_DIRECTION_OUT, true, 1000);
    self->view = (pg_view){.id = PG_VIEW_LENGTHS, .measure = PG_MEASURE_TOTAL};
    fixture_draw(self);
    assert_float_equal(share_of(self, 6, PG_BAND_IN), 0.6f, 0.03f);
    assert_float_equal(share_of(self, 6, PG_BAND_OUT), 0.3f, 0.03f);
    assert_float_equal(share_of(self, 6, PG_BAND_LOCAL), 0.1f, 0.03f);
    assert_float_equal(share_of(self, 2, PG_BAND_OUT), 1, 0.03f);
    self->view.unit = PG_UNIT_BITS;
    fixture_draw(self);
    assert_float_equal(share_of(self, 6, PG_BAND_IN), 420.0f / 900, 0.03f);
    assert_float_equal(share_of(self, 6, PG_BAND_OUT), 360.0f / 900, 0.03f);
    fixture_close(self);
}

static void test_bars_are_whole_while_the_split_lacks_their_packets(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    count_frames(self, 60, PG_DIRECTION_IN, false, 400);
    for (int64_t tick = 600; tick < 700; tick++) {
        pg_model_advance(self->model, tick * PG_TICK);
        count_frames(self, 60, PG_DIRECTION_OUT, true, 1 + (tick < 602) * 250);
    }
    self->view = (pg_view){.id = PG_VIEW_LENGTHS, .measure = PG_MEASURE_TOTAL};
    fixture_draw(self);
    assert_true(share_of(self, 2, PG_BAND_OUT) == 0);
    assert_false(draw_list_shows(self->renderer->frame.draw_list, "by direction"));
    self->view.measure = PG_MEASURE_RATE; /* from which those have faded */
    fixture_draw(self);
    assert_true(draw_list_shows(self->renderer->frame.draw_list, "by direction"));
    fixture_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_call_a_transfer_and_a_flood_are_three_stripes),
        cmocka_unit_test(test_zoomed_in_a_length_is_as_wide_as_its_bar),
        cmocka_unit_test(test_the_longest_frames_light_the_last_dot),
        cmocka_unit_test(test_a_bars_width_is_shared_by_direction),
        cmocka_unit_test(test_bars_are_whole_while_the_split_lacks_their_packets)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
