/* The user's side of the inspector and the hosts view: closing them when left alone, the window's title, and
 * saving packets. */
#include <string.h>

#include "portglow/base/time_text.h"
#include "portglow/ui/ui.h"

#define PATIENCE (300 * PG_SECOND) /* addresses left alone this long are put away */

void pg_ui_put_addresses_away(pg_ui *ui) {
    pg_view *view = &ui->view;
    const pg_view_id opening = ui->script_runner.opening.id;
    if (!ui->inspector.attended || ui->now - ui->touched_at < PATIENCE)
        return;
    ui->inspector.attended = false;
    const bool leaves = pg_view_is_personal(view->id) && opening != view->id && !view->show_hosts;
    const uint32_t personal =
        view->show_hosts ? 0 : pg_selection_choices(&view->selection) & PG_PERSONAL_CHOICES;
    if (!view->inspection.open && !leaves && !personal && !view->reveals_hits)
        return;
    view->reveals_hits = false;
    pg_selection_remove(&view->selection, personal);
    view->inspection = (pg_inspection){0};
    view->id = leaves ? opening : view->id;
    pg_ui_notice(ui, "Closed, as nobody was looking");
}

static bool has_none_kept(const pg_host_query *query) {
    return query->outcome == PG_OUTCOME_DONE && query->result.dropped && !query->result.total.packets;
}

/* The screen has the whole answer, so its summary goes to the window's title alone. */
static void announce(pg_ui *ui) {
    pg_inspector_ui *self = &ui->inspector;
    const pg_host_query *focus = pg_host_data_focus(&ui->data->hosts);
    const pg_query_result *result = &focus->result;
    if (self->announced || focus->outcome != PG_OUTCOME_DONE)
        return;
    self->announced = true;
    if (has_none_kept(focus)) {
        snprintf(ui->last_notice, sizeof ui->last_notice, "%.127s: no packets among those still kept",
                 focus->title);
        return;
    }
    const bool blames = result->talker_count[PG_SIDE_SRC] && !focus->selection.host.version;
    snprintf(ui->last_notice, sizeof ui->last_notice, "%.127s: %.26s packet%s%s%.46s", focus->title,
             pg_text_count(result->total.packets).text, result->total.packets == 1 ? "" : "s",
             blames ? ", most from " : "",
             blames ? pg_host_text(&result->talkers[PG_SIDE_SRC][0].host.address).text : "");
}

/* With no host chosen, the hosts view's title follows its busiest conversation. A notice goes first, as does
 * a selection's count. */
static void announce_busiest(pg_ui *ui) {
    const pg_conversation_data *data = &ui->data->conversations;
    if (data->counting || ui->view.inspection.open || ui->view.inspection.chosen.version ||
        ui->now < ui->notice_ends || ui->data->selection.choices & ~(1u << PG_CHOICE_FILTER))
        return;
    const pg_conversation_row *row = data->rows;
    if (!data->count)
        snprintf(ui->last_notice, sizeof ui->last_notice, "No conversations");
    else
        snprintf(ui->last_notice, sizeof ui->last_notice, "Busiest: %.64s, %.40s, %.128s",
                 pg_machine_label(&row->local, &(pg_label){""}),
                 pg_service_label(pg_conversation_service(&row->conversation)).text,
                 pg_machine_label(&row->remote, &(pg_label){""}));
}

static void start_save(pg_ui *ui) {
    pg_inspector_ui *self = &ui->inspector;
    const pg_host_query *focus = pg_host_data_focus(&ui->data->hosts);
    if (!self->wants_save || focus->outcome == PG_OUTCOME_PENDING)
        return;
    self->wants_save = false;
    if (focus->outcome != PG_OUTCOME_DONE || !focus->result.total.packets) {
        pg_ui_notice(ui, "No packets to save%s", has_none_kept(focus) ? " among those still kept" : "");
        return;
    }
    if (!pg_collector_save(ui->collector, pg_format_file_stem().text)) {
        pg_ui_notice(ui, "The last save is still under way");
        return;
    }
    memcpy(self->saved_expression, focus->expression, sizeof self->saved_expression);
    pg_ui_notice(ui, "Saving");
}

static void finish_save(pg_ui *ui) {
    pg_inspector_ui *self = &ui->inspector;
    pg_saved saved;
    pg_error error;
    const pg_outcome outcome = pg_collector_saved(ui->collector, &saved, &error);
    if (outcome == PG_OUTCOME_FAILED)
        pg_ui_notice(ui, "Not saved: %s", error.text);
    if (outcome != PG_OUTCOME_DONE)
        return;
    const bool filtered = self->showing && *self->saved_expression;
    pg_ui_notice(ui, "Saved %s packet%s as %s%s%s", pg_text_count(saved.packets).text,
                 saved.packets == 1 ? "" : "s", saved.path, filtered ? "; tcpdump filter: " : "",
                 filtered ? self->saved_expression : "");
}

void pg_inspector_ui_update(pg_ui *ui) {
    pg_inspector_ui *self = &ui->inspector;
    const bool showing = pg_view_shows_hosts(&ui->view) && !ui->inputs.is_private;
    if (self->showing && !showing) /* the title would keep an address */
        memcpy(ui->last_notice, ui->view.notice, sizeof ui->last_notice);
    self->showing = showing;
    if (!showing)
        ui->view.inspection = (pg_inspection){0};
    if (pg_collector_update_hosts(ui->collector, showing ? &ui->view.inspection : NULL, ui->view.unit,
                                  ui->now))
        self->announced = false;
    announce(ui);
    if (showing)
        announce_busiest(ui);
    start_save(ui);
    finish_save(ui);
    if (showing && ui->script_runner.is_tour && pg_script_runner_has_yielded(ui))
        ui->view.caption[0] = '\0';
}
