/* Which of a second's signs are news, and which belong to an event that is already open. */
#include "alert_state_private.h"

enum {
    NO_KEY = PG_TRACKED_KEYS,
    MOST_DECISIONS = 256, /* ports looked into in one second */
    /* The rest are seconds. */
    CONFIRM = 2,  /* that a sign must last */
    TOGETHER = 3, /* signs that start this close are one pg_event */
    SILENCE = 5,
    REGULAR_RUN = 60 /* after which a port would be missed */
};

static void raise_alert(pg_alert_state *events, pg_alert_kind kind, pg_transport transport, uint32_t key,
                        uint32_t seconds) {
    pg_event *it = pg_alert_state_begin(events, kind, transport, key, seconds);
    if (it)
        pg_alert_state_tell(events, it, PG_TRANSITION_START);
}

static pg_event *find_open(pg_alert_state *events, pg_alert_kind kind, pg_transport transport) {
    for (pg_event *it = NULL; (it = pg_alert_state_next_open(events, it));)
        if (it->alert.kind == kind && it->alert.transport == transport)
            return it;
    return NULL;
}

static void look_for_sweep(pg_alert_state *events, pg_transport transport) {
    const pg_interval *second = events->second;
    for (pg_port_range band = 0; band < PG_PORT_RANGES; band++) {
        const uint32_t streak = second->tracks[pg_key_scan_width(transport, band)].streak[PG_SEVERITY_FLOOD];
        const bool sure =
            streak == CONFIRM || (streak == 1 && pg_rules_is_plain_sweep(second, transport, band));
        if (second->tracks[pg_key_scan_width(transport, band)].grade && sure &&
            !find_open(events, PG_ALERT_SWEEP, transport))
            raise_alert(events, PG_ALERT_SWEEP, transport, pg_key_scan_width(transport, PG_PORT_RANGE_ALL),
                        streak);
    }
}

/* Whether most of a port's packets must be an open event's too, as the transport has too few for both. */
static bool is_within_open_event(pg_alert_state *events, uint32_t key) {
    const pg_key_state *tracks = events->second->tracks;
    const float all = pg_key_state_rate(&tracks[PG_KEY_TRANSPORT_SUMS + (uint32_t)pg_key_transport(key)]);
    for (pg_event *it = NULL; (it = pg_alert_state_next_open(events, it));) {
        if (!it->alert.has_port || it->alert.transport != pg_key_transport(key))
            continue;
        const uint32_t opposite = it->alert.side == pg_key_side(key) ? pg_key_mirror(it->key) : it->key;
        if (pg_key_state_rate(&tracks[opposite]) + pg_key_state_rate(&tracks[key]) / 2 >= all)
            return true;
    }
    return false;
}

static void look_into_port(pg_alert_state *events, uint32_t key) {
    const pg_interval *second = events->second;
    const pg_key_state *track = &second->tracks[key], *mirror = &second->tracks[pg_key_mirror(key)];
    const bool flood = track->streak[PG_SEVERITY_FLOOD] == CONFIRM;
    for (pg_event *it = NULL; (it = pg_alert_state_next_open(events, it));) {
        if (!it->alert.has_port || (it->key != key && it->key != pg_key_mirror(key)))
            continue;
        if (flood && it->alert.kind == PG_ALERT_BUSY) {
            it->key = key;
            it->alert.kind = PG_ALERT_FLOOD;
            it->alert.side = pg_key_side(key);
            it->alert.peak = fmaxf(it->alert.peak, pg_key_state_rate(track));
            pg_alert_state_tell(events, it, PG_TRANSITION_WORSE);
        }
        return;
    }
    /* A port's two sides are one event, named after the heavier. */
    const bool lighter = mirror->grade >= track->grade && mirror->streak[track->grade] == CONFIRM &&
                         mirror->now.bytes + (pg_key_side(key) == PG_SIDE_SRC) > track->now.bytes;
    const bool scanner = pg_rules_is_sweeping(second, pg_key_transport(key)) &&
                         pg_counter_mean(track->now) <= PG_PROBE_BYTES &&
                         !(flood && pg_rules_is_service(key));
    if (!lighter && !scanner && !is_within_open_event(events, key) &&
        !pg_rules_is_echo(second, events->baseline, key))
        raise_alert(events, flood ? PG_ALERT_FLOOD : PG_ALERT_BUSY, pg_key_transport(key), key, CONFIRM);
}

static void look_at_ports(pg_alert_state *events) {
    const pg_interval *second = events->second;
    for (uint32_t at = 0, decisions = 0; at < second->notable.count && decisions < MOST_DECISIONS; at++) {
        const uint32_t key = second->notable.list[at];
        const pg_key_state *track = &second->tracks[key];
        /* A port that has just reached a flood's rate waits a second, to be named for what it is. */
        if (track->grade && track->streak[track->grade] == CONFIRM) {
            look_into_port(events, key);
            decisions++;
        }
    }
}

/* A flood between random ports makes some of them look like calls, so this comes after the floods. */
static void look_for_call(pg_alert_state *events) {
    const pg_interval *second = events->second;
    const pg_key_state *calls = &second->tracks[PG_KEY_CALLS];
    if (!calls->grade || calls->streak[PG_SEVERITY_BUSY] != CONFIRM ||
        is_within_open_event(events, second->busiest_call))
        return;
    for (pg_event *it = NULL; (it = pg_alert_state_next_open(events, it));)
        if (it->alert.transport == PG_TRANSPORT_UDP &&
            (!it->alert.has_port || second->clock - it->began <= TOGETHER))
            return;
    raise_alert(events, PG_ALERT_BUSY, PG_TRANSPORT_UDP, second->busiest_call, CONFIRM);
}

/* Fragments, and ICMP errors sent in reply, rise together with the flood or the sweep that causes them. */
static bool accounts_for_spread(const pg_interval *second, const pg_event *it, pg_transport transport) {
    if (it->alert.kind != PG_ALERT_FLOOD && it->alert.kind != PG_ALERT_SWEEP)
        return false;
    const pg_key_state *track = &second->tracks[it->key];
    const bool new_pulse =
        track->grade == PG_SEVERITY_FLOOD && track->streak[PG_SEVERITY_FLOOD] <= CONFIRM + TOGETHER;
    return second->clock - it->began <= TOGETHER || new_pulse ||
           (!it->alert.has_port && it->alert.transport == transport);
}

static void look_for_spread_flood(pg_alert_state *events, pg_transport transport) {
    const uint32_t key = PG_KEY_TRANSPORT_SUMS + (uint32_t)transport;
    const pg_key_state *track = &events->second->tracks[key];
    if (!track->grade || track->streak[PG_SEVERITY_FLOOD] != CONFIRM)
        return;
    for (pg_event *it = NULL; (it = pg_alert_state_next_open(events, it));)
        if (accounts_for_spread(events->second, it, transport))
            return;
    raise_alert(events, PG_ALERT_FLOOD, transport, key, CONFIRM);
}

static void list_regulars(pg_alert_state *events) {
    pg_interval *second = events->second;
    for (uint32_t at = 0; at < second->notable.count && events->regular_count < PG_MOST_REGULARS; at++) {
        const uint32_t key = second->notable.list[at];
        pg_key_state *track = &second->tracks[key];
        if (!track->regular && second->clock - track->since >= REGULAR_RUN &&
            pg_key_port_number(key) < PG_CLIENT_PORTS) {
            track->regular = true;
            events->regulars[events->regular_count++] = key;
        }
    }
}

/* Ports that stop together, as when a cable is pulled, are one event named after the busiest. */
static void look_for_silence(pg_alert_state *events) {
    pg_interval *second = events->second;
    uint32_t busiest = NO_KEY, ports = 0;
    for (uint32_t at = events->regular_count; at-- > 0;) {
        const uint32_t key = events->regulars[at];
        pg_key_state *track = &second->tracks[key];
        if (track->now.packets || second->clock - track->seen < SILENCE)
            continue;
        track->regular = false;
        events->regulars[at] = events->regulars[--events->regular_count];
        if (pg_mutes_has(events->mutes, pg_key_transport(key), pg_key_port_number(key)) ||
            second->clock - track->seen > SILENCE || !pg_rules_is_missed(second, events->baseline, key))
            continue;
        if (busiest == NO_KEY || track->level > second->tracks[busiest].level)
            busiest = key;
        const pg_key_state *mirror = &second->tracks[pg_key_mirror(key)];
        ports += !mirror->regular || mirror->now.packets || mirror->seen != track->seen;
    }
    if (busiest == NO_KEY)
        return;
    ports = PG_MAX(ports, 1);
    for (pg_event *it = NULL; (it = pg_alert_state_next_open(events, it));)
        if (it->alert.kind == PG_ALERT_SILENT && second->clock - it->began < SILENCE + TOGETHER) {
            it->others += ports - (it->key == pg_key_mirror(busiest));
            return;
        }
    pg_event *it = pg_alert_state_begin(events, PG_ALERT_SILENT, pg_key_transport(busiest), busiest, SILENCE);
    if (it) {
        it->others = ports - 1;
        it->alert.normal = second->tracks[busiest].level;
        pg_alert_state_tell(events, it, PG_TRANSITION_START);
    }
}

void pg_correlate(pg_alert_state *events) {
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        look_for_sweep(events, transport);
    look_at_ports(events);
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++)
        look_for_spread_flood(events, transport);
    look_for_call(events);
    list_regulars(events);
    look_for_silence(events);
    if (pg_rules_is_loss(events->second) && !find_open(events, PG_ALERT_LOSS, PG_TRANSPORT_NONE))
        raise_alert(events, PG_ALERT_LOSS, PG_TRANSPORT_NONE, 0, 1);
}
