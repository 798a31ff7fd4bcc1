#include "support/app_fixture.h"

#include <string.h>

enum { MOST_ARGUMENTS = 24 };

struct app app;

static int64_t read_clock(void *context) {
    return *(const int64_t *)context;
}

void app_open(bool index, char *const *flags) {
    char *arguments[MOST_ARGUMENTS + 1] = {"portglow", "--backend=cpu"};
    int count = 2;
    for (; *flags && count < MOST_ARGUMENTS; flags++)
        arguments[count++] = *flags;
    assert_null(*flags);
    pg_error error;
    assert_ok(pg_options_parse(&app.options, count, arguments, &error), error);
    assert_ok(pg_session_open(&app.session, &app.options, &error), error);
    assert_ok(pg_presentation_open_ui(&app.ui, &app.session, &error), error);
    pg_player_desc desc = pg_session_player_desc(&app.session);
    desc.clock = read_clock;
    desc.clock_context = &app.now;
    desc.index = index;
    assert_ok(pg_presentation_play(&app.ui, &app.session, &desc, &error), error);
    app_pass(0);
}

int app_close(void **state) {
    (void)state;
    pg_ui_close(&app.ui);
    pg_session_close(&app.session);
    pg_options_free(&app.options);
    memset(&app, 0, sizeof app);
    return 0;
}

void app_script(const char *text) {
    char *copy = pg_copy(text, strlen(text) + 1);
    pg_error error;
    assert_ok(pg_script_parse(&app.ui.script_runner.script, "test", copy, &error), error);
    free(copy);
    app_pass(0);
}

void app_pass(double seconds) {
    app.now += llround(seconds * PG_SECOND);
    pg_player_settle(app.session.player);
    pg_ui_update(&app.ui, app.now);
    pg_ui_settle(&app.ui);
}

void app_seek(double seconds) {
    pg_ui_seek(&app.ui, llround(seconds * PG_SECOND));
    app_pass(0);
}

static void press_one(const char *key) {
    pg_ui_key(&app.ui, key);
    app_pass(0);
}

void app_press(const char *keys) {
    char key[32];
    for (int used; sscanf(keys, "%31s%n", key, &used) == 1; keys += used)
        press_one(key);
}

void app_type(const char *text) {
    for (; *text; text++)
        press_one(*text == '\n' ? "Enter" : (char[]){*text, '\0'});
}

pg_player_status app_status(void) {
    return pg_player_describe(app.session.player);
}
