/* Labels, clean text and typed seconds. */
#include "portglow/base/text.h"

#include "support/check.h"

static void numbers_keep_three_digits(void **state) {
    (void)state;
    assert_string_equal(pg_text_si(0, "pps").text, "0 pps");
    assert_string_equal(pg_text_si(2.5, "").text, "2.50");
    assert_string_equal(pg_text_si(999.6, "B").text, "1.00 kB");
    assert_string_equal(pg_text_si(48000, "pps").text, "48.0 kpps");
    assert_string_equal(pg_text_si(99.96e6, "").text, "100 M");
    assert_string_equal(pg_text_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(pg_text_duration(3653 * 86400 * PG_SECOND).text, "10 years");
}

static void text_stays_text(void **state) {
    (void)state;
    char out[64];
    pg_text_clean(out, sizeof out, "caf\xc3\xa9 \x1b[2J\n\xff\xc2\x9b\xe2\x80\xae");
    assert_string_equal(out, "caf\xc3\xa9 \\x1b[2J\\x0a\\xff\\xc2\\x9b\\xe2\\x80\\xae");
    pg_text_clean(out, 5, "caf\xc3\xa9");
    assert_string_equal(out, "caf");
}

static void seconds_are_read_as_typed(void **state) {
    (void)state;
    int64_t duration;
    assert_true(pg_text_seconds("1:02:03.5", &duration));
    assert_int_equal(duration, 3723500 * PG_MILLISECOND);
    assert_true(pg_text_seconds(".25", &duration));
    assert_int_equal(duration, 250 * PG_MILLISECOND);
    const char *const wrong[] = {
        "", "-1", "1,5", "1:60", "1:", "nan", "0x10", "1e3", "1:1:1:1", "99999999999"};
    for (size_t index = 0; index < PG_COUNT(wrong); index++)
        assert_false(pg_text_seconds(wrong[index], &duration));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_keep_three_digits),
                                       cmocka_unit_test(text_stays_text),
                                       cmocka_unit_test(seconds_are_read_as_typed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
