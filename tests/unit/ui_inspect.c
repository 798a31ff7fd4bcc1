/* The inspector, the hosts view and the display filter, from keys to the text that is drawn. */
#include <regex.h>

#include "support/app_drawing.h"

/* The demo, paused. As in an export, the ui waits for each answer. */
#define start(...) \
    app_open(false, (char *[]){"--demo", "--paused", "--screenshot=unused.png", __VA_ARGS__, NULL})

enum { PATIENCE = 300 /* seconds, as docs/inspect.md promises */ };

static pg_ui *const ui = &app.ui;
static pg_view *const view = &app.ui.view;

static const pg_written *on_screen(const char *pattern) {
    const pg_draw_list *draw_list = app_draw(1280, 720);
    const pg_written *found = NULL;
    regex_t regex;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    for (uint32_t at = 0; at < draw_list->written_count && !found; at++)
        found =
            regexec(&regex, draw_list->written[at].text, 0, NULL, 0) == 0 ? &draw_list->written[at] : NULL;
    regfree(&regex);
    return found;
}

static pg_counter drawn(void) {
    return pg_summary_of(ui->data->model.totals).all;
}

static bool shows_an_address(void) {
    return on_screen("[0-9]+\\.[0-9]+\\.[0-9]+|2001:|::|02:00:5e") || strstr(ui->last_notice, "198.51") ||
           strstr(ui->last_notice, "203.0");
}

static void click(const pg_written *text) {
    assert_non_null(text);
    const pg_point centre = pg_centre(text->rect);
    pg_pointer_button(ui, true, centre.x, centre.y);
    pg_pointer_button(ui, false, centre.x, centre.y);
    app_pass(0);
}

static pg_label ranked(pg_side side, uint32_t row) {
    return pg_address_text(&ui->data->hosts.all.result.talkers[side][row].host.address);
}

static void commands_name_their_selection(void **state) {
    (void)state;
    static const char *const rows[][2] = {{"inspect 53", "port 53"},
                                          {"INSPECT UDP src port 123", "udp src port 123"},
                                          {"inspect tcp dst 0-65535", "tcp dst portrange 0-65535"},
                                          {"inspect length 64-127", "len >= 64 and len <= 127"},
                                          {"inspect icmp", "icmp"},
                                          {"inspect host 2001:DB8::1", "ip6 host 2001:db8::1"},
                                          {"inspect all", ""}};
    static const char *const refused[] = {"inspect 65536",         "inspect 9-8",    "inspect 1-",
                                          "inspect icmp 3",        "inspect host",   "inspect 4294967349",
                                          "inspect dst",           "filter tcp and", "filter host printer",
                                          "filter src example.org"};
    pg_error error;
    start("--no-tour");
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        char filter[PG_LONGEST_EXPRESSION];
        assert_ok(pg_ui_command(ui, rows[at][0], &error), error);
        app_pass(0);
        pg_selection_filter(&ui->data->hosts.all.selection, false, filter, sizeof filter);
        assert_string_equal(filter, rows[at][1]);
    }
    for (size_t at = 0; at < PG_COUNT(refused); at++)
        assert_false(pg_ui_command(ui, refused[at], &error));
    assert_non_null(strstr(error.text, "not looked up"));
    assert_false(pg_ui_command(ui, "filter host 192.0.2.1 or not localhost", &error));
    assert_non_null(strstr(error.text, "not looked up"));
    assert_ok(
        pg_ui_command(ui, "filter host 192.0.2.1 and tcp[tcpflags] & tcp-syn != 0x0 or port 53", &error),
        error);
    assert_ok(pg_ui_command(ui, "filter src or dst net 10.0.0.0/8 or ether src 2:0:5e:10:0:1", &error),
              error);
}

static void the_range_in_sight_follows_the_zoom(void **state) {
    (void)state;
    start("--no-tour", "--layout", "rows", "--view", "ports");
    app_type("zzI");
    assert_int_equal(view->inspection.subject.target.first, 96 * 256 + 96);
    assert_int_equal(view->inspection.subject.target.last, 159 * 256 + 159);
    app_type("z");
    assert_false(view->inspection.open);
    app_type("3I");
    assert_int_equal(view->inspection.subject.lengths.kind, PG_PICK_FRAME_LENGTHS);
    assert_int_equal(view->inspection.subject.lengths.last, PG_LONGEST_FRAME);
}

static void keys_and_clicks_choose_hosts(void **state) {
    (void)state;
    start("--no-tour", "--start", "5");
    app_type(":inspect all\nj");
    assert_string_equal(pg_address_text(&ui->data->hosts.chosen.selection.host).text,
                        ranked(PG_SIDE_SRC, 0).text);
    app_type("jjjjjjjjjjjjjjjjjjjjk");
    assert_string_equal(pg_address_text(&view->inspection.chosen).text, ranked(PG_SIDE_SRC, 19).text);
    assert_non_null(on_screen("–20 of "));
    app_type("sj");
    assert_string_equal(pg_address_text(&ui->data->hosts.chosen.selection.host).text,
                        ranked(PG_SIDE_DST, 1).text);

    app_type("1");
    click(on_screen("^TCP$"));
    app_press("Enter");
    assert_true(view->inspection.open && view->inspection.subject.target.kind == PG_PICK_TRANSPORT);
    const pg_label sender = ranked(PG_SIDE_SRC, 2);
    click(on_screen(pg_format("^%s$", sender.text).text));
    assert_string_equal(pg_address_text(&pg_host_data_focus(&ui->data->hosts)->selection.host).text,
                        sender.text);
    assert_true(ui->data->hosts.chosen.result.total.packets < ui->data->hosts.all.result.total.packets);
    app_type("kkk");
    assert_ptr_equal(pg_host_data_focus(&ui->data->hosts), &ui->data->hosts.all);
}

static void the_addresses_view_opens_the_inspector_on_a_local_host(void **state) {
    (void)state;
    start("--start", "5");
    app_press("@");
    click(on_screen("^198\\.51\\.0\\.0/16$"));
    assert_false(view->inspection.open);
    assert_string_equal(view->notice, "Point at a local host to select it");
    const pg_written *row = on_screen("^(10|172|192\\.168)\\.[0-9.]+\\.[1-9][0-9]*$");
    assert_non_null(row);
    const pg_label host = pg_format("%.20s", row->text);
    click(row);
    assert_string_equal(pg_address_text(&view->selection.host).text, host.text);
    app_press("U Enter");
    assert_string_equal(pg_address_text(&view->inspection.subject.host).text, host.text);
    app_press("Backspace 0 Enter"); /* with no cursor, the busiest, which is the first listed */
    assert_string_equal(pg_address_text(&view->inspection.subject.host).text, host.text);
}

static uint64_t packets_by_address(void) {
    const pg_counter *totals = pg_model_totals(pg_player_lock(app.session.player));
    const pg_counter sum = pg_counters_sum(totals, pg_key_cell(0), PG_LAST_KEY_SUBNETS + 1 - pg_key_cell(0));
    assert_true(pg_summary_of(totals).all.packets > 0);
    pg_player_unlock(app.session.player);
    return sum.packets;
}

static void addresses_are_counted_only_for_a_picture_that_may_show_them(void **state) {
    start("--start", "5");
    assert_true(packets_by_address() > 0);
    app_close_drawn(state);
    for (char *const *flag = (char *[]){"--no-window", "--report=json", NULL}; *flag; flag++) {
        pg_options options;
        pg_session session;
        pg_error error;
        assert_ok(pg_options_parse(&options, 4, (char *[]){"portglow", "--demo", "--duration=1", *flag, NULL},
                                   &error),
                  error);
        assert_ok(pg_session_open(&session, &options, &error), error);
        assert_false(session.rules->cells.counted);
        pg_session_close(&session);
        pg_options_free(&options);
    }
    start("--start", "5", "--private");
    assert_int_equal(packets_by_address(), 0);
    app_press("@ Enter");
    assert_true(on_screen("Addresses are hidden") && !shows_an_address() && !view->inspection.open);
}

static void addresses_go_when_nobody_looks(void **state) {
    (void)state;
    start("--start", "5", "--rotate", "10");
    for (int turn = 0; turn < 3 * PG_VIEWS; turn++) {
        const pg_view_id before = view->id;
        const int periods = 1 + turn / PG_VIEWS;
        app_pass(10 * periods);
        assert_true(view->id != PG_VIEW_HOSTS && view->id != PG_VIEW_ADDRESSES && view->id != before);
    }
    for (const char *keys = "6@\n"; *keys; keys++) {
        app_type((char[]){'1', *keys, '\0'});
        app_pass(PATIENCE - 1);
        assert_true(shows_an_address());
        app_pass(1);
        assert_false(shows_an_address());
        assert_int_equal(ui->data->hosts.all.outcome, PG_OUTCOME_NONE);
    }
}

static void the_hosts_flag_is_a_standing_request(void **state) {
    (void)state;
    start("--start", "5", "--view", "hosts");
    app_type("b");
    app_pass(2 * PATIENCE);
    assert_true(shows_an_address());
}

static void private_shows_no_address(void **state) {
    (void)state;
    start("--no-tour", "--start", "5", "--private");
    for (const char *keys = "\nIw"; *keys; keys++) {
        app_type((char[]){'1', *keys, '\0'});
        assert_non_null(on_screen("--private forbids"));
        assert_false(shows_an_address());
    }
    app_type("6j");
    assert_non_null(on_screen("Addresses are hidden"));
    app_type("1");
    for (const char *keys =
             "fhost 198.51.100.6 or host 2001:db8::1 or\n port 53\n:inspect host 198.51.100.6x\n";
         *keys; keys++) {
        app_type((char[]){*keys, '\0'});
        assert_false(shows_an_address());
    }
    assert_non_null(on_screen("^host \\*+ or host \\*+ or port 53$"));
    assert_int_equal(ui->data->hosts.all.outcome, PG_OUTCOME_NONE);
}

static void a_filter_narrows_the_picture_and_not_the_totals(void **state) {
    (void)state;
    start("--no-tour", "--start", "5");
    app_draw(1280, 720);
    const pg_counter all = drawn();
    const uint32_t tcp = pg_key_port(PG_TRANSPORT_TCP, PG_SIDE_SERVICE, 443),
                   udp = pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_SERVICE, 53);
    const uint64_t web = ui->data->model.totals[tcp].packets;
    assert_true(web > 0 && ui->data->model.totals[udp].packets > 0);
    app_type("ftcp dst prot 443\n");
    assert_non_null(on_screen("not looked up|bad filter"));
    app_press("Ctrl+U");
    app_type("tcp port 443 or (vlan and tcp port 443)\n");
    assert_non_null(on_screen("^FILTERED$"));
    assert_true(drawn().packets == web && ui->data->model.totals[udp].packets == 0);
    assert_non_null(
        on_screen(pg_format("^%s$", pg_text_count(all.packets).text).text)); /* in the health line */
    app_type("f");
    app_press("Ctrl+U");
    app_type("\n");
    assert_null(on_screen("^FILTERED$"));
    assert_true(drawn().packets == all.packets && drawn().bytes == all.bytes);
}

static void wireshark_syntax_is_offered_as_bpf(void **state) {
    (void)state;
    start("--no-tour");
    app_type("fudp.port == 53 && !ipv6\n");
    assert_non_null(on_screen("^udp port 53 and not ip6$"));
    assert_string_equal(ui->view.selection.filter, "");
    app_type("\n");
    assert_string_equal(ui->view.selection.filter, "udp port 53 and not ip6");
    app_type("f");
    app_press("Ctrl+U");
    app_type("tls.handshake.type == 1\n");
    assert_non_null(strstr(ui->view.typed_error, "tls.handshake.type looks like a field of Wireshark's"));
}

static void a_script_is_undone_by_a_seek_back(void **state) {
    (void)state;
    start("--no-tour");
    app_script("1 inspect udp 53\n2 filter udp\n3 inspect off\n");
    static const int seconds[] = {2, 3, 1, 0};
    for (const int *at = seconds; at < seconds + PG_COUNT(seconds); at++) {
        app_seek(*at);
        assert_int_equal(ui->data->hosts.all.outcome,
                         *at == 1 || *at == 2 ? PG_OUTCOME_DONE : PG_OUTCOME_NONE);
        assert_int_equal(ui->data->selection.choices != 0, *at >= 2);
    }
}

/* No IPv6 address is wider than this one, and estimates take room from it. */
static void the_widest_answer_fits(void **state) {
    (void)state;
    static const char widest[] = "dddd:dddd:dddd:dddd:dddd:dddd:dddd:dddd";
    start("--no-tour", "--start", "5");
    app_type(":filter ip\n:inspect all\n");
    pg_query_result *result = &pg_collector_data(ui->collector)->hosts.all.result;
    assert_true(pg_address_parse(widest, &result->talkers[PG_SIDE_SRC][0].host.address));
    result->talkers[PG_SIDE_SRC][0].host.error = 123456;
    result->peers = (pg_distinct){1200000, false};
    assert_false(on_screen(widest)->elided);
    assert_true(on_screen("^\\+≤123 k") && on_screen("^1.20 M ?±2%$") && on_screen("^MAC$") &&
                on_screen("^VLAN$"));
    for (uint32_t round = 0; round < 24; round++) {
        view->font_scale = 0.5f * (float)(1 + round % 4);
        const pg_draw_list *draw_list =
            app_draw(640 * (1 + round / 4), round / 4 == 1 ? 1920 : 360 * (1 + round / 4));
        for (const pg_written *one = draw_list->written; one < draw_list->written + draw_list->written_count;
             one++)
            for (const pg_written *other = draw_list->written; other < one; other++)
                if (one->layer == other->layer && pg_overlap(pg_inset(one->rect, 0.5f, 0.5f), other->rect))
                    fail_msg("\"%s\" overlaps \"%s\" in round %u", one->text, other->text, round);
    }
}

static void a_question_asked_during_a_seek_is_about_where_it_lands(void **state) {
    (void)state;
    app_open(false, (char *[]){"--demo", "--paused", NULL});
    pg_ui_seek(ui, 20 * PG_SECOND);
    pg_ui_key(ui, "I");
    for (uint32_t frame = 0; frame < 20; frame++) {
        pg_ui_update(ui, app.now);
        assert_int_equal(ui->data->hosts.all.outcome, PG_OUTCOME_PENDING);
        pg_sleep(10 * PG_MILLISECOND);
    }
    for (uint32_t frame = 0; ui->data->hosts.all.outcome != PG_OUTCOME_DONE; frame++) {
        assert_true(frame < 6000);
        app_pass(0);
        pg_sleep(10 * PG_MILLISECOND);
    }
    assert_true(ui->data->hosts.all.result.to > 20 * PG_SECOND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(commands_name_their_selection, app_close_drawn),
        cmocka_unit_test_teardown(the_range_in_sight_follows_the_zoom, app_close_drawn),
        cmocka_unit_test_teardown(keys_and_clicks_choose_hosts, app_close_drawn),
        cmocka_unit_test_teardown(the_addresses_view_opens_the_inspector_on_a_local_host, app_close_drawn),
        cmocka_unit_test_teardown(addresses_are_counted_only_for_a_picture_that_may_show_them,
                                  app_close_drawn),
        cmocka_unit_test_teardown(addresses_go_when_nobody_looks, app_close_drawn),
        cmocka_unit_test_teardown(the_hosts_flag_is_a_standing_request, app_close_drawn),
        cmocka_unit_test_teardown(private_shows_no_address, app_close_drawn),
        cmocka_unit_test_teardown(a_filter_narrows_the_picture_and_not_the_totals, app_close_drawn),
        cmocka_unit_test_teardown(wireshark_syntax_is_offered_as_bpf, app_close_drawn),
        cmocka_unit_test_teardown(a_script_is_undone_by_a_seek_back, app_close_drawn),
        cmocka_unit_test_teardown(a_question_asked_during_a_seek_is_about_where_it_lands, app_close_drawn),
        cmocka_unit_test_teardown(the_widest_answer_fits, app_close_drawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
