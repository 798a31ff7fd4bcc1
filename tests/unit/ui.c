/* The ui over a real player of the demo, with a clock that the test moves. */
#include <string.h>

#include "portglow/capture/demo.h"
#include "support/app_fixture.h"

#define start(...) app_open(false, (char *[]){__VA_ARGS__, NULL})

static pg_ui *const ui = &app.ui;
static pg_view *const view = &app.ui.view;

static void settings_start_from_flags_and_go_round(void **state) {
    (void)state;
    start("--demo", "--no-tour", "--layout", "hilbert", "--side", "src", "--theme", "light", "--timing");
    app_press("l s p p b c u i y d t : v i e w Space p r e v i o u s Enter");
    assert_int_equal(view->layout, PG_LAYOUT_WELL_KNOWN);
    assert_int_equal(view->sides, PG_SHOW_BOTH);
    assert_int_equal(view->transports, PG_SHOW_TCP);
    assert_int_equal(view->unit, PG_UNIT_BITS);
    assert_int_equal(view->measure, PG_MEASURE_TOTAL);
    assert_int_equal(view->bins, PG_BINS_128);
    assert_int_equal(view->theme, PG_THEME_DARK);
    assert_true(view->udp_lengths && view->linear && !view->timing);
    assert_int_equal(view->id, PG_VIEWS - 1);
    app_press("Tab");
    assert_string_equal(view->notice, "View: overview");
    app_pass(3);
    assert_string_equal(view->notice, "");
}

static void a_prompt_shows_its_error_and_takes_a_correction(void **state) {
    (void)state;
    start("--demo", "--no-tour", "--view", "lengths");
    app_press("g 7 0 0 0 0 Enter");
    assert_string_equal(view->typed, "70000");
    assert_non_null(strstr(view->typed_error, "0 to 65535"));
    app_press("Backspace \u00e9 Left Backspace");
    assert_string_equal(view->typed, "7000");
    assert_string_equal(view->typed_error, "");
    app_press("Enter");
    assert_string_equal(view->prompt, "");
    assert_int_equal(view->id, PG_VIEW_PORTS);
    assert_int_equal(view->cursor.first, 7000);

    app_press("g");
    for (size_t i = 0; i < 2 * sizeof view->typed; i++)
        pg_ui_key(ui, "\u00e9");
    assert_int_equal(strlen(view->typed), sizeof view->typed - 2);
    app_press("Esc");
    assert_false(ui->quit || *view->prompt);
    app_press("Esc");
    assert_true(ui->quit);
}

static void replay_keys_move_the_playhead(void **state) {
    (void)state;
    start("--demo", "--no-tour", "--paused");
    app_press("Right Right Left . . ,");
    assert_int_equal(app_status().time, 5 * PG_SECOND + PG_TICK);
    app_press("Space + +");
    app_pass(1);
    assert_int_equal(app_status().time, 9 * PG_SECOND + PG_TICK);
    app_press("e");
    app_pass(1);
    assert_true(view->frozen);
    assert_int_equal(app_status().time, 9 * PG_SECOND + PG_TICK);
    app_press("e <");
    assert_false(view->frozen || app_status().paused);
    assert_int_equal(app_status().time, 0);
    app_press("Space");
    for (int i = 0; i < 30; i++)
        app_press("+");
    assert_true(isinf(app_status().speed));
    for (int i = 0; i < 30; i++)
        app_press("-");
    assert_true(app_status().speed == 0.001);
}

static void escape_closes_one_thing_at_a_time_and_then_quits(void **state) {
    (void)state;
    start("--demo", "--no-tour", "--paused", "--start", "1");
    app_press("t Enter h g Esc");
    assert_true(!*view->prompt && view->help && view->inspection.open);
    app_press("Esc");
    assert_true(!view->help && view->inspection.open);
    app_press("Esc");
    assert_true(!view->inspection.open && view->timing);
    app_press("Esc");
    assert_false(view->timing || ui->quit);
    app_press("Esc");
    assert_true(ui->quit);
}

static void a_refused_command_stays_in_its_prompt(void **state) {
    (void)state;
    static const char *const rows[][2] = {{"seek @1999-01-01T03:00", "Cannot seek"},
                                          {"inspect udp 53", "--private forbids"},
                                          {"select host 10.0.0.1", "--private forbids"},
                                          {"show-hosts on", "--private forbids"},
                                          {"save", "--private forbids"},
                                          {"unselect", "Nothing is selected"},
                                          {"stretch off", "No such chip"},
                                          {"hit next", "No search"},
                                          {"go-to-alert", "No alerts"},
                                          {"mute", "Point at one port"},
                                          {"mute-kind", "choose an alert"},
                                          {"next-bookmark", "No later bookmark"},
                                          {"pan left", "All is in sight"}};
    start("--demo", "--no-tour", "--paused", "--start", "1", "--private");
    for (size_t at = 0; at < PG_COUNT(rows); at++) {
        app_press(":");
        app_type(rows[at][0]);
        app_press("Enter");
        assert_string_equal(view->typed, rows[at][0]);
        assert_non_null(strstr(view->typed_error, rows[at][1]));
        app_press("Esc");
        assert_false(*view->prompt || ui->quit);
    }
    app_press("m");
    assert_true(!*view->prompt && strstr(view->notice, "No search"));
}

static void a_lock_lets_only_its_own_key_through(void **state) {
    (void)state;
    start("--demo", "--no-tour", "--lock");
    app_press("2 Space g");
    assert_true(view->id == PG_VIEW_OVERVIEW && !app_status().paused && !*view->prompt);
    app_press("Ctrl+L 2 Ctrl+L 3 Esc");
    assert_int_equal(view->id, PG_VIEW_PORTS);
    assert_false(ui->quit);
    assert_string_equal(view->notice, "Locked: Ctrl+L unlocks");
    app_press("Ctrl+L Esc");
    assert_true(ui->quit);
}

static void rotation_waits_for_the_user(void **state) {
    (void)state;
    start("--demo", "--rotate", "10", "--paused");
    app_pass(10);
    assert_int_equal(view->id, PG_VIEW_PORTS);
    app_pass(9);
    app_press("b");
    app_pass(9);
    assert_int_equal(view->id, PG_VIEW_PORTS);
    app_pass(1);
    assert_int_equal(view->id, PG_VIEW_LENGTHS);
    app_press("h");
    app_pass(60);
    assert_int_equal(view->id, PG_VIEW_LENGTHS);
}

static const char talk[] =
    "1 view ports\n2 port 443\n2 zoom 8\n2 bookmark\n3 pan left\n3 speed 2\n4 view lengths\n"
    "4 scale linear\n5 theme light\n5 bookmark Light\n6 port 22\n7 zoom all\n7 speed 1\n";

static void any_seek_gives_what_playing_there_gives(void **state) {
    (void)state;
    enum { STOPS = 16 };
    static pg_view played[STOPS];
    double speeds[STOPS];
    start("--demo", "--no-tour", "--unit", "bits");
    app_script(talk);
    for (int at = 0; at < STOPS; at++) {
        assert_int_equal(app_status().time, at * PG_SECOND / 2);
        played[at] = *view;
        speeds[at] = app_status().speed;
        app_pass(0.5 / speeds[at]);
    }
    assert_true(played[6].zoom[PG_VIEW_PORTS].scale == 8 && speeds[6] == 2 &&
                played[10].theme == PG_THEME_LIGHT);
    uint64_t seed = 1;
    for (int jump = 0; jump < 60; jump++) {
        const uint64_t at = pg_random(&seed) % STOPS;
        app_seek((double)at / 2);
        assert_true(view->id == played[at].id && view->theme == played[at].theme &&
                    view->linear == played[at].linear);
        assert_memory_equal(view->zoom, played[at].zoom, sizeof view->zoom);
        assert_true(view->cursor.kind == played[at].cursor.kind &&
                    view->cursor.first == played[at].cursor.first);
        assert_true(app_status().speed == speeds[at]);
    }
    app_press("l");
    app_seek(7);
    app_seek(0);
    assert_true(view->layout == PG_LAYOUT_ROWS && view->unit == PG_UNIT_BITS);
}

static void a_view_key_takes_the_view_until_a_bookmark(void **state) {
    (void)state;
    start("--demo", "--no-tour", "--paused");
    app_script(talk);
    app_press("4");
    app_seek(5);
    assert_int_equal(view->id, PG_VIEW_WATERFALL);
    assert_true(view->zoom[PG_VIEW_WATERFALL].scale == 1 && view->theme == PG_THEME_LIGHT);
    app_press("PageUp");
    assert_true(app_status().time == 2 * PG_SECOND && view->id == PG_VIEW_PORTS &&
                view->theme == PG_THEME_DARK);
    app_press("PageDown");
    assert_string_equal(view->notice, "Bookmark at 0:05: Light");
    app_seek(6.5);
    app_press("B Home PageDown PageDown PageDown");
    assert_int_equal(app_status().time, 6500 * PG_MILLISECOND);
}

static void page_up_finds_the_last_bookmark_and_then_the_one_before(void **state) {
    (void)state;
    start("--demo", "--no-tour", "--duration", "6", "--speed", "60");
    app_script("2 bookmark\n5 bookmark\n");
    app_pass(10);
    assert_true(app_status().ended);
    app_press("PageUp");
    assert_int_equal(app_status().time, 5 * PG_SECOND);
    app_pass(0.5);
    app_press("PageUp");
    assert_int_equal(app_status().time, 2 * PG_SECOND);
    app_press("End PageUp");
    assert_int_equal(app_status().time, 5 * PG_SECOND);
    app_pass(3);
    app_press("PageUp");
    assert_int_equal(app_status().time, 5 * PG_SECOND);
}

static void the_tour_follows_the_demos_scenes(void **state) {
    (void)state;
    static const int64_t scenes[] = {PG_DEMO_CALL_START, PG_DEMO_SCAN_START, PG_DEMO_LOOKALIKE_START,
                                     PG_DEMO_FLOOD_START, PG_DEMO_FLOOD_END};
    static const char *const words[] = {"call", "scan", PG_DEMO_LOOKALIKE, "flood", "recovers"};
    start("--paused");
    assert_non_null(strstr(view->notice, "-i INTERFACE"));
    for (size_t i = 0; i < PG_COUNT(scenes); i++) {
        app_press("PageDown");
        assert_int_equal(app_status().time, scenes[i] * PG_SECOND);
        assert_non_null(strstr(view->caption, words[i]));
    }
}

static void the_tour_leaves_a_chosen_view_alone(void **state) {
    (void)state;
    start("--demo", "--view", "ports", "--paused");
    app_press("PageDown PageDown PageDown");
    assert_true(view->id == PG_VIEW_PORTS && view->zoom[PG_VIEW_PORTS].scale == 1 && *view->caption);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(settings_start_from_flags_and_go_round, app_close),
        cmocka_unit_test_teardown(a_prompt_shows_its_error_and_takes_a_correction, app_close),
        cmocka_unit_test_teardown(replay_keys_move_the_playhead, app_close),
        cmocka_unit_test_teardown(escape_closes_one_thing_at_a_time_and_then_quits, app_close),
        cmocka_unit_test_teardown(a_refused_command_stays_in_its_prompt, app_close),
        cmocka_unit_test_teardown(a_lock_lets_only_its_own_key_through, app_close),
        cmocka_unit_test_teardown(rotation_waits_for_the_user, app_close),
        cmocka_unit_test_teardown(any_seek_gives_what_playing_there_gives, app_close),
        cmocka_unit_test_teardown(a_view_key_takes_the_view_until_a_bookmark, app_close),
        cmocka_unit_test_teardown(page_up_finds_the_last_bookmark_and_then_the_one_before, app_close),
        cmocka_unit_test_teardown(the_tour_follows_the_demos_scenes, app_close),
        cmocka_unit_test_teardown(the_tour_leaves_a_chosen_view_alone, app_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
