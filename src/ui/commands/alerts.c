/* Commands that choose, mute and visit alerts. */
#include "portglow/ui/ui.h"

static const pg_alert *chosen_alert(const pg_ui *ui) {
    const pg_alert_data *alerts = &ui->data->alerts;
    return alerts->chosen >= 0 ? &alerts->list[alerts->chosen] : NULL;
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

/* In the alerts view, puts the cursor on the chosen alert's port. False, with a notice, if it has none. */
static bool point_at_alert(pg_ui *ui) {
    const pg_alert *alert = chosen_alert(ui);
    if (ui->view.id != PG_VIEW_ALERTS || ui->view.inspection.open)
        return true;
    if (!alert || !alert->has_port) {
        pg_ui_notice(ui, "%s", alert ? "This alert has no one port" : "Choose an alert with j or k");
        return false;
    }
    ui->view.cursor = (pg_pick){.kind = PG_PICK_PORTS,
                                .first = alert->port,
                                .last = alert->port,
                                .sides = pg_sides_of(alert->side),
                                .transports = (pg_transports)(PG_SHOW_UDP + alert->transport)};
    return true;
}

bool pg_alert_list_takes(pg_ui *ui, const pg_request *request) {
    const pg_alert_data *alerts = &ui->data->alerts;
    if (ui->view.id != PG_VIEW_ALERTS || ui->view.inspection.open)
        return false;
    if (pg_request_names(request, "row")) {
        pg_collector_update(ui->collector, &ui->view, ui->now, true);
        choose_alert(ui, alerts->chosen < 0 ? 0 : alerts->chosen + pg_request_down(request));
        return true;
    }
    /* Enter goes on to inspect the cursor, once that is on the alert's port. */
    return pg_request_names(request, "inspect") && *request->text == '\0' && !point_at_alert(ui);
}

void pg_alert_list_click(pg_ui *ui, pg_pick target) {
    if (target.kind == PG_PICK_ALERT)
        choose_alert(ui, target.first);
}

static void run_mute(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_pick *cursor = &ui->view.cursor;
    if (!point_at_alert(ui))
        return;
    if (cursor->kind != PG_PICK_PORTS || cursor->first != cursor->last) {
        pg_ui_notice(ui, "Point at one port to mute it");
        return;
    }
    pg_detector *detector = ui->inputs.detector;
    const bool all = cursor->transports == PG_SHOW_ALL;
    const pg_transport transport = all ? PG_TRANSPORT_NONE : (pg_transport)(cursor->transports - PG_SHOW_UDP);
    const pg_mute port = {PG_MUTE_PORT, transport, .port = cursor->first};
    const bool muted = !pg_detector_muted(detector, port);
    pg_detector_mute(detector, port, muted);
    pg_ui_notice(ui, "%s %s%s%u", muted ? "Muted" : "Unmuted", all ? "port" : pg_transport_name(transport),
                 all ? " " : "/", cursor->first);
}

static void run_go_to_alert(pg_ui *ui, const pg_request *request) {
    (void)request;
    const pg_alert_data *alerts = &ui->data->alerts;
    const pg_alert *alert = &alerts->list[PG_MAX(alerts->chosen, 0)];
    const int64_t start = pg_player_describe(ui->inputs.player).pass_start;
    if (alerts->count == 0)
        pg_ui_notice(ui, "No alerts so far");
    else if (alert->start - start < pg_player_time_at(ui->inputs.player, 0))
        pg_ui_notice(ui, "That alert began before the timeline does");
    else
        pg_ui_seek(ui, alert->start - start);
}

const pg_command pg_alert_commands[] = {
    {.name = "go-to-alert", .run = run_go_to_alert},
    {.name = "mute", .run = run_mute},
    {0},
};
