/* That what is drawn is true. */
#include <string.h>

#include "portglow/base/timing.h"
#include "support/check.h"
#include "support/composed_frame.h"
#include "support/render_fixture.h"

/* A frame reads a transport's ports only once it has packets. */
static void count_port(render_fixture *self, pg_transport transport, uint32_t port, uint64_t packets) {
    fixture_count(self, pg_key_proto_class(&(pg_decoded){.transport = transport, .has_ports = true}),
                  packets);
    fixture_count(self, pg_key_port(transport, PG_SIDE_SERVICE, port), packets);
}

static pg_rect chart_rect(const render_fixture *self) {
    const pg_hit *hit = self->renderer->frame.hits;
    while (!hit->zooms)
        hit++;
    return hit->rect;
}

static pg_rect text_rect(const render_fixture *self, const char *text) {
    const pg_draw_list *draw_list = self->renderer->frame.draw_list;
    for (uint32_t at = 0; at < draw_list->written_count; at++)
        if (strcmp(draw_list->written[at].text, text) == 0)
            return draw_list->written[at].rect;
    fail_msg("\"%s\" is not on the screen", text);
    abort();
}

/* A port's centre in the unit square. The Hilbert curve is walked from the top down, by its four rules. */
static pg_point reference_place(pg_layout layout, uint32_t port) {
    const uint32_t high = port >> 8, large_row = port / 64, small_row = port / 512 - 2;
    if (layout == PG_LAYOUT_ROWS)
        return (pg_point){((float)(port & 255) + 0.5f) / 256, ((float)high + 0.5f) / 256};
    if (layout == PG_LAYOUT_WELL_KNOWN)
        return port < 1024 ? (pg_point){((float)(port % 64) + 0.5f) / 64, ((float)large_row + 0.5f) * 5 / 206}
                           : (pg_point){((float)(port % 512) + 0.5f) / 512, (80.5f + (float)small_row) / 206};
    static const char xs[4][5] = {"0011", "0110", "1100", "1001"},
                      ys[4][5] = {"0110", "0011", "1001", "1100"};
    static const char next[4][5] = {"1003", "0112", "3221", "2330"};
    uint32_t x = 0, y = 0, rule = 0;
    for (int shift = 14; shift >= 0; shift -= 2) {
        const uint32_t digit = port >> shift & 3;
        x = 2 * x + xs[rule][digit] - '0';
        y = 2 * y + ys[rule][digit] - '0';
        rule = next[rule][digit] - '0';
    }
    return (pg_point){((float)x + 0.5f) / 256, ((float)y + 0.5f) / 256};
}

static void test_a_port_lights_its_cell_in_the_legends_colour(void **state) {
    (void)state;
    static const uint32_t ports[] = {1, 53, 700, 5060, 33333, 48000, 60001};
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    self->view = (pg_view){.id = PG_VIEW_PORTS, .measure = PG_MEASURE_TOTAL};
    /* More ports than get a glow are busier, so the cells below are the shader's own. */
    for (uint32_t port = 20480; port < 20480 + 64; port++)
        count_port(self, PG_TRANSPORT_TCP, port, 1000000);
    for (size_t at = 0; at < PG_COUNT(ports); at++)
        count_port(self, PG_TRANSPORT_UDP, ports[at], at % 2 ? 1000 : 1);
    for (pg_layout layout = 0; layout < PG_LAYOUTS; layout++) {
        self->view.layout = layout;
        fixture_draw(self);
        const pg_rect map = chart_rect(self), tick = text_rect(self, "1 k");
        const pg_color thousand = fixture_pixel(self, pg_centre(tick).x, tick.y - 7);
        const pg_color one = fixture_pixel(self, pg_centre(tick).x - 149, tick.y - 7);
        assert_true(color_distance(one, pg_palette_of(PG_THEME_DARK)->well) > 100);
        for (size_t at = 0; at < PG_COUNT(ports); at++) {
            const pg_point place = reference_place(layout, ports[at]);
            const float x = map.x + map.w * place.x, y = map.y + map.h * place.y;
            assert_int_equal(pg_render_pick(self->renderer, x, y).first, ports[at]);
            if (ports[at] > 1023 || layout == PG_LAYOUT_WELL_KNOWN) /* elsewhere a class's name covers them */
                assert_in_range(color_distance(fixture_pixel(self, x, y), at % 2 ? thousand : one), 0, 5);
        }
        const pg_point idle = reference_place(layout, 12345);
        assert_int_equal(fixture_pixel(self, map.x + map.w * idle.x, map.y + map.h * idle.y),
                         pg_palette_of(PG_THEME_DARK)->well);
    }
    fixture_close(self);
}

static void test_bar_heights_match_counts(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    fixture_count(self, PG_KEY_PROTO_CLASSES, 1);
    fixture_count(self, pg_key_frame_length(60), 600);
    fixture_count(self, pg_key_frame_length(79), 400);
    fixture_count(self, pg_key_frame_length(80), 100);
    fixture_count(self, pg_key_frame_length(9000), 10);
    static const float shares[2][10] = {{[2] = 1, [3] = 0.75f, [9] = 0.5f},
                                        {[2] = 1, [3] = 0.1f, [9] = 0.01f}};
    for (int linear = 0; linear < 2; linear++) {
        self->view = (pg_view){
            .id = PG_VIEW_LENGTHS, .measure = PG_MEASURE_TOTAL, .bins = PG_BINS_WIRESHARK, .linear = linear};
        fixture_draw(self);
        const pg_rect plot = chart_rect(self);
        for (int bin = 0; bin < 10; bin++) {
            const float x = plot.x + plot.w * ((float)bin + 0.3f) / 10;
            int height = 0; /* every colour of a bar has more red than the card and its grid */
            while (fixture_pixel(self, x, pg_bottom(plot) - 1 - (float)height) >> 24 > 0x40)
                height++;
            assert_in_range(abs(height - (int)lrintf(plot.h * shares[linear][bin])), 0, 1);
        }
    }
    fixture_close(self);
}

static void test_text_never_overlaps(void **state) {
    (void)state;
    static const uint32_t sizes[][2] = {{1280, 720}, {1920, 1080}, {3840, 2160}, {1080, 1920}};
    render_fixture *self = fixture_open(64, 64, (pg_render_desc){0});
    uint64_t seed = 1;
    for (int round = 0; round < 600; round++) {
        if (round % 10 == 9)
            fixture_play_tick(self, &seed);
        const uint64_t bits = pg_random(&seed);
        self->data->width = sizes[bits % 4][0];
        self->data->height = sizes[bits % 4][1];
        self->view = (pg_view){.id = round % PG_VIEWS,
                               .layout = (bits >> 4) % 3,
                               .sides = (bits >> 8) % 3,
                               .bins = (bits >> 12) % 3,
                               .unit = bits >> 16 & 1,
                               .measure = bits >> 17 & 1,
                               .timing = bits >> 18 & 1,
                               .font_scale = 0.5f * (float)(1 + (bits >> 20) % 4)};
        self->data->status.ended = bits >> 32 & 1;
        self->data->alerts.count = bits >> 33 & 3;
        for (uint32_t at = 0; at < self->data->alerts.count; at++)
            self->data->alerts.list[at] =
                (pg_alert){.kind = at, .open = at == 1, .text = "Something happened"};
        pg_view_move_cursor(&self->view, 0, 0);
        pg_view_zoom(&self->view, bits >> 24 & 1 ? 1 : (float)(1 + (bits >> 25) % 48));
        fixture_compose(self);
        fixture_assert_clear_text(self->renderer->frame.draw_list);
    }
    fixture_close(self);
}

static void test_port_classes_add_up(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    static const uint32_t flows[][3] = {{1024, 1023, 700}, {49152, 49151, 230}, {65535, 65535, 41}};
    for (size_t at = 0; at < PG_COUNT(flows); at++) {
        const pg_decoded packet = {
            .has_ports = true, .port = {flows[at][0], flows[at][1]}, .detail = PG_ABSENT};
#define COUNT(key) fixture_count(self, key, flows[at][2])
        PG_FOR_EACH_KEY(&packet, 100, COUNT);
    }
    self->view = (pg_view){.id = PG_VIEW_PROTOCOLS, .measure = PG_MEASURE_TOTAL};
    fixture_compose(self);
    assert_true(text_rect(self, "230").y > text_rect(self, "To registered").y - 3);
    assert_true(text_rect(self, "230").y < text_rect(self, "To dynamic").y - 3);
    assert_true(fabsf(text_rect(self, "41").y - text_rect(self, "To dynamic").y) < 3);
    fixture_close(self);
}

static void test_one_packet_shows_beside_a_flood_where_ports_share_pixels(void **state) {
    (void)state;
    render_fixture *self = fixture_open(640, 360, (pg_render_desc){0});
    for (uint32_t port = 0; port < 64; port++)
        count_port(self, PG_TRANSPORT_UDP, port, 1000000);
    for (uint32_t port = 20000; port < 40000; port += 1037)
        count_port(self, PG_TRANSPORT_TCP, port, 1);
    pg_model_advance(self->model, PG_SECOND);
    fixture_draw(self);
    const pg_rect map = chart_rect(self);
    assert_true(map.w < 400);
    for (uint32_t port = 20000; port < 40000; port += 1037) {
        const pg_point place = reference_place(PG_LAYOUT_WELL_KNOWN, port);
        const pg_color seen = fixture_pixel(self, map.x + map.w * place.x, map.y + map.h * place.y);
        assert_true(color_distance(seen, pg_palette_of(PG_THEME_DARK)->well) > 150);
    }
    fixture_close(self);
}

static void test_the_cursor_reaches_cells_and_rows(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    count_port(self, PG_TRANSPORT_TCP, 22, 5);
    pg_view_go_to_port(&self->view, 1000);
    pg_view_move_cursor(&self->view, 1, -1);
    assert_int_equal(self->view.cursor.first, 1000 + 1 - 64);
    pg_view_go_to_port(&self->view, 30000);
    pg_view_zoom(&self->view, 1000);
    pg_view_move_cursor(&self->view, 0, 20);
    fixture_compose(self);
    const pg_point cell = pg_centre(text_rect(self, "40240"));
    assert_int_equal(pg_render_pick(self->renderer, cell.x, cell.y).first, 30000 + 20 * 512);
    pg_render_step_cursor(self->renderer, &self->view, 1);
    assert_true(self->view.cursor.first == 22 && self->view.cursor.transports == PG_SHOW_TCP);
    pg_render_step_cursor(self->renderer, &self->view, 1);
    assert_int_equal(self->view.cursor.kind, PG_PICK_TRANSPORT);
    fixture_close(self);
}

/* The mirror and the waterfall are kept between frames, and must not show it. */
static void test_a_new_renderer_draws_the_same_frame(void **state) {
    (void)state;
    enum { WIDTH = 768, HEIGHT = 432, TICKS = 8 };
    for (pg_view_id id = 0; id < PG_VIEWS; id++) {
        render_fixture *self = fixture_open(WIDTH, HEIGHT, (pg_render_desc){0});
        uint64_t seed = 2;
        for (int tick = 0; tick < TICKS; tick++) {
            fixture_play_tick(self, &seed);
            self->view = (pg_view){.id = id, .measure = tick == 2, .sides = tick == 4};
            fixture_compose(self);
        }
        fixture_draw(self);
        fixture_assert_fresh(self);
        fixture_close(self);
    }
}

static void test_a_hurried_waterfall_catches_up(void **state) {
    (void)state;
    enum { TICKS = 12 };
    render_fixture *self = fixture_open(768, 432, (pg_render_desc){0});
    pg_counter_update *entries = pg_alloc(PG_PORTS + 1, sizeof *entries);
    entries[PG_PORTS] = (pg_counter_update){PG_KEY_PROTO_CLASSES, {1, 100}};
    /* Over 32 seconds a row has two ticks, so that frames end within rows too. */
    for (uint32_t tick = 400; tick < 400 + TICKS; tick++) {
        for (uint32_t port = 0; port < PG_PORTS; port++)
            entries[port] = (pg_counter_update){pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_SERVICE, port),
                                                {1u << (port / 4096 + tick) % 16, 100}};
        pg_model_add(self->model, tick, (pg_delta){entries, PG_PORTS + 1});
    }
    free(entries);
    pg_model_advance(self->model, (400 + TICKS) * PG_TICK);
    self->view.id = PG_VIEW_WATERFALL;
    self->data->status.paused = true;
    pg_render_hurry(self->renderer, true);
    fixture_compose(self);
    text_rect(self, "reading history…");
    int frames = 1;
    for (; pg_render_lively(self->renderer) && frames < 100; frames++)
        fixture_compose(self);
    assert_in_range(frames, 4, 20);
    fixture_draw(self);
    fixture_assert_fresh(self);
    fixture_close(self);
}

/* History older than two minutes is kept by the second rather than by the tick. */
static void test_the_waterfall_colours_old_and_new_alike(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    for (int64_t tick = 0; tick < 4096; tick += 32) { /* one burst in each row of 3.2 seconds */
        pg_model_advance(self->model, (tick + 15) * PG_TICK);
        count_port(self, PG_TRANSPORT_UDP, 512, 32);
    }
    pg_model_advance(self->model, 6400 * PG_TICK - PG_TICK);
    count_port(self, PG_TRANSPORT_UDP, 512, 32);
    count_port(self, PG_TRANSPORT_UDP, 30000, 100); /* so that the legend goes past ten a second */
    pg_model_advance(self->model, 6400 * PG_TICK);
    self->view.id = PG_VIEW_WATERFALL;
    self->data->status.ended = true;
    fixture_draw(self);
    const pg_rect plot = chart_rect(self), tick = text_rect(self, "10");
    const pg_color ten = fixture_pixel(self, pg_centre(tick).x, tick.y - 7);
    const float columns = (float)self->renderer->frame.request.waterfall.columns,
                x = plot.x + plot.w * (floorf(columns * 0.2f * 512 / 1024) + 0.5f) / columns;
    assert_in_range(color_distance(fixture_pixel(self, x, plot.y + 1), ten), 0, 5);
    assert_in_range(color_distance(fixture_pixel(self, x, plot.y + plot.h * 0.6f), ten), 0, 5);
    fixture_close(self);
}

static void test_a_rare_length_shows_beside_a_flood(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    fixture_count(self, PG_KEY_PROTO_CLASSES, 1);
    fixture_count(self, pg_key_frame_length(60), 10000000);
    fixture_count(self, pg_key_frame_length(9000), 1);
    pg_model_advance(self->model, 3 * PG_SECOND);
    self->view.id = PG_VIEW_LENGTHS;
    fixture_draw(self);
    const pg_rect plot = chart_rect(self);
    const pg_color card = pg_palette_of(PG_THEME_DARK)->card;
    assert_true(color_distance(fixture_pixel(self, plot.x + plot.w * 0.95f, pg_bottom(plot) - 1), card) >
                100);
    assert_int_equal(fixture_pixel(self, plot.x + plot.w * 0.85f, pg_bottom(plot) - 1), card);
    fixture_close(self);
}

static void test_nothing_is_cut_short_at_the_usual_sizes(void **state) {
    (void)state;
    render_fixture *self = fixture_open(64, 64, (pg_render_desc){0});
    for (uint64_t seed = 3, tick = 0; tick < 5; tick++)
        fixture_play_tick(self, &seed);
    for (uint32_t round = 0; round < 5 * 4 * 3; round++) {
        static const uint32_t heights[] = {720, 1080, 2160};
        self->data->height = heights[round / 20];
        self->data->width = self->data->height * 16 / 9;
        self->view = (pg_view){.id = round % 5, .unit = round / 5 & 1, .measure = round / 10 & 1};
        fixture_compose(self);
        const pg_draw_list *draw_list = self->renderer->frame.draw_list;
        for (const pg_written *each = draw_list->written;
             each < draw_list->written + draw_list->written_count; each++)
            if (each->elided)
                fail_msg("\"%s\" is cut short in round %u", each->text, round);
    }
    fixture_close(self);
}

static void test_captions_and_notices_cover_nothing(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    fixture_play_tick(self, &(uint64_t){5});
    self->view =
        (pg_view){.id = PG_VIEW_LENGTHS, .has_captions = true, .caption = "Above\nBelow", .notice = "Noted"};
    fixture_compose(self);
    const pg_rect plot = chart_rect(self);
    assert_true(text_rect(self, "Above").y > pg_bottom(text_rect(self, "≥5120")));
    assert_true(text_rect(self, "Noted").y > pg_bottom(text_rect(self, "Below")));
    fixture_assert_clear_text(self->renderer->frame.draw_list);
    /* The chart keeps still through a longer caption, and a long time with none. */
    strcpy(self->view.caption, "One\nTwo\nThree");
    fixture_compose(self);
    assert_true(chart_rect(self).h == plot.h && text_rect(self, "One").y > pg_bottom(plot));
    *self->view.caption = '\0';
    pg_model_advance(self->model, 60 * PG_SECOND);
    fixture_compose(self);
    assert_true(chart_rect(self).h == plot.h);
    fixture_close(self);
}

static void test_banners_chips_and_searches_leave_the_map_where_it_is(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    pg_frame_data *data = self->data;
    fixture_play_tick(self, &(uint64_t){5});
    fixture_compose(self);
    const pg_rect map = chart_rect(self);
    data->alerts.list[0] = (pg_alert){.kind = PG_ALERT_FLOOD, .open = true, .text = "A flood"};
    strcpy(data->selection.chips[PG_CHOICE_FILTER], "udp");
    for (uint32_t shown = 1; shown < 8; shown++) {
        data->alerts.count = shown & 1;
        data->selection.choices = (shown >> 1 & 1) << PG_CHOICE_FILTER;
        data->search.status.state = shown & 4 ? PG_SEARCH_JOB_DONE : PG_SEARCH_JOB_IDLE;
        fixture_compose(self);
        assert_true(pg_same_rect(chart_rect(self), map));
        fixture_assert_clear_text(self->renderer->frame.draw_list);
        const char *const words[] = {"A flood", "udp", "whole capture searched"};
        for (uint32_t at = 0; at < PG_COUNT(words); at++)
            assert_true(!(shown >> at & 1) || pg_bottom(text_rect(self, words[at])) < map.y);
    }
    fixture_close(self);
}

static void test_the_header_names_every_view(void **state) {
    (void)state;
    render_fixture *self = fixture_open(64, 64, (pg_render_desc){0});
    self->data->status = (pg_player_status){.kind = PG_SOURCE_DEMO, .stamp = 1700000000 * PG_SECOND};
    for (self->data->height = 720; self->data->height <= 2160; self->data->height += 360) {
        self->data->width = self->data->height * 16 / 9;
        fixture_compose(self);
#define FIND(id, name) assert_true(text_rect(self, name).y < (float)self->data->height / 20);
        PG_VIEW_LIST(FIND)
    }
    fixture_close(self);
}

/* Strips are cut to whole pixels, which at some sizes leaves one a little lower than its text. */
static void test_the_legend_has_its_unit_at_every_size(void **state) {
    (void)state;
    render_fixture *self = fixture_open(64, 64, (pg_render_desc){0});
    uint64_t seed = 1;
    fixture_play_tick(self, &seed);
    self->view = (pg_view){.id = PG_VIEW_PORTS, .font_scale = 1};
    for (self->data->height = 450; self->data->height <= 1440; self->data->height += 9) {
        self->data->width = self->data->height * 16 / 9;
        fixture_compose(self);
        const pg_draw_list *draw_list = self->renderer->frame.draw_list;
        bool found = false;
        for (const pg_written *text = draw_list->written;
             text < draw_list->written + draw_list->written_count; text++)
            found |= strstr(text->text, "pps") && text->rect.y < (float)self->data->height / 4;
        if (!found)
            fail_msg("no unit at %ux%u", self->data->width, self->data->height);
    }
    fixture_close(self);
}

static pg_color map_pixel(const render_fixture *self, uint32_t port) {
    const pg_rect map = chart_rect(self);
    const pg_point place = reference_place(PG_LAYOUT_WELL_KNOWN, port);
    return fixture_pixel(self, map.x + map.w * place.x, map.y + map.h * place.y);
}

static int warmth(pg_color color) {
    return (int)(color >> 24) - (int)(color >> 8 & 0xff);
}

static pg_rect disc_of_port(const render_fixture *self, uint32_t port) {
    for (uint32_t at = 0; at < self->renderer->frame.hit_count; at++)
        if (self->renderer->frame.hits[at].round && self->renderer->frame.hits[at].target.first == port)
            return self->renderer->frame.hits[at].rect;
    fail_msg("%u has no disc", port);
    abort();
}

/* The circle that the pointer finds around a label, which must be its port's. */
static pg_rect disc_around(const render_fixture *self, const char *name, uint32_t port) {
    const pg_point label = pg_centre(text_rect(self, name));
    assert_int_equal(pg_render_pick(self->renderer, label.x, label.y).first, port);
    return disc_of_port(self, port);
}

static void test_a_few_services_fill_the_map_in_step_with_their_counts(void **state) {
    (void)state;
    static const struct {
        const char *name, *figure;
        uint32_t port, packets;
    } services[] = {{"https", "10,000 packets", 443, 10000},
                    {"http", "6,400 packets", 80, 6400},
                    {"ssh", "3,600 packets", 22, 3600},
                    {"smtp", "1,600 packets", 25, 1600},
                    {"imaps", "1,000 packets", 993, 1000}};
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    self->view = (pg_view){.id = PG_VIEW_PORTS, .measure = PG_MEASURE_TOTAL};
    for (size_t at = 0; at < PG_COUNT(services); at++)
        count_port(self, PG_TRANSPORT_TCP, services[at].port, services[at].packets);
    fixture_draw(self);
    const pg_rect map = chart_rect(self), tick = text_rect(self, "10 k packets");
    pg_rect discs[PG_COUNT(services)];
    float area = 0;
    for (size_t at = 0; at < PG_COUNT(services); at++) {
        const pg_rect disc = discs[at] = disc_around(self, services[at].name, services[at].port);
        assert_true(pg_contains(disc, pg_centre(text_rect(self, services[at].figure))));
        assert_true(pg_same_rect(pg_keep_inside(disc, map), disc));
        for (size_t other = 0; other < at; other++)
            assert_true(hypotf(pg_centre(disc).x - pg_centre(discs[other]).x,
                               pg_centre(disc).y - pg_centre(discs[other]).y) >
                        (disc.w + discs[other].w) / 2);
        area += disc.w * disc.w * (float)M_PI / 4;
    }
    /* The roots of the first four counts are evenly spaced. */
    assert_true(discs[0].w - discs[1].w > 20);
    assert_float_equal(discs[0].w - discs[1].w, discs[1].w - discs[2].w, 0.1);
    assert_float_equal(discs[0].w - discs[1].w, discs[2].w - discs[3].w, 0.1);
    assert_in_range(lrintf(100 * area / (map.w * map.h)), 18, 100); /* though three cells are neighbours */
    assert_in_range(color_distance(fixture_pixel(self, discs[0].x + 2, pg_centre(discs[0]).y),
                                   fixture_pixel(self, pg_right(tick) - 1, tick.y - 7)),
                    0, 5);
    /* Nothing glows out of the map, though 22 and 25 are in its first row. */
    for (uint32_t x = 0; x < (uint32_t)map.w; x++)
        assert_int_equal(fixture_pixel(self, map.x + (float)x, map.y - 3),
                         pg_palette_of(PG_THEME_DARK)->card);

    /* Those of a whole capture spread out. */
    self->data->status.kind = PG_SOURCE_FILE;
    self->data->status.ended = true;
    fixture_compose(self);
    area = 0;
    for (size_t at = 0; at < PG_COUNT(services); at++)
        area += powf(disc_of_port(self, services[at].port).w, 2) * (float)M_PI / 4;
    assert_in_range(lrintf(100 * area / (map.w * map.h)), 25, 100);
    fixture_close(self);
}

/* Each in turn is the busiest and has the largest total, as newcomers come. No two want one place. */
static void test_discs_keep_their_places_as_others_overtake_them(void **state) {
    (void)state;
    static const uint32_t ports[] = {443, 28000, 65000, 2, 60000};
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    self->view = (pg_view){.id = PG_VIEW_PORTS};
    pg_point places[PG_COUNT(ports)];
    float radii[PG_COUNT(ports)];
    uint32_t moves = 0;
    for (uint32_t turn = 0; turn < PG_COUNT(ports); turn++) {
        count_port(self, PG_TRANSPORT_TCP, ports[turn], UINT64_C(100) << 3 * turn);
        pg_model_advance(self->model, (turn + 1) * PG_SECOND);
        fixture_compose(self);
        for (uint32_t at = 0; at <= turn; at++) {
            const pg_rect disc = disc_of_port(self, ports[at]);
            /* A disc that grows at the edge leans in, and still covers its place. */
            moves += at < turn &&
                     hypotf(pg_centre(disc).x - places[at].x, pg_centre(disc).y - places[at].y) > radii[at];
            places[at] = pg_centre(disc);
            radii[at] = disc.w / 2;
        }
    }
    assert_int_equal(moves, 0);
    fixture_close(self);
}

static void test_the_count_of_alerts_has_the_colour_of_the_gravest(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    pg_alert_data *alerts = &self->data->alerts;
    count_port(self, PG_TRANSPORT_TCP, 443, 10);
    self->data->status.kind = PG_SOURCE_FILE;
    self->data->status.ended = true;
    alerts->list[alerts->count++] = (pg_alert){.kind = PG_ALERT_FLOOD};
    fixture_draw(self);
    const pg_rect words = text_rect(self, "1 alert");
    const pg_palette *palette = pg_palette_of(PG_THEME_DARK);
    int from_red = 1000;
    for (int x = 0; x < (int)words.w; x++)
        from_red =
            PG_MIN(from_red, (int)color_distance(fixture_pixel(self, words.x + (float)x, pg_centre(words).y),
                                                 palette->bad));
    assert_in_range(from_red, 0, 10);
    fixture_close(self);
}

static void test_clients_ports_are_cool_and_have_no_label(void **state) {
    (void)state;
    enum { SERVICE = 30000, CLIENT = 62000, IDLE = 63000 };
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    self->view = (pg_view){.id = PG_VIEW_PORTS, .layout = PG_LAYOUT_ROWS};
    count_port(self, PG_TRANSPORT_TCP, SERVICE, 200);
    fixture_count(self, pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_DST, SERVICE), 100);
    fixture_count(self, pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_DST, CLIENT), 100);
    pg_model_advance(self->model, PG_SECOND);
    for (self->view.theme = 0; self->view.theme <= PG_THEME_LIGHT; self->view.theme++) {
        fixture_draw(self);
        const pg_rect map = chart_rect(self);
        const uint32_t ports[] = {SERVICE, CLIENT, IDLE};
        pg_color seen[PG_COUNT(ports)];
        for (size_t at = 0; at < PG_COUNT(ports); at++) {
            const pg_point place = reference_place(PG_LAYOUT_ROWS, ports[at]);
            seen[at] = fixture_pixel(self, map.x + map.w * place.x, map.y + map.h * place.y);
        }
        assert_true(warmth(seen[1]) < -60 && (self->view.theme == PG_THEME_LIGHT || warmth(seen[0]) > 60));
        assert_int_equal(seen[2], pg_palette_of(self->view.theme)->well);
        assert_true(draw_list_shows(self->renderer->frame.draw_list, "30000"));
        assert_false(draw_list_shows(self->renderer->frame.draw_list, "62000"));
    }
    fixture_close(self);
}

/* After a flood, a packet comes every nine seconds, so that some port is fading whenever the scale falls. */
static void test_a_fading_port_never_brightens(void **state) {
    (void)state;
    render_fixture *self = fixture_open(640, 360, (pg_render_desc){0});
    const pg_heat_job *job = &self->renderer->frame.request.job;
    float before = 1, highest = 0;
    self->view.id = PG_VIEW_PORTS;
    for (int64_t tick = 0; tick < 1500; tick++) {
        if (tick < 50)
            count_port(self, PG_TRANSPORT_UDP, 123, 50000);
        if (tick % 90 == 0)
            count_port(self, PG_TRANSPORT_UDP, 53, 5);
        pg_model_advance(self->model, (tick + 1) * PG_TICK);
        fixture_compose(self);
        const float level =
            pg_heat_port(job, (const pg_mirrored *)self->data->model.ewmas, PG_SIDE_SERVICE, 53);
        if (tick % 90 && level > before)
            fail_msg("the level rose from %g to %g at tick %d", before, level, (int)tick);
        before = level;
        highest = fmaxf(highest, job->map_scale.high);
    }
    assert_float_equal(highest, 1e6, 10);
    assert_float_equal(job->map_scale.high, 10, 0.01);
    fixture_close(self);
}

/* One has just become busy, and one has just stopped. */
static void test_the_top_list_is_sorted_by_its_bars(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    for (int64_t tick = 0; tick < 100; tick++) {
        count_port(self, PG_TRANSPORT_TCP, 1001, 10);
        count_port(self, PG_TRANSPORT_TCP, 1002, tick >= 90 ? 50 : 0);
        count_port(self, PG_TRANSPORT_TCP, 1003, tick < 50 ? 40 : 0);
        pg_model_advance(self->model, (tick + 1) * PG_TICK);
    }
    fixture_draw(self);
    static const uint32_t ports[] = {1003, 1001, 1002};
    const pg_hit *row = self->renderer->frame.hits;
    while (!row->target.listed)
        row++;
    for (size_t at = 0; at < PG_COUNT(ports); at++, row++) {
        assert_int_equal(row->target.first, ports[at]);
        float length = 0;
        while (warmth(fixture_pixel(self, row->rect.x + length, pg_centre(row->rect).y + 9.5f)) < -60)
            length++;
        assert_float_equal(length, row->rect.w / (float)(1 << at), 1);
    }
    fixture_close(self);
}

/* Ten seconds of https at 100 pps. DNS runs at 1,000 pps in the first four, then at 500 in the last two. */
static void play_two_services(render_fixture *self) {
    for (int64_t tick = 0; tick < 100; tick++) {
        count_port(self, PG_TRANSPORT_TCP, 443, 10);
        if (tick < 40 || tick >= 80)
            count_port(self, PG_TRANSPORT_UDP, 53, tick < 40 ? 100 : 50);
        pg_model_advance(self->model, (tick + 1) * PG_TICK);
        fixture_compose(self);
    }
}

static pg_rect row_of_port(const render_fixture *self, uint32_t port) {
    const pg_frame *frame = &self->renderer->frame;
    for (const pg_hit *hit = frame->hits; hit < frame->hits + frame->hit_count; hit++)
        if (hit->target.listed && hit->target.kind == PG_PICK_PORTS && hit->target.first == port)
            return hit->rect;
    fail_msg("port %u is not listed", port);
    abort();
}

static void test_a_lane_has_its_services_rate_at_each_time(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    self->view.id = PG_VIEW_WATERFALL;
    play_two_services(self);
    fixture_draw(self);
    const pg_rect plot = chart_rect(self), lane = row_of_port(self, 53), tick = text_rect(self, "100");
    const pg_color well = pg_palette_of(PG_THEME_DARK)->well;
    assert_true(lane.w > 100 && pg_right(row_of_port(self, 443)) < plot.x);
    assert_true(pg_contains(lane, pg_centre(text_rect(self, "dns"))));
    /* A young input's plot is of 15 seconds. The widths are shares of the lane's, above its least. */
    static const struct { float age, width; } rows[] = {{1, 0.16f + 0.84f / 2}, {4, 0}, {8, 1}, {12, 0}};
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        int width = 0;
        for (uint32_t x = 0; x < (uint32_t)lane.w; x++)
            width +=
                color_distance(fixture_pixel(self, lane.x + (float)x, plot.y + plot.h * rows[at].age / 15),
                               well) > 100;
        assert_float_equal((float)width, lane.w * rows[at].width, 1.5);
    }
    assert_in_range(
        color_distance(fixture_pixel(self, pg_centre(row_of_port(self, 443)).x, plot.y + plot.h / 2),
                       fixture_pixel(self, pg_centre(tick).x, tick.y - 7)),
        0, 5);
    fixture_assert_fresh(self);
    fixture_close(self);
}

static void test_lanes_follow_their_ports_sides_and_buckets(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    self->view.id = PG_VIEW_WATERFALL;
    for (uint32_t turn = 0; turn < 6; turn++) {
        for (uint32_t tick = 0; tick < 10; tick++) {
            for (uint32_t port = 30 - turn / 3; port <= 31;
                 port++) /* a third port joins, before the others */
                for (pg_side side = 0; side < PG_PORT_SIDES; side++)
                    fixture_count(self, pg_key_port(PG_TRANSPORT_TCP, side, port),
                                  1 + (tick + port + 3 * side) % 7);
            pg_model_advance(self->model, pg_model_time(self->model) + PG_TICK);
        }
        self->view.sides = turn < 2 ? PG_SHOW_SERVICE : turn < 5 ? PG_SHOW_SRC : PG_SHOW_BOTH;
        fixture_draw(self);
        assert_int_equal(self->data->model.ports.charted.count, 2 + turn / 3);
        fixture_assert_fresh(self);
    }
    fixture_close(self);
}

static void assert_row(const render_fixture *self, const char *name, const char *figure, const char *share) {
    const pg_draw_list *draw_list = self->renderer->frame.draw_list;
    const pg_written *row = draw_list->written + draw_list->written_count - 1;
    text_rect(self, name);
    while (strcmp(row->text, name) != 0)
        row--;
    assert_string_equal(row[1].text, figure);
    assert_string_equal(row[2].text, share);
}

static void test_services_over_time_add_up_and_empty_tables_are_left_out(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    self->view.id = PG_VIEW_PROTOCOLS;
    fixture_count(self, pg_key_proto_class(&(pg_decoded){.transport = PG_TRANSPORT_ICMP}), 10);
    play_two_services(self);
    fixture_draw(self);
    assert_row(self, "dns", "500 pps", "83.2%");
    assert_row(self, "https", "100 pps", "16.6%");
    assert_row(self, "ICMP", "1.00 pps", "0.2%");
    static const char *const absent[] = {"other services", "ICMP messages", "Decode errors", "SCTP", "IPv6"};
    for (size_t at = 0; at < PG_COUNT(absent); at++)
        assert_false(draw_list_shows(self->renderer->frame.draw_list, absent[at]));

    /* The stack's height against the axis, at one, four and eight seconds ago. */
    const float mark = pg_centre(text_rect(self, "1 kpps")).y,
                kilo = mark - pg_centre(text_rect(self, "2 kpps")).y, floor = mark + kilo;
    const float past = pg_centre(text_rect(self, "−8 s")).x,
                second = (pg_centre(text_rect(self, "−4 s")).x - past) / 4;
    static const float rates[][2] = {{1, 600}, {4, 100}, {8, 1100}};
    for (size_t at = 0; at < PG_COUNT(rates); at++) {
        float height = 2;
        while (color_distance(fixture_pixel(self, past + second * (8 - rates[at][0]), floor - height),
                              pg_palette_of(PG_THEME_DARK)->card) > 30)
            height++;
        assert_float_equal(height, kilo * rates[at][1] / 1000, 3);
    }
    fixture_assert_fresh(self);

    self->view.unit = PG_UNIT_BITS;
    fixture_compose(self);
    assert_row(self, "dns", "400 kbit/s", "83.2%");
    assert_row(self, "https", "80.0 kbit/s", "16.6%");
    self->view.unit = PG_UNIT_PACKETS;

    fixture_count(self, PG_KEY_REASONS + PG_REASON_IP_CLIPPED, 3);
    self->data->status.ended = true;
    fixture_compose(self);
    assert_row(self, "dns", "5,000", "83.2%");
    assert_row(self, "IP header cut", "3", "<0.1%");
    fixture_close(self);
}

static void test_timing_covers_nothing_and_charts_a_slow_frame_against_the_budget(void **state) {
    (void)state;
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    fixture_play_tick(self, &(uint64_t){5});
    self->view.timing = true;
    fixture_compose(self);
    pg_timing_add(PG_STAGE_READ, 7 * PG_MILLISECOND);
    pg_timing_add(PG_STAGE_COPY, 9000 * PG_MILLISECOND);
    fixture_draw(self);
    const pg_draw_list *draw_list = self->renderer->frame.draw_list;
    assert_int_equal(draw_list->layer, 0);
    fixture_assert_clear_text(draw_list);
    assert_true(pg_right(chart_rect(self)) < text_rect(self, "Timing").x);
    assert_row(self, "read", "packets out of the file", "7.00");
    assert_true(text_rect(self, "−10 s").x > text_rect(self, "Timing").x);
    text_rect(self, "budget at 60 Hz: 16.7 ms");

    /* So slow that the time which this machine really takes is lost in it. */
    pg_timing_add(PG_STAGE_MAP, 600 * PG_SECOND);
    fixture_draw(self);
    const float peak = pg_centre(text_rect(self, "50 ms")).y, x = pg_right(text_rect(self, "now")) - 1;
    const pg_color card = pg_palette_of(PG_THEME_DARK)->card;
    assert_true(color_distance(fixture_pixel(self, x, peak + 4), card) > 60);
    assert_int_equal(fixture_pixel(self, x - 120, peak + 4), card);
    assert_true(draw_list_shows(draw_list, "cut off: up to 10 min"));
    fixture_close(self);
}

/* A packet is half a packet a second as it arrives. Early in a capture, a sweep is its own normal. */
static void test_unusual_ports_are_orange_or_blue_and_usual_ones_grey(void **state) {
    (void)state;
    enum { ABOVE = 100, SWEPT = 300, SILENT = 500, IDLE = 700, BUSY = 40 };
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    const pg_palette *palette = pg_palette_of(PG_THEME_DARK);
    float *normals = self->normals + pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_SERVICE, 0);
    self->view.id = PG_VIEW_UNUSUAL;
    pg_model_advance(self->model, 20 * PG_SECOND);
    count_port(self, PG_TRANSPORT_TCP, ABOVE, 3);
    count_port(self, PG_TRANSPORT_TCP, SWEPT, 1);
    normals[SWEPT] = 0.3f;
    normals[SILENT] = 1.5f;
    fixture_draw(self);
    assert_true(warmth(map_pixel(self, ABOVE)) > 40 && warmth(map_pixel(self, SILENT)) < -40);
    assert_in_range(color_distance(map_pixel(self, SWEPT), palette->usual), 0, 2);
    assert_int_equal(map_pixel(self, IDLE), palette->well);

    pg_alert_data *alerts = &self->data->alerts;
    alerts->status = (pg_detector_status){.learning = true, .learned = 0.25};
    alerts->list[alerts->count++] = (pg_alert){.kind = PG_ALERT_SWEEP, .open = true};
    fixture_compose(self);
    text_rect(self, "25.0% of a day seen; normal is the recent mean, this sweep included");
    text_rect(self, "No single port stands out");

    /* More than the list holds, with the busiest last. */
    for (uint32_t at = 0; at < BUSY; at++)
        count_port(self, PG_TRANSPORT_TCP, 20000 + at, 100 + 10 * at);
    for (uint32_t at = BUSY; at-- > BUSY - 5;) {
        fixture_compose(self);
        pg_render_step_cursor(self->renderer, &self->view, 1);
        assert_int_equal(self->view.cursor.first, 20000 + at);
    }
    fixture_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_port_lights_its_cell_in_the_legends_colour),
        cmocka_unit_test(test_a_few_services_fill_the_map_in_step_with_their_counts),
        cmocka_unit_test(test_discs_keep_their_places_as_others_overtake_them),
        cmocka_unit_test(test_the_count_of_alerts_has_the_colour_of_the_gravest),
        cmocka_unit_test(test_clients_ports_are_cool_and_have_no_label),
        cmocka_unit_test(test_a_fading_port_never_brightens),
        cmocka_unit_test(test_the_top_list_is_sorted_by_its_bars),
        cmocka_unit_test(test_a_lane_has_its_services_rate_at_each_time),
        cmocka_unit_test(test_lanes_follow_their_ports_sides_and_buckets),
        cmocka_unit_test(test_services_over_time_add_up_and_empty_tables_are_left_out),
        cmocka_unit_test(test_timing_covers_nothing_and_charts_a_slow_frame_against_the_budget),
        cmocka_unit_test(test_bar_heights_match_counts),
        cmocka_unit_test(test_port_classes_add_up),
        cmocka_unit_test(test_one_packet_shows_beside_a_flood_where_ports_share_pixels),
        cmocka_unit_test(test_the_cursor_reaches_cells_and_rows),
        cmocka_unit_test(test_text_never_overlaps),
        cmocka_unit_test(test_the_legend_has_its_unit_at_every_size),
        cmocka_unit_test(test_captions_and_notices_cover_nothing),
        cmocka_unit_test(test_banners_chips_and_searches_leave_the_map_where_it_is),
        cmocka_unit_test(test_the_header_names_every_view),
        cmocka_unit_test(test_nothing_is_cut_short_at_the_usual_sizes),
        cmocka_unit_test(test_a_rare_length_shows_beside_a_flood),
        cmocka_unit_test(test_unusual_ports_are_orange_or_blue_and_usual_ones_grey),
        cmocka_unit_test(test_a_hurried_waterfall_catches_up),
        cmocka_unit_test(test_the_waterfall_colours_old_and_new_alike),
        cmocka_unit_test(test_a_new_renderer_draws_the_same_frame)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
