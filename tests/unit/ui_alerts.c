/* The demo's alerts, from keys to what is drawn, over a real player with a clock that the test moves. */
#include <string.h>

#include "portglow/capture/demo.h"
#include "portglow/playback/alert_index.h"
#include "support/app_drawing.h"

enum { FLOOD, SWEEP, CALL, ALERTS }; /* as listed */

#define LONG_ADDRESS "2001:db8:aaaa:bbbb:cccc:dddd:eeee:ffff"

static pg_view *const view = &app.ui.view;
static const pg_alert_data *alerts;

static void start_with(char *const *flags) {
    app_open(true, flags);
    alerts = &app.ui.data->alerts;
}

#define start(...) start_with((char *[]){"--demo", "--no-tour", __VA_ARGS__, NULL})

static bool shows(const char *text) {
    return draw_list_shows(app_draw(1920, 1080), text);
}

static void command(const char *text) {
    pg_error error;
    assert_ok(pg_ui_command(&app.ui, text, &error), error);
    app_pass(0);
}

static void assert_all_listed(void) {
    static const int64_t starts[] = {PG_DEMO_FLOOD_START, PG_DEMO_SCAN_START, PG_DEMO_CALL_START};
    assert_int_equal(alerts->count, ALERTS);
    for (uint32_t at = 0; at < ALERTS; at++)
        assert_int_equal(alerts->list[at].start / PG_SECOND, starts[at]);
}

static void an_alert_stays_one_row_and_chosen_as_it_is_played(void **state) {
    (void)state;
    start("--view", "alerts");
    assert_all_listed();
    assert_true(alerts->ahead == ALERTS && shows("ahead") && shows("Next alert"));
    assert_int_equal(app.ui.data->timeline.mark_count, ALERTS);
    assert_int_equal(pg_detector_describe(app.session.detector).listed, 0);
    app_press("j k A");
    assert_int_equal(app_status().time / PG_SECOND, PG_DEMO_SCAN_START);
    for (int second = 0; second < 4; second++) {
        app_pass(1);
        assert_all_listed();
        assert_int_equal(alerts->chosen, SWEEP);
    }
    assert_true(alerts->list[SWEEP].open && !alerts->list[FLOOD].open && alerts->ahead == 1);
    app_press("k");
    app_seek(PG_DEMO_FLOOD_START + 8);
    app_pass(3);
    assert_all_listed();
    assert_true(alerts->list[FLOOD].open && alerts->chosen == FLOOD);
    for (pg_view_id id = 0; id < PG_VIEWS; id++) {
        view->id = id;
        assert_true(shows("FLOODNTP reflection flood"));
    }
    app_press("1 a j x 1");
    assert_false(shows("FLOOD"));
    app_press("a j x 1");
    assert_true(shows("FLOOD"));
    app_seek(5);
    assert_false(shows("FLOOD") || shows("SWEEP"));
}

static void the_unusual_view_shows_the_side_of_an_open_alert(void **state) {
    (void)state;
    start("--view", "unusual");
    app_pass(PG_DEMO_FLOOD_START + 5);
    assert_true(shows("Services against normal") && shows("123ntp"));
    app_press("s"); /* destination ports */
    assert_true(shows("STILL LEARNING") && shows("× normal") && shows("123ntp") &&
                shows("Source and destination ports"));
}

static void flat_out_nothing_is_read_twice(void **state) {
    (void)state;
    pg_alert indexed;
    start("--speed", "max", "--duration", "100");
    app_pass(1);
    assert_true(app_status().ended);
    app_press("Space");
    app_seek(5);
    assert_int_equal(pg_alert_index_alerts(app.session.alert_index, &indexed, 1), 0);
    assert_all_listed();
    assert_int_equal(alerts->ahead, ALERTS);
}

static void a_start_part_of_the_way_in_leaves_none_out(void **state) {
    (void)state;
    start("--speed", "max", "--paused", "--start", "45");
    assert_all_listed();
    assert_int_equal(alerts->ahead, 1);
}

static void a_loop_goes_to_an_earlier_pass_alert_in_this_one(void **state) {
    (void)state;
    start("--view", "alerts", "--loop");
    app_pass(125);
    assert_int_equal(app_status().pass, 1);
    assert_all_listed();
    assert_true(shows("ended") && !shows("ahead"));
    assert_int_equal(app.ui.data->timeline.mark_count, ALERTS);
    app_press("j j Enter");
    assert_int_equal(view->inspection.pinned_time / PG_SECOND, PG_DEMO_SCAN_START);
    assert_string_equal(pg_address_text(&view->inspection.subject.host).text, PG_DEMO_SCANNER);
    app_press("Backspace A");
    assert_true(app_status().pass == 1 && app_status().time / PG_SECOND == PG_DEMO_SCAN_START);
}

static void addresses_show_only_where_they_were_asked_for(void **state) {
    (void)state;
    start("--duration", "46");
    app_pass(PG_DEMO_SCAN_START + 5);
    app_press("Space");
    assert_true(shows("SWEEP") && !shows(PG_DEMO_SCANNER));
    app_press("H");
    assert_true(shows("culprit " PG_DEMO_SCANNER ", victim "));
    app_press("H a");
    assert_true(shows(PG_DEMO_SCANNER) && !*alerts->list[0].hosts[PG_SIDE_SRC][0].address);
    app_press("j");
    assert_string_equal(alerts->list[0].hosts[PG_SIDE_SRC][0].address, PG_DEMO_SCANNER);
    app_pass(61);
    assert_true(view->id == PG_VIEW_ALERTS && !shows(PG_DEMO_SCANNER));
}

static void a_rotation_asks_for_no_address(void **state) {
    (void)state;
    start("--view", "alerts", "--rotate", "100", "--duration", "46");
    app_pass(PG_DEMO_SCAN_START + 5);
    assert_true(view->id == PG_VIEW_ALERTS && !shows(PG_DEMO_SCANNER));
    app_press("j");
    assert_true(shows(PG_DEMO_SCANNER));
}

static void private_shows_no_address_even_in_a_notice(void **state) {
    (void)state;
    start("--view", "alerts", "--private", "--duration", "46");
    app_pass(PG_DEMO_SCAN_START + 5);
    app_press("j x");
    assert_true(shows("hidden by --private") && !shows(PG_DEMO_SCANNER));
    command("mute " PG_DEMO_SCANNER);
    assert_string_equal(app.ui.last_notice, "Muted that address");
    app_press("Enter");
    assert_false(view->inspection.open);
    app_press("/");
    app_type("from " PG_DEMO_SCANNER "\n");
    assert_true(shows("from *") && !shows(PG_DEMO_SCANNER));
}

static void a_scripts_mutes_follow_the_playhead(void **state) {
    (void)state;
    start("--paused", "--mute", "9");
    app_script("1 mute sweep\n2 mute 123/udp\n2 unmute 9\n3 unmute sweep\n");
    static const struct {
        double time;
        bool sweep, flood, nine;
    } rows[] = {{1.5, true, false, true},
                {3.5, false, true, false},
                {2.5, true, true, false},
                {0.5, false, false, true}};
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        app_seek(rows[at].time);
        assert_int_equal(alerts->list[SWEEP].muted, rows[at].sweep);
        assert_int_equal(alerts->list[FLOOD].muted, rows[at].flood);
        assert_int_equal(pg_ui_is_muted(&app.ui, "9"), rows[at].nine);
    }
    static const char *const refused[] = {"mute 65536", "mute icmp/1", "mute udp/",
                                          "mute scans", "mute 10.0.0", "unmute"};
    for (size_t at = 0; at < PG_COUNT(refused); at++)
        assert_false(pg_ui_command(&app.ui, refused[at], &(pg_error){0}));
}

/* The first has the longest sentence and addresses that there can be. */
static void list_every_kind(void) {
    pg_alert_data *list = &pg_collector_data(app.ui.collector)->alerts;
    list->count = PG_ALERT_KINDS;
    list->ahead = list->chosen = 0;
    for (pg_alert_kind kind = 0; kind < PG_ALERT_KINDS; kind++)
        list->list[kind] = (pg_alert){.kind = kind,
                                      .open = true,
                                      .has_port = true,
                                      .port = 22,
                                      .rate = 40,
                                      .peak = 50,
                                      .bits = 19200,
                                      .peak_bits = 24000,
                                      .total.packets = 250,
                                      .text = "Short"};
    pg_alert *first = list->list;
    for (size_t at = 0; at < sizeof first->text - 1; at++)
        first->text[at] = "SYN flood on https: 23.0 kpps, "[at % 31];
    assert_true(pg_address_parse(LONG_ADDRESS, &first->parties.victim));
    first->parties.culprit = first->parties.victim;
    first->vector = PG_VECTOR_SYN;
    first->hosts[PG_SIDE_SRC][0] = (pg_alert_host){LONG_ADDRESS, 1000};
}

static bool shows_whole(const pg_draw_list *draw_list, const char *text) {
    for (uint32_t at = 0; at < draw_list->written_count; at++)
        if (!draw_list->written[at].elided && strcmp(draw_list->written[at].text, text) == 0)
            return true;
    return false;
}

static void the_card_has_each_kinds_units_and_the_banner_the_gravest(void **state) {
    (void)state;
    start("--view", "alerts", "--show-hosts", "--paused", "--duration", "1");
    list_every_kind();
    const pg_draw_list *draw_list = app_draw(1280, 720);
    assert_true(shows_whole(draw_list, LONG_ADDRESS) && shows_whole(draw_list, "40.0 pps, 19.2 kbit/s") &&
                shows_whole(draw_list, "50.0 pps, 24.0 kbit/s") && shows_whole(draw_list, "noticed"));
    assert_true(shows("LINKShort+7 more"));
    pg_alert_data *list = &pg_collector_data(app.ui.collector)->alerts;
    list->chosen = PG_ALERT_SWEEP;
    assert_true(shows("now40 ports/s, 19.2 kbit/speak50 ports/s, 24.0 kbit/sin all250 ports"));
    list->chosen = PG_ALERT_SCAN;
    assert_true(shows("peak50 hosts/s, 24.0 kbit/sin all250 hosts"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(an_alert_stays_one_row_and_chosen_as_it_is_played, app_close_drawn),
        cmocka_unit_test_teardown(the_unusual_view_shows_the_side_of_an_open_alert, app_close_drawn),
        cmocka_unit_test_teardown(flat_out_nothing_is_read_twice, app_close_drawn),
        cmocka_unit_test_teardown(a_start_part_of_the_way_in_leaves_none_out, app_close_drawn),
        cmocka_unit_test_teardown(a_loop_goes_to_an_earlier_pass_alert_in_this_one, app_close_drawn),
        cmocka_unit_test_teardown(addresses_show_only_where_they_were_asked_for, app_close_drawn),
        cmocka_unit_test_teardown(a_rotation_asks_for_no_address, app_close_drawn),
        cmocka_unit_test_teardown(private_shows_no_address_even_in_a_notice, app_close_drawn),
        cmocka_unit_test_teardown(the_card_has_each_kinds_units_and_the_banner_the_gravest, app_close_drawn),
        cmocka_unit_test_teardown(a_scripts_mutes_follow_the_playhead, app_close_drawn)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
