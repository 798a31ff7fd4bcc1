/* Search and alerts, from keys to what is drawn, over a real player with a clock that the test moves. */
#include <string.h>
#include <unistd.h>

#include "portglow/capture/demo.h"
#include "support/app_fixture.h"
#include "support/composed_frame.h"
#include "support/render_fixture.h"

static pg_view *const view = &app.ui.view;
static const pg_search_data *matches;
static render_fixture *fixture;

static void start_with(char *const *flags) {
    app_open(true, flags);
    matches = &app.ui.data->search;
}

#define start(...) start_with((char *[]){"--demo", __VA_ARGS__, NULL})

static int stop(void **state) {
    if (fixture)
        fixture_close(fixture);
    fixture = NULL;
    return app_close(state);
}

static const pg_draw_list *compose(uint32_t width, uint32_t height) {
    if (!fixture)
        fixture = fixture_open(64, 64, (pg_render_desc){0});
    pg_error error;
    app.ui.renderer = fixture->renderer;
    assert_ok(pg_presentation_draw(&app.ui, &app.session, (pg_size){width, height}, &error), error);
    return fixture->renderer->frame.draw_list;
}

static bool shows(const char *text) {
    return draw_list_shows(compose(1920, 1080), text);
}

static void a_wrong_pattern_is_explained_in_place(void **state) {
    (void)state;
    start("--no-tour", "--duration", "9", "--errors", "2", "--paused");
    app_press("7 /");
    assert_string_equal(view->prompt, "Search, 2 errors");
    app_type("ab");
    app_press("Enter");
    assert_string_equal(view->typed, "ab");
    assert_non_null(strstr(view->typed_error, "error"));
    assert_int_equal(matches->patterns, 0);
    app_press("Tab Tab Tab Enter");
    assert_string_equal(view->prompt, "");
    assert_int_equal(matches->rows[0].errors, 1);
    app_press("E");
    assert_int_equal(matches->status.state, PG_SEARCH_JOB_FAILED);
    assert_true(shows("Cannot search for that"));
}

static void hits_are_visited_in_order_and_marked(void **state) {
    (void)state;
    start("--no-tour", "--duration", "63", "--paused", "--view", "ports");
    app_press("/");
    app_type("porta1-logim");
    app_press("Enter m");
    const int64_t first = app_status().time;
    assert_in_range(first, PG_DEMO_LOOKALIKE_START * PG_SECOND, (PG_DEMO_LOOKALIKE_START + 1) * PG_SECOND);
    assert_int_equal(matches->times[0], first);
    app_press("m");
    assert_true(app_status().time > first);
    app_press("M M");
    assert_int_equal(app_status().time, first);
    assert_int_equal(view->id, PG_VIEW_PORTS);
    assert_true(shows("53· ") && shows("8080· "));
    app_press("p p");
    assert_true(!shows("53· ") && shows("8080· "));
}

static void going_back_through_hits_skips_none_at_any_speed(void **state) {
    (void)state;
    static const double speeds[] = {0.01, 1, 60};
    int64_t hits[4];
    start("--no-tour", "--duration", "63", "--paused", "--match", "porta1-logim");
    for (size_t at = 0; at < PG_COUNT(hits); at++) {
        app_press("m");
        hits[at] = app_status().time;
        assert_true(at == 0 || hits[at] > hits[at - 1]);
    }
    app_press("Space");
    for (size_t speed = 0; speed < PG_COUNT(speeds); speed++) {
        pg_player_set_speed(app.session.player, speeds[speed]);
        pg_ui_seek(&app.ui, hits[PG_COUNT(hits) - 1]);
        for (size_t at = PG_COUNT(hits) - 1; at-- > 0;) {
            app_pass(0.5);
            app_press("M");
            assert_int_equal(app_status().time, hits[at]);
        }
    }
}

static void payload_is_hidden_unless_asked_for(void **state) {
    (void)state;
    for (int asked = 0; asked < 2; asked++) {
        start("--no-tour", "--duration", "9", "--view", "matches", "--match", "porta1-logim", "--errors", "2",
              asked ? "--show-payload" : "--paused");
        const pg_position *first = &matches->positions[0];
        assert_true(matches->position_count > 0 && first->differs[5] && !first->differs[0]);
        assert_int_equal(first->bytes[0], asked ? 'p' : 0);
        assert_int_equal(shows("portal-logi"), asked);
        if (!asked)
            stop(NULL);
    }
}

static void a_key_reveals_hosts_and_bytes_until_nobody_looks(void **state) {
    (void)state;
    start("--no-tour", "--duration", "9", "--paused", "--match", "login");
    const pg_position *first = &matches->positions[0];
    assert_true(matches->position_count > 0 && !first->hosts[PG_SIDE_SRC].version &&
                !first->context[0][first->before - 1]);
    app_press("v");
    const pg_label host = pg_address_text(&first->hosts[PG_SIDE_SRC]);
    assert_true(view->id == PG_VIEW_MATCHES && shows(host.text) && shows("portal-login"));
    app_pass(301);
    assert_false(shows(host.text) || shows("portal-"));
    app_press("H");
    assert_true(shows(host.text) && !shows("portal-"));
    stop(NULL);
    start("--no-tour", "--duration", "9", "--paused", "--match", "login", "--private");
    app_press("7 v");
    assert_non_null(strstr(view->notice, "--private"));
    view->reveals_hits = true;
    app_pass(0);
    assert_false(shows(host.text) || shows("portal-"));
}

static void the_list_of_very_many_patterns_is_ranked_and_scrolls(void **state) {
    (void)state;
    char path[] = "/tmp/portglow-patterns-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    uint64_t seed = 1;
    for (int at = 0; at < PG_MOST_PATTERNS - 1; at++)
        fprintf(file, "%016llx\n", (unsigned long long)pg_random(&seed));
    fputs("HTTP/1.1\n", file);
    fclose(file);
    start("--no-tour", "--duration", "2", "--paused", "--view", "matches", "--match-file", path);
    unlink(path);
    assert_int_equal(matches->patterns, PG_MOST_PATTERNS);
    assert_int_equal(matches->matched, 1);
    assert_string_equal(matches->rows[0].text, "HTTP/1.1");
    for (int row = 0; row < 200; row++)
        app_press("j");
    seed = 1;
    char wanted[32];
    for (int row = 0; row < 200; row++)
        snprintf(wanted, sizeof wanted, "%016llx", (unsigned long long)pg_random(&seed));
    assert_string_equal(matches->rows[matches->chosen - matches->first_row].text, wanted);
    assert_true(shows(wanted) && !shows("HTTP/1.1"));
}

static void the_tour_searches_until_the_user_does(void **state) {
    (void)state;
    start("--duration", "75", "--paused");
    app_seek(68);
    assert_true(matches->packets > 0);
    assert_non_null(strstr(PG_DEMO_LOOKALIKE, matches->rows[0].text));
    app_seek(30);
    assert_int_equal(matches->patterns, 0);
    app_press("3");
    app_seek(68);
    assert_int_equal(matches->patterns, 0);
    app_press("/");
    app_type("checkin");
    app_press("Enter");
    app_seek(68);
    app_seek(10);
    assert_string_equal(matches->rows[0].text, "checkin");
}

static uint32_t views_in_a_round(void) {
    uint32_t seen = 0;
    for (int turn = 0; turn < PG_VIEWS; turn++) {
        app_pass(1);
        seen |= 1u << view->id;
    }
    return seen;
}

static void rotation_skips_views_with_nothing_to_show(void **state) {
    (void)state;
    start("--no-tour", "--rotate", "1", "--duration", "30");
    const uint32_t all = (1u << PG_VIEWS) - 1 - (1u << PG_VIEW_HOSTS) - (1u << PG_VIEW_ADDRESSES);
    assert_int_equal(views_in_a_round(), all - (1u << PG_VIEW_MATCHES) - (1u << PG_VIEW_ALERTS));
    app_pass(PG_DEMO_CALL_START);
    app_press("/ a Enter");
    assert_int_equal(views_in_a_round(), all);
}

static void text_never_overlaps(void **state) {
    (void)state;
    static const uint32_t sizes[][2] = {{640, 360}, {1280, 720}, {1920, 1080}, {3840, 2160}, {1080, 1920}};
    start("--no-tour", "--duration", "45", "--show-payload", "--errors", "2", "--match",
          "porta1-login\\x07example", "--match", "GET /status");
    app_pass(44);
    app_press("a j");
    for (uint32_t round = 0; round < PG_COUNT(sizes) * 4 * PG_VIEWS; round++) {
        view->id = round % PG_VIEWS;
        view->font_scale = 0.5f * (float)(1 + round / PG_VIEWS % 4);
        const uint32_t *size = sizes[round / PG_VIEWS / 4];
        fixture_assert_clear_text(compose(size[0], size[1]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_wrong_pattern_is_explained_in_place, stop),
        cmocka_unit_test_teardown(hits_are_visited_in_order_and_marked, stop),
        cmocka_unit_test_teardown(going_back_through_hits_skips_none_at_any_speed, stop),
        cmocka_unit_test_teardown(payload_is_hidden_unless_asked_for, stop),
        cmocka_unit_test_teardown(a_key_reveals_hosts_and_bytes_until_nobody_looks, stop),
        cmocka_unit_test_teardown(the_list_of_very_many_patterns_is_ranked_and_scrolls, stop),
        cmocka_unit_test_teardown(the_tour_searches_until_the_user_does, stop),
        cmocka_unit_test_teardown(rotation_skips_views_with_nothing_to_show, stop),
        cmocka_unit_test_teardown(text_never_overlaps, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
