/* The cells that addresses fall in, and the view that is drawn of them. */
#include <stdlib.h>

#include "portglow/store/saved_model.h"
#include "portglow/store/store.h"
#include "support/check.h"
#include "support/render_fixture.h"

#define IPV4(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))

static pg_rules rules;

static void set_local(const char *networks) {
    pg_error error;
    pg_rules_init(&rules, !networks);
    assert_ok(!networks || pg_local_networks_add_list(&rules.local, networks, &error), error);
    pg_address_cells_init(&rules.cells, &rules.local);
}

static uint32_t place_of(const char *text) {
    pg_address address;
    assert_true(pg_address_parse(text, &address));
    uint8_t header[48] = {0x45};
    memcpy(header + PG_IPV4_ADDRESSES, address.bytes, address.version == 4 ? 4 : 16);
    pg_decoded packet = {.network = address.version == 4 ? PG_NETWORK_IPV4 : PG_NETWORK_IPV6,
                         .addresses = PG_IPV4_ADDRESSES};
    pg_rules_apply(&rules, header, (pg_descriptor){0}, &packet);
    return packet.places[PG_SIDE_SRC];
}

static void test_a_cell_names_a_prefix_that_holds_the_address(void **state) {
    (void)state;
    static const char *const rows[][3] = {
        {NULL, "10.200.3.4", "10.200.3.0/24"},
        {NULL, "192.168.255.255", "192.168.255.0/24"},
        {NULL, "172.31.0.1", "172.31.0.0/24"},
        {NULL, "100.127.9.9", "100.127.9.0/24"},
        {NULL, "172.32.0.1", "172.32.0.0/16"},
        {NULL, "224.0.0.251", "224.0.0.0/16"},
        {NULL, "0.0.0.0", "0.0.0.0/16"},
        {NULL, "255.255.255.255", "255.255.0.0/16"},
        {"198.51.100.0/25", "198.51.100.127", "198.51.100.0/24"},
        {"198.51.100.0/25", "198.51.100.128", "198.51.0.0/16"},
        {"198.51.100.0/25", "10.0.0.1", "10.0.0.0/16"},
        {"0.0.0.0/0 203.0.113.0/24", "1.94.7.7", "1.94.7.0/24"}, /* the last of 352 slots */
        {"0.0.0.0/0 203.0.113.0/24", "1.95.7.7", "1.95.0.0/16"},
        {"0.0.0.0/0 203.0.113.0/24", "203.0.113.7", "203.0.113.0/24"},
        {NULL, "2001:db8::1", "2001:db8::/32"},
        {NULL, "2001:4860::8888", "2001:4860::/28"},
        {NULL, "2606:4700::1", "2606:4700::/24"},
        {NULL, "2a0f:ffff::", "2a0f:ff00::/24"},
        {NULL, "2620:fe::9", "2620::/16"},
        {NULL, "fe80::1", "fe80::/16"},
        {NULL, "ffff::1", "ffff::/16"},
        {NULL, "64:ff9b::1", "60::/12"},
        {"2a00:1:2:3::/64", "2a00:1:2:3::9", "2a00:1:2:3::/64"},
        {"2a00:1:2:3::/64", "2a00:1:2:4::9", "2a00::/24"}};
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        set_local(rows[at][0]);
        const uint32_t place = place_of(rows[at][1]), subnet = pg_place_subnet(place);
        const pg_prefix prefix = subnet != PG_ABSENT ? pg_subnet_prefix(&rules.cells, subnet)
                                                     : pg_cell_prefix(&rules.local, pg_place_cell(place));
        assert_string_equal(pg_prefix_text(&prefix).text, rows[at][2]);
    }
}

static void assert_rows_differ(const char *format, uint32_t count, bool *taken) {
    for (uint32_t at = 0; at < count; at++) {
        const char *gap = strchr(format, '*');
        const uint32_t cell =
            pg_place_cell(place_of(pg_format("%.*s%u%s", (int)(gap - format), format, at, gap + 1).text));
        assert_true(cell % PG_SUBNET_HOSTS == 9 && cell < PG_CELL_IPV4 && !taken[cell / PG_SUBNET_HOSTS]);
        taken[cell / PG_SUBNET_HOSTS] = true;
    }
}

static void test_usual_plans_have_a_row_for_each_subnet(void **state) {
    (void)state;
    set_local(NULL);
    assert_rows_differ("10.7.*.9", 256, (bool[PG_SUBNET_ROWS]){0});
    assert_rows_differ("10.*.1.9", 256, (bool[PG_SUBNET_ROWS]){0});
    set_local("10.1.0.0/17 10.2.0.0/18 172.16.0.0/18");
    bool taken[PG_SUBNET_ROWS] = {0};
    assert_rows_differ("10.1.*.9", 128, taken);
    assert_rows_differ("10.2.*.9", 64, taken);
    assert_rows_differ("172.16.*.9", 64, taken);
}

static const pg_written *text(const render_fixture *self, const char *words) {
    const pg_draw_list *draw_list = self->renderer->frame.draw_list;
    for (uint32_t at = 0; at < draw_list->written_count; at++)
        if (strcmp(draw_list->written[at].text, words) == 0)
            return &draw_list->written[at];
    return NULL;
}

static render_fixture *open_view(void) {
    render_fixture *self = fixture_open(1280, 720, (pg_render_desc){0});
    self->view = (pg_view){.id = PG_VIEW_ADDRESSES, .measure = PG_MEASURE_TOTAL};
    return self;
}

static const pg_hit *hit_of(const render_fixture *self, pg_chart chart, uint32_t index) {
    const pg_frame *frame = &self->renderer->frame;
    for (const pg_hit *hit = frame->hits; hit < frame->hits + frame->hit_count; hit++)
        if (hit->chart == chart && index-- == 0)
            return hit;
    fail_msg("there is no such chart");
    return frame->hits;
}

static pg_point host_on(const pg_hit *row, uint32_t host) {
    return (pg_point){row->rect.x + row->rect.w * ((float)host + 0.6f) / PG_SUBNET_HOSTS,
                      pg_centre(row->rect).y};
}

static bool is_lit(const render_fixture *self, pg_point pixel) {
    return fixture_pixel(self, pixel.x, pixel.y) != pg_palette_of(PG_THEME_DARK)->well;
}

static void test_a_scan_is_a_line(void **state) {
    (void)state;
    render_fixture *self = open_view();
    for (uint32_t host = 100; host < 255; host++)
        fixture_send(self, IPV4(192, 168, 1, 20), IPV4(10, 0, 7, host), 1);
    fixture_draw(self);
    const pg_hit *scanned = hit_of(self, PG_CHART_SUBNETS, 0), *scanner = hit_of(self, PG_CHART_SUBNETS, 1);
    assert_true(text(self, "10.0.7.0")->rect.y < text(self, "192.168.1.0")->rect.y);
    assert_true(text(self, "192.168.1.20") && text(self, "155") && text(self, ".20") &&
                text(self, "156 seen"));
    for (uint32_t host = 40; host < PG_SUBNET_HOSTS; host++) { /* clear of the scanner's glow */
        assert_int_equal(is_lit(self, host_on(scanned, host)), host >= 100 && host < 255);
        assert_false(is_lit(self, host_on(scanner, host)));
    }
    const pg_point pointer = host_on(scanned, 177);
    self->view.cursor = pg_render_pick(self->renderer, pointer.x, pointer.y);
    pg_view_move_cursor(&self->view, 1, 0);
    fixture_compose(self);
    assert_true(text(self, "10.0.7.178") && text(self, "1 packet") && text(self, "100 B"));
    fixture_close(self);
}

static void test_a_spoofed_flood_is_snow_and_leaves_its_victim_in_sight(void **state) {
    (void)state;
    render_fixture *self = open_view();
    uint64_t seed = 5;
    for (uint32_t packet = 0; packet < 45000; packet++)
        fixture_send(self, (uint32_t)pg_random(&seed), IPV4(192, 168, 1, 80), 1);
    fixture_draw(self);
    const pg_rect map = hit_of(self, PG_CHART_NETWORKS, 0)->rect;
    for (uint32_t part = 0; part < 16;
         part++) { /* about half of the cells are hit: 1 - exp(-45000 / 65536) */
        const uint32_t left = part % 4 * 100, top = part / 4 * 100;
        uint32_t lit = 0;
        for (uint32_t sample = 0; sample < 400; sample++)
            lit += is_lit(self, (pg_point){map.x + map.w * (float)(left + pg_random(&seed) % 100) / 400,
                                           map.y + map.h * (float)(top + pg_random(&seed) % 100) / 400});
        assert_in_range(lit, 140, 300);
    }
    assert_true(text(self, "192.168.1.80") && text(self, "45,000") && text(self, "192.168.1.0"));
    fixture_assert_clear_text(self->renderer->frame.draw_list);
    fixture_close(self);
}

static void test_the_map_points_at_the_prefix_that_it_lights(void **state) {
    (void)state;
    render_fixture *self = open_view();
    fixture_send(self, IPV4(198, 51, 100, 1), IPV4(198, 51, 7, 7), 30);
    fixture_draw(self);
    const pg_rect map = hit_of(self, PG_CHART_NETWORKS, 0)->rect;
    const pg_point cell = pg_centre(pg_grid_cells(PG_LAYOUT_HILBERT, 198 << 8 | 51));
    const pg_point pixel = {map.x + map.w * cell.x / 256, map.y + map.h * cell.y / 256};
    assert_true(is_lit(self, pixel) && text(self, "198.51/16"));
    self->view.cursor = pg_render_pick(self->renderer, pixel.x, pixel.y);
    fixture_compose(self);
    assert_true(text(self, "To or from this prefix") && text(self, "30 packets"));
    fixture_close(self);
}

static void test_subnets_that_share_a_row_say_so(void **state) {
    (void)state;
    set_local(NULL);
    const uint32_t row = pg_place_cell(place_of("10.0.0.5")) / PG_SUBNET_HOSTS;
    assert_int_equal(pg_place_cell(place_of(pg_format("192.168.%u.5", row).text)), row * PG_SUBNET_HOSTS + 5);
    render_fixture *self = open_view();
    fixture_send(self, IPV4(10, 0, 0, 5), IPV4(8, 8, 8, 8), 1000);
    fixture_compose(self);
    assert_null(text(self, "+1"));
    fixture_send(self, IPV4(192, 168, row, 6), IPV4(8, 8, 8, 8), 20);
    fixture_compose(self);
    assert_true(text(self, "10.0.0.0") && text(self, "+1") && text(self, "+n: more subnets share the row"));
    assert_non_null(text(self, pg_format("or 192.168.%u.6", row).text));
    assert_null(text(self, pg_format("or 192.168.%u.5", row).text));
    fixture_close(self);
}

static void count_run(void *count, const pg_run *run) {
    (void)run;
    ++*(uint32_t *)count;
}

static void count_address_runs(void *count, const pg_bucket *bucket) {
    pg_bucket_runs(bucket, pg_key_cell(0), PG_LAST_KEY_SUBNETS + 1 - pg_key_cell(0), count_run, count);
}

static pg_model *model_of_a_minute(bool with_addresses) {
    const pg_counter_update entries[] = {{PG_KEY_PROTO_CLASSES, {1, 60}},
                                         {pg_key_cell(PG_CELL_HOSTS), {1, 60}},
                                         {pg_key_cell(PG_CELL_IPV6), {1, 60}},
                                         {PG_KEY_SUBNETS, {1, 60}}};
    pg_model *model = pg_model_create(0);
    for (int64_t tick = 0; tick < 600; tick++)
        pg_model_add(model, tick, (pg_delta){entries, with_addresses ? PG_COUNT(entries) : 1});
    return model;
}

static void test_saved_state_is_the_same_with_addresses_as_without(void **state) {
    (void)state;
    pg_sections saved[2] = {0};
    for (uint32_t with = 0; with < 2; with++) {
        pg_model *model = model_of_a_minute(with);
        pg_model_save(model, &saved[with]);
        pg_model_destroy(model);
    }
    assert_true(saved[0].count > 0 && saved[0].count == saved[1].count);
    for (uint32_t at = 0; at < saved->count; at++) {
        assert_int_equal(saved[0].list[at].size, saved[1].list[at].size);
        assert_memory_equal(saved[0].list[at].bytes, saved[1].list[at].bytes, saved->list[at].size);
    }
    pg_sections_clear(&saved[0]);
    pg_sections_clear(&saved[1]);
}

static void test_history_has_no_addresses_and_a_rewind_says_so(void **state) {
    (void)state;
    render_fixture *self = open_view();
    pg_model *const own = self->model, *present = model_of_a_minute(true);
    uint32_t runs = 0;
    pg_model_history(present, 0, PG_FOREVER, count_address_runs, &runs);
    assert_int_equal(runs, 0);
    pg_store *store = pg_store_create(present);
    pg_store_set_rewound(store, true);
    for (int64_t back = 0; back < 2; back++) { /* a pause holds the present's own counters */
        while (!pg_store_rewind_to(store, pg_model_time(present) - back * 10 * PG_SECOND))
            continue;
        self->model = pg_store_lock(store);
        fixture_compose(self);
        pg_store_unlock(store);
        assert_int_equal(text(self, "192.168.0.0") != NULL, !back);
        assert_int_equal(text(self, "History keeps no addresses") != NULL, back);
    }
    self->model = own;
    pg_store_destroy(store);
    fixture_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_cell_names_a_prefix_that_holds_the_address),
        cmocka_unit_test(test_usual_plans_have_a_row_for_each_subnet),
        cmocka_unit_test(test_a_scan_is_a_line),
        cmocka_unit_test(test_a_spoofed_flood_is_snow_and_leaves_its_victim_in_sight),
        cmocka_unit_test(test_the_map_points_at_the_prefix_that_it_lights),
        cmocka_unit_test(test_subnets_that_share_a_row_say_so),
        cmocka_unit_test(test_saved_state_is_the_same_with_addresses_as_without),
        cmocka_unit_test(test_history_has_no_addresses_and_a_rewind_says_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
