/* Commands that search payloads, choose a pattern and visit its hits. */
#include <string.h>

#include "../control/control.h"
#include "../words.h"

#define NO_SEARCH "No search: / starts one"

static const pg_word ways[] = {{"previous", NULL}, {"next", NULL}, {0}};

static void label_prompt(pg_view *view) {
    static const char *const errors[] = {"exact", "1 error", "2 errors", "3 errors"};
    snprintf(view->prompt, sizeof view->prompt, "Search, %s%s", errors[view->question.errors],
             view->question.ignore_case ? ", any case" : "");
}

static void search_for(pg_control *control, const char *text) {
    pg_question *question = &control->view.question;
    snprintf(question->text, sizeof question->text, "%s", text);
    if (*text && control->options->is_private)
        pg_control_notice(control, "Searching");
    else if (*text)
        pg_control_notice(control, "Searching for %.100s", question->text);
    else
        pg_control_notice(control, "Search ended");
}

static void run_search(pg_control *control, const pg_request *request) {
    search_for(control, request->text);
}

static bool check_pattern(const char *text, pg_error *error) {
    return *text == '\0' || pg_searches_check(text, 0, error);
}

static bool submit_search(pg_control *control, const char *text, pg_error *error) {
    if (*text && !pg_searches_check(text, (uint32_t)control->view.question.errors, error))
        return false;
    search_for(control, text);
    const pg_view_id id = control->view.id;
    if (*text) {
        control->view.inspection = (pg_inspection){0};
        pg_control_show(control, id == PG_VIEW_OVERVIEW || id == PG_VIEW_PORTS ? id : PG_VIEW_MATCHES);
    }
    return true;
}

static void run_ask_search(pg_control *control, const pg_request *request) {
    (void)request;
    control->director.user_has_search = true;
    pg_prompt_open(control, "", "", submit_search);
    label_prompt(&control->view);
    pg_control_notice(control, "Tab changes the errors allowed%s",
                      *control->view.question.text ? ", and Enter alone ends the search" : "");
}

bool pg_matches_prompt_key(pg_control *control, const char *key) {
    pg_view *view = &control->view;
    if (control->submit != submit_search || strcmp(key, "Tab") != 0)
        return false;
    view->question.errors = (view->question.errors + 1) % (PG_MOST_ERRORS + 1);
    view->typed_error[0] = '\0';
    label_prompt(view);
    return true;
}

static void go_to_hit(pg_control *control, int64_t time) {
    pg_control_seek(control, time);
    pg_control_notice(control, "Hit at %s", pg_words_time(time, true).text);
}

static void run_hit(pg_control *control, const pg_request *request) {
    const pg_matches *matches = &control->gatherer.signals->matches;
    const bool after = pg_request_is(request, "next");
    const int64_t from =
        after ? pg_player_describe(control->session->player).time : pg_control_going_back_from(control);
    const int64_t hit = pg_searches_hit(control->gatherer.searches, from, after);
    if (hit >= 0)
        go_to_hit(control, hit);
    else if (matches->patterns == 0)
        pg_control_notice(control, NO_SEARCH);
    else
        pg_control_notice(control, "No %s hit%s", after ? "later" : "earlier",
                          matches->status.state == PG_FINDER_DONE ? "" : " so far");
}

static void choose_pattern(pg_control *control, int64_t row) {
    const pg_matches *matches = &control->gatherer.signals->matches;
    pg_searches_choose(control->gatherer.searches, row);
    pg_gatherer_update(control, true);
    if (matches->patterns)
        pg_control_notice(control, "Pattern %u of %u", matches->chosen + 1, matches->patterns);
    else
        pg_control_notice(control, NO_SEARCH);
}

bool pg_matches_takes(pg_control *control, const pg_request *request) {
    if (control->view.id != PG_VIEW_MATCHES || control->view.inspection.open ||
        !pg_request_names(request, "row"))
        return false;
    pg_gatherer_update(control, true); /* or a ranking that is due would undo the step */
    choose_pattern(control, (int64_t)control->gatherer.signals->matches.chosen + pg_request_down(request));
    return true;
}

void pg_matches_click(pg_control *control, pg_target target) {
    const pg_matches *matches = &control->gatherer.signals->matches;
    if (target.kind == PG_TARGET_PATTERN)
        choose_pattern(control, target.first);
    else if (target.kind == PG_TARGET_POSITION && target.first < matches->position_count)
        go_to_hit(control, PG_MAX(matches->positions[target.first].time, 0));
}

const pg_command pg_search_commands[] = {
    {.name = "search",
     .run = run_search,
     .check_text = check_pattern,
     .effect = PG_EFFECT_SETTING,
     .field = offsetof(pg_view, question.text),
     .size = sizeof(((pg_question *)NULL)->text)},
    {.name = "ask-search", .run = run_ask_search},
    {.name = "hit", .run = run_hit, .words = ways},
    {0},
};
