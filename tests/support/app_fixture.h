/* The app with no window, as a user drives it: a session on the CPU, its ui, and a clock
 * that the test moves. There is one at a time. For cmocka tests. */
#pragma once

#include "src/app/presentation.h"
#include "support/check.h"

extern struct app {
    pg_options options;
    pg_session session;
    pg_ui ui;
    int64_t now;
} app;

/* `flags` are those of the command line, and end with NULL. `index` reads the input ahead, as a window does,
 * which only tests of the timeline need. */
void app_open(bool index, char *const *flags);
int app_close(void **state); /* a cmocka teardown */

void app_script(const char *text); /* as if --script had named it */

/* Each of these returns once the player, the script and any search have caught up. */
void app_pass(double seconds);
void app_seek(double seconds);
void app_press(const char *keys); /* named as in keys.h, with spaces between */
void app_type(const char *text);  /* a key a character; a line's end is Enter */

pg_player_status app_status(void);
