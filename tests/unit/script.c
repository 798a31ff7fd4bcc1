/* Scripts as people type them, and bookmarks added to their files. */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "portglow/base/lexer.h"
#include "portglow/base/text.h"
#include "portglow/ui/script.h"
#include "support/check.h"

static bool parse(pg_script *script, const char *text, pg_error *error) {
    char *copy = pg_copy(text, strlen(text) + 1);
    *script = (pg_script){0};
    const bool parsed = pg_script_parse(script, "talk.script", copy, error);
    free(copy);
    return parsed;
}

static void steps_are_ordered_by_time_then_line(void **state) {
    (void)state;
    pg_script script;
    pg_error error;
    assert_ok(
        parse(
            &script,
            "# A talk\r\n\r\n1:30\tSpeed  0.5x # slowly\r\n  2.5 port 53\r\n1:30 bookmark Flood #2 in C#\r\n"
            "0\u00a0view Ports",
            &error),
        error);
    assert_int_equal(script.count, 4);
    assert_true(pg_request_is(&script.steps[0].request, "ports"));
    assert_int_equal(script.steps[1].time, 2500 * PG_MILLISECOND);
    assert_float_equal(script.steps[1].request.number, 53, 0);
    assert_float_equal(script.steps[2].request.number, 0.5, 0);
    assert_string_equal(script.steps[3].label, "Flood #2 in C#");
    assert_int_equal(pg_script_due(&script, 0), 1);
    assert_int_equal(pg_script_due(&script, 90 * PG_SECOND - 1), 2);
    assert_int_equal(pg_script_due(&script, 90 * PG_SECOND), 4);
    pg_script_free(&script);
}

static void mistakes_are_refused_by_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"view ports", "line 1: \"view\" is not a time"},
        {"\n\n1,5 view ports", "line 3: \"1,5\" is not a time"},
        {"5", "needs a command"},
        {"5 veiw ports", "\"veiw\" is not a command"},
        {"5 bookmarks", "\"bookmarks\" is not a command"},
        {"5 layout spiral", "layout takes well-known, rows or hilbert, not \"spiral\""},
        {"5 theme", "theme needs dark or light"},
        {"5 port 65536", "from 0 to 65535"},
        {"5 port 5.5", "from 0 to 65535"},
        {"5 speed 0", "from 0.001"},
        {"5 speed 0,5", "not \"0,5\""},
        {"5 zoom nan", "not \"nan\""},
        {"5 view next", "the value itself"},
        {"5 speed faster", "the value itself"},
        {"5 search JOIN #ops", "\"#ops\" may be a comment or part of the pattern"},
        {"5 search #ops", "\\x23"},
        {"5 quit", "quit is for the keyboard"},
        {"5 back 1", "back is for the keyboard"},
        {"5 seek", "seek takes a time"},
        {"5 seek @25:00", "not \"@25:00\""},
        {"@3 view ports", "\"@3\" is not a time"},
        {"5 hold", "hold takes seconds"},
        {"5 hold 2 minutes", "hold takes seconds and nothing else"},
        {"5 card The flood", "card needs seconds"},
        {"5 card 3", "and then a title"},
    };
    for (size_t i = 0; i < PG_COUNT(cases); i++) {
        pg_script script;
        pg_error error = {0};
        if (parse(&script, cases[i][0], &error) || !strstr(error.text, cases[i][1]))
            fail_msg("expected \"%s\", got \"%s\"", cases[i][1], error.text);
        pg_script_free(&script);
    }
}

static void a_bookmark_is_appended_in_the_files_own_form(void **state) {
    (void)state;
#define BYTES(literal) literal, sizeof literal - 1
    static const struct {
        const char *bytes;
        size_t size;
        const char *after;
    } files[] = {
        {BYTES(""), ""},           {BYTES("#\n"), "#\n"},         {BYTES("#"), "#\n"},
        {BYTES("#\r\n"), "#\r\n"}, {BYTES("\xff\xfe#\0"), "#\n"}, {BYTES("\xfe\xff\0#\0\n"), "#\n"},
    };
    for (size_t i = 0; i < PG_COUNT(files); i++) {
        char path[] = "/tmp/portglow-XXXXXX", expected[64];
        const int descriptor = mkstemp(path);
        assert_int_equal(write(descriptor, files[i].bytes, files[i].size), files[i].size);
        close(descriptor);
        pg_script script = {0};
        pg_error error;
        assert_ok(pg_script_add_bookmark(&script, INT64_C(363723456789000), "é #a\\|🌍", path, &error), error);
        char *text = pg_lexer_load(path, 1000, &error);
        unlink(path);
        assert_ok(text, error);
        snprintf(expected, sizeof expected, "%s101:02:03.456 bookmark é \\#a\\\\\\|🌍\n", files[i].after);
        assert_string_equal(text, expected);
        assert_int_equal(script.steps[0].time, INT64_C(363723456000000));
        assert_ok(pg_script_parse(&script, path, text, &error), error);
        assert_int_equal(script.count, 2);
        assert_string_equal(script.steps[0].label, script.steps[1].label);
        free(text);
        pg_script_free(&script);
    }
}

static void a_pattern_keeps_what_is_plainly_no_comment(void **state) {
    (void)state;
    pg_script script;
    pg_error error;
    assert_ok(
        parse(&script, "1 search a#b #2 # note #x\n2 search # none\n3 port 53 #dns\n#4 search #x", &error),
        error);
    assert_int_equal(script.count, 3);
    assert_string_equal(script.steps[0].request.text, "a#b #2");
    assert_string_equal(script.steps[1].request.text, "");
    pg_script_free(&script);
}

static void a_card_is_cut_into_lines(void **state) {
    (void)state;
    pg_script script;
    pg_error error;
    assert_ok(parse(&script, "1 CARD 2.5 2024 in C# |  a \\| b \\#c \\d|\x1b # note\n1 hold 1:00", &error),
              error);
    assert_string_equal(script.steps[0].label, "2024 in C#\na | b #c \\d\n\\x1b\n");
    assert_int_equal(script.steps[0].duration, 2500 * PG_MILLISECOND);
    assert_string_equal(script.steps[1].label, "");
    assert_int_equal(script.steps[1].duration, 60 * PG_SECOND);
    pg_script_free(&script);
}

/* The stamps are from date(1). That zone's clocks went on an hour at 02:00 on 31 March 2024, and back at
 * 03:00 on 27 October. */
static void a_clock_time_is_found_on_the_local_clock(void **state) {
    (void)state;
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    enum { MARCH_30 = 1711796400 /* noon */, OCTOBER_27 = 1729980000 /* midnight */, HOUR = 3600 };
    static const struct {
        const char *text;
        int64_t first, hours, near, found; /* the last two are from the first, and -1 is none */
    } cases[] = {
        {"@13:30", MARCH_30, 3, 0, 5400},
        {"@3:00", MARCH_30, 20, 0, 14 * HOUR},
        {"@02:30", MARCH_30, 20, 0, -1},
        {"@11:59", MARCH_30, 3, 0, -1},
        {"@12:00", MARCH_30 + 20, 3, 0, 0},
        {"@12:00:19", MARCH_30 + 20, 3, 0, -1},
        {"@13:00", MARCH_30, 72, 20 * HOUR, 24 * HOUR},
        {"@13:00", MARCH_30, 47, 47 * HOUR, 24 * HOUR},
        {"@2024-04-01T13:00:07", MARCH_30, 72, 0, 48 * HOUR + 7},
        {"@2024-04-01 13:00", MARCH_30, 24, 0, -1},
        {"@02:30", OCTOBER_27, 6, 0, 9000},
        {"@02:30", OCTOBER_27, 6, 6 * HOUR, 9000 + HOUR},
    };
    for (size_t i = 0; i < PG_COUNT(cases); i++) {
        pg_moment moment;
        const int64_t first = cases[i].first * PG_SECOND;
        int64_t stamp = first - PG_SECOND;
        assert_true(pg_moment_parse(&moment, cases[i].text));
        pg_moment_stamp(&moment, first, first + cases[i].hours * HOUR * PG_SECOND,
                        first + cases[i].near * PG_SECOND, &stamp);
        if (stamp - first != cases[i].found * PG_SECOND)
            fail_msg("case %zu gave %ld", i, (stamp - first) / PG_SECOND);
    }
    static const char *const wrong[] = {
        "@", "@24:00", "@1:60", "@1:30.5", "@1.5:30:00", "@2023-02-29T01:00", "@2024-01-31"};
    for (size_t i = 0; i < PG_COUNT(wrong); i++)
        assert_false(pg_moment_parse(&(pg_moment){0}, wrong[i]));
}

/* As with --script <(command). Reading it for its encoding would never return. */
static void a_pipe_takes_no_bookmark(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[1]);
    pg_script script = {0};
    pg_error error;
    assert_false(
        pg_script_add_bookmark(&script, PG_SECOND, "", pg_format("/dev/fd/%d", ends[0]).text, &error));
    assert_non_null(strstr(error.text, "is not a file"));
    assert_int_equal(script.count, 1);
    pg_script_free(&script);
    close(ends[0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_are_ordered_by_time_then_line),
        cmocka_unit_test(mistakes_are_refused_by_line),
        cmocka_unit_test(a_bookmark_is_appended_in_the_files_own_form),
        cmocka_unit_test(a_pattern_keeps_what_is_plainly_no_comment),
        cmocka_unit_test(a_card_is_cut_into_lines),
        cmocka_unit_test(a_clock_time_is_found_on_the_local_clock),
        cmocka_unit_test(a_pipe_takes_no_bookmark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
