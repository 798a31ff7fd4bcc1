#include "support/app_fixture.h"

#include <string.h>

enum { MOST_ARGUMENTS = 24 };

struct desk desk;

static int64_t read_clock(void *context) {
    return *(const int64_t *)context;
}

void desk_open(bool index, char *const *flags) {
    char *arguments[MOST_ARGUMENTS + 1] = {"portglow", "--backend=cpu"};
    int count = 2;
    for (; *flags && count < MOST_ARGUMENTS; flags++)
        arguments[count++] = *flags;
    assert_null(*flags);
    pg_error error;
    assert_ok(pg_options_parse(&desk.options, count, arguments, &error), error);
    assert_ok(pg_session_open(&desk.session, &desk.options, &error), error);
    assert_ok(pg_ui_open(&desk.ui, &desk.session, &error), error);
    pg_player_desc desc = pg_session_player_desc(&desk.session);
    desc.clock = read_clock;
    desc.clock_context = &desk.now;
    desc.index = index;
    assert_ok(pg_session_play(&desk.session, &desc, &error), error);
    desk_pass(0);
}

int desk_close(void **state) {
    (void)state;
    pg_ui_close(&desk.ui);
    pg_session_close(&desk.session);
    pg_options_free(&desk.options);
    memset(&desk, 0, sizeof desk);
    return 0;
}

void desk_script(const char *text) {
    char *copy = pg_copy(text, strlen(text) + 1);
    pg_error error;
    assert_ok(pg_script_parse(&desk.ui.script_runner.script, "test", copy, &error), error);
    free(copy);
    desk_pass(0);
}

void desk_pass(double seconds) {
    desk.now += llround(seconds * PG_SECOND);
    pg_player_settle(desk.session.player);
    pg_ui_update(&desk.ui, desk.now);
    pg_gatherer_settle(&desk.ui);
}

void desk_seek(double seconds) {
    pg_ui_seek(&desk.ui, llround(seconds * PG_SECOND));
    desk_pass(0);
}

static void press_one(const char *key) {
    pg_ui_key(&desk.ui, key);
    desk_pass(0);
}

void desk_press(const char *keys) {
    char key[32];
    for (int used; sscanf(keys, "%31s%n", key, &used) == 1; keys += used)
        press_one(key);
}

void desk_type(const char *text) {
    for (; *text; text++)
        press_one(*text == '\n' ? "Enter" : (char[]){*text, '\0'});
}

pg_player_status desk_status(void) {
    return pg_player_describe(desk.session.player);
}
