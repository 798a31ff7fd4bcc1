/* What a script has done by some moment depends on that moment alone: after a jump back, whatever the script
 * touches returns to how it opened, and the cues are obeyed again from the first. */
#include <string.h>

#include "control.h"

static bool is_view(const pg_command *command) {
    return command->effect == PG_EFFECT_SETTING && command->field == offsetof(pg_view, id);
}

bool pg_director_is_search(const pg_command *command) {
    const size_t question = offsetof(pg_view, question);
    return command->effect == PG_EFFECT_SETTING && command->field >= question &&
           command->field < question + sizeof(pg_question);
}

static bool view_is_taken(const pg_control *control) {
    return control->options->view >= 0 || control->options->rotate || control->director.user_has_view;
}

/* The tour also yields to the flags that name its settings; a user's own script does not. */
static bool tour_yields(const pg_control *control, const pg_command *command) {
    const pg_options *options = control->options;
    const struct {
        size_t field;
        int32_t given;
    } flags[] = {
        {offsetof(pg_view, layout), options->layout},         {offsetof(pg_view, sides), options->sides},
        {offsetof(pg_view, transports), options->transports}, {offsetof(pg_view, unit), options->unit},
        {offsetof(pg_view, measure), options->measure},       {offsetof(pg_view, theme), options->theme}};
    for (size_t i = 0; i < PG_COUNT(flags); i++)
        if (command->effect == PG_EFFECT_SETTING && command->field == flags[i].field && flags[i].given >= 0)
            return true;
    return view_is_taken(control);
}

static bool may_change(const pg_control *control, const pg_command *command) {
    if (pg_director_is_search(command))
        return !control->director.user_has_search &&
               !(control->director.is_tour && (control->session->patterns || control->options->errors));
    if (control->director.is_tour)
        return !tour_yields(control, command);
    return !(is_view(command) && view_is_taken(control));
}

static void undo(pg_control *control, const pg_command *command) {
    pg_view *view = &control->view;
    const pg_view *opening = &control->director.opening;
    if (command->effect == PG_EFFECT_SETTING)
        memcpy((char *)view + command->field, (const char *)opening + command->field, command->size);
    if (command->effect == PG_EFFECT_FOCUS) {
        memcpy(view->zoom, opening->zoom, sizeof view->zoom);
        view->cursor = opening->cursor;
        if (!view_is_taken(control))
            view->id = opening->id;
    }
}

static void obey(pg_control *control, const pg_request *request) {
    pg_director *director = &control->director;
    const pg_command *command = request->command;
    const pg_view_id before = control->view.id;
    if (is_view(command))
        director->in_other_view = view_is_taken(control) && request->word != (int32_t)before;
    if (!may_change(control, command) || (command->effect == PG_EFFECT_FOCUS && director->in_other_view))
        return;
    /* The tour starts no search over a view that somebody chose, but still ends its own. */
    if (director->is_tour && view_is_taken(control) && pg_director_is_search(command) && *request->text)
        return;
    command->run(control, request);
    if (view_is_taken(control))
        control->view.id = before;
}

/* Returns whether the script changes the speed anywhere. */
static bool start_over(pg_control *control) {
    pg_director *director = &control->director;
    bool sets_speed = false;
    for (uint32_t i = 0; i < director->script.count; i++) {
        const pg_command *command = director->script.cues[i].request.command;
        if (command && may_change(control, command))
            undo(control, command);
        sets_speed |= command && command->effect == PG_EFFECT_SPEED;
    }
    director->done = 0;
    director->stale = director->in_other_view = false;
    return sets_speed;
}

void pg_director_follow(pg_control *control, const pg_player_status *status) {
    pg_director *director = &control->director;
    const uint32_t due = pg_script_due(&director->script, status->time);
    const bool back = due < director->done || status->pass != director->pass || director->stale;
    if (!back && due == director->done)
        return;
    director->pass = status->pass;
    /* Only the last speed reaches the player, which would act on each at once. */
    double speed = back && start_over(control) ? control->options->speed : 0;
    control->quiet = true;
    for (; director->done < due; director->done++) {
        const pg_request *request = &director->script.cues[director->done].request;
        if (request->command && request->command->effect == PG_EFFECT_SPEED)
            speed = pg_request_is(request, "max") ? PG_SPEED_MAX : request->number;
        else if (request->command)
            obey(control, request);
    }
    control->quiet = false;
    if (speed > 0)
        pg_player_set_speed(control->session->player, speed);
}
