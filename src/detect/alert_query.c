/* The hosts and the packets behind an alert. */
#include <stdio.h>

#include "../query/packet_query.h"
#include "portglow/detect/alert_query.h"

/* A flood has one victim, and the other kinds one culprit, more often than the reverse. */
static pg_address host_of(const pg_alert *alert) {
    const pg_parties *parties = &alert->parties;
    const bool of_victim = alert->kind == PG_ALERT_FLOOD || alert->kind == PG_ALERT_BUSY;
    if (parties->victim.version && (of_victim || !parties->culprit.version))
        return parties->victim;
    return parties->culprit.version ? parties->culprit : parties->mac;
}

pg_selection pg_alert_selection(const pg_alert *alert) {
    if (alert->kind == PG_ALERT_LOSS || alert->kind == PG_ALERT_LINK)
        return (pg_selection){0};
    pg_selection selection = {.host = host_of(alert)};
    pg_header_match *headers = &selection.headers;
    if (alert->kind == PG_ALERT_STORM)
        *headers = (pg_header_match){.dst_type = alert->dst_type, .network = alert->network};
    if (alert->has_port) {
        selection.target = (pg_pick){.kind = PG_PICK_PORTS,
                                     .first = alert->port,
                                     .last = alert->port,
                                     .sides = pg_sides_of(alert->side),
                                     .transports = (pg_transports)(PG_SHOW_UDP + (uint32_t)alert->transport)};
        selection.fragments = alert->kind == PG_ALERT_FLOOD &&
                              (alert->transport == PG_TRANSPORT_UDP || alert->vector == PG_VECTOR_FRAGMENTS);
    } else if (alert->transport == PG_TRANSPORT_OTHER && alert->protocol) {
        headers->ip_protocol = alert->protocol;
    } else if (alert->transport == PG_TRANSPORT_NONE && alert->protocol && !headers->network) {
        headers->ethertype = alert->protocol;
    } else if (headers->network != PG_NETWORK_ARP) {
        selection.target = (pg_pick){.kind = PG_PICK_TRANSPORT, .first = alert->transport};
    }
    return selection;
}

static pg_packet_query take(const pg_packet_archive *archive, const pg_alert_query *query) {
    pg_selection selection = pg_alert_selection(query->alert);
    selection.longest = query->longest;
    selection.unprompted = query->unprompted;
    return pg_packet_query_take(archive, &selection, query->from, query->to);
}

void pg_alert_query_hosts(void *archive, const pg_alert_query *query,
                          pg_alert_host hosts[PG_SIDES][PG_ALERT_HOSTS]) {
    const pg_packet_query packets = take(archive, query);
    pg_query_result result;
    pg_error error;
    /* The player reports a damaged file; the hosts of what could be read still stand. */
    pg_packet_query_run(&packets, NULL, &result, &error);
    pg_packet_range_destroy(packets.range);
    /* A flood's victim may answer every packet, and is not to be taken for its top sender. */
    const pg_address *victim = &query->alert->parties.victim;
    for (pg_side side = 0; side < PG_SIDES; side++) {
        const bool hides_victim =
            side == PG_SIDE_SRC && query->alert->kind == PG_ALERT_FLOOD && victim->version;
        const pg_talker *talker = result.talkers[side];
        for (uint32_t at = 0; at < PG_ALERT_HOSTS; at++, talker++) {
            talker += hides_victim && pg_address_same(&talker->host.address, victim);
            snprintf(hosts[side][at].address, sizeof hosts[side][at].address, "%.47s",
                     pg_host_text(&talker->host.address).text);
            hosts[side][at].packets = talker->host.counter.packets;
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
