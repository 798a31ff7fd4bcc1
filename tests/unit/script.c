/* Scripts as people type them, and bookmarks added to their files. */
#include <stdio.h>
#include <string.h>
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
        {"5 seek 0", "seek is for the keyboard"},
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
        assert_ok(pg_script_add_bookmark(&script, INT64_C(363723456789000), path, &error), error);
        char *text = pg_lexer_load(path, 1000, &error);
        unlink(path);
        assert_ok(text, error);
        snprintf(expected, sizeof expected, "%s101:02:03.456 bookmark\n", files[i].after);
        assert_string_equal(text, expected);
        assert_int_equal(script.steps[0].time, INT64_C(363723456000000));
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

/* As with --script <(command). Reading it for its encoding would never return. */
static void a_pipe_takes_no_bookmark(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    close(ends[1]);
    pg_script script = {0};
    pg_error error;
    assert_false(pg_script_add_bookmark(&script, PG_SECOND, pg_format("/dev/fd/%d", ends[0]).text, &error));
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
        cmocka_unit_test(a_pipe_takes_no_bookmark),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
