/* Commands of search and alerts. */
#include <string.h>

#include "../control/control.h"
#include "../words.h"

/* While playing, M passes over a hit this fresh, or it could never get back beyond one. */
#define HIT_GRACE PG_SECOND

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

bool pg_gatherer_prompt_key(pg_control *control, const char *key) {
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
    const pg_player_status status = pg_player_describe(control->session->player);
    const bool after = pg_request_is(request, "next"), still = status.paused || status.ended;
    const int64_t hit =
        pg_searches_hit(control->gatherer.searches, status.time - (after || still ? 0 : HIT_GRACE), after);
    if (hit >= 0)
        go_to_hit(control, hit);
    else if (matches->patterns == 0)
        pg_control_notice(control, "No search: / starts one");
    else
        pg_control_notice(control, "No %s hit%s", after ? "later" : "earlier",
                          matches->status.state == PG_FINDER_DONE ? "" : " so far");
}

static const pg_alert *chosen_alert(const pg_control *control) {
    const pg_alarms *alarms = &control->gatherer.signals->alarms;
    return alarms->chosen >= 0 ? &alarms->list[alarms->chosen] : NULL;
}

static void choose_alert(pg_control *control, int64_t row) {
    const pg_alarms *alarms = &control->gatherer.signals->alarms;
    if (alarms->count == 0) {
        pg_control_notice(control, "No alerts so far");
        return;
    }
    const uint32_t at = (uint32_t)PG_CLAMP(row, 0, (int64_t)alarms->count - 1);
    control->gatherer.chosen_alert = alarms->list[at].id;
    pg_control_notice(control, "Alert %u of %u: %s", at + 1, alarms->count,
                      pg_alert_kind_name(alarms->list[at].kind));
}

static void choose_pattern(pg_control *control, int64_t row) {
    const pg_matches *matches = &control->gatherer.signals->matches;
    pg_searches_choose(control->gatherer.searches, row);
    pg_gatherer_update(control, true);
    if (matches->patterns)
        pg_control_notice(control, "Pattern %u of %u", matches->chosen + 1, matches->patterns);
    else
        pg_control_notice(control, "No search: / starts one");
}

static bool step_row(pg_control *control, int32_t step) {
    const pg_signals *signals = control->gatherer.signals;
    pg_gatherer_update(control, true); /* or a ranking that is due would undo the step */
    if (control->view.id == PG_VIEW_MATCHES)
        choose_pattern(control, (int64_t)signals->matches.chosen + step);
    else if (control->view.id == PG_VIEW_ALERTS)
        choose_alert(control, signals->alarms.chosen < 0 ? 0 : signals->alarms.chosen + step);
    return control->view.id == PG_VIEW_MATCHES || control->view.id == PG_VIEW_ALERTS;
}

void pg_gatherer_click(pg_control *control, pg_target target) {
    const pg_matches *matches = &control->gatherer.signals->matches;
    if (target.kind == PG_TARGET_PATTERN)
        choose_pattern(control, target.first);
    else if (target.kind == PG_TARGET_ALERT)
        choose_alert(control, target.first);
    else if (target.kind == PG_TARGET_POSITION && target.first < matches->position_count)
        go_to_hit(control, PG_MAX(matches->positions[target.first].time, 0));
}

/* In the alerts view, puts the cursor on the chosen alert's port. False, with a notice, where there is none.
 */
static bool aim(pg_control *control) {
    const pg_alert *alert = chosen_alert(control);
    if (control->view.id != PG_VIEW_ALERTS || control->view.inspection.open)
        return true;
    if (!alert || !alert->has_port) {
        pg_control_notice(control, "%s",
                          alert ? "This alert has no one port" : "Choose an alert with j or k");
        return false;
    }
    control->view.cursor = (pg_target){.kind = PG_TARGET_PORTS,
                                       .first = alert->port,
                                       .last = alert->port,
                                       .sides = alert->side == PG_SIDE_SRC ? PG_SHOW_SRC : PG_SHOW_DST,
                                       .transports = (pg_transports)(PG_SHOW_UDP + alert->transport)};
    return true;
}

bool pg_gatherer_takes(pg_control *control, const pg_request *request) {
    const char *name = request->command->name;
    if (control->view.inspection.open)
        return false;
    if (strcmp(name, "row") == 0)
        return step_row(control, pg_request_is(request, "down") ? 1 : -1);
    return strcmp(name, "inspect") == 0 && request->word < 0 && *request->text == '\0' && !aim(control);
}

static void run_mute(pg_control *control, const pg_request *request) {
    (void)request;
    const pg_target *cursor = &control->view.cursor;
    if (!aim(control))
        return;
    if (cursor->kind != PG_TARGET_PORTS || cursor->first != cursor->last) {
        pg_control_notice(control, "Point at one port to mute it");
        return;
    }
    pg_watch *watch = control->session->watch;
    const bool all = cursor->transports == PG_SHOW_ALL;
    const pg_transport transport = all ? PG_TRANSPORT_NONE : (pg_transport)(cursor->transports - PG_SHOW_UDP);
    const bool muted = !pg_watch_muted(watch, transport, cursor->first);
    pg_watch_mute(watch, transport, cursor->first, muted);
    pg_control_notice(control, "%s %s%s%u", muted ? "Muted" : "Unmuted",
                      all ? "port" : pg_transport_name(transport), all ? " " : "/", cursor->first);
}

static void run_go_to_alert(pg_control *control, const pg_request *request) {
    (void)request;
    const pg_alarms *alarms = &control->gatherer.signals->alarms;
    const pg_alert *alert = &alarms->list[PG_MAX(alarms->chosen, 0)];
    const int64_t start = pg_player_describe(control->session->player).pass_start;
    if (alarms->count == 0)
        pg_control_notice(control, "No alerts so far");
    else if (alert->start - start < pg_player_time_at(control->session->player, 0))
        pg_control_notice(control, "That alert began before the timeline does");
    else
        pg_control_seek(control, alert->start - start);
}

const pg_command pg_signal_commands[] = {
    {.name = "search",
     .run = run_search,
     .check_text = check_pattern,
     .effect = PG_EFFECT_SETTING,
     .field = offsetof(pg_view, question.text),
     .size = sizeof(((pg_question *)NULL)->text)},
    {.name = "ask-search", .run = run_ask_search},
    {.name = "hit", .run = run_hit, .words = ways},
    {.name = "go-to-alert", .run = run_go_to_alert},
    {.name = "mute", .run = run_mute},
    {0},
};
