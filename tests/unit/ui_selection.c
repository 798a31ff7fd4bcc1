/* The selection, from clicks, drags, keys and scripts to what is drawn and saved. */
#include <pcap/pcap.h>
#include <regex.h>
#include <unistd.h>

#include "portglow/capture/writer.h"
#include "support/app_drawing.h"
#include "support/host_traffic.h"
#include "support/measure.h"

#define start(...)                                                                                       \
    app_open(true, (char *[]){(char *)path, "--paused", "--screenshot=unused.png", "--script=/dev/null", \
                              __VA_ARGS__, NULL})

/* Each second has 10 DNS queries from host 1, and 5 large HTTPS packets from host 2. Seconds 40 to 50 also
 * have 2,000 SYNs each to port 23. */
enum {
    SECONDS = 100,
    FLOOD = 2000,
    PACKETS = 15 * SECONDS + 10 * FLOOD,
    WIDTH = 1280,
    HEIGHT = 720,
    TIMELINE_Y = 678
};

static pg_ui *const ui = &app.ui;
static pg_view *const view = &app.ui.view;
static const char *path;

static const char *write_packets(const char *name, const host_packet *packets, uint32_t count) {
    const char *written = measure_scratch(name);
    pg_batch batch = host_traffic_batch(packets, count);
    pg_error error;
    pg_writer *writer = pg_writer_open(&(pg_writer_desc){.path = written}, &error);
    assert_ok(writer && pg_writer_add(writer, &batch, &error) && pg_writer_close(writer, &error), error);
    host_traffic_free(&batch);
    return written;
}

static int write_capture(void **state) {
    (void)state;
    host_packet *packets = pg_alloc(PACKETS, sizeof *packets), *next = packets;
    for (int64_t step = 0; step < SECONDS * FLOOD; step++) {
        const int64_t time = step * (PG_SECOND / FLOOD);
        if (step % (FLOOD / 10) == 0)
            *next++ =
                (host_packet){PG_TRANSPORT_UDP, {1, 9}, .port = {40000, 53}, .payload = 30, .time = time};
        if (step % (FLOOD / 5) == 0)
            *next++ = (host_packet){PG_TRANSPORT_TCP,    {2, 9},          .port = {40001, 443},
                                    .flags = PG_TCP_ACK, .payload = 1000, .time = time};
        if (step / FLOOD / 10 == 4)
            *next++ = (host_packet){
                PG_TRANSPORT_TCP, {3, 9}, .port = {40002, 23}, .flags = PG_TCP_SYN, .time = time};
    }
    path = write_packets("office.pcap", packets, PACKETS);
    free(packets);
    return chdir(measure_scratch(""));
}

/* The first text that matches. */
static const pg_written *on_screen(const char *pattern) {
    const pg_draw_list *list = app_draw(WIDTH, HEIGHT);
    const pg_written *text = list->written, *end = text + list->written_count;
    regex_t regex;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    while (text < end && regexec(&regex, text->text, 0, NULL, 0) != 0)
        text++;
    regfree(&regex);
    return text < end ? text : NULL;
}

static void click_at(pg_point point) {
    pg_pointer_button(ui, true, point.x, point.y);
    pg_pointer_button(ui, false, point.x, point.y);
    app_pass(0);
}

static void click(const char *pattern) {
    const pg_written *text = on_screen(pattern);
    assert_non_null(text);
    click_at(pg_centre(text->rect));
}

static uint64_t drawn(void) {
    app_draw(WIDTH, HEIGHT);
    return ui->data->model.sums.summary.all.packets;
}

static float x_of(double seconds) {
    const double place = pg_player_place_of(app.session.player, llround(seconds * PG_SECOND));
    app_draw(WIDTH, HEIGHT);
    float x = 0;
    while (x < WIDTH && (pg_render_pick(ui->renderer, x, TIMELINE_Y).kind != PG_PICK_TIMELINE ||
                         pg_render_pick(ui->renderer, x, TIMELINE_Y).place < place))
        x += 0.25f;
    return x;
}

static void move_to(double seconds) {
    pg_pointer_move(ui, x_of(seconds), TIMELINE_Y);
    app_pass(0);
}

static void clicks_add_chips_that_narrow_every_view_and_clicks_remove_them(void **state) {
    (void)state;
    start("--start=20");
    click("^TCP$");
    assert_string_equal(ui->last_notice, "TCP: 100 packets");
    assert_false(view->inspection.open);
    click("^https$"); /* its label on the map */
    assert_string_equal(ui->last_notice, "service port 443: 100 packets");
    assert_true(on_screen("^100 of 300 packets$") && on_screen("^port 443$") && !on_screen("^dns$"));
    for (const char *key = PG_VIEW_KEYS; *key; key++) {
        app_type((char[]){*key, '\0'});
        assert_int_equal(drawn(), 100);
    }
    assert_true(on_screen("^10.0.0.2$") && !on_screen("^10.0.0.1$"));
    app_type("6");
    assert_true(on_screen("^10.0.0.2$") && !on_screen("^10.0.0.1$"));
    app_type("L");
    click("^RECORDED$");
    assert_string_equal(ui->last_notice, "service port 443, link interface 0: 100 packets");
    click("^service port 443$");
    assert_string_equal(ui->last_notice, "link interface 0: 300 packets");
    click("^RECORDED$");
    assert_true(drawn() == 300 && !on_screen("^FILTERED$"));
    app_type(":select link eth7\n");
    assert_non_null(on_screen("^No packets are selected$"));
}

static void a_choice_replaces_the_one_of_its_kind_and_so_does_the_inspector(void **state) {
    (void)state;
    start("--start=20");
    app_type(":select udp 53\n:select tcp 443\n:select length 1000-2000\n");
    assert_string_equal(ui->last_notice, "TCP port 443, frames of 1000-2000 bytes: 100 packets");
    app_type(":unselect length\n:filter not port 443\n:inspect udp 53\n");
    assert_string_equal(ui->last_notice,
                        "UDP port 53: 251 packets, most from 10.0.0.1"); /* to 5 seconds ahead */
    assert_string_equal(ui->data->hosts.all.expression, "udp port 53 and (not port 443)");
    app_type(":inspect tcp\n");
    assert_string_equal(ui->last_notice, "TCP: 0 packets");
    app_press("Backspace Delete");
    assert_true(view->selection.target.kind == PG_PICK_NONE && drawn() == 200);
}

static void a_drag_chooses_a_stretch_and_the_picture_follows(void **state) {
    (void)state;
    start("--start=70");
    pg_pointer_button(ui, true, x_of(10), TIMELINE_Y);
    move_to(20);
    assert_int_equal(drawn(), 150);
    move_to(45);
    assert_int_equal(drawn(), 35 * 15 + 5 * FLOOD);
    move_to(5);
    assert_string_equal(ui->last_notice, "0:05 to 0:10: 75 packets");
    pg_pointer_button(ui, false, x_of(5), TIMELINE_Y);
    app_pass(0);
    assert_true(drawn() == 75 && ui->data->model.measure == PG_MEASURE_TOTAL &&
                app_status().time == 70 * PG_SECOND);
    app_type(":inspect udp\n");
    assert_string_equal(ui->last_notice, "UDP: 50 packets, most from 10.0.0.1");
    app_press("Backspace");

    /* The playhead is still dragged, and a click still seeks. */
    pg_pointer_button(ui, true, x_of(70), TIMELINE_Y);
    move_to(80);
    pg_pointer_button(ui, false, x_of(80), TIMELINE_Y);
    assert_int_equal(app_status().time / PG_SECOND, 80);
    click_at((pg_point){x_of(30), TIMELINE_Y});
    assert_true(app_status().time / PG_SECOND == 30 && drawn() == 75);
}

static void keys_mark_a_stretch_and_its_flood_is_listed(void **state) {
    (void)state;
    start("--start=40");
    app_press("[");
    assert_string_equal(ui->last_notice, "0:40 onwards: 20,900 packets");
    app_seek(50);
    app_press("]");
    assert_string_equal(ui->last_notice, "0:40 to 0:50: 20,150 packets");
    assert_non_null(on_screen("^telnet$"));
    app_seek(10);
    app_press("]");
    assert_string_equal(ui->last_notice, "0:00 to 0:10: 150 packets");
}

static void the_timeline_shows_the_selection_over_the_whole_file(void **state) {
    (void)state;
    start("--start=5");
    app_type(":select 23\n:stretch 0 10\n");
    app_draw(WIDTH, HEIGHT);
    const pg_timeline_data *timeline = &ui->data->timeline;
    assert_true(timeline->narrowed);
    for (uint32_t at = 0; at < timeline->column_count; at++) {
        const double second = (at + 0.5) * SECONDS / timeline->column_count;
        if (fabs(fabs(second - 45) - 5) > 0.5)
            assert_float_equal(timeline->selected[at].packets, fabs(second - 45) < 5 ? FLOOD : 0, 1);
    }
}

static void the_picture_follows_a_filter_as_it_is_typed(void **state) {
    (void)state;
    start("--start=20");
    app_type("fudp");
    assert_int_equal(drawn(), 200);
    app_type(" or");
    assert_int_equal(drawn(), 200);
    app_type(" port 443");
    assert_int_equal(drawn(), 300);
    app_press("Ctrl+U");
    app_type("tcp\nf and len < 60");
    assert_int_equal(drawn(), 0);
    app_press("Esc");
    assert_true(drawn() == 100 && strcmp(view->selection.filter, "tcp") == 0);
}

static uint64_t save_and_count(const char *filter) {
    app_press("w");
    for (uint32_t frame = 0; !*ui->data->hosts.saved; frame++, pg_sleep(PG_MILLISECOND)) {
        assert_true(frame < 60000);
        app_pass(0);
    }
    char text[PCAP_ERRBUF_SIZE];
    struct bpf_program program;
    struct pcap_pkthdr header;
    pcap_t *pcap = pcap_open_offline(ui->data->hosts.saved, text);
    assert_true(pcap && pcap_compile(pcap, &program, filter, 1, PCAP_NETMASK_UNKNOWN) == 0);
    uint64_t count = 0;
    for (const uint8_t *bytes; (bytes = pcap_next(pcap, &header)); count++)
        assert_true(header.caplen == header.len && pcap_offline_filter(&program, &header, bytes));
    pcap_freecode(&program);
    pcap_close(pcap);
    assert_int_equal(unlink(ui->data->hosts.saved), 0);
    app_press("Backspace");
    return count;
}

static void saving_writes_the_packets_of_the_picture(void **state) {
    (void)state;
    start("--start=70");
    app_type(":filter ether[900] = 0x5a or udp\n:select host 10.0.0.2\n");
    assert_int_equal(drawn(), 350);
    assert_int_equal(save_and_count("tcp port 443"), 350);
    app_type(":stretch 1:20 to 1:30\n");
    assert_int_equal(save_and_count("tcp port 443"), 50);
    app_type(":stretch off\n");
    app_press("End");
    assert_int_equal(save_and_count("tcp port 443"), 500);
}

static void scripts_select_and_a_seek_back_undoes_it(void **state) {
    (void)state;
    start("--no-tour");
    app_script("10 select udp\n20 stretch 0 5\n30 unselect service\n35 unselect all\n");
    static const uint64_t rows[][2] = {{30, 75}, {10, 100}, {35, 525}, {20, 50}, {5, 75}};
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        app_seek((double)rows[at][0]);
        assert_int_equal(drawn(), rows[at][1]);
    }
    static const char *const refused[] = {"select all", "select name",   "select link", "unselect port",
                                          "stretch",    "stretch 20 10", "stretch 5 5", "stretch 1 2 3"};
    for (size_t at = 0; at < PG_COUNT(refused); at++)
        assert_false(pg_ui_command(ui, refused[at], &(pg_error){0}));
}

static void addresses_are_selected_only_where_they_may_show(void **state) {
    start("--start=20");
    app_type(":select udp\n:select host 10.0.0.1\n");
    assert_non_null(on_screen("^host 10.0.0.1$"));
    pg_ui_admits(ui);
    app_pass(300);
    assert_true(!on_screen("10\\.0\\.0\\.") && !strstr(ui->last_notice, "10.0") && on_screen("^FILTERED$"));
    app_close_drawn(state);
    start("--start=20", "--private");
    app_type(":select host 10.0.0.1\n");
    assert_true(on_screen("--private forbids") && drawn() == 300 && !on_screen("10\\.0\\.0\\."));
    app_press("Esc");
    app_type(":select udp\n:filter host 10.0.0.1\n");
    assert_true(drawn() == 200 && !on_screen("10\\.0\\.0\\.") && !strstr(ui->last_notice, "10.0"));
}

static void saving_follows_a_change_of_selection_at_once(void **state) {
    (void)state;
    start("--start=70");
    app_type(":select udp\n:stretch 10 20\n");
    assert_true(pg_ui_command(ui, "stretch off", &(pg_error){0})); /* with no frame before the key */
    assert_int_equal(save_and_count("udp"), 700);
    app_type("U6jS");
    assert_string_equal(ui->last_notice, "host 10.0.0.3: 20,000 packets");
    app_seek(39);
    app_type("UjS");
    assert_string_equal(ui->last_notice, "host 10.0.0.1: 390 packets");
    assert_int_equal(save_and_count("src host 10.0.0.1"), 390);
}

static void the_title_waits_until_the_file_is_read_to_the_end_of_the_stretch(void **state) {
    (void)state;
    app_open(false, (char *[]){(char *)path, "--paused", "--screenshot=unused.png", "--start=5", NULL});
    app_type(":stretch 40 50\n");
    assert_string_equal(ui->last_notice, "Selected 0:40 to 0:50");
    pg_player_seek(app.session.player, 60 * PG_SECOND);
    app_pass(0);
    assert_string_equal(ui->last_notice, "0:40 to 0:50: 20,150 packets");
}

/* By the clock, every label would be "10 days". */
static void a_stretch_after_days_is_labelled_back_from_its_end(void **state) {
    (void)state;
    host_packet packets[100];
    for (int64_t at = 0; at < (int64_t)PG_COUNT(packets); at++)
        packets[at] = (host_packet){PG_TRANSPORT_UDP, {1, 9}, .time = at ? (864000 + at) * PG_SECOND : 0};
    app_open(true, (char *[]){(char *)write_packets("late.pcap", packets, PG_COUNT(packets)), "--paused",
                              "--screenshot=unused.png", NULL});
    app_type(":stretch 864010 864070\n");
    assert_true(drawn() == 60 && on_screen("^−30 s$"));
}

static void every_chip_fits_any_window(void **state) {
    (void)state;
    start("--start=20");
    app_type(
        ":select udp src 1000-60000\n:select host dddd:dddd:dddd:dddd:dddd:dddd:dddd:dddd\n:select length "
        "10-2000\n"
        ":select link interface 0\n:select name "
        "a-very-long-name.of-some-content-network.example.org\n:stretch 1.5 20.25\n"
        ":filter tcp[tcpflags] & (tcp-syn|tcp-ack) = tcp-syn and not (port 80 or port 443 or port 22)\n");
    for (uint32_t width = 640; width <= 2560; width += 640) {
        const pg_draw_list *list = app_draw(width, HEIGHT);
        uint32_t chips = 0;
        for (uint32_t x = 0; x < width; x++)
            for (uint32_t y = 20; y < 80; y += 4) {
                const pg_pick pick = pg_render_pick(ui->renderer, (float)x, (float)y);
                chips |= pick.kind == PG_PICK_CHIP ? 1u << pick.first : 0;
            }
        assert_int_equal(chips, PG_ALL_CHOICES);
        for (const pg_written *one = list->written; one < list->written + list->written_count; one++)
            for (const pg_written *other = list->written; other < one; other++)
                assert_false(one->layer == other->layer &&
                             pg_overlap(pg_inset(one->rect, 0.5f, 0.5f), other->rect));
    }
}

#define DRAWN(test) cmocka_unit_test_teardown(test, app_close_drawn)

int main(void) {
    const struct CMUnitTest tests[] = {
        DRAWN(clicks_add_chips_that_narrow_every_view_and_clicks_remove_them),
        DRAWN(a_choice_replaces_the_one_of_its_kind_and_so_does_the_inspector),
        DRAWN(a_drag_chooses_a_stretch_and_the_picture_follows),
        DRAWN(keys_mark_a_stretch_and_its_flood_is_listed),
        DRAWN(the_timeline_shows_the_selection_over_the_whole_file),
        DRAWN(the_picture_follows_a_filter_as_it_is_typed),
        DRAWN(saving_writes_the_packets_of_the_picture),
        DRAWN(scripts_select_and_a_seek_back_undoes_it),
        DRAWN(addresses_are_selected_only_where_they_may_show),
        DRAWN(saving_follows_a_change_of_selection_at_once),
        DRAWN(the_title_waits_until_the_file_is_read_to_the_end_of_the_stretch),
        DRAWN(a_stretch_after_days_is_labelled_back_from_its_end),
        DRAWN(every_chip_fits_any_window)};
    return cmocka_run_group_tests(tests, write_capture, NULL);
}
