/* Commands that search payloads, choose a pattern and visit its hits. */
#include <inttypes.h>
#include <string.h>

#include "portglow/base/time_text.h"
#include "portglow/ui/ui.h"

#define NO_SEARCH "No search: / starts one"
#define HIT_LINGERS (10 * PG_SECOND) /* of replay, during which Enter still means the hit gone to */

static const pg_word ways[] = {{"previous", NULL}, {"next", NULL}, {0}};

static void label_prompt(pg_view *view) {
    static const char *const errors[] = {"exact", "1 error", "2 errors", "3 errors"};
    snprintf(view->prompt, sizeof view->prompt, "Search, %s%s", errors[view->search.errors],
             view->search.ignore_case ? ", any case" : "");
}

static void search_for(pg_ui *ui, const char *text) {
    pg_search_input *search = &ui->view.search;
    ui->at_hit = false;
    snprintf(search->text, sizeof search->text, "%s", text);
    if (*text && ui->inputs.is_private)
        pg_ui_notice(ui, "Searching");
    else if (*text)
        pg_ui_notice(ui, "Searching for %.100s", search->text);
    else
        pg_ui_notice(ui, "Search ended");
}

static void run_search(pg_ui *ui, const pg_request *request) {
    if (!*request->text || pg_ui_has_packets_of(ui, (pg_selection){0}))
        search_for(ui, request->text);
}

static bool check_with_errors(const char *text, uint32_t errors, pg_error *error) {
    pg_patterns *patterns =
        pg_patterns_create(&(pg_patterns_desc){.texts = &text, .text_count = 1, .errors = errors}, error);
    const bool good = patterns != NULL;
    pg_patterns_destroy(patterns);
    return good;
}

static bool check_pattern(const char *text, pg_error *error) {
    return *text == '\0' || check_with_errors(text, 0, error);
}

static bool submit_search(pg_ui *ui, const char *text, pg_error *error) {
    if (*text && !check_with_errors(text, (uint32_t)ui->view.search.errors, error))
        return false;
    search_for(ui, text);
    const pg_view_id id = ui->view.id;
    if (*text) {
        ui->view.inspection = (pg_inspection){0};
        pg_ui_show(ui, id == PG_VIEW_OVERVIEW || id == PG_VIEW_PORTS ? id : PG_VIEW_MATCHES);
    }
    return true;
}

static void run_ask_search(pg_ui *ui, const pg_request *request) {
    (void)request;
    if (!pg_ui_has_packets_of(ui, (pg_selection){0}))
        return;
    ui->script_runner.user_has_search = true;
    pg_prompt_open(ui, "", "", submit_search);
    label_prompt(&ui->view);
    pg_ui_notice(ui, "Tab changes the errors allowed%s",
                 *ui->view.search.text ? ", and Enter alone ends the search" : "");
}

bool pg_search_prompt_key(pg_ui *ui, const char *key) {
    pg_view *view = &ui->view;
    if (ui->submit != submit_search || strcmp(key, "Tab") != 0)
        return false;
    view->search.errors = (view->search.errors + 1) % (PG_MOST_ERRORS + 1);
    view->typed_error[0] = '\0';
    label_prompt(view);
    return true;
}

static pg_search_hit hit_of(const pg_position *position) {
    return (pg_search_hit){PG_MAX(position->time, 0), position->transport, position->port[PG_SIDE_SERVICE],
                           position->frame};
}

/* The cursor is given up, or Enter would take what it happens to rest on. */
static void go_to_hit(pg_ui *ui, pg_search_hit hit) {
    pg_ui_seek(ui, hit.time);
    ui->hit = hit;
    ui->at_hit = true;
    ui->view.cursor = (pg_pick){0};
    if (ui->view.inspection.open)
        pg_ui_inspect_hit(ui, hit);
    pg_ui_notice(ui, "Hit at %s, frame %" PRIu64, pg_format_time(hit.time, true).text, hit.frame);
}

pg_search_hit pg_ui_chosen_hit(pg_ui *ui) {
    const pg_search_data *matches = &ui->data->search;
    const pg_pick cursor = ui->view.cursor;
    const bool listed = ui->view.id == PG_VIEW_MATCHES;
    const int64_t time = pg_player_describe(ui->inputs.player).time;
    if (listed && cursor.kind == PG_PICK_POSITION && cursor.first < matches->position_count)
        return hit_of(&matches->positions[cursor.first]);
    if (ui->at_hit &&
        (ui->now < ui->last_seek.fresh_until || (time >= ui->hit.time && time - ui->hit.time < HIT_LINGERS)))
        return ui->hit;
    if (!listed || matches->position_count == 0)
        return (pg_search_hit){.time = -1};
    uint32_t at = 0;
    while (at + 1 < matches->position_count && matches->positions[at + 1].time <= time)
        at++;
    return hit_of(&matches->positions[at]);
}

static void run_hit(pg_ui *ui, const pg_request *request) {
    const pg_search_data *matches = &ui->data->search;
    const bool after = pg_request_is(request, "next");
    const int64_t from = after ? pg_player_describe(ui->inputs.player).time : pg_ui_going_back_from(ui);
    const pg_search_hit hit = pg_collector_nearest_hit(ui->collector, from, after);
    if (hit.time >= 0)
        go_to_hit(ui, hit);
    else if (matches->patterns == 0)
        pg_ui_refuse(ui, NO_SEARCH);
    else
        pg_ui_refuse(ui, "No %s hit%s", after ? "later" : "earlier",
                     matches->status.state == PG_SEARCH_JOB_DONE ? "" : " so far");
}

static void choose_pattern(pg_ui *ui, int64_t row) {
    const pg_search_data *matches = &ui->data->search;
    ui->at_hit = false;
    pg_collector_choose_pattern(ui->collector, row);
    pg_collector_update(ui->collector, &ui->view, ui->now, true);
    if (matches->patterns)
        pg_ui_notice(ui, "Pattern %u of %u", matches->chosen + 1, matches->patterns);
    else
        pg_ui_refuse(ui, NO_SEARCH);
}

bool pg_pattern_list_takes(pg_ui *ui, const pg_request *request) {
    if (ui->view.id != PG_VIEW_MATCHES || ui->view.inspection.open || !pg_request_names(request, "row"))
        return false;
    pg_collector_update(ui->collector, &ui->view, ui->now,
                        true); /* or a ranking that is due would undo the step */
    choose_pattern(ui, (int64_t)ui->data->search.chosen + pg_request_down(request));
    return true;
}

void pg_pattern_list_click(pg_ui *ui, pg_pick target) {
    const pg_search_data *matches = &ui->data->search;
    if (target.kind == PG_PICK_PATTERN)
        choose_pattern(ui, target.first);
    else if (target.kind == PG_PICK_POSITION && target.first < matches->position_count)
        go_to_hit(ui, hit_of(&matches->positions[target.first]));
}

const pg_command pg_search_commands[] = {
    {.name = "search",
     .run = run_search,
     .check_text = check_pattern,
     .effect = PG_EFFECT_SETTING,
     .field = offsetof(pg_view, search.text),
     .size = sizeof(((pg_search_input *)NULL)->text)},
    {.name = "ask-search", .run = run_ask_search},
    {.name = "hit", .run = run_hit, .words = ways},
    {0},
};
