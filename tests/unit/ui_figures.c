/* The figures that are drawn, for traffic whose rates and shares are known by construction. */
#include <libgen.h>
#include <limits.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "portglow/store/saved_model.h"
#include "portglow/store/store.h"
#include "src/render/widgets.h"
#include "support/app_fixture.h"
#include "support/measure.h"
#include "support/render_fixture.h"

#define start(...) app_open(false, (char *[]){(char *)path, "--screenshot=unused.png", __VA_ARGS__, NULL})

static const char *path;
static pcap_dumper_t *dumper;
static render_fixture *fixture;

static void begin_capture(void) {
    pcap_t *handle = pcap_open_dead(DLT_RAW, 65535);
    dumper = pcap_dump_open(handle, path);
    assert_non_null(dumper);
    pcap_close(handle);
}

/* UDP from 10.0.0.1 to 10.0.0.2, with up to seven bytes of text. */
static void add_packet(int64_t microseconds, uint16_t from, uint16_t to, const char *text) {
    uint8_t bytes[36] = {0x45,
                         [3] = 36,
                         [8] = 64,
                         17,
                         [12] = 10,
                         [15] = 1,
                         10,
                         [19] = 2,
                         (uint8_t)(from >> 8),
                         (uint8_t)from,
                         (uint8_t)(to >> 8),
                         (uint8_t)to,
                         0,
                         16};
    snprintf((char *)bytes + 28, 8, "%s", text);
    const struct pcap_pkthdr header = {
        {1700000000 + microseconds / 1000000, microseconds % 1000000}, sizeof bytes, sizeof bytes};
    pcap_dump((u_char *)dumper, &header, bytes);
}

static void write_steady(int64_t count, int64_t microseconds_apart) {
    begin_capture();
    for (int64_t at = 0; at < count; at++)
        add_packet(at * microseconds_apart, 40000, 53, "");
    pcap_dump_close(dumper);
}

static int stop(void **state) {
    if (fixture)
        fixture_close(fixture);
    fixture = NULL;
    return app.session.player ? app_close(state) : 0;
}

static uint32_t times_written(const char *text) {
    const pg_draw_list *draw_list = fixture->renderer->frame.draw_list;
    uint32_t count = 0;
    for (uint32_t at = 0; at < draw_list->written_count; at++)
        count += strcmp(draw_list->written[at].text, text) == 0;
    return count;
}

static uint32_t times_shown(const char *text) {
    pg_error error;
    if (!fixture)
        fixture = fixture_open(64, 64, (pg_render_desc){0});
    app.ui.renderer = fixture->renderer;
    assert_ok(pg_presentation_draw(&app.ui, &app.session, (pg_size){1280, 720}, &error), error);
    return times_written(text);
}

static void command(const char *text) {
    pg_error error;
    assert_ok(pg_ui_command(&app.ui, text, &error), error);
    app_pass(0);
}

static void point_at_port(uint32_t port) {
    app.ui.view.cursor = (pg_pick){.kind = PG_PICK_PORTS, .first = port, .last = port};
}

static void assert_overview_reads_10_kpps(void) {
    point_at_port(53);
    assert_int_equal(times_shown("10.0"), 1);             /* the headline */
    assert_int_equal(times_written("10.0 k"), 3);         /* the top port's means */
    assert_int_equal(times_written("10.0 kpps"), 4);      /* its disc, hover, protocols and the bottom line */
    assert_int_equal(times_written("peak 10.0 kpps"), 2); /* traffic and hover */
}

static void every_panel_has_the_rate_at_every_moment(void **state) {
    (void)state;
    static const double moments[] = {0.002, 0.025, 0.1, 0.15, 0.2, 0.299, 2.5, 0.05, 1.234};
    write_steady(30000, 100);
    start("--paused");
    for (size_t at = 0; at < PG_COUNT(moments); at++) {
        app_seek(moments[at]);
        assert_overview_reads_10_kpps();
        command("filter udp");
        assert_overview_reads_10_kpps();
        command("filter off");
    }
    app_press("r");
    app_press("Space");
    app_pass(0.03);
    assert_overview_reads_10_kpps();
    app_pass(0.1);
    assert_overview_reads_10_kpps();
}

static void the_first_second_is_not_unusual(void **state) {
    (void)state;
    write_steady(3000, 1000);
    start("--paused", "--view=unusual");
    app_seek(0.5);
    assert_int_equal(times_shown("a normal takes a second of traffic"), 2);
    app_seek(1.25);
    assert_int_equal(times_shown("none is far from normal"), 2);
}

static void a_capture_shorter_than_a_tick_has_its_rate(void **state) {
    (void)state;
    write_steady(5000, 5);
    start("--speed=max");
    assert_true(app_status().ended);
    point_at_port(53);
    assert_int_equal(times_shown("peak 200 kpps"), 2);
    assert_int_equal(times_written("200 kpps"), 2); /* hover, and the top of the chart */
    app_press("4");
    assert_true(times_shown("1 Mpps")); /* the end of the waterfall's scale */
    command("inspect 53");
    assert_int_equal(times_shown("200 kpps"), 2);
}

static void the_last_packet_makes_no_peak(void **state) {
    static const struct {
        int64_t count, microseconds_apart;
        const char *peak;
    } cases[] = {
        {1001, 1000, "peak 1.00 kpps"}, {101, 100000, "peak 10.0 pps"}, {503, 20000, "peak 50.0 pps"}};
    for (size_t at = 0; at < PG_COUNT(cases); at++) {
        write_steady(cases[at].count, cases[at].microseconds_apart);
        start("--speed=max");
        assert_true(times_shown(cases[at].peak));
        stop(state);
    }
}

static void a_reset_clears_the_filtered_picture(void **state) {
    (void)state;
    begin_capture();
    for (int64_t at = 0; at < 4000; at++)
        add_packet(at * 1000, 40000, at % 4 ? 53 : 123, "");
    pcap_dump_close(dumper);
    start("--measure=total");
    command("filter port 123");
    app_pass(2);
    assert_true(times_shown("500 of 2,000 packets"));
    command("reset");
    app_pass(1);
    assert_true(times_shown("250 packets since 22:13:22"));
    command("seek 1");
    assert_true(times_shown("250 of 1,000 packets"));
}

static void a_stray_year_does_not_flatten_the_chart(void **state) {
    (void)state;
    begin_capture();
    add_packet(0, 40000, 53, "");
    add_packet(1000, 40000, 53, "");
    for (int64_t at = 0; at < 3000; at++)
        add_packet(INT64_C(300) * 86400 * 1000000 + at * 1000, 40000, 53, "");
    pcap_dump_close(dumper);
    start("--speed=max");
    assert_true(times_shown("with silences cut"));
    command("view protocols");
    assert_true(times_shown("peak 1.00 kpps"));
    assert_true(times_shown("only the last 3.0 s: 3,000 of 3,002 packets"));
}

static void a_share_of_both_sides_is_of_all_packets(void **state) {
    (void)state;
    begin_capture();
    for (int64_t at = 0; at < 100; at++)
        add_packet(at, at < 40 ? 4433 : at < 80 ? 50 : 123, at < 40 ? 50 : at < 80 ? 4433 : 123, "");
    pcap_dump_close(dumper);
    start("--speed=max", "--side=both");
    assert_true(times_shown("80.0%"));    /* port 4433 */
    assert_true(times_written("≤40.0%")); /* port 123, which a fifth of the packets have twice */
}

static void assert_inspects(const char *expression, uint64_t packets) {
    const pg_host_query *query = &app.ui.data->hosts.all;
    assert_string_equal(query->expression, expression);
    assert_int_equal(query->result.total.packets, packets);
}

static uint32_t needles_saved(void) {
    char folder[PATH_MAX], fault[PCAP_ERRBUF_SIZE];
    snprintf(folder, sizeof folder, "%s", path);
    assert_int_equal(chdir(dirname(folder)), 0);
    app_press("w");
    const char *name = app.ui.data->hosts.saved;
    for (const int64_t give_up = pg_now() + 60 * PG_SECOND; !*name && pg_now() < give_up;
         pg_sleep(PG_MILLISECOND))
        app_pass(0);
    pcap_t *saved = pcap_open_offline(name, fault);
    assert_non_null(saved);
    uint32_t count = 0;
    struct pcap_pkthdr header;
    for (const u_char *bytes; (bytes = pcap_next(saved, &header));)
        count += memcmp(bytes + 28, "needle", 6) == 0;
    pcap_close(saved);
    unlink(name);
    return count;
}

static void enter_on_a_hit_takes_its_packet(void **state) {
    (void)state;
    begin_capture();
    for (int64_t second = 0; second < 200; second++) {
        add_packet(second * 1000000, 40000, 443, "");
        if (second < 60)
            add_packet(second * 1000000 + 5000, 53, 41000, "needle");
        if (second == 150)
            add_packet(second * 1000000 + 5000, 42000, 514, "needle");
    }
    pcap_dump_close(dumper);
    start("--paused", "--match=needle");
    app_seek(100);
    app_press("m Enter"); /* a hit past the list of positions */
    assert_inspects("udp port 514", 1);
    app_press("M"); /* the open inspector follows */
    assert_inspects("udp port 53", 25);
    app_press("Enter");
    app_seek(199);
    app_press("7");
    app.ui.view.cursor = (pg_pick){.kind = PG_PICK_POSITION, .first = 2};
    assert_int_equal(needles_saved(), 8); /* far from the playhead */
    assert_inspects("udp port 53", 8);
    app_press("Enter 1 Enter");
    assert_string_equal(app.ui.data->hosts.all.expression, "udp port 443");
}

static void count_udp(uint32_t port, uint64_t packets) {
    fixture_count(fixture, pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SERVICE, port), packets);
    fixture_count(fixture, PG_KEY_PROTO_CLASSES, packets);
}

static void play_ticks(uint32_t ticks, uint32_t quiet_ports) {
    for (; ticks > 0; ticks--) {
        count_udp(53, 100);
        for (uint32_t port = 0; port < quiet_ports; port++)
            count_udp(2000 + port * 3, 1);
        pg_model_advance(fixture->model, pg_model_time(fixture->model) + PG_TICK);
    }
}

static void show(pg_view_id id, uint32_t port) {
    fixture->view = (pg_view){.id = id, .cursor = {PG_PICK_PORTS, port, port}};
    for (pg_view_id each = 0; each < PG_VIEWS; each++)
        fixture->view.zoom[each] = (pg_zoom){1, 0.5f, 0.5f};
    fixture_compose(fixture);
    fixture_assert_clear_text(fixture->renderer->frame.draw_list);
}

static void charts_mark_the_absences(void **state) {
    (void)state;
    fixture = fixture_open(1280, 720, (pg_render_desc){0});
    play_ticks(103, 0);
    pg_model_resume(fixture->model, 40 * PG_SECOND + PG_TICK, 0);
    play_ticks(1, 0);
    show(PG_VIEW_OVERVIEW, 53);
    assert_int_equal(times_written("not running"), 2);
    assert_int_equal(times_written("peak 1.00 kpps"), 2);
    show(PG_VIEW_WATERFALL, 53);
    assert_int_equal(times_written("not running"), 2);

    pg_store *store = pg_store_create(fixture->model);
    pg_store_set_rewound(store, true);
    while (!pg_store_rewind_to(store, 11 * PG_SECOND))
        continue;
    fixture->model = pg_store_lock(store);
    show(PG_VIEW_OVERVIEW, 53);
    assert_true(times_written("portglow was not running"));
    assert_true(times_written("Nothing was counted for 30 s, from 0:10 to 0:40."));
    pg_store_unlock(store);
    pg_store_destroy(store);
    fixture->model = NULL;
}

/* The second run is of a capture stamped six hours after the first ended. */
static void each_run_keeps_its_own_time_of_day(void **state) {
    (void)state;
    const int64_t hour = 3600 * PG_SECOND, three_o_clock = 3 * hour, restart = 600 * PG_SECOND + PG_TICK;
    setenv("TZ", "UTC", 1);
    tzset();
    fixture = fixture_open(1280, 720, (pg_render_desc){0});
    play_ticks(6000, 0);
    pg_model_resume(fixture->model, restart, three_o_clock);
    play_ticks(6000, 0);
    pg_sections sections = {0};
    pg_model_save(fixture->model, &sections);
    pg_model_destroy(fixture->model);
    fixture->model = pg_model_create(0);
    assert_true(pg_model_load(fixture->model, &sections, &(pg_error){0}));
    pg_sections_clear(&sections);
    pg_player_status *status = &fixture->data->status;
    status->time = pg_model_time(fixture->model);
    status->stamp = three_o_clock + 6 * hour + status->time;
    show(PG_VIEW_OVERVIEW, 53);
    pg_clock_axis(&fixture->renderer->frame, (pg_rect){0, 0, 600, 20}, (pg_span){.to = status->time});
    assert_true(times_written("09:20:00") && times_written("03:05") && times_written("09:15"));
    assert_false(times_written("09:05") || times_written("03:15"));

    pg_store *store = pg_store_create(fixture->model);
    pg_store_set_rewound(store, true);
    while (!pg_store_rewind_to(store, 120 * PG_SECOND))
        continue;
    fixture->model = pg_store_lock(store);
    status->time = 120 * PG_SECOND;
    status->stamp = three_o_clock + 6 * hour + status->time;
    show(PG_VIEW_OVERVIEW, 53);
    assert_true(times_written("03:02:00"));
    pg_store_unlock(store);
    pg_store_destroy(store);
    fixture->model = NULL;
}

static void lost_detail_is_not_shown_as_silence(void **state) {
    (void)state;
    fixture = fixture_open(1280, 720, (pg_render_desc){0});
    play_ticks(200, 500);
    pg_model_set_cap(fixture->model, 100 << 10);
    show(PG_VIEW_WATERFALL, 2300);
    assert_true(times_written("detail no longer kept") &&
                times_written("marked rows average their quieter ports"));
    show(PG_VIEW_WATERFALL, 53);
    assert_true(!times_written("detail no longer kept") && times_written("peak 1.00 kpps"));
    pg_model_set_cap(fixture->model, 8 << 10);
    show(PG_VIEW_OVERVIEW, 53);
    assert_int_equal(times_written("no longer kept"), 2);
}

int main(void) {
    setenv("TZ", "UTC", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_panel_has_the_rate_at_every_moment, stop),
        cmocka_unit_test_teardown(the_first_second_is_not_unusual, stop),
        cmocka_unit_test_teardown(a_capture_shorter_than_a_tick_has_its_rate, stop),
        cmocka_unit_test_teardown(the_last_packet_makes_no_peak, stop),
        cmocka_unit_test_teardown(a_reset_clears_the_filtered_picture, stop),
        cmocka_unit_test_teardown(a_stray_year_does_not_flatten_the_chart, stop),
        cmocka_unit_test_teardown(a_share_of_both_sides_is_of_all_packets, stop),
        cmocka_unit_test_teardown(enter_on_a_hit_takes_its_packet, stop),
        cmocka_unit_test_teardown(charts_mark_the_absences, stop),
        cmocka_unit_test_teardown(each_run_keeps_its_own_time_of_day, stop),
        cmocka_unit_test_teardown(lost_detail_is_not_shown_as_silence, stop),
    };
    path = measure_scratch("figures.pcap");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
