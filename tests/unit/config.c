/* --config files as people type them. */
#include "support/check.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "portglow/app/options.h"

/* Parses `portglow --config FILE [word]`. The caller frees the options. */
static bool load(pg_options *options, const char *text, char *word, pg_error *error) {
    char path[64];
    const int file = memfd_create("config", 0);
    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const bool loaded =
        pg_options_parse(options, word ? 4 : 3, (char *[]){"portglow", "--config", path, word, NULL}, error);
    close(file);
    return loaded;
}

static void values_are_read_as_people_type_them(void **state) {
    (void)state;
    const char *const rows[][2] = {
        {"title = Lab", "Lab"},
        {"\xef\xbb\xbf[portglow]\r\n\r\n  # note\r\n; note\r\n\ttitle=Lab \t\r\n", "Lab"},
        {"lock = yes\r    title : Lab\r", "Lab"},
        {"--Title\u00a0=\u00a0Lab\u00a0", "Lab"},
        {"title = Lab # the big one", "Lab"},
        {"title = Lab ; the big one", "Lab"},
        {"title = Lab #3", "Lab #3"},
        {"title = C#; F#", "C#; F#"},
        {"title = a = b: c", "a = b: c"},
        {"title = Bob's 19\" rack", "Bob's 19\" rack"},
        {"title = \" a # b ; c \" # note", " a # b ; c "},
        {"title = 'say \"hi\"';note", "say \"hi\""},
        {"title = \u201cLab # 3\u201d", "Lab # 3"},
        {"title = \\x00\\\\", "\\x00\\\\"},
        {"title = Lab\ntitle = Lab", "Lab"},
    };
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        pg_options options;
        pg_error error;
        assert_ok(load(&options, rows[row][0], NULL, &error), error);
        assert_string_equal(options.title, rows[row][1]);
        pg_options_free(&options);
    }
}

static void flags_numbers_lists_and_home(void **state) {
    (void)state;
    pg_options options;
    pg_error error;
    setenv("HOME", "/home/someone", 1);
    const char *text =
        "fullscreen\nlock # yes\nloop = no\nhistory_mib = 32#small\nmute = 53\nmute = udp/123\n"
        "state = ~/wall.state\nthreads = 2\n";
    assert_ok(load(&options, text, "--threads=3", &error), error);
    assert_true(options.fullscreen && options.lock && !options.loop);
    assert_int_equal(options.history_mib, 32);
    assert_int_equal(options.mute.count, 2);
    assert_string_equal(options.mute.list[1], "udp/123");
    assert_string_equal(options.state, "/home/someone/wall.state");
    assert_int_equal(options.threads, 3);
    pg_options_free(&options);
}

static void long_lines_are_whole(void **state) {
    (void)state;
    static char text[20000];
    snprintf(text, sizeof text, "# %05000d = 1\ntitle = %09000d\nthreads = 2\n", 1, 7);
    pg_options options;
    pg_error error;
    assert_ok(load(&options, text, NULL, &error), error);
    assert_int_equal(strlen(options.title), 9000);
    assert_int_equal(options.title[8999], '7');
    assert_int_equal(options.threads, 2);
    pg_options_free(&options);
}

static void mistakes_name_their_line_and_cure(void **state) {
    (void)state;
    const char *const rows[][3] = {
        {"lock\n\nfulscreen = yes", "line 3: ", "fullscreen"},
        {"i = eth0", "line 1: ", "'interface'"},
        {"# note\r\nthreads = many", "line 2: ", "many"},
        {"rotate = 0.05", "line 1: ", "seconds from 0.1"},
        {"duration = 0", "line 1: ", "seconds above zero"},
        {"threads 4", "line 1: ", "name = value"},
        {"= 4", "line 1: ", "name = value"},
        {"threads", "line 1: ", "threads = N"},
        {"title = # none", "line 1: ", "no value"},
        {"title = \"Lab", "line 1: ", "not closed"},
        {"title = \"a\" and \"b\"", "line 1: ", "after the closing quote"},
        {"match = beacon #old", "line 1: ", "may be a comment"},
        {"threads = 2\nlock\nthreads = 4", "line 3: ", "line 1"},
        {"lock\n[wall\nnonsense", "line 2: ", "closing ]"},
        {"config = other.conf", "line 1: ", "cannot name another"},
    };
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        pg_options options;
        pg_error error;
        assert_false(load(&options, rows[row][0], NULL, &error));
        if (!error.usage || !strstr(error.text, rows[row][1]) || !strstr(error.text, rows[row][2]))
            fail_msg("%s gave: %s", rows[row][0], error.text);
        pg_options_free(&options);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(flags_numbers_lists_and_home),
        cmocka_unit_test(long_lines_are_whole),
        cmocka_unit_test(mistakes_name_their_line_and_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
