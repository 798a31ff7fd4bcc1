/* Asks for the selection's model, and puts the selection in words. */
#include "collector_private.h"

#define PROGRESS_PERIOD (250 * PG_MILLISECOND)

pg_selected_model *pg_selected_model_in_use(const pg_collector *collector) {
    return collector->data->selection.choices ? collector->selected : NULL;
}

pg_shown_models pg_shown_models_lock(pg_player *player, pg_selected_model *selected) {
    pg_shown_models locked = {.all = pg_player_lock(player)};
    if (selected)
        locked.selected = pg_selected_model_lock(selected, &locked.status);
    return locked;
}

void pg_shown_models_unlock(pg_player *player, pg_selected_model *selected) {
    if (selected)
        pg_selected_model_unlock(selected);
    pg_player_unlock(player);
}

/* --duration and -c name a moment, and the demo's end is only where it happens to stop. */
bool pg_questions_cover_all(const pg_player_status *status) {
    return status->ended && !status->limited && status->kind != PG_SOURCE_DEMO;
}

/* In this order, since the model is in a loop's next pass before the status is, but after the recording. */
static void follow_playhead(pg_question *question, const pg_collector_desc *desc, bool has_moment) {
    const int64_t time = pg_model_time(pg_player_lock(desc->player));
    pg_player_unlock(desc->player);
    const int64_t pass_start =
        desc->archive.recent ? 0 : pg_recording_playhead(desc->archive.recording).pass_start;
    const pg_player_status status = pg_player_describe(desc->player);
    if (status.seeking && has_moment)
        return;
    question->time = PG_MAX(time, pass_start);
    question->pass_start = pass_start;
    question->length = status.length + (desc->archive.recent ? status.pass_start : 0);
    question->reset_at = pg_player_reset_time(desc->player);
    question->ended = status.ended;
    question->covers_all = pg_questions_cover_all(&status);
}

/* A picture that is playing is drawn anyway. */
static bool looks_different(const pg_selected_status *was, const pg_selected_status *is, bool still) {
    return was->working != is->working || was->answered != is->answered || was->stale != is->stale ||
           was->packets != is->packets || was->from != is->from ||
           was->lacks_payloads != is->lacks_payloads || (still && was->to != is->to);
}

/* Frames that show only progress are few, since in software they take the cores that the answer needs. */
void pg_collector_note_waiting(pg_collector *collector) {
    pg_frame_data *data = collector->data;
    const int64_t now = pg_now();
    data->awaits_answer =
        (data->selection.choices && data->selection.status.working) || data->conversations.counting;
    data->changes += data->awaits_answer && now >= collector->progress_due;
    if (!data->awaits_answer || now >= collector->progress_due)
        collector->progress_due = now + PROGRESS_PERIOD;
}

static void describe(pg_selection_data *data, const pg_selection *selection) {
    for (pg_choice choice = 0; choice < PG_CHOICES; choice++)
        if (data->choices >> choice & 1)
            pg_selection_describe_choice(selection, choice, data->chips[choice], sizeof data->chips[choice]);
    pg_selection_filter(selection, data->status.tagged, data->expression, sizeof data->expression);
}

void pg_collector_select(pg_collector *collector, const pg_selection *selection, const pg_view *view) {
    pg_frame_data *data = collector->data;
    pg_question *question = &collector->question;
    const bool had_choices = data->selection.choices != 0;
    data->selection.choices = pg_selection_choices(selection);
    if (!had_choices && !data->selection.choices)
        return;
    data->changes += !pg_selection_same(selection, &question->selection, PG_ALL_CHOICES);
    question->selection = *selection;
    question->wants_detail = pg_view_needs_detail(view);
    question->wants_addresses = view->id == PG_VIEW_ADDRESSES;
    question->shortest_chart = view->id == PG_VIEW_LINKS ? pg_period_length(view->period) : 0;
    follow_playhead(question, &collector->desc, had_choices);
    pg_selected_model_ask(collector->selected, question);
    if (collector->desc.repeatable)
        pg_selected_model_wait(collector->selected);

    const pg_selected_status was = data->selection.status;
    pg_selected_model_lock(collector->selected, &data->selection.status);
    pg_selected_model_unlock(collector->selected);
    data->changes +=
        looks_different(&was, &data->selection.status, data->status.paused || data->status.ended);
    data->selection.probes = pg_probe_counts_share(collector->desc.archive.probes, selection);
    describe(&data->selection, selection);
    pg_collector_redact(collector);
}
