/* Lines, words and comments of typed text. */
#include "portglow/base/lexer.h"

#include "support/check.h"

static void lines_end_in_any_way(void **state) {
    (void)state;
    pg_lexer lexer = pg_lexer_start((char[]){"a\r\n\ufeffb\r c \n\nd"});
    const char *const lines[] = {"a", "b", " c ", "", "d"};
    for (size_t index = 0; index < PG_COUNT(lines); index++)
        assert_string_equal(pg_lexer_raw_line(&lexer), lines[index]);
    assert_null(pg_lexer_raw_line(&lexer));
}

static void blank_lines_are_skipped_but_counted(void **state) {
    (void)state;
    pg_lexer lexer = pg_lexer_start((char[]){"\n\u00a0\t\r\n\ufeff\u00a0one\ttwo \n \n"});
    assert_string_equal(pg_lexer_line(&lexer), "one\ttwo");
    assert_int_equal(lexer.number, 3);
    assert_null(pg_lexer_line(&lexer));
}

static void any_space_parts_words(void **state) {
    (void)state;
    char *rest = (char[]){"voil\u00e0\u00a0 two\tthree"};
    const char *const words[] = {"voil\u00e0", "two", "three", ""};
    for (size_t index = 0; index < PG_COUNT(words); index++)
        assert_string_equal(pg_lexer_word(&rest), words[index]);
    assert_string_equal(pg_lexer_normalize((char[]){"\ta\u00a0\tvoil\u00e0\u00a0"}), "a  voil\u00e0");
}

static void comments_in_free_text_start_a_word(void **state) {
    (void)state;
    char text[] = "C#; Lab #3\u00a0; the # big one";
    assert_string_equal(pg_lexer_comment(text, "#;", false), text + 1);
    assert_string_equal(pg_lexer_comment(text, "#;", true), "; the # big one");
    assert_string_equal(pg_lexer_comment(text, "#", true), "# big one");
    assert_string_equal(pg_lexer_comment(text, "%", true), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_end_in_any_way), cmocka_unit_test(blank_lines_are_skipped_but_counted),
        cmocka_unit_test(any_space_parts_words), cmocka_unit_test(comments_in_free_text_start_a_word)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
