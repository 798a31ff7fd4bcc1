/* The hosts and the packets behind an alert. */
#include <stdio.h>

#include "stretch.h"

static pg_stretch take(const pg_past *past, const pg_evidence *evidence) {
    const pg_alert *alert = evidence->alert;
    pg_selection selection = {.longest = evidence->longest};
    if (alert->has_port)
        selection.target =
            (pg_target){.kind = PG_TARGET_PORTS,
                        .first = alert->port,
                        .last = alert->port,
                        .sides = pg_sides_of(alert->side),
                        .transports = (pg_transports)(PG_SHOW_UDP + (uint32_t)alert->transport)};
    else if (alert->kind != PG_ALERT_LOSS)
        selection.target = (pg_target){.kind = PG_TARGET_TRANSPORT, .first = alert->transport};
    pg_stretch stretch = pg_stretch_take(past, &selection, evidence->from, evidence->to);
    stretch.unprompted = evidence->unprompted;
    return stretch;
}

void pg_evidence_hosts(void *past, const pg_evidence *evidence,
                       pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS]) {
    const pg_stretch stretch = take(past, evidence);
    pg_answer answer;
    pg_error error;
    /* The player reports a damaged file; the hosts of what could be read still stand. */
    pg_stretch_survey(&stretch, &(pg_survey_limits){0}, &answer, &error);
    pg_excerpt_destroy(stretch.excerpt);
    for (pg_side side = 0; side < PG_SIDES; side++) {
        for (uint32_t at = 0; at < PG_ALERT_HOSTS; at++) {
            const pg_host *host = &answer.talkers[side][at].host;
            snprintf(hosts[side][at].address, sizeof hosts[side][at].address, "%.47s",
                     pg_address_text(&host->address).text);
            hosts[side][at].packets = host->cell.packets;
        }
    }
}

bool pg_evidence_save(void *past, const pg_evidence *evidence, const char *path, uint64_t most_bytes,
                      pg_error *error) {
    const pg_stretch stretch = take(past, evidence);
    pg_saved saved;
    const bool stored = pg_stretch_save(&stretch, path, most_bytes, &saved, error);
    pg_excerpt_destroy(stretch.excerpt);
    return stored;
}
