#include "control.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "portglow/assets.h"
#include "portglow/keys.h"
#include "portglow/text.h"

#define NOTICE_TIME (2 * PG_SECOND)
#define READING_TIME (40 * PG_MILLISECOND) /* more for each character */
#define ATTENTION_TIME (5 * PG_SECOND)
#define DEMO_HINT \
    "This is a demo. For real traffic, run portglow -i INTERFACE (-D lists them) or portglow FILE"

enum { LARGEST_FILE = 4000000 };

static pg_view opening_view(const pg_options *options) {
    /* A choice that was not given is -1, and the first value of each is its default. */
    pg_view view = {
        .id = (pg_view_id)PG_MAX(options->view, 0),
        .layout = (pg_layout)PG_MAX(options->layout, 0),
        .sides = (pg_sides)PG_MAX(options->sides, 0),
        .transports = (pg_transports)PG_MAX(options->transports, 0),
        .unit = (pg_unit)PG_MAX(options->unit, 0),
        .measure = (pg_measure)PG_MAX(options->measure, 0),
        .theme = (pg_theme)PG_MAX(options->theme, 0),
        .font_scale = (float)options->font_scale,
        .title = options->title,
        .timing = options->timing,
        .question = {.errors = (int32_t)options->errors, .ignore_case = options->ignore_case},
    };
    for (size_t i = 0; i < PG_VIEWS; i++)
        view.zoom[i] = (pg_zoom){1, 0.5f, 0.5f};
    return view;
}

static void list_keys(pg_control *control) {
    const pg_key_row *rows = pg_keys_table();
    while (rows[control->help_count].group)
        control->help_count++;
    control->help = pg_alloc(control->help_count, sizeof *control->help);
    for (uint32_t i = 0; i < control->help_count; i++)
        control->help[i] = (pg_help_row){rows[i].group, pg_keys_label(&rows[i]), rows[i].action};
}

static char *load(const char *path, bool embedded, pg_error *error) {
    if (!embedded)
        return pg_text_load(path, LARGEST_FILE, error);
    const char *text = pg_asset(path);
    return pg_copy(text, strlen(text) + 1);
}

static bool load_captions(pg_captions *captions, const char *path, bool embedded, pg_error *error) {
    char *text = load(path, embedded, error);
    const bool loaded = text && pg_captions_parse(captions, path, text, error);
    free(text);
    return loaded;
}

static bool load_script(pg_script *script, const char *path, bool embedded, pg_error *error) {
    char *text = load(path, embedded, error);
    const bool loaded = text && pg_script_parse(script, path, text, error);
    free(text);
    return loaded;
}

bool pg_control_open(pg_control *control, const pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    const bool tour = session->lanes.list[0]->kind == PG_SOURCE_DEMO && !options->no_tour &&
                      !options->captions && !options->script;
    *control = (pg_control){
        .session = session,
        .options = options,
        .view = opening_view(options),
        .fullscreen = options->fullscreen,
        .locked = options->lock,
        .director = {.is_tour = tour, .opening = opening_view(options)},
    };
    list_keys(control);
    pg_gatherer_open(&control->gatherer, session);
    const char *captions = tour ? "assets/tour.srt" : options->captions;
    const char *script = tour ? "assets/tour.script" : options->script;
    return (!captions || load_captions(&control->captions, captions, tour, error)) &&
           (!script || load_script(&control->director.script, script, tour, error));
}

void pg_control_close(pg_control *control) {
    pg_inquiry_close(&control->inquiry);
    pg_captions_free(&control->captions);
    pg_script_free(&control->director.script);
    pg_gatherer_close(&control->gatherer);
    free(control->help);
}

/* Passes over views with nothing to show, and over the hosts view, as nobody has asked for addresses. */
static pg_view_id view_after(const pg_control *control, int64_t turns) {
    pg_view_id round[PG_VIEWS];
    uint32_t count = 0;
    for (uint32_t step = 1; step <= PG_VIEWS; step++) {
        round[count] = (pg_view_id)((control->view.id + step) % PG_VIEWS);
        count += round[count] != PG_VIEW_HOSTS && !pg_gatherer_is_blank(control, round[count]);
    }
    return count ? round[(turns - 1) % count] : control->view.id;
}

static void rotate(pg_control *control) {
    pg_view *view = &control->view;
    const int64_t period = control->options->rotate;
    const bool asked_for = view->inspection.open || (view->id == PG_VIEW_HOSTS && control->inquiry.attended);
    if (!period || asked_for || view->prompt[0] || view->help || view->frozen || control->drag.held) {
        control->rotated_at = control->now;
        return;
    }
    const int64_t turns = (control->now - control->rotated_at) / period;
    if (turns > 0) {
        control->rotated_at += turns * period;
        pg_control_show(control, view_after(control, turns));
    }
}

void pg_control_update(pg_control *control, int64_t now) {
    pg_view *view = &control->view;
    const pg_player_status status = pg_player_describe(control->session->player);
    control->now = now;
    rotate(control);
    pg_director_follow(control, &status);
    pg_gatherer_update(control, false);
    pg_captions_at(&control->captions, status.time, view->caption, sizeof view->caption);
    if (now >= control->notice_ends)
        snprintf(view->notice, sizeof view->notice, "%s", control->session->implied_demo ? DEMO_HINT : "");
    pg_inquiry_follow(control);
}

void pg_control_notice(pg_control *control, const char *format, ...) {
    if (control->quiet)
        return;
    char text[sizeof control->view.notice];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pg_text_clean(control->view.notice, sizeof control->view.notice, text);
    memcpy(control->last_notice, control->view.notice, sizeof control->last_notice);
    control->notice_ends = control->now + NOTICE_TIME + (int64_t)strlen(text) * READING_TIME;
}

bool pg_control_admits(pg_control *control) {
    if (control->locked)
        pg_control_notice(control, "Locked: Ctrl+L unlocks");
    else
        control->rotated_at = control->touched_at = control->now;
    control->inquiry.attended |= !control->locked;
    return !control->locked;
}

bool pg_control_unattended(const pg_control *control) {
    return control->now - control->touched_at > ATTENTION_TIME;
}

bool pg_control_command(pg_control *control, const char *text, pg_error *error) {
    pg_request request;
    if (!pg_request_parse(&request, text, error))
        return false;
    const pg_view_id before = control->view.id;
    if (!pg_inquiry_takes(control, &request) && !pg_matches_takes(control, &request) &&
        !pg_alarms_takes(control, &request))
        request.command->run(control, &request);
    if (control->view.id != before || pg_request_names(&request, "view")) {
        control->view.inspection = (pg_inspection){0};
        pg_control_show(control, control->view.id);
    }
    control->director.user_has_search |= pg_director_is_search(request.command);
    pg_gatherer_update(control, false);
    return true;
}

void pg_control_key(pg_control *control, const char *key) {
    if (control->submit) {
        if (!pg_matches_prompt_key(control, key))
            pg_prompt_key(control, key);
        return;
    }
    const char *command = pg_keys_command(key);
    if (!command)
        return;
    pg_error error;
    if ((strcmp(command, "quit") == 0 || strcmp(command, "lock") == 0 || pg_control_admits(control)) &&
        !pg_control_command(control, command, &error))
        pg_control_notice(control, "%s", error.text);
}
