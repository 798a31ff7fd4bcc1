/* Commands about the window itself. */
#include "../control/control.h"

static void run_help(pg_control *control, const pg_request *request) {
    (void)request;
    pg_view *view = &control->view;
    view->help = view->help ? NULL : control->help;
    view->help_count = view->help ? control->help_count : 0;
    pg_control_notice(control, "%s", view->help ? "Keys: h hides them" : "Keys hidden");
}

static void run_fullscreen(pg_control *control, const pg_request *request) {
    (void)request;
    control->fullscreen = !control->fullscreen;
    pg_control_notice(control, "Fullscreen %s", control->fullscreen ? "on" : "off");
}

static void run_screenshot(pg_control *control, const pg_request *request) {
    (void)request;
    control->wants_picture = true;
    control->notice_ends = 0;
}

static bool submit_command(pg_control *control, const char *text, pg_error *error) {
    return *text == '\0' || pg_control_command(control, text, error);
}

static void run_ask_command(pg_control *control, const pg_request *request) {
    (void)request;
    pg_prompt_open(control, "Command", "", submit_command);
}

static void run_lock(pg_control *control, const pg_request *request) {
    (void)request;
    control->locked = !control->locked;
    if (pg_control_admits(control))
        pg_control_notice(control, "Unlocked");
}

static void run_quit(pg_control *control, const pg_request *request) {
    (void)request;
    control->quit = true;
}

const pg_command pg_window_commands[] = {
    {.name = "help", .run = run_help},
    {.name = "fullscreen", .run = run_fullscreen},
    {.name = "screenshot", .run = run_screenshot},
    {.name = "ask-command", .run = run_ask_command},
    {.name = "lock", .run = run_lock},
    {.name = "quit", .run = run_quit},
    {0},
};
