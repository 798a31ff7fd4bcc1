/* The table of keys agrees with the commands, and with docs/keys.md. */
#include <string.h>

#include "portglow/base/lexer.h"
#include "portglow/base/text.h"
#include "portglow/ui/commands.h"
#include "portglow/ui/keys.h"
#include "support/check.h"

static void every_key_has_one_command_that_parses(void **state) {
    (void)state;
    for (const pg_key_row *row = pg_keys_table(); row->group; row++) {
        assert_non_null(row->bindings[0].key);
        assert_true(*pg_keys_label(row));
        for (const pg_binding *binding = row->bindings; binding->key; binding++) {
            pg_request request;
            pg_error error;
            assert_ok(pg_request_parse(&request, binding->command, &error), error);
            assert_ptr_equal(pg_keys_command(binding->key), binding->command);
        }
    }
    assert_null(pg_keys_command("F7"));
}

static void write_row(FILE *out, const pg_key_row *row) {
    fputs("|", out);
    for (const pg_binding *binding = row->bindings; binding->key; binding++)
        fprintf(out, " `%s`", binding->key);
    fprintf(out, " | %s | `%s`", row->action, row->bindings[0].command);
    for (const pg_binding *binding = row->bindings + 1; binding->key; binding++)
        if (strcmp(binding->command, binding[-1].command) != 0)
            fprintf(out, ", `%s`", binding->command);
    fputs(" |", out);
}

/* The manual's next row of keys, noting the heading above it. */
static const char *next_row(pg_lexer *lines, const char **heading) {
    for (const char *line; (line = pg_lexer_line(lines));) {
        if (strncmp(line, "## ", 3) == 0)
            *heading = line + 3;
        if (strncmp(line, "| `", 3) == 0 && strncmp(line, "| `--", 5) != 0)
            return line;
    }
    return "";
}

static void the_manual_lists_the_table(void **state) {
    (void)state;
    pg_error error;
    char *manual = pg_lexer_load("docs/keys.md", 1 << 20, &error);
    if (!manual)
        skip_because("docs/keys.md is found only from the project's root");
    pg_lexer lines = pg_lexer_start(manual);
    const char *heading = "";
    for (const pg_key_row *row = pg_keys_table(); row->group; row++) {
        char expected[512] = "";
        FILE *out = fmemopen(expected, sizeof expected, "w");
        write_row(out, row);
        fclose(out);
        assert_string_equal(next_row(&lines, &heading), expected);
        assert_string_equal(heading, row->group);
    }
    assert_string_equal(next_row(&lines, &heading), "");
    free(manual);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_has_one_command_that_parses),
        cmocka_unit_test(the_manual_lists_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
