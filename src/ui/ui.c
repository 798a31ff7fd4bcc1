#include "portglow/ui/ui.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/base/lexer.h"
#include "portglow/base/text.h"
#include "portglow/ui/keys.h"

#define NOTICE_TIME (2 * PG_SECOND)
#define READING_TIME (40 * PG_MILLISECOND) /* more for each character */
#define ATTENTION_TIME (5 * PG_SECOND)
#define ALERT_HOSTS_TIME (60 * PG_SECOND) /* they leave a screen that nobody has touched for this long */
#define TOUR "the tour"
#define DEMO_HINT \
    "This is a demo. For real traffic, run portglow -i INTERFACE (-D lists them) or portglow FILE"

enum { LARGEST_FILE = 4000000 };

pg_view pg_ui_opening_view(const pg_ui_desc *desc) {
    /* The first value of each choice is its default. */
    const pg_view_choices *given = &desc->given;
    pg_view view = {
        .id = (pg_view_id)PG_MAX(given->view, 0),
        .layout = (pg_layout)PG_MAX(given->layout, 0),
        .sides = (pg_sides)PG_MAX(given->sides, 0),
        .transports = (pg_transports)PG_MAX(given->transports, 0),
        .unit = (pg_unit)PG_MAX(given->unit, 0),
        .measure = (pg_measure)PG_MAX(given->measure, 0),
        .theme = (pg_theme)PG_MAX(given->theme, 0),
        .period = desc->period,
        .font_scale = desc->font_scale,
        .title = desc->title,
        .timing = desc->timing,
        .show_hosts = desc->show_hosts,
        .in_video = desc->in_video,
        .search = {.errors = (int32_t)desc->errors, .ignore_case = desc->ignore_case},
    };
    for (size_t i = 0; i < PG_VIEWS; i++)
        view.zoom[i] = (pg_zoom){1, 0.5f, 0.5f};
    return view;
}

static void list_keys(pg_ui *ui) {
    const pg_key_row *rows = pg_keys_table();
    while (rows[ui->help_count].group)
        ui->help_count++;
    ui->help = pg_alloc(ui->help_count, sizeof *ui->help);
    for (uint32_t i = 0; i < ui->help_count; i++)
        ui->help[i] = (pg_help_row){rows[i].group, pg_keys_label(&rows[i]), rows[i].action};
}

static char *load(const char *path, const char *of_tour, pg_error *error) {
    return of_tour ? pg_copy(of_tour, strlen(of_tour) + 1) : pg_lexer_load(path, LARGEST_FILE, error);
}

static bool load_captions(pg_ui *ui, const pg_ui_desc *desc, pg_error *error) {
    pg_captions *captions = &ui->captions;
    char *text = load(desc->captions, desc->tour_captions, error);
    const bool loaded =
        text && pg_captions_parse(captions, desc->captions ? desc->captions : TOUR, text, error);
    free(text);
    for (uint32_t i = 0; i < captions->count; i++)
        pg_time_set_add(&ui->captioned, (pg_time_range){captions->list[i].start, captions->list[i].end}, 0);
    return loaded;
}

static bool load_script(pg_script *script, const pg_ui_desc *desc, pg_error *error) {
    char *text = load(desc->script, desc->tour_script, error);
    const bool loaded = text && pg_script_parse(script, desc->script ? desc->script : TOUR, text, error);
    free(text);
    return loaded;
}

bool pg_ui_open(pg_ui *ui, const pg_ui_desc *desc, pg_error *error) {
    const bool tour = desc->tour_script != NULL;
    *ui = (pg_ui){
        .desc = *desc,
        .view = pg_ui_opening_view(desc),
        .fullscreen = desc->fullscreen,
        .locked = desc->locked,
        .script_runner = {.is_tour = tour,
                          .opening = pg_ui_opening_view(desc),
                          .speed = 1,
                          .speed_factor = 1},
    };
    list_keys(ui);
    return (!(tour || desc->captions) || load_captions(ui, desc, error)) &&
           (!(tour || desc->script) || load_script(&ui->script_runner.script, desc, error));
}

void pg_ui_attach(pg_ui *ui, const pg_collector_desc *inputs) {
    ui->inputs = *inputs;
    ui->collector = pg_collector_create(inputs);
    ui->data = pg_collector_data(ui->collector);
    pg_ui_list_bookmarks(ui);
}

void pg_ui_close(pg_ui *ui) {
    pg_collector_destroy(ui->collector);
    pg_captions_free(&ui->captions);
    pg_script_free(&ui->script_runner.script);
    free(ui->help);
    free(ui->bookmarks);
    free(ui->captioned.list);
}

static bool is_blank(const pg_ui *ui, pg_view_id id) {
    return (id == PG_VIEW_MATCHES && ui->data->search.patterns == 0) ||
           (id == PG_VIEW_ALERTS && ui->data->alerts.count == ui->data->alerts.ahead);
}

/* Passes over views with nothing to show, and over those with addresses unless they were asked for. */
static pg_view_id view_after(const pg_ui *ui, int64_t turns) {
    pg_view_id round[PG_VIEWS];
    uint32_t count = 0;
    for (uint32_t step = 1; step <= PG_VIEWS; step++) {
        round[count] = (pg_view_id)((ui->view.id + step) % PG_VIEWS);
        count += (ui->view.show_hosts || !pg_view_is_personal(round[count])) && !is_blank(ui, round[count]);
    }
    return count ? round[(turns - 1) % count] : ui->view.id;
}

static void rotate(pg_ui *ui) {
    pg_view *view = &ui->view;
    const int64_t period = ui->desc.rotate;
    const bool in_use =
        view->show_hosts ? view->inspection.chosen.version != 0 : pg_view_is_personal(view->id);
    const bool asked_for = view->inspection.open || (in_use && ui->inspector.attended);
    if (!period || asked_for || view->prompt[0] || view->help || view->frozen || ui->drag.held) {
        ui->rotated_at = ui->now;
        return;
    }
    const int64_t turns = (ui->now - ui->rotated_at) / period;
    if (turns > 0) {
        ui->rotated_at += turns * period;
        pg_ui_show(ui, view_after(ui, turns));
    }
}

static void collect(pg_ui *ui) {
    const bool listing = ui->view.id == PG_VIEW_ALERTS,
               attended = ui->now - ui->touched_at <= ALERT_HOSTS_TIME;
    if (!listing || !attended)
        ui->view.chosen_alert = 0;
    /* A flag or a script asks for the list for as long as it shows. A rotation does not ask. */
    const bool standing = ui->script_runner.opening.id == PG_VIEW_ALERTS || !ui->script_runner.user_has_view;
    pg_collector_list_parties(ui->collector, listing && !ui->desc.rotate && (attended || standing));
    pg_collector_update(ui->collector, &ui->view, ui->now, false);
}

void pg_ui_update(pg_ui *ui, int64_t now) {
    pg_view *view = &ui->view;
    ui->now = now;
    rotate(ui);
    pg_script_runner_follow(ui);
    const pg_player_status status = pg_player_describe(ui->inputs.player);
    pg_ui_put_addresses_away(ui);
    pg_selection_ui_update(ui);
    collect(ui);
    pg_captions_at(&ui->captions, status.time - status.zero, view->caption, sizeof view->caption);
    view->has_captions = ui->captions.count > 0;
    if (now >= ui->notice_ends)
        snprintf(view->notice, sizeof view->notice, "%s", ui->desc.demo_hint ? DEMO_HINT : "");
    pg_ui_follow_inspected_alert(ui);
    pg_inspector_ui_update(ui);
}

bool pg_ui_is_over(const pg_player_status *status) {
    return (status->ended || status->failed) && !status->waiting;
}

void pg_ui_settle(pg_ui *ui) {
    pg_collector_settle(ui->collector, &ui->view, ui->now);
}

void pg_ui_notice(pg_ui *ui, const char *format, ...) {
    if (ui->quiet)
        return;
    char text[sizeof ui->view.notice];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pg_text_clean(ui->view.notice, sizeof ui->view.notice, text);
    memcpy(ui->last_notice, ui->view.notice, sizeof ui->last_notice);
    ui->count_due = false;
    ui->notice_ends = ui->now + NOTICE_TIME + (int64_t)strlen(text) * READING_TIME;
}

void pg_ui_refuse(pg_ui *ui, const char *format, ...) {
    char text[sizeof ui->view.notice];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (ui->refusal)
        pg_fail(ui->refusal, "%s", text);
    else
        pg_ui_notice(ui, "%s", text);
}

bool pg_ui_admits(pg_ui *ui) {
    if (ui->locked)
        pg_ui_notice(ui, "Locked: Ctrl+L unlocks");
    else
        ui->rotated_at = ui->touched_at = ui->now;
    ui->inspector.attended |= !ui->locked;
    return !ui->locked;
}

bool pg_ui_unattended(const pg_ui *ui) {
    return ui->now - ui->touched_at > ATTENTION_TIME;
}

bool pg_ui_command(pg_ui *ui, const char *text, pg_error *error) {
    pg_request request;
    if (!pg_request_parse(&request, text, error))
        return false;
    const pg_view_id before = ui->view.id;
    if (!pg_host_list_takes(ui, &request) && !pg_pattern_list_takes(ui, &request) &&
        !pg_alert_list_takes(ui, &request))
        request.command->run(ui, &request);
    if (ui->view.id != before || pg_request_names(&request, "view")) {
        ui->view.inspection = (pg_inspection){0};
        pg_ui_show(ui, ui->view.id);
    }
    ui->script_runner.user_has_search |= pg_script_runner_is_search(request.command);
    collect(ui);
    return true;
}

void pg_ui_key(pg_ui *ui, const char *key) {
    if (ui->submit) {
        if (!pg_search_prompt_key(ui, key))
            pg_prompt_key(ui, key);
        return;
    }
    const char *command = pg_keys_command(key);
    if (!command)
        return;
    pg_error error;
    if ((strcmp(command, "lock") == 0 || pg_ui_admits(ui)) && !pg_ui_command(ui, command, &error))
        pg_ui_notice(ui, "%s", error.text);
}
