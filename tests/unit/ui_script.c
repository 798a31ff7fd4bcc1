/* Holds, seeks, cards, bookmarks and clock times, over a real player with a clock that the test moves. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "support/app_drawing.h"

static pg_view *const view = &app.ui.view;
static char capture[32], script[32];

static FILE *create(char *path) {
    snprintf(path, sizeof capture, "/tmp/portglow-XXXXXX");
    return fdopen(mkstemp(path), "w");
}

/* A packet each tenth of a second, from 2023-11-14 22:13:20 UTC. */
static void start_with(uint32_t tenths, const char *text, char *flag) {
    FILE *file = create(capture);
    fwrite((uint32_t[]){0xa1b2c3d4, 0x40002, 0, 0, 65535, 1}, 4, 6, file);
    for (uint32_t at = 0; at <= tenths; at++)
        fwrite((uint32_t[19]){1700000000 + at / 10, at % 10 * 100000, 60, 60}, 4, 19, file);
    fclose(file);
    file = create(script);
    fputs(text, file);
    fclose(file);
    app_open(true, (char *[]){capture, "--script", script, flag, NULL});
}

#define start(text, flag) start_with(200, text, flag)

static int stop(void **state) {
    unlink(capture);
    unlink(script);
    return app_close_drawn(state);
}

/* Passes `seconds` in that many frames, and gives the time shown in milliseconds. */
static int64_t after(double seconds, int frames) {
    for (int frame = 0; frame < frames; frame++)
        app_pass(seconds / frames);
    return (app_status().time + PG_MILLISECOND / 2) / PG_MILLISECOND;
}

static bool shows(const char *text) {
    return draw_list_shows(app_draw(1280, 720), text);
}

static void holds_and_seeks_take_the_same_time_at_any_frame_rate(void **state) {
    for (int frames = 1; frames <= 100; frames *= 10) {
        start("1 hold 2\n2 speed 4\n6 seek 0.5\n7 seek 15\n9 hold 50\n", NULL);
        assert_int_equal(after(2.9, frames), 1000);
        assert_int_equal(after(0.6, frames), 1500);
        /* Half a second to 0:02, one to 0:06, and back at the first speed. */
        assert_int_equal(after(1.75, frames), 750);
        /* Neither the hold nor the seek fires again. */
        assert_int_equal(after(1.25 + 1.125, frames), 6500);
        assert_int_equal(after(0.375, frames), 16000);
        stop(state);
    }
}

static void they_fire_again_in_each_pass_and_after_home(void **state) {
    (void)state;
    start("0 hold 1\n2 seek 19\nend hold 1\n", "--loop");
    for (uint64_t pass = 0; pass < 3; pass++) {
        assert_int_equal(after(0.5, 1), 0);
        assert_int_equal(app_status().pass, pass);
        assert_int_equal(after(3, 1), 19500);
        assert_int_equal(after(1, 1), 20000);
        after(0.6, 1); /* a pass ends with its last tick */
    }
    assert_int_equal(after(2, 1), 1000);
    app_seek(0);
    assert_int_equal(after(0.5, 1), 500);
    app_press("Home");
    assert_int_equal(after(0.5, 1), 0);
}

static void the_lines_of_one_moment_take_turns(void **state) {
    (void)state;
    start("end view ports\nend card 1 Ports | at last\nend view lengths\nend hold 1\n", NULL);
    after(20.5, 1);
    assert_true(app_status().ended && view->id == PG_VIEW_PORTS);
    assert_true(shows("Ports") && shows("at last"));
    after(1, 1);
    assert_true(view->id == PG_VIEW_LENGTHS && !shows("at last") && !pg_ui_is_over(&app.ui.data->status));
    after(1, 1);
    assert_true(pg_ui_is_over(&app.ui.data->status));
}

static void a_pause_stops_a_hold_and_a_seek_ends_it(void **state) {
    (void)state;
    start("0 card 2 Title\n3 hold 9\n7 seek 19\n10 card 9 Later\n", "--paused");
    after(10, 1);
    app_press("Space");
    after(1.5, 3);
    app_press("Space");
    after(10, 1);
    assert_string_equal(view->card, "Title\n");
    app_press("Space");
    assert_int_equal(after(1, 1), 500);
    assert_string_equal(view->card, "");
    assert_int_equal(after(4, 1), 3000);
    app_press("Right"); /* over the script's own seek */
    assert_int_equal(after(1, 1), 9000);
    after(2, 1);
    assert_string_equal(view->card, "Later\n");
    app_press(".");
    assert_true(after(1, 1) == 10100 && !*view->card);
}

static void a_brief_file_lasts_five_seconds_and_a_fit_as_long_as_asked(void **state) {
    start_with(20, "", NULL);
    assert_int_equal(after(2.5, 1), 1000);
    stop(state);
    start_with(20, "", "--speed=1");
    assert_int_equal(after(1.5, 1), 1500);
    stop(state);
    start_with(50, "", NULL);
    assert_true(app_status().speed == 1);
    stop(state);
    /* Ten seconds and five, at the script's speeds, go into the three that the hold leaves. */
    start("10 hold 2\n10 speed 2\n", "--fit=5");
    assert_int_equal(after(1, 1), 5000);
    assert_int_equal(after(3.5, 1), 15000);
}

static void clock_times_work_in_scripts_and_when_typed(void **state) {
    (void)state;
    start("@22:13:25 seek @2023-11-14T22:13:32.5\n", NULL);
    assert_int_equal(after(6, 1), 13500);
    app_type(":seek @22:13:23\n");
    assert_int_equal(after(0, 1), 3000);
    app_type(":seek @22:13\n");
    assert_int_equal(after(0, 1), 0);
    app_type(":seek @03:00\n");
    assert_non_null(strstr(view->typed_error, "from 2023-11-14 22:13:20 to 22:13:40"));
}

static void the_timeline_has_bookmarks_and_the_clock(void **state) {
    (void)state;
    start("5 bookmark From the file\n30 bookmark Past the end\n", NULL);
    after(12, 1);
    app_press("Ctrl+B");
    after(3, 1);
    app_type("Typed # here\n");
    assert_true(shows("From the file") && shows("Typed # here") && !shows("Past the end"));
    const pg_timeline_data *timeline = &app.ui.data->timeline;
    assert_int_equal(timeline->bookmark_count, 2);
    assert_float_equal(timeline->bookmarks[0].place, 0.25, 0.001);
    assert_float_equal(timeline->bookmarks[1].place, 0.6, 0.001);
    assert_true(shows("22:13:25") && shows("22:13:30") && !shows("22:13:27"));
    view->cursor = (pg_pick){.kind = PG_PICK_TIMELINE, .place = 0.38};
    assert_true(shows("22:13:270:07"));
}

static void a_video_tells_of_no_keys(void **state) {
    static const char *const hints[] = {"for keys", "Press", "choose",  "T for",
                                        "closes",   "saves", "reveals", "1overview"};
    for (int in_video = 0; in_video < 2; in_video++) {
        start("", in_video ? "--video=unwritten.y4m" : NULL);
        after(5, 1);
        uint32_t found = 0;
        for (pg_view_id id = 0; id <= PG_VIEWS; id++) {
            view->id = id % PG_VIEWS;
            view->inspection.open = id == PG_VIEWS;
            app_pass(0);
            const pg_draw_list *drawn = app_draw(1280, 720);
            for (size_t at = 0; at < PG_COUNT(hints); at++)
                found |= (uint32_t)draw_list_shows(drawn, hints[at]) << at;
        }
        assert_true(in_video ? found == 0 : __builtin_popcount(found) >= 5);
        stop(state);
    }
}

int main(void) {
    setenv("TZ", "UTC", 1);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(holds_and_seeks_take_the_same_time_at_any_frame_rate),
        cmocka_unit_test_teardown(they_fire_again_in_each_pass_and_after_home, stop),
        cmocka_unit_test_teardown(the_lines_of_one_moment_take_turns, stop),
        cmocka_unit_test_teardown(a_pause_stops_a_hold_and_a_seek_ends_it, stop),
        cmocka_unit_test_teardown(a_brief_file_lasts_five_seconds_and_a_fit_as_long_as_asked, stop),
        cmocka_unit_test_teardown(clock_times_work_in_scripts_and_when_typed, stop),
        cmocka_unit_test(a_video_tells_of_no_keys),
        cmocka_unit_test_teardown(the_timeline_has_bookmarks_and_the_clock, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
