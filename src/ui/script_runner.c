/* What a script has done by some moment depends on that moment alone: after a jump back, whatever the script
 * touches returns to how it opened, and the steps are applied again from the first. */
#include <string.h>

#include "portglow/ui/ui.h"

static bool is_view(const pg_command *command) {
    return command->effect == PG_EFFECT_SETTING && command->field == offsetof(pg_view, id);
}

bool pg_script_runner_is_search(const pg_command *command) {
    const size_t search = offsetof(pg_view, search);
    return command->effect == PG_EFFECT_SETTING && command->field >= search &&
           command->field < search + sizeof(pg_search_input);
}

static bool view_is_taken(const pg_ui *ui) {
    return ui->desc.given.view >= 0 || ui->desc.rotate || ui->script_runner.user_has_view;
}

bool pg_script_runner_has_yielded(const pg_ui *ui) {
    return view_is_taken(ui);
}

/* The tour also yields to the flags that name its settings; a user's own script does not. */
static bool tour_yields(const pg_ui *ui, const pg_command *command) {
    const pg_view_choices *given = &ui->desc.given;
    const struct {
        size_t field;
        int32_t given;
    } flags[] = {
        {offsetof(pg_view, layout), given->layout},         {offsetof(pg_view, sides), given->sides},
        {offsetof(pg_view, transports), given->transports}, {offsetof(pg_view, unit), given->unit},
        {offsetof(pg_view, measure), given->measure},       {offsetof(pg_view, theme), given->theme}};
    for (size_t i = 0; i < PG_COUNT(flags); i++)
        if (command->effect == PG_EFFECT_SETTING && command->field == flags[i].field && flags[i].given >= 0)
            return true;
    return view_is_taken(ui);
}

static bool may_change(const pg_ui *ui, const pg_command *command) {
    if (pg_script_runner_is_search(command))
        return !ui->script_runner.user_has_search &&
               !(ui->script_runner.is_tour && (ui->inputs.patterns || ui->desc.errors));
    if (ui->script_runner.is_tour)
        return !tour_yields(ui, command);
    return !(is_view(command) && view_is_taken(ui));
}

static void undo(pg_ui *ui, const pg_command *command) {
    pg_view *view = &ui->view;
    const pg_view *opening = &ui->script_runner.opening;
    if (command->effect == PG_EFFECT_SETTING)
        memcpy((char *)view + command->field, (const char *)opening + command->field, command->size);
    if (command->effect == PG_EFFECT_FOCUS) {
        memcpy(view->zoom, opening->zoom, sizeof view->zoom);
        view->cursor = opening->cursor;
        if (!view_is_taken(ui))
            view->id = opening->id;
    }
}

static void apply_step(pg_ui *ui, const pg_request *request) {
    pg_script_runner *script_runner = &ui->script_runner;
    const pg_command *command = request->command;
    const pg_view_id before = ui->view.id;
    if (is_view(command))
        script_runner->in_other_view = view_is_taken(ui) && request->word != (int32_t)before;
    if (!may_change(ui, command) || (command->effect == PG_EFFECT_FOCUS && script_runner->in_other_view))
        return;
    /* The tour starts no search over a view that somebody chose, but still ends its own. */
    if (script_runner->is_tour && view_is_taken(ui) && pg_script_runner_is_search(command) && *request->text)
        return;
    if (script_runner->is_tour && ui->inputs.is_private && is_view(command) && request->word == PG_VIEW_HOSTS)
        return;
    command->run(ui, request);
    if (view_is_taken(ui))
        ui->view.id = before;
}

/* Returns whether the script changes the speed anywhere. */
static bool start_over(pg_ui *ui) {
    pg_script_runner *script_runner = &ui->script_runner;
    bool sets_speed = false;
    for (uint32_t i = 0; i < script_runner->script.count; i++) {
        const pg_command *command = script_runner->script.steps[i].request.command;
        if (command && may_change(ui, command))
            undo(ui, command);
        sets_speed |= command && command->effect == PG_EFFECT_SPEED;
    }
    while (script_runner->done > 0) {
        const pg_script_step *step = &script_runner->script.steps[--script_runner->done];
        if (step->request.command && step->request.command->effect == PG_EFFECT_MUTE)
            pg_ui_mute(ui, step->request.text, step->was_muted);
    }
    script_runner->stale = script_runner->in_other_view = false;
    return sets_speed;
}

void pg_script_runner_follow(pg_ui *ui, const pg_player_status *status) {
    pg_script_runner *script_runner = &ui->script_runner;
    const uint32_t due = pg_script_due(&script_runner->script, status->time - status->zero);
    const bool back =
        due < script_runner->done || status->pass != script_runner->pass || script_runner->stale;
    if (!back && due == script_runner->done)
        return;
    script_runner->pass = status->pass;
    ui->quiet = true;
    /* Only the last speed reaches the player, which would act on each at once. */
    double speed = back && start_over(ui) ? ui->desc.speed : 0;
    for (; script_runner->done < due; script_runner->done++) {
        pg_script_step *step = &script_runner->script.steps[script_runner->done];
        const pg_request *request = &step->request;
        if (request->command && request->command->effect == PG_EFFECT_MUTE)
            step->was_muted = pg_ui_is_muted(ui, request->text);
        if (request->command && request->command->effect == PG_EFFECT_SPEED)
            speed = pg_request_is(request, "max") ? PG_SPEED_MAX : request->number;
        else if (request->command)
            apply_step(ui, request);
    }
    ui->quiet = false;
    if (speed > 0)
        pg_player_set_speed(ui->inputs.player, speed);
}
