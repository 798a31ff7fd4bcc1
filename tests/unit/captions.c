/* SubRip files as editors write them. */
#include <stdio.h>
#include <string.h>

#include "portglow/ui/captions.h"
#include "support/check.h"

static bool parse(pg_captions *captions, const char *text, pg_error *error) {
    char *copy = pg_copy(text, strlen(text) + 1);
    *captions = (pg_captions){0};
    const bool parsed = pg_captions_parse(captions, "talk.srt", copy, error);
    free(copy);
    return parsed;
}

static void assert_shows(const pg_captions *captions, int64_t milliseconds, const char *expected) {
    char shown[512];
    pg_captions_at(captions, milliseconds * PG_MILLISECOND, shown, sizeof shown);
    assert_string_equal(shown, expected);
}

static void every_editors_form_gives_the_same_captions(void **state) {
    (void)state;
    static const char *const forms[] = {
        "1\n00:00:01,500 --> 00:00:03,000\nPort\n443\n\n2\n01:00:00,000 --> 01:00:01,000\na --> b\n",
        "\r\n1\r\n00:00:01,500 --> 00:00:03,000\r\nPort\r\n443\r\n\r\n\r\n2\r\n01:00:00,000 --> "
        "01:00:01,000\r\na --> b",
        "1\r\r\n00:00:01,500 --> 00:00:03,000\r\r\nPort\r\r\n443\r\r\n\r\r\n2\r\r\n01:00:00,000 --> "
        "01:00:01,000\r\r\na --> b",
        "1\n00:00:01,500 --> 00:00:03,000\nPort\n443\n2\n01:00:00,000 --> 01:00:01,000\na --> b\n",
        "0:01.5-->0:03\nPort\n443\n\n1:00:00.000\t-->\t1:00:01.000\na --> b\n",
        "7 \n00:00:01,500 --> 00:00:03,000  X1:10 X2:90 Y1:5 Y2:20\n{\\an8}<i>Port</i> \n<FONT "
        "color=\"#fff\">443</FONT>\n \n"
        "7\n01:00:00,000 --> 01:00:01,000\n<b>a</b> --&gt; b\n",
        "2\n01:00:00,000 --> 01:00:01,000\na --> b\n\n\ufeff1\n00:00:01,500 --> 00:00:03,000\nPort\n443\n",
    };
    for (size_t i = 0; i < PG_COUNT(forms); i++) {
        pg_captions captions;
        pg_error error;
        assert_ok(parse(&captions, forms[i], &error), error);
        assert_int_equal(captions.count, 2);
        assert_shows(&captions, 1499, "");
        assert_shows(&captions, 1500, "Port\n443\n");
        assert_shows(&captions, 2999, "Port\n443\n");
        assert_shows(&captions, 3000, "");
        assert_shows(&captions, 3600500, "a --> b\n");
        pg_captions_free(&captions);
    }
}

static void text_stays_text(void **state) {
    (void)state;
    pg_captions captions;
    pg_error error;
    assert_ok(parse(&captions,
                    "1\n00:00:00,000 --> 00:00:02,000\n1 < 2 > 0, <host> {x} 100%s\n\n"
                    "2\n00:00:01,000 --> 00:00:03,000\n12:30 caf\u00e9 \x1b[2J\n\n"
                    "3\n00:00:05,000 --> 00:00:06,000\n\n4\n00:00:06,000 --> 00:00:07,000\n42\n",
                    &error),
              error);
    assert_shows(&captions, 1500, "1 < 2 > 0, <host> {x} 100%s\n12:30 caf\u00e9 \\x1b[2J\n");
    assert_shows(&captions, 5500, "");
    assert_shows(&captions, 6500, "42\n");
    pg_captions_free(&captions);
}

static void mistakes_are_refused_by_line(void **state) {
    (void)state;
    char long_caption[700];
    snprintf(long_caption, sizeof long_caption, "1\n0:01 --> 0:02\n%0600d\n", 0);
    const struct {
        const char *text, *message;
    } cases[] = {
        {"", "holds no captions"},
        {"WEBVTT\n\n0:01 --> 0:02\nx\n", "line 1: expected times"},
        {"1\n0:01 --> 0:02\nx\n\n2\n0:03 -> 0:04\ny\n", "line 6: expected times"},
        {"1\n0:01 --> 0:02\nx\n\n2\n0:03 to 0:04\ny\n", "line 6: expected times"},
        {"1\n0:01 --> 0:02\nx\n\n2\ny\n", "line 6: expected times"},
        {"1\n00:00:61,000 --> 00:01:02,000\nx\n", "line 2: expected times"},
        {"1\n0:05 --> 0:02\nx\n", "line 2: this caption ends before it starts"},
        {long_caption, "line 3: this caption is over 511 bytes"},
    };
    for (size_t i = 0; i < PG_COUNT(cases); i++) {
        pg_captions captions;
        pg_error error = {0};
        if (parse(&captions, cases[i].text, &error) || !strstr(error.text, cases[i].message))
            fail_msg("expected \"%s\", got \"%s\"", cases[i].message, error.text);
        pg_captions_free(&captions);
    }
}

static void what_is_written_stays_text(void **state) {
    (void)state;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    pg_captions_write(out, 1, 1500 * PG_MILLISECOND, 360000 * PG_SECOND,
                      "<i>a</i> &amp; {\\an8}\n0:01 --> 0:02\r\x1b");
    fclose(out);
    pg_captions captions = {0};
    pg_error error;
    assert_ok(pg_captions_parse(&captions, "written", text, &error), error);
    assert_int_equal(captions.count, 1);
    assert_true(captions.list->start == 1500 * PG_MILLISECOND && captions.list->end == 360000 * PG_SECOND);
    assert_string_equal(captions.list->text, "<i>a</i> &amp; { \\an8}\n0:01 --> 0:02\\x0d\\x1b\n");
    pg_captions_free(&captions);
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_stays_text),
        cmocka_unit_test(every_editors_form_gives_the_same_captions),
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(mistakes_are_refused_by_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
