/* The hosts view and --show-hosts, from a capture and keys to the text that is drawn. */
#include <limits.h>
#include <regex.h>
#include <unistd.h>

#include "src/render/flow_layout.h"
#include "support/app_drawing.h"
#include "support/measure.h"
#include "support/named_traffic.h"

#define start(...) app_open(false, (char *[]){"--paused", "--screenshot=unused.png", __VA_ARGS__, NULL})
#define PERSONAL "[0-9]+\\.[0-9]+\\.[0-9]+|2001:|fd5e:|\\.example|example\\.|\\.local|laptop"

enum { UDP_HEADERS = 28, TCP_HEADERS = 40, LINKTYPE_RAW = 101, FLOOD = 3000 };

static pg_ui *const ui = &app.ui;
static pg_view *const view = &app.ui.view;
static named_capture capture;
static char path[32];

static int stop(void **state) {
    named_free(&capture);
    if (*path)
        unlink(path);
    *path = '\0';
    return app_close_drawn(state);
}

static void send_many(named_flow flow, uint32_t packets, uint32_t length) {
    const pg_payload payload = {.size = length -
                                        (flow.transport == PG_TRANSPORT_TCP ? TCP_HEADERS : UDP_HEADERS)};
    for (; packets > 0; packets--, capture.now += PG_MILLISECOND)
        named_add(&capture, flow, &payload);
}

/* Returns the bytes of the hello. */
static uint32_t download(const char *client, uint16_t port, const char *server, const char *name,
                         uint32_t packets) {
    const pg_payload hello = named_hello(name, 0), records = named_records(name, 0, hello.size);
    named_add(&capture, (named_flow){PG_TRANSPORT_TCP, client, port, server, 443}, &records);
    send_many((named_flow){PG_TRANSPORT_TCP, server, 443, client, port}, packets, 1000);
    return TCP_HEADERS + records.size;
}

static char *save_capture(void) {
    strcpy(path, "/tmp/portglow-hosts-XXXXXX");
    FILE *file = fdopen(mkstemp(path), "wb");
    assert_non_null(file);
    fwrite((uint32_t[]){0xa1b23c4d, 2 | 4 << 16, 0, 0, UINT16_MAX, LINKTYPE_RAW}, 4, 6, file);
    for (uint32_t at = 0; at < capture.count; at++) {
        const pg_descriptor packet = capture.descriptors[at];
        const int64_t stamp = capture.stamps[at];
        fwrite((uint32_t[]){1700000000 + (uint32_t)(stamp / PG_SECOND), (uint32_t)(stamp % PG_SECOND),
                            packet.captured, packet.length},
               4, 4, file);
        fwrite(capture.bytes + packet.offset, 1, packet.captured, file);
    }
    assert_int_equal(fclose(file), 0);
    return path;
}

/* The last text that matches, which in the hosts view is the diagram's. */
static const pg_written *on_screen(const char *pattern) {
    const pg_draw_list *list = app_draw(1280, 720);
    const pg_written *found = NULL;
    regex_t regex;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    for (const pg_written *text = list->written; text < list->written + list->written_count; text++)
        found = regexec(&regex, text->text, 0, NULL, 0) == 0 ? text : found;
    regfree(&regex);
    return found;
}

static float height_of(const char *pattern) {
    const pg_written *text = on_screen(pattern);
    assert_non_null(text);
    return text->rect.y;
}

static const pg_flow_diagram *diagram(void) {
    return &pg_collector_conversations(ui->collector, view)->diagram;
}

static void expect_node(pg_flow_column column, uint32_t rank, const char *name, uint64_t amount) {
    const pg_flow_node *node = &diagram()->nodes[column][rank];
    assert_true(rank < diagram()->count[column]);
    assert_string_equal(column == PG_FLOW_SERVICE ? pg_service_label(node->service).text
                                                  : pg_machine_label(&node->machine, &(pg_label){""}),
                        name);
    assert_int_equal(node->amount, amount);
}

/* One machine has most of the bytes, and another most of the packets. Returns the bytes of the first. */
static uint32_t start_office(void) {
    const uint32_t hellos = download("10.0.0.9", 40001, "198.51.100.1", "files.example.org", 200) +
                            download("10.0.0.9", 40002, "198.51.100.2", "files.example.org", 100);
    send_many((named_flow){PG_TRANSPORT_UDP, "10.0.0.5", 40003, "203.0.113.7", 123}, 500, 100);
    start(save_capture(), "--view", "hosts");
    app_press("End");
    return 300 * 1000 + hellos;
}

static void nodes_rank_by_the_unit_and_keep_their_places(void **state) {
    (void)state;
    const uint32_t bytes = start_office();
    expect_node(PG_FLOW_LOCAL, 0, "10.0.0.5", 500);
    expect_node(PG_FLOW_SERVICE, 0, "ntp", 500);
    expect_node(PG_FLOW_REMOTE, 1, "files.example.org", 302);
    for (uint32_t round = 0; round < 2; round++) {
        assert_true(height_of("^10.0.0.5$") < height_of("^10.0.0.9$"));
        assert_true(height_of("^ntp$") < height_of("^https$"));
        app_type(round ? "" : "b");
    }
    expect_node(PG_FLOW_LOCAL, 0, "10.0.0.9", bytes);
    expect_node(PG_FLOW_SERVICE, 0, "https", bytes);
    expect_node(PG_FLOW_REMOTE, 0, "files.example.org", bytes);
    expect_node(PG_FLOW_REMOTE, 1, "203.0.113.7", 50000);
    assert_int_equal(diagram()->nodes[PG_FLOW_LOCAL][0].received, 300 * 1000);
    assert_int_equal(diagram()->nodes[PG_FLOW_LOCAL][1].sent, 50000);
    assert_non_null(on_screen("^198.51.100.1 and more$"));
    assert_null(on_screen("^others$|≥"));
    app_pass(10);
    assert_string_equal(ui->last_notice, "Busiest: 10.0.0.9, https, files.example.org");
}

static void a_site_of_many_short_calls_is_one_name(void **state) {
    (void)state;
    uint64_t packets = 0;
    for (uint16_t port = 20000; port < 20600; port++, packets += 3)
        download("10.0.0.5", port, pg_format("198.51.100.%u", 1 + port / 20200 + port / 20400).text,
                 "packages.example.com", 2);
    for (uint16_t port = 30000; port < 30200; port++)
        download("10.0.0.5", port, "203.0.113.8", port % 2 ? "one.example" : "other.example", 1);
    start(save_capture(), "--view", "hosts");
    app_press("End");
    expect_node(PG_FLOW_REMOTE, 0, "packages.example.com", packets);
    expect_node(PG_FLOW_REMOTE, 1, "203.0.113.8", 400);
}

static void a_brief_flood_keeps_its_port_in_merged_history(void **state) {
    (void)state;
    send_many((named_flow){PG_TRANSPORT_UDP, "10.0.0.6", 50000, "203.0.113.7", 123}, 2000, UDP_HEADERS);
    for (uint32_t minute = 0; minute < 60; minute++, capture.now += 60 * PG_SECOND)
        send_many((named_flow){PG_TRANSPORT_UDP, "10.0.0.5", 50000, "203.0.113.7", 53}, 1, 100);
    start(save_capture(), "--view", "hosts");
    app_press("End");
    expect_node(PG_FLOW_SERVICE, 0, "ntp", 2000);
}

static void ports_that_were_only_knocked_on_are_no_services(void **state) {
    (void)state;
    send_many((named_flow){PG_TRANSPORT_UDP, "10.0.0.6", 50000, "203.0.113.7", 123}, 2000, UDP_HEADERS);
    for (uint32_t knock = 0; knock < 1500; knock++, capture.now += 5 * PG_MILLISECOND)
        send_many((named_flow){PG_TRANSPORT_UDP, "10.0.0.6", 50000, "203.0.113.7", 161}, 1, UDP_HEADERS);
    download("10.0.0.9", 40001, "198.51.100.1", "files.example.org", 3);
    for (uint16_t port = 20; port < 26; port++)
        send_many((named_flow){PG_TRANSPORT_UDP, "10.0.0.5", 50000, "203.0.113.7", port}, 5, UDP_HEADERS);
    start(save_capture(), "--view", "hosts");
    app_press("End");
    expect_node(PG_FLOW_LOCAL, 1, "10.0.0.5", 30);
    expect_node(PG_FLOW_SERVICE, 0, "ntp", 2000); /* a flood, though it is over */
    expect_node(PG_FLOW_SERVICE, 1, "https", 4);
    assert_int_equal(diagram()->count[PG_FLOW_SERVICE], 2);
    assert_non_null(on_screen("^others$"));
}

static void keys_choose_a_host(void **state) {
    (void)state;
    start_office();
    app_type("jjj");
    assert_string_equal(ui->last_notice, "host 10.0.0.9: 302 packets");
    assert_true(on_screen("40002") && !on_screen("40003"));
    app_type("s");
    assert_string_equal(ui->last_notice, "host 203.0.113.7: 500 packets");
    app_type("k");
    assert_true(on_screen("40002") && on_screen("40003"));
    app_type("jj\n");
    assert_true(view->inspection.open);
    assert_string_equal(ui->data->hosts.all.expression, "ip host 198.51.100.1");
    app_type("\nk");
    assert_string_equal(ui->last_notice, "host 203.0.113.7: 500 packets");
    app_type("6\n");
    assert_string_equal(ui->data->hosts.all.expression, "ip host 10.0.0.5");
}

static void click(const char *pattern) {
    const pg_written *text = on_screen(pattern);
    assert_non_null(text);
    const pg_point centre = pg_centre(text->rect);
    pg_pointer_button(ui, true, centre.x, centre.y);
    pg_pointer_button(ui, false, centre.x, centre.y);
    app_pass(0);
}

static void clicks_select_a_name_a_service_and_a_machine(void **state) {
    (void)state;
    download("10.0.0.9", 40004, "198.51.100.1", "other.example.org", 50); /* at the same address */
    download("10.0.0.5", 40005, "198.51.100.3", "files.example.org", 10);
    start_office();
    click("^files.example.org$");
    assert_string_equal(ui->last_notice, "files.example.org: 313 packets");
    assert_true(on_screen("^ip host 198.51.100.1$") && !on_screen("other.example") && !on_screen("^ntp$"));
    click("^10.0.0.5$");
    assert_string_equal(ui->last_notice, "host 10.0.0.5, files.example.org: 11 packets");
    app_press("Delete");
    assert_string_equal(ui->last_notice, "host 10.0.0.5: 511 packets");
    click("^ntp$");
    assert_string_equal(ui->last_notice, "UDP service port 123, host 10.0.0.5: 500 packets");
    expect_node(PG_FLOW_REMOTE, 0, "203.0.113.7", 500);
    app_type("U:select name OTHER.example.org\n");
    assert_string_equal(ui->last_notice, "OTHER.example.org: 51 packets");
}

static void a_name_chosen_before_it_is_played_is_whole_by_the_end(void **state) {
    (void)state;
    download("10.0.0.9", 40001, "198.51.100.1", "files.example.org", 200);
    app_open(true, (char *[]){save_capture(), "--paused", "--screenshot=unused.png", NULL});
    app_type(":select name files.example.org\n");
    assert_non_null(on_screen("^No packets are selected"));
    app_press("Space");
    app_pass(1);
    assert_non_null(on_screen("^201 of 201 packets$"));
    const pg_timeline_data *timeline = &ui->data->timeline;
    assert_true(timeline->selected[0].packets > 0);
    assert_float_equal(timeline->selected[0].packets, timeline->rates[0].packets, 1);
}

/* There are enough packets for the index to leave a checkpoint after the hello. */
static void a_name_that_a_seek_jumped_over_is_known(void **state) {
    (void)state;
    send_many((named_flow){PG_TRANSPORT_UDP, "10.0.0.5", 40000, "203.0.113.7", 123}, 1000, 76);
    download("10.0.0.9", 40001, "198.51.100.1", "files.example.org", 2000);
    send_many((named_flow){PG_TRANSPORT_UDP, "10.0.0.5", 40000, "203.0.113.7", 123}, 300000, 28);
    app_open(true, (char *[]){save_capture(), "--paused", "--screenshot=unused.png", "--view=hosts", NULL});
    while (app_status().indexed < 1)
        app_pass(0);
    app_press("End");
    assert_non_null(on_screen("^files.example.org$"));
    app_type(":select name files.example.org\n");
    assert_string_equal(ui->last_notice, "files.example.org: 2,001 packets");
}

static void a_spoofed_flood_has_its_victim_and_its_service(void **state) {
    (void)state;
    download("10.0.0.9", 40001, "198.51.100.1", "files.example.org", 99);
    for (uint32_t at = 0; at < FLOOD; at++)
        send_many((named_flow){PG_TRANSPORT_UDP, pg_format("198.18.%u.%u", at >> 8, at & 255).text, 50000,
                               "10.0.0.53", 53},
                  1, 60);
    start(save_capture(), "--view", "hosts");
    app_press("End");
    expect_node(PG_FLOW_LOCAL, 0, "10.0.0.53", FLOOD);
    expect_node(PG_FLOW_SERVICE, 0, "dns", FLOOD);
    expect_node(PG_FLOW_REMOTE, 0, "files.example.org", 100);
    assert_true(on_screen("^others$") && on_screen("^≥"));
    for (uint32_t round = 1; round < 20; round++) {
        const float height = 60.0f * (float)round;
        pg_flow_layout layout;
        pg_flow_lay_out(&layout, &(pg_flow_layout_desc){diagram(), 0, height, 20, 4, {-1, -1, 20}});
        for (pg_flow_column column = 0; column < PG_FLOW_COLUMNS; column++) {
            uint64_t sum = 0;
            float bottom = -0.01f;
            for (const pg_flow_slot *slot = layout.slots[column];
                 slot < layout.slots[column] + layout.count[column]; slot++) {
                assert_true(slot->label_top >= bottom);
                bottom = slot->label_top + slot->label_height;
                sum += slot->amount;
            }
            assert_true(sum == FLOOD + 100 && bottom <= height + 0.01f);
        }
        assert_int_equal(layout.slots[PG_FLOW_REMOTE][layout.slot_of[PG_FLOW_REMOTE][20]].node, 20);
    }
}

/* The victim also serves a neighbour, which must not draw the scan to that side. */
static void a_scan_has_both_its_ends(void **state) {
    static const char *const scanners[] = {"192.0.2.66", "10.0.0.66"};
    for (size_t at = 0; at < PG_COUNT(scanners); at++) {
        if (at)
            stop(state);
        send_many((named_flow){PG_TRANSPORT_TCP, "10.0.0.3", 40000, "10.0.0.2", 22}, 50, 100);
        for (uint32_t port = 1; port <= FLOOD; port++)
            send_many((named_flow){PG_TRANSPORT_TCP, scanners[at], 61000, "10.0.0.2", (uint16_t)port}, 1, 60);
        start(save_capture(), "--view", "hosts");
        app_press("End");
        for (pg_flow_column column = PG_FLOW_LOCAL; column <= PG_FLOW_REMOTE; column += PG_FLOW_REMOTE) {
            const pg_flow_node *node = diagram()->nodes[column];
            const bool is_scanner = (column == PG_FLOW_LOCAL) == (at == 1);
            assert_string_equal(pg_address_text(&node->machine.address).text,
                                is_scanner ? scanners[at] : "10.0.0.2");
            assert_int_equal(node->amount, FLOOD + (at && !is_scanner ? 50 : 0));
        }
    }
}

static void local_and_transit_traffic_has_clients_and_servers(void **state) {
    (void)state;
    send_many((named_flow){PG_TRANSPORT_TCP, "10.0.0.2", 2049, "10.0.0.3", 800}, 30, 100);
    send_many((named_flow){PG_TRANSPORT_UDP, "192.0.2.1", 40000, "192.0.2.2", 9999}, 20, 100);
    start(save_capture(), "--view", "hosts");
    assert_non_null(on_screen("^No conversations$"));
    app_press("End");
    expect_node(PG_FLOW_LOCAL, 0, "10.0.0.3", 30);
    expect_node(PG_FLOW_SERVICE, 1, "udp 9999", 20);
    expect_node(PG_FLOW_REMOTE, 1, "192.0.2.2", 20);
    assert_true(on_screen("^client$") && on_screen("^local$") && on_screen("^transit$") &&
                !on_screen("^in$"));
    assert_string_equal(pg_service_label((pg_service){PG_TRANSPORT_NONE, 50}).text, "esp");
    assert_string_equal(pg_service_label((pg_service){PG_TRANSPORT_NONE, 253}).text, "protocol 253");
}

static void a_group_is_no_local_machine(void **state) {
    (void)state;
    send_many((named_flow){PG_TRANSPORT_UDP, "10.0.0.3", 137, "10.0.0.255", 137}, 30, 100);
    send_many((named_flow){PG_TRANSPORT_UDP, "fe80::9", 546, "ff02::1:2", 547}, 20, 100);
    start(save_capture(), "--view", "hosts");
    app_press("End");
    expect_node(PG_FLOW_LOCAL, 0, "10.0.0.3", 30);
    expect_node(PG_FLOW_LOCAL, 1, "fe80::9", 20);
    assert_int_equal(diagram()->nodes[PG_FLOW_LOCAL][1].sent, 20);
}

static void the_overview_names_the_busiest_site_and_its_machine(void **state) {
    (void)state;
    download("10.0.0.1", 40001, "198.51.100.1", "one.example.org", 100);
    download("10.0.0.2", 40002, "198.51.100.2", "two.example.org", 50);
    download("10.0.0.3", 40003, "198.51.100.2", "two.example.org", 40);
    download("10.0.0.3", 40004, "198.51.100.3", "two.example.org", 30);
    start(save_capture(), "--show-hosts");
    app_press("End");
    assert_true(height_of("^10.0.0.3$") == height_of("^two.example.org$") && on_screen("^←$"));
    assert_null(on_screen("one.example|10.0.0.[12]"));
    app_type("H");
    assert_null(on_screen(PERSONAL));
}

static void a_download_points_in_however_many_packets_answer_it(void **state) {
    (void)state;
    download("10.0.0.1", 40001, "198.51.100.1", "one.example.org", 100);
    send_many((named_flow){PG_TRANSPORT_TCP, "10.0.0.1", 40001, "198.51.100.1", 443}, 120, 52);
    start(save_capture(), "--show-hosts");
    app_press("End");
    assert_true(on_screen("^←$") && !on_screen("^→$"));
}

static void a_rewind_shows_who_it_was_then(void **state) {
    (void)state;
    download("10.0.0.1", 40001, "198.51.100.1", "early.example.org", 50);
    capture.now = 100 * PG_SECOND;
    download("10.0.0.2", 40001, "198.51.100.2", "late.example.org", 5000);
    start(save_capture(), "--view", "hosts");
    app_seek(102);
    assert_true(on_screen("late") && !on_screen("early"));
    app_seek(5);
    assert_true(on_screen("early") && !on_screen("late.example"));
}

static void a_file_of_years_forgets_hosts_only_when_saved(void **state) {
    char saved[PATH_MAX];
    for (uint32_t saves = 0; saves < 2; saves++) {
        download("10.0.0.1", 40001, "198.51.100.1", "early.example.org", 50);
        for (uint32_t month = 1; month < 30; month++) {
            capture.now = month * (30 * (86400 * PG_SECOND));
            download("10.0.0.2", 40001, "198.51.100.2", "late.example.org", 5);
        }
        snprintf(saved, sizeof saved, "--state=%s", measure_scratch("state"));
        start(save_capture(), "--view", "hosts", saves ? saved : "--no-tour");
        app_press("End");
        assert_int_equal(diagram()->total, saves ? 6 : 51 + 29 * 6);
        assert_int_equal(on_screen("early") != NULL, !saves);
        assert_int_equal(pg_session_finish(&app.session, NULL), 0);
        stop(state);
    }
}

static void saved_state_does_not_call_the_unknown_quiet(void **state) {
    char saved[PATH_MAX];
    snprintf(saved, sizeof saved, "--state=%s", measure_scratch("restarted"));
    for (uint32_t run = 0; run < 2; run++) {
        download("10.0.0.1", 40001, "198.51.100.1", "one.example.org", 5000);
        start(save_capture(), "--view", "hosts", saved, run ? "--keep-hosts=48" : "--keep-hosts=0");
        app_press("End");
        if (run)
            assert_in_range(pg_collector_conversations(ui->collector, view)->rate.packets, 990, 1010);
        assert_int_equal(pg_session_finish(&app.session, NULL), 0);
        stop(state);
    }
    start(saved, "--view", "addresses");
    assert_non_null(on_screen("^History keeps no addresses$"));
    app_type("6");
    app_seek(3);
    assert_non_null(on_screen("^No hosts are kept"));
    assert_int_equal(pg_session_finish(&app.session, NULL), 0);
}

static void expect_no_overlap(void) {
    static const pg_size sizes[] = {{640, 360}, {1280, 720}, {720, 1280}, {1920, 1080}, {2560, 720}};
    for (uint32_t round = 0; round < 3 * PG_COUNT(sizes); round++) {
        view->font_scale = (float[]){0.5f, 1, 2}[round % 3];
        const pg_draw_list *list = app_draw(sizes[round / 3].width, sizes[round / 3].height);
        for (const pg_written *one = list->written; one < list->written + list->written_count; one++)
            for (const pg_written *other = list->written; other < one; other++)
                if (one->layer == other->layer && pg_overlap(pg_inset(one->rect, 0.5f, 0.5f), other->rect))
                    fail_msg("\"%s\" overlaps \"%s\" in round %u", one->text, other->text, round);
    }
    view->font_scale = 1;
}

static void long_names_keep_their_ends_and_nothing_overlaps(void **state) {
    (void)state;
    for (uint32_t at = 0; at < 40; at++) {
        char name[PG_LONGEST_NAME];
        snprintf(name, sizeof name, "%060u.%060u.site%u.example.org", 0, 0, at);
        download(pg_format("fddd:dddd:dddd:dddd:dddd:dddd:dddd:dd%02u", at).text, 40000,
                 pg_format("2001:db8:dddd:dddd:dddd:dddd:dddd:dd%02u", at).text, name,
                 1 + 600 / (1 + at * at));
    }
    start(save_capture(), "--view", "hosts", "--show-hosts");
    app_press("End");
    assert_non_null(on_screen("^…0*\\.?site0\\.example\\.org$"));
    assert_non_null(on_screen("^….*:dd01$"));
    expect_no_overlap();
    app_type("1");
    expect_no_overlap();
}

/* Returns a bit for each view that a round of the rotation shows an address or a name on. */
static uint32_t personal_views(void) {
    uint32_t views = 0;
    for (uint32_t turn = 0; turn < PG_VIEWS; turn++) {
        app_pass(1);
        views |= (uint32_t)(on_screen(PERSONAL) || strstr(ui->last_notice, "Busiest")) << view->id;
    }
    return views;
}

static void hosts_stay_off_the_wall_until_asked_for(void **state) {
    (void)state;
    start("--demo", "--no-tour", "--rotate", "1", "--start", "8");
    assert_int_equal(personal_views(), 0);
    app_type("H");
    assert_int_equal(personal_views(),
                     1u << PG_VIEW_OVERVIEW | 1u << PG_VIEW_HOSTS | 1u << PG_VIEW_ADDRESSES);
    app_type("1H");
    app_seek(84);
    assert_non_null(on_screen("^FLOOD$"));
    assert_int_equal(personal_views(), 0);
    app_type("H3");
    assert_non_null(on_screen("^victim 192.168.10.5$"));
    expect_no_overlap();
    app_type("6");
    expect_no_overlap();
}

static void private_shows_none_anywhere(void **state) {
    (void)state;
    start("--demo", "--private", "--start", "10");
    assert_int_equal(view->id, PG_VIEW_OVERVIEW); /* the tour leaves out its hosts */
    app_type("H");
    assert_non_null(on_screen("--private forbids"));
    app_script("0 show-hosts on\n");
    app_seek(84);
    assert_false(view->show_hosts);
    for (uint32_t turn = 0; turn < PG_VIEWS; turn++) {
        app_press("Tab j s Enter");
        app_pass(10);
        assert_null(on_screen(PERSONAL));
        assert_true(!ui->data->conversations.count && !strstr(ui->last_notice, "Busiest"));
    }
    pg_options options;
    pg_error error;
    assert_false(pg_options_parse(
        &options, 4, (char *[]){"portglow", "--demo", "--private", "--show-hosts", NULL}, &error));
    assert_non_null(strstr(error.text, "--show-hosts"));
    pg_options_free(&options);
}

static void the_tour_shows_the_diagram_with_its_caption(void **state) {
    (void)state;
    start("--demo", "--start", "10");
    assert_true(on_screen("^Who, what and where") && on_screen("^video.stream.example$"));
    app_seek(16);
    assert_null(on_screen(PERSONAL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(nodes_rank_by_the_unit_and_keep_their_places, stop),
        cmocka_unit_test_teardown(a_site_of_many_short_calls_is_one_name, stop),
        cmocka_unit_test_teardown(a_brief_flood_keeps_its_port_in_merged_history, stop),
        cmocka_unit_test_teardown(ports_that_were_only_knocked_on_are_no_services, stop),
        cmocka_unit_test_teardown(keys_choose_a_host, stop),
        cmocka_unit_test_teardown(clicks_select_a_name_a_service_and_a_machine, stop),
        cmocka_unit_test_teardown(a_name_chosen_before_it_is_played_is_whole_by_the_end, stop),
        cmocka_unit_test_teardown(a_name_that_a_seek_jumped_over_is_known, stop),
        cmocka_unit_test_teardown(a_spoofed_flood_has_its_victim_and_its_service, stop),
        cmocka_unit_test_teardown(local_and_transit_traffic_has_clients_and_servers, stop),
        cmocka_unit_test_teardown(a_group_is_no_local_machine, stop),
        cmocka_unit_test_teardown(the_overview_names_the_busiest_site_and_its_machine, stop),
        cmocka_unit_test_teardown(a_download_points_in_however_many_packets_answer_it, stop),
        cmocka_unit_test_teardown(a_scan_has_both_its_ends, stop),
        cmocka_unit_test_teardown(a_rewind_shows_who_it_was_then, stop),
        cmocka_unit_test_teardown(a_file_of_years_forgets_hosts_only_when_saved, stop),
        cmocka_unit_test_teardown(saved_state_does_not_call_the_unknown_quiet, stop),
        cmocka_unit_test_teardown(long_names_keep_their_ends_and_nothing_overlaps, stop),
        cmocka_unit_test_teardown(hosts_stay_off_the_wall_until_asked_for, stop),
        cmocka_unit_test_teardown(private_shows_none_anywhere, stop),
        cmocka_unit_test_teardown(the_tour_shows_the_diagram_with_its_caption, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
