/* The hosts and the packets behind an alert. */
#include <stdio.h>

#include "../query/packet_query.h"
#include "portglow/detect/alert_query.h"

static pg_packet_query take(const pg_packet_archive *archive, const pg_alert_query *query) {
    const pg_alert *alert = query->alert;
    pg_selection selection = {.longest = query->longest};
    if (alert->has_port)
        selection.target = (pg_pick){.kind = PG_PICK_PORTS,
                                     .first = alert->port,
                                     .last = alert->port,
                                     .sides = pg_sides_of(alert->side),
                                     .transports = (pg_transports)(PG_SHOW_UDP + (uint32_t)alert->transport)};
    else if (alert->kind != PG_ALERT_LOSS)
        selection.target = (pg_pick){.kind = PG_PICK_TRANSPORT, .first = alert->transport};
    pg_packet_query packets = pg_packet_query_take(archive, &selection, query->from, query->to);
    packets.unprompted = query->unprompted;
    return packets;
}

void pg_alert_query_hosts(void *archive, const pg_alert_query *query,
                          pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS]) {
    const pg_packet_query packets = take(archive, query);
    pg_query_result result;
    pg_error error;
    /* The player reports a damaged file; the hosts of what could be read still stand. */
    pg_packet_query_run(&packets, &(pg_query_limits){0}, &result, &error);
    pg_packet_range_destroy(packets.range);
    for (pg_side side = 0; side < PG_SIDES; side++) {
        for (uint32_t at = 0; at < PG_ALERT_HOSTS; at++) {
            const pg_host *host = &result.talkers[side][at].host;
            snprintf(hosts[side][at].address, sizeof hosts[side][at].address, "%.47s",
                     pg_address_text(&host->address).text);
            hosts[side][at].packets = host->counter.packets;
        }
    }
}

bool pg_alert_query_save(void *archive, const pg_alert_query *query, const char *path, uint64_t most_bytes,
                         pg_error *error) {
    const pg_packet_query packets = take(archive, query);
    pg_saved saved;
    const bool stored = pg_packet_query_save(&packets, path, most_bytes, &saved, error);
    pg_packet_range_destroy(packets.range);
    return stored;
}
