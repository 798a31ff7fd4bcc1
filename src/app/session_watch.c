/* Connects alerts, metrics and saved state to each other, and alerts to the recent packets. */
#include <stdlib.h>
#include <string.h>

#include "session_parts.h"

static pg_selection selection_of(const pg_evidence *evidence) {
    const pg_alert *alert = evidence->alert;
    pg_selection selection = {0};
    if (alert->has_port)
        selection.target = (pg_target){.kind = PG_TARGET_PORTS,
                                       .first = alert->port,
                                       .last = alert->port,
                                       .sides = alert->side == PG_SIDE_SRC ? PG_SHOW_SRC : PG_SHOW_DST,
                                       .transports = (pg_transports)(PG_SHOW_UDP + alert->transport)};
    else if (alert->transport != PG_TRANSPORT_NONE)
        selection.target = (pg_target){.kind = PG_TARGET_TRANSPORT, .first = alert->transport};
    return selection;
}

/* The buffer serves files too: reading one again for each alert would cost more than keeping its headers. */
static pg_past buffered_past(const pg_session *session) {
    return (pg_past){.recent = session->recent, .tunnels = session->backend.tunnels};
}

static void find_hosts(void *context, const pg_evidence *evidence,
                       pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS]) {
    const pg_past past = buffered_past(context);
    const pg_selection selection = selection_of(evidence);
    pg_answer answer;
    pg_error error;
    if (!pg_inspect_now(&past, &selection, evidence->from, evidence->to, &answer, &error)) {
        pg_say("%s", error.text);
        return;
    }
    for (uint32_t side = 0; side < PG_SIDES; side++)
        for (uint32_t rank = 0; rank < PG_MIN(answer.talker_count[side], PG_ALERT_HOSTS); rank++) {
            const pg_host *host = &answer.talkers[side][rank].host;
            pg_text_clean(hosts[side][rank].address, sizeof hosts[side][rank].address,
                          pg_address_text(&host->address).text);
            hosts[side][rank].packets = host->cell.packets;
        }
}

static bool save_packets(void *context, const pg_evidence *evidence, const char *path, uint64_t most_bytes,
                         pg_error *error) {
    const pg_past past = buffered_past(context);
    const pg_selection selection = selection_of(evidence);
    pg_saved saved;
    char *stem = pg_copy(path, strlen(path) + 1);
    *strrchr(stem, '.') = '\0';
    const bool written =
        pg_inspect_save(&past, &selection, evidence->from, evidence->to, stem, most_bytes, &saved, error);
    free(stem);
    return written;
}

bool pg_session_open_watch(pg_session *session, pg_error *error) {
    const pg_options *options = session->options;
    const pg_watch_desc watch = {.mute = options->mute.list,
                                 .mute_count = options->mute.count,
                                 .log = options->alert_log,
                                 .program = options->on_alert,
                                 .captures = options->alert_captures,
                                 .captures_bytes = options->alert_captures_mib << 20,
                                 .announce = session->front_end == PG_FRONT_PROBE,
                                 .find_hosts = options->is_private ? NULL : find_hosts,
                                 .save_packets = options->is_private ? NULL : save_packets,
                                 .context = session,
                                 .patient = session->lanes.list[0]->kind != PG_SOURCE_LIVE};
    session->watch = pg_watch_create(&watch, error);
    if (!session->watch)
        return false;
    if (options->metrics)
        session->metrics = pg_metrics_create();
    if (options->state) {
        const pg_state_desc state = {.path = options->state,
                                     .set_aside_damaged = options->set_aside_damaged,
                                     .history_bytes = options->history_mib << 20,
                                     .watch = session->watch,
                                     .metrics = session->metrics};
        session->state = pg_state_open(&state, error);
        if (!session->state)
            return false;
    }
    const pg_metrics_desc metrics = {options->metrics, session->lanes.list[0], session->watch,
                                     pg_session_counted_on(session)};
    return !session->metrics || pg_metrics_serve(session->metrics, &metrics, error);
}
