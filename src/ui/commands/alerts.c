/* Commands that choose, inspect and visit alerts. */
#include "portglow/detect/alert_query.h"
#include "portglow/ui/ui.h"

typedef struct time_range {
    int64_t from, to;
} time_range;

const pg_alert *pg_ui_chosen_alert(pg_ui *ui) {
    const pg_alert_data *alerts = &ui->data->alerts;
    if (alerts->chosen >= 0)
        return &alerts->list[alerts->chosen];
    pg_ui_refuse(ui, "Choose an alert with j or k");
    return NULL;
}

static void choose_alert(pg_ui *ui, int64_t row) {
    const pg_alert_data *alerts = &ui->data->alerts;
    if (alerts->count == 0) {
        pg_ui_refuse(ui, "No alerts so far");
        return;
    }
    const uint32_t at = (uint32_t)PG_CLAMP(row, 0, (int64_t)alerts->count - 1);
    ui->view.chosen_alert = alerts->list[at].id;
    pg_ui_notice(ui, "Alert %u of %u: %s", at + 1, alerts->count, pg_alert_kind_name(alerts->list[at].kind));
}

/* Within the pass, in whole ticks, since an alert's times may come from a sample of its packets. An open one
 * lacks those that the detector has yet to judge. */
static time_range range_of(const pg_alert *alert, const pg_player_status *status) {
    const int64_t start = pg_time_within_pass(status, alert->start);
    const int64_t last = start + (alert->end - alert->start),
                  end = (last + (alert->open ? PG_SECOND : 0)) / PG_TICK * PG_TICK + PG_TICK;
    if (status->pass && last > pg_pass_length(status)) /* it runs on through a loop's passes */
        return (time_range){0, pg_pass_length(status)};
    return (time_range){
        PG_MAX(start / PG_TICK * PG_TICK - (pg_alert_is_silence(alert) ? PG_BEFORE_SILENCE : 0), 0), end};
}

/* One whose traffic goes on is followed as time moves. Any other is held at its own time. */
static void inspect_alert(pg_ui *ui, const pg_alert *alert) {
    const pg_player_status *status = &ui->data->status;
    const bool goes_on = alert->open && !pg_alert_is_silence(alert) && !status->ended &&
                         status->pass_start + status->time - alert->end <= PG_ALERT_CALM;
    const time_range range = range_of(alert, status);
    if (!pg_ui_may_show_hosts(ui))
        return;
    if (*alert->probe) {
        pg_ui_refuse(ui, "Its packets are at the probe %s", alert->probe);
        return;
    }
    if (!pg_ui_has_packets_of(ui, (pg_selection){0}))
        return;
    if (!goes_on && (alert->start < status->run_start ||
                     !pg_packet_archive_keeps(&ui->inputs.archive, status->pass_start + range.from,
                                              status->pass_start + range.to))) {
        pg_ui_refuse(ui, "Its packets are no longer kept%s",
                     *alert->hosts[PG_SIDE_SRC][0].address ? ": the hosts below were noted at the time" : "");
        return;
    }
    pg_ui_inspect(ui, pg_alert_selection(alert));
    ui->view.inspection.pinned = !goes_on;
    ui->view.inspection.pinned_time = range.from;
    ui->view.inspection.pinned_span = range.to - range.from;
}

void pg_ui_follow_inspected_alert(pg_ui *ui) {
    const pg_alert_data *alerts = &ui->data->alerts;
    int64_t *span = &ui->view.inspection.pinned_span;
    if (!ui->view.inspection.pinned || !*span || alerts->chosen < 0 || alerts->list[alerts->chosen].open)
        return;
    const time_range range = range_of(&alerts->list[alerts->chosen], &ui->data->status);
    *span = PG_MAX(*span, range.to - ui->view.inspection.pinned_time);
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
        pg_ui_refuse(ui, "No alerts so far");
        return;
    }
    const int64_t start =
        pg_time_within_pass(&ui->data->status, alerts->list[pg_alert_data_focus(alerts)].start);
    if (start < pg_player_time_at(ui->inputs.player, 0))
        pg_ui_refuse(ui, "That alert began before the timeline does");
    else
        pg_ui_seek(ui, start);
}

const pg_command pg_alert_commands[] = {
    {.name = "go-to-alert", .run = run_go_to_alert},
    {0},
};
