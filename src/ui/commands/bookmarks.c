/* Commands that add bookmarks and visit them. */
#include <string.h>

#include "portglow/base/time_text.h"
#include "portglow/ui/ui.h"

static int64_t playhead(const pg_ui *ui) {
    return pg_player_describe(ui->inputs.player).time;
}

void pg_ui_list_bookmarks(pg_ui *ui) {
    const pg_script *script = &ui->script_runner.script;
    ui->view.bookmarks = ui->bookmarks = pg_realloc(ui->bookmarks, script->count + 1, sizeof *ui->bookmarks);
    ui->view.bookmark_count = 0;
    for (uint32_t i = 0; i < script->count; i++)
        if (script->steps[i].kind == PG_SCRIPT_BOOKMARK)
            ui->bookmarks[ui->view.bookmark_count++] =
                (pg_bookmark){script->steps[i].time, script->steps[i].label};
}

static void add_bookmark(pg_ui *ui, int64_t time, const char *label) {
    pg_script_runner *script_runner = &ui->script_runner;
    const char *path = ui->desc.script;
    pg_error error;
    if (pg_script_add_bookmark(&script_runner->script, time, label, path, &error))
        pg_ui_notice(ui, "Bookmarked %s%s", pg_format_time(time, false).text,
                     path ? "" : " for this run: --script FILE would keep it");
    else
        pg_ui_notice(ui, "Bookmarked for this run only: %s", error.text);
    /* The new step is among those applied, unless it comes after them all. */
    script_runner->done +=
        pg_script_due(&script_runner->script, time - time % PG_MILLISECOND) <= script_runner->done;
    pg_ui_list_bookmarks(ui);
}

static bool check_label(const char *text, pg_error *error) {
    return strlen(text) < PG_LONGEST_LABEL ||
           pg_fail(error, "a label has up to %d bytes: shorten it", PG_LONGEST_LABEL - 1);
}

static void run_add_bookmark(pg_ui *ui, const pg_request *request) {
    add_bookmark(ui, playhead(ui), request->text);
}

static bool submit_label(pg_ui *ui, const char *text, pg_error *error) {
    if (!check_label(text, error))
        return false;
    add_bookmark(ui, ui->labelled_time, text);
    return true;
}

/* Play goes on while the label is typed. */
static void run_ask_bookmark(pg_ui *ui, const pg_request *request) {
    (void)request;
    ui->labelled_time = playhead(ui);
    pg_prompt_open(ui, pg_format("Label for %s", pg_format_time(ui->labelled_time, false).text).text, "",
                   submit_label);
}

/* A bookmark shows what the script shows there, even after the user took the view. */
static void go_to_bookmark(pg_ui *ui, const pg_script_step *bookmark) {
    pg_ui_seek(ui, bookmark->time);
    ui->script_runner.user_has_view = false;
    ui->script_runner.stale = true;
    pg_ui_notice(ui, "Bookmark at %s%s%s", pg_format_time(bookmark->time, false).text,
                 *bookmark->label ? ": " : "", bookmark->label);
}

static void run_next_bookmark(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_script_step *bookmark = pg_script_bookmark(&ui->script_runner.script, playhead(ui), true);
    if (bookmark)
        go_to_bookmark(ui, bookmark);
    else
        pg_ui_refuse(ui, "No later bookmark: B adds one");
}

static void run_previous_bookmark(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_script_step *bookmark =
        pg_script_bookmark(&ui->script_runner.script, pg_ui_going_back_from(ui), false);
    if (bookmark)
        go_to_bookmark(ui, bookmark);
    else
        pg_ui_restart(ui);
}

const pg_command pg_bookmark_commands[] = {
    {.name = "add-bookmark", .run = run_add_bookmark, .check_text = check_label},
    {.name = "ask-bookmark", .run = run_ask_bookmark},
    {.name = "next-bookmark", .run = run_next_bookmark},
    {.name = "previous-bookmark", .run = run_previous_bookmark},
    {0},
};
