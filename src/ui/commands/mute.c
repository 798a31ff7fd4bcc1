/* Commands that mute the alerts of a port, of a host or of a kind. */
#include <string.h>

#include "portglow/ui/ui.h"

static bool read_mute(const char *text, pg_mute *mute) {
    return pg_mute_parse(text, mute, NULL) &&
           (mute->by != PG_MUTE_PORT || strlen(text) <= strlen("sctp/65535"));
}

static bool check_named(const char *text, pg_error *error) {
    return read_mute(text, &(pg_mute){0}) ||
           pg_fail(
               error,
               "give a port (123, udp/123), an address, a network or a kind of alert (scan), not \"%.40s\"",
               text);
}

static bool check_optional(const char *text, pg_error *error) {
    return *text == '\0' || check_named(text, error);
}

static pg_label mute_label(const pg_ui *ui, pg_mute mute) {
    if (mute.by == PG_MUTE_KIND)
        return pg_format("%s alerts", pg_alert_kind_name(mute.kind));
    if (mute.by == PG_MUTE_HOST)
        return pg_format("%s", ui->inputs.is_private ? "that address" : mute.host);
    return mute.transport == PG_TRANSPORT_NONE
               ? pg_format("port %u", mute.port)
               : pg_format("%s/%u", pg_transport_name(mute.transport), mute.port);
}

static void set(pg_ui *ui, pg_mute mute, bool muted) {
    if (pg_detector_mute(ui->inputs.detector, mute, muted))
        pg_ui_notice(ui, "%s %s", muted ? "Muted" : "Unmuted", mute_label(ui, mute).text);
    else
        pg_ui_refuse(ui, "No more hosts can be muted: unmute some, or mute their network");
    pg_collector_update(ui->collector, &ui->view, ui->now, true);
}

static void toggle(pg_ui *ui, pg_mute mute) {
    set(ui, mute, !pg_detector_muted(ui->inputs.detector, mute));
}

/* A scan's port is only what it tried, so its culprit comes first. */
static void toggle_alert(pg_ui *ui) {
    const pg_alert *alert = pg_ui_chosen_alert(ui);
    if (!alert)
        return;
    const pg_label culprit = pg_alert_culprit(alert), victim = pg_alert_victim(alert);
    if (alert->has_port && !(alert->kind == PG_ALERT_SCAN && *culprit.text))
        toggle(ui, (pg_mute){PG_MUTE_PORT, alert->transport, .port = alert->port});
    else if (*culprit.text || *victim.text)
        toggle(ui, (pg_mute){PG_MUTE_HOST, .host = *culprit.text ? culprit.text : victim.text});
    else
        pg_ui_refuse(ui, "This alert has no one port or host: X mutes its kind");
}

static void toggle_pointed_at(pg_ui *ui) {
    const pg_inspection *inspection = &ui->view.inspection;
    const pg_pick *cursor = &ui->view.cursor;
    const pg_address *host = inspection->chosen.version ? &inspection->chosen : &inspection->subject.host;
    const bool on_alert = ui->view.id == PG_VIEW_ALERTS &&
                          (!inspection->open || (ui->view.chosen_alert && !inspection->chosen.version));
    if (on_alert) {
        toggle_alert(ui);
    } else if (host->version) {
        toggle(ui, (pg_mute){PG_MUTE_HOST, .host = pg_host_text(host).text});
    } else if (cursor->kind == PG_PICK_PORTS && cursor->first == cursor->last) {
        const pg_transport transport = cursor->transports == PG_SHOW_ALL
                                           ? PG_TRANSPORT_NONE
                                           : (pg_transport)(cursor->transports - PG_SHOW_UDP);
        toggle(ui, (pg_mute){PG_MUTE_PORT, transport, .port = cursor->first});
    } else {
        pg_ui_refuse(ui, pg_view_shows_hosts(&ui->view) ? "Choose a host with j or k to mute it"
                                                        : "Point at one port to mute it");
    }
}

bool pg_ui_is_muted(pg_ui *ui, const char *name) {
    pg_mute mute;
    return read_mute(name, &mute) && pg_detector_muted(ui->inputs.detector, mute);
}

void pg_ui_mute(pg_ui *ui, const char *name, bool muted) {
    pg_mute mute;
    if (read_mute(name, &mute))
        set(ui, mute, muted);
}

static void run_mute(pg_ui *ui, const pg_request *request) {
    if (*request->text)
        pg_ui_mute(ui, request->text, true);
    else
        toggle_pointed_at(ui);
}

static void run_unmute(pg_ui *ui, const pg_request *request) {
    pg_ui_mute(ui, request->text, false);
}

static void run_mute_kind(pg_ui *ui, const pg_request *request) {
    (void)request;
    if (ui->view.id != PG_VIEW_ALERTS) {
        pg_ui_refuse(ui, "Press a, and choose an alert to mute its kind");
        return;
    }
    const pg_alert *alert = pg_ui_chosen_alert(ui);
    if (alert)
        toggle(ui, (pg_mute){.by = PG_MUTE_KIND, .kind = alert->kind});
}

const pg_command pg_mute_commands[] = {
    {.name = "mute", .run = run_mute, .check_text = check_optional, .effect = PG_EFFECT_MUTE},
    {.name = "unmute", .run = run_unmute, .check_text = check_named, .effect = PG_EFFECT_MUTE},
    {.name = "mute-kind", .run = run_mute_kind},
    {0},
};
