/* Commands that choose, inspect and visit alerts. */
#include "portglow/detect/alert_query.h"
#include "portglow/ui/ui.h"

#define BEFORE_SILENCE (10 * PG_SECOND) /* shows who has stopped */

const pg_alert *pg_ui_chosen_alert(pg_ui *ui) {
    const pg_alert_data *alerts = &ui->data->alerts;
    if (alerts->chosen >= 0)
        return &alerts->list[alerts->chosen];
    pg_ui_notice(ui, "Choose an alert with j or k");
    return NULL;
}

static void choose_alert(pg_ui *ui, int64_t row) {
    const pg_alert_data *alerts = &ui->data->alerts;
    if (alerts->count == 0) {
        pg_ui_notice(ui, "No alerts so far");
        return;
    }
    const uint32_t at = (uint32_t)PG_CLAMP(row, 0, (int64_t)alerts->count - 1);
    ui->view.chosen_alert = alerts->list[at].id;
    pg_ui_notice(ui, "Alert %u of %u: %s", at + 1, alerts->count, pg_alert_kind_name(alerts->list[at].kind));
}

/* One whose traffic goes on is followed as time moves. Any other is held at its own time. */
static void inspect_alert(pg_ui *ui, const pg_alert *alert) {
    const pg_player_status *status = &ui->data->status;
    const bool silence = alert->kind == PG_ALERT_SILENT;
    if (alert->open && !silence && !status->ended &&
        status->pass_start + status->time - alert->end <= PG_ALERT_CALM) {
        pg_ui_inspect(ui, pg_alert_selection(alert));
        return;
    }
    const int64_t start = pg_time_within_pass(status, alert->start),
                  end = start + (alert->end - alert->start) + 1;
    /* An alert that runs on into the next pass of a loop has all of a pass. */
    const bool wraps = status->pass && start >= 0 && end > pg_pass_length(status) + 1;
    const int64_t from = wraps ? 0 : PG_MAX(start - (silence ? BEFORE_SILENCE : 0), 0);
    pg_packet_archive archive = ui->inputs.archive;
    archive.start = status->run_start;
    if (!pg_ui_may_show_hosts(ui))
        return;
    if (!pg_packet_archive_keeps(&archive, status->pass_start + from, status->pass_start + end)) {
        pg_ui_notice(ui, "Its packets are no longer kept%s",
                     *alert->hosts[PG_SIDE_SRC][0].address ? ": the hosts below were noted at the time" : "");
        return;
    }
    pg_ui_inspect(ui, pg_alert_selection(alert));
    ui->view.inspection.pinned = true;
    ui->view.inspection.pinned_time = from;
    ui->inspector.details.pinned_span = end - from;
}

bool pg_alert_list_takes(pg_ui *ui, const pg_request *request) {
    const pg_alert_data *alerts = &ui->data->alerts;
    if (ui->view.id != PG_VIEW_ALERTS || ui->view.inspection.open)
        return false;
    if (pg_request_names(request, "row")) {
        pg_collector_update(ui->collector, &ui->view, ui->now, true);
        choose_alert(ui, (int64_t)pg_alert_data_focus(alerts) +
                             (alerts->chosen < 0 ? 0 : pg_request_down(request)));
        return true;
    }
    const bool saves = pg_request_names(request, "save");
    if (!saves && !(pg_request_names(request, "inspect") && *request->text == '\0'))
        return false;
    const pg_alert *alert = pg_ui_chosen_alert(ui);
    if (alert)
        inspect_alert(ui, alert);
    return !saves || !ui->view.inspection.open;
}

void pg_alert_list_click(pg_ui *ui, pg_pick target) {
    if (target.kind == PG_PICK_ALERT)
        choose_alert(ui, target.first);
}

static void run_go_to_alert(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_alert_data *alerts = &ui->data->alerts;
    if (alerts->count == 0) {
        pg_ui_notice(ui, "No alerts so far");
        return;
    }
    const int64_t start =
        pg_time_within_pass(&ui->data->status, alerts->list[pg_alert_data_focus(alerts)].start);
    if (start < pg_player_time_at(ui->inputs.player, 0))
        pg_ui_notice(ui, "That alert began before the timeline does");
    else
        pg_ui_seek(ui, start);
}

const pg_command pg_alert_commands[] = {
    {.name = "go-to-alert", .run = run_go_to_alert},
    {0},
};
