/* Commands about the window itself. */
#include "portglow/ui/ui.h"

static void run_help(pg_ui *ui, const pg_request *request) {
    (void)request;
    pg_view *view = &ui->view;
    view->help = view->help ? NULL : ui->help;
    view->help_count = view->help ? ui->help_count : 0;
    pg_ui_notice(ui, "%s", view->help ? "Keys: Esc hides them" : "Keys hidden");
}

static void run_fullscreen(pg_ui *ui, const pg_request *request) {
    (void)request;
    ui->fullscreen = !ui->fullscreen;
    pg_ui_notice(ui, "Fullscreen %s", ui->fullscreen ? "on" : "off");
}

static void run_screenshot(pg_ui *ui, const pg_request *request) {
    (void)request;
    ui->wants_picture = true;
    ui->notice_ends = 0;
}

static bool submit_command(pg_ui *ui, const char *text, pg_error *error) {
    *error = (pg_error){0};
    ui->refusal = error;
    const bool parsed = *text == '\0' || pg_ui_command(ui, text, error);
    ui->refusal = NULL;
    return parsed && !*error->text;
}

static void run_ask_command(pg_ui *ui, const pg_request *request) {
    (void)request;
    pg_prompt_open(ui, "Command", "", submit_command);
}

static void run_lock(pg_ui *ui, const pg_request *request) {
    (void)request;
    ui->locked = !ui->locked;
    if (pg_ui_admits(ui))
        pg_ui_notice(ui, "Unlocked");
}

static void run_quit(pg_ui *ui, const pg_request *request) {
    (void)request;
    ui->quit = true;
}

/* The topmost first. A prompt takes its keys before they get here. */
static void run_close(pg_ui *ui, const pg_request *request) {
    if (ui->view.help)
        run_help(ui, request);
    else if (ui->view.inspection.open)
        pg_ui_close_inspector(ui);
    else if (ui->view.timing)
        pg_ui_command(ui, "timing off", &(pg_error){0});
    else
        run_quit(ui, request);
}

const pg_command pg_window_commands[] = {
    {.name = "help", .run = run_help},
    {.name = "fullscreen", .run = run_fullscreen},
    {.name = "screenshot", .run = run_screenshot},
    {.name = "ask-command", .run = run_ask_command},
    {.name = "lock", .run = run_lock},
    {.name = "close", .run = run_close},
    {.name = "quit", .run = run_quit},
    {0},
};
