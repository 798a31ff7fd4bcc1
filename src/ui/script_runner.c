/* What a script has done by some moment depends on that moment alone: after a jump back, whatever the script
 * touches returns to how it opened, and the steps are applied again from the first.
 * Only holds and seeks have a memory. The player stops at them, and at changes of speed, until it is told to
 * go on. */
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

static void rearm(pg_script_runner *script_runner) {
    for (uint32_t i = 0; i < script_runner->script.count; i++)
        script_runner->script.steps[i].fired = false;
}

void pg_script_runner_restart(pg_ui *ui) {
    rearm(&ui->script_runner);
    ui->script_runner.stale = true;
    ui->script_runner.stop.reached = false;
}

/* The lines of one moment take turns: those after a hold or a seek wait for it. */
static uint32_t steps_due(const pg_script_runner *script_runner, int64_t time) {
    const pg_script *script = &script_runner->script;
    const uint32_t due = pg_script_due(script, time);
    for (uint32_t at = pg_script_due(script, time - 1); script_runner->paces && at < due; at++)
        if (pg_script_step_fires(&script->steps[at]) && !script->steps[at].fired)
            return at;
    return due;
}

static void apply_due_steps(pg_ui *ui, const pg_player_status *status) {
    pg_script_runner *script_runner = &ui->script_runner;
    if (status->pass != script_runner->pass)
        pg_script_runner_restart(ui);
    script_runner->pass = status->pass;
    const uint32_t due = steps_due(script_runner, status->time - status->zero);
    const bool back = due < script_runner->done || script_runner->stale;
    if (!back && due == script_runner->done)
        return;
    ui->quiet = true;
    /* Only the last speed reaches the player, which would act on each at once. */
    double speed = back && start_over(ui) ? script_runner->speed : 0;
    for (; script_runner->done < due; script_runner->done++) {
        pg_script_step *step = &script_runner->script.steps[script_runner->done];
        const pg_request *request = &step->request;
        if (request->command && request->command->effect == PG_EFFECT_MUTE)
            step->was_muted = pg_ui_is_muted(ui, request->text);
        if (pg_script_step_is_speed(step))
            speed = pg_script_step_speed(step) * script_runner->speed_factor;
        else if (request->command)
            apply_step(ui, request);
    }
    ui->quiet = false;
    if (speed > 0)
        pg_player_set_speed(ui->inputs.player, speed);
}

static int64_t next_stop(const pg_script_runner *script_runner) {
    for (uint32_t at = script_runner->done; at < script_runner->script.count; at++) {
        const pg_script_step *step = &script_runner->script.steps[at];
        if (pg_script_step_is_speed(step) || (pg_script_step_fires(step) && !step->fired))
            return step->time;
    }
    return PG_FOREVER;
}

/* Time at a stop goes to its holds, and what is over to the play after it, so that no frame is lost. */
static void count_time(pg_ui *ui, const pg_player_status *status) {
    pg_script_stop *stop = &ui->script_runner.stop;
    const bool arrived = !stop->reached || stop->time != status->time;
    if (arrived && !stop->carries)
        stop->spare = 0;
    if (!status->paused)
        stop->spare += arrived ? status->waited : ui->now - stop->counted_at;
    *stop =
        (pg_script_stop){.reached = true, .time = status->time, .spare = stop->spare, .counted_at = ui->now};
}

/* False while it stays there. */
static bool leave_stop(pg_ui *ui, const pg_player_status *status) {
    pg_script_runner *script_runner = &ui->script_runner;
    pg_script_stop *stop = &script_runner->stop;
    count_time(ui, status);
    for (; script_runner->done < pg_script_due(&script_runner->script, status->time);
         apply_due_steps(ui, status)) {
        pg_script_step *step = &script_runner->script.steps[script_runner->done];
        snprintf(ui->view.card, sizeof ui->view.card, "%s", step->label ? step->label : "");
        if (status->paused || stop->spare < step->duration)
            return false;
        stop->spare -= step->duration;
        step->fired = true;
        if (step->kind == PG_SCRIPT_SEEK) {
            *stop = (pg_script_stop){.spare = stop->spare, .carries = true};
            pg_player_seek(ui->inputs.player, step->target);
            return true;
        }
    }
    pg_player_go_on(ui->inputs.player, next_stop(script_runner), stop->spare);
    stop->reached = false;
    return true;
}

/* On the caller's clock, the player may get to several stops within one frame. */
void pg_script_runner_follow(pg_ui *ui) {
    for (;;) {
        const pg_player_status status = pg_player_describe(ui->inputs.player);
        apply_due_steps(ui, &status);
        /* A video's closing card stays to its last frame. */
        if (!status.waiting && !(status.ended && ui->view.in_video))
            ui->view.card[0] = '\0';
        if (!status.waiting || !leave_stop(ui, &status))
            return;
        pg_player_settle(ui->inputs.player);
    }
}
