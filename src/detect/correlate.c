/* Which of a second's anomalies are new, and which belong to an alert that is already open. */
#include "alert_state_private.h"

enum {
    NO_KEY = PG_TRACKED_KEYS,
    MOST_DECISIONS = 256, /* ports looked into in one second */
    /* The rest are seconds. */
    CONFIRM = 2,  /* that an anomaly must last */
    TOGETHER = 3, /* anomalies that start this close are one alert */
    SILENCE = 5,
    REGULAR_RUN = 60 /* after which a service would be missed */
};

static void raise_alert(pg_alert_state *state, pg_alert_kind kind, pg_transport transport, uint32_t key,
                        uint32_t seconds) {
    pg_tracked_alert *tracked = pg_alert_state_begin(state, kind, transport, key, seconds);
    if (tracked)
        pg_alert_state_emit(state, tracked, PG_TRANSITION_START);
}

static pg_tracked_alert *find_open(pg_alert_state *state, pg_alert_kind kind, pg_transport transport) {
    for (pg_tracked_alert *tracked = NULL; (tracked = pg_alert_state_next_open(state, tracked));)
        if (tracked->alert.kind == kind && tracked->alert.transport == transport)
            return tracked;
    return NULL;
}

static void look_for_sweep(pg_alert_state *state, pg_transport transport) {
    const pg_interval *interval = state->interval;
    for (pg_port_range range = 0; range < PG_PORT_RANGES; range++) {
        const uint32_t streak = interval->keys[pg_key_scan_width(transport, range)].streak[PG_SEVERITY_FLOOD];
        const bool sure =
            streak == CONFIRM || (streak == 1 && pg_rules_is_plain_sweep(interval, transport, range));
        if (interval->keys[pg_key_scan_width(transport, range)].severity && sure &&
            !find_open(state, PG_ALERT_SWEEP, transport))
            raise_alert(state, PG_ALERT_SWEEP, transport, pg_key_scan_width(transport, PG_PORT_RANGE_ALL),
                        streak);
    }
}

/* Whether a service's packets are those of an open flood that is named after a source or destination port. */
static bool is_within_open_flood(pg_alert_state *state, uint32_t service) {
    for (pg_tracked_alert *tracked = NULL; (tracked = pg_alert_state_next_open(state, tracked));)
        if (tracked->alert.has_port && tracked->alert.side != PG_SIDE_SERVICE &&
            tracked->alert.transport == pg_key_transport(service) &&
            pg_rules_is_part_of(state->interval, service, tracked->key))
            return true;
    return false;
}

/* A port has one alert at a time, whichever side names it. */
static void raise_at_port(pg_alert_state *state, pg_alert_kind kind, uint32_t key) {
    const pg_interval *interval = state->interval;
    const pg_key_state *key_state = &interval->keys[key];
    const bool flood = kind == PG_ALERT_FLOOD;
    for (pg_tracked_alert *tracked = NULL; (tracked = pg_alert_state_next_open(state, tracked));) {
        if (!tracked->alert.has_port || pg_key_on_side(tracked->key, pg_key_side(key)) != key)
            continue;
        if (flood && tracked->alert.kind == PG_ALERT_BUSY) {
            tracked->key = key;
            tracked->alert.kind = PG_ALERT_FLOOD;
            tracked->alert.side = pg_key_side(key);
            tracked->alert.peak = fmaxf(tracked->alert.peak, pg_key_state_rate(key_state));
            pg_alert_state_emit(state, tracked, PG_TRANSITION_WORSE);
        }
        return;
    }
    const bool scanner = pg_rules_is_sweeping(interval, pg_key_transport(key)) &&
                         pg_counter_mean(key_state->now) <= PG_PROBE_BYTES &&
                         !(flood && pg_rules_is_well_known(key));
    if (!scanner && !(pg_key_is_service(key) && is_within_open_flood(state, key)))
        raise_alert(state, kind, pg_key_transport(key), key, CONFIRM);
}

static void look_for_ownerless_flood(pg_alert_state *state, uint32_t key) {
    if (!pg_key_is_service(key) && pg_rules_is_ownerless(state->interval, key))
        raise_at_port(state, PG_ALERT_FLOOD, key);
}

static void look_for_service_flood(pg_alert_state *state, uint32_t key) {
    if (!pg_key_is_service(key) && pg_rules_is_own_service(state->interval, key))
        raise_at_port(state, PG_ALERT_FLOOD, pg_key_on_side(key, PG_SIDE_SERVICE));
}

static void look_for_busy_service(pg_alert_state *state, uint32_t key) {
    raise_at_port(state, PG_ALERT_BUSY, key);
}

/* Visits the keys that have just lasted long enough at a severity, and are no worse. So a busy service that
 * has just reached a flood's rate waits a second, to be named for what it is. */
static void look_at_ports(pg_alert_state *state, pg_severity severity,
                          void (*look)(pg_alert_state *state, uint32_t key)) {
    const pg_interval *interval = state->interval;
    for (uint32_t at = 0, decisions = 0; at < interval->notable.count && decisions < MOST_DECISIONS; at++) {
        const uint32_t key = interval->notable.list[at];
        if (interval->keys[key].severity == severity && interval->keys[key].streak[severity] == CONFIRM) {
            look(state, key);
            decisions++;
        }
    }
}

/* A flood between random ports makes some of them look like calls, so this comes after the floods. */
static void look_for_call(pg_alert_state *state) {
    const pg_interval *interval = state->interval;
    const pg_key_state *calls = &interval->keys[PG_KEY_CALLS];
    if (!calls->severity || calls->streak[PG_SEVERITY_BUSY] != CONFIRM ||
        is_within_open_flood(state, interval->busiest_call))
        return;
    for (pg_tracked_alert *tracked = NULL; (tracked = pg_alert_state_next_open(state, tracked));)
        if (tracked->alert.transport == PG_TRANSPORT_UDP &&
            (!tracked->alert.has_port || tracked->key == interval->busiest_call ||
             interval->clock - tracked->began <= TOGETHER))
            return;
    raise_alert(state, PG_ALERT_BUSY, PG_TRANSPORT_UDP, interval->busiest_call, CONFIRM);
}

/* Fragments, and ICMP errors sent in reply, rise together with the flood or the sweep that causes them. */
static bool explains_transport_flood(const pg_interval *interval, const pg_tracked_alert *tracked,
                                     pg_transport transport) {
    if (tracked->alert.kind != PG_ALERT_FLOOD && tracked->alert.kind != PG_ALERT_SWEEP)
        return false;
    const pg_key_state *key_state = &interval->keys[tracked->key];
    const bool new_pulse = key_state->severity == PG_SEVERITY_FLOOD &&
                           key_state->streak[PG_SEVERITY_FLOOD] <= CONFIRM + TOGETHER;
    return interval->clock - tracked->began <= TOGETHER || new_pulse ||
           (!tracked->alert.has_port && tracked->alert.transport == transport);
}

static void look_for_transport_flood(pg_alert_state *state, pg_transport transport) {
    const uint32_t key = PG_KEY_TRANSPORT_SUMS + (uint32_t)transport;
    const pg_key_state *key_state = &state->interval->keys[key];
    if (!key_state->severity || key_state->streak[PG_SEVERITY_FLOOD] != CONFIRM)
        return;
    for (pg_tracked_alert *tracked = NULL; (tracked = pg_alert_state_next_open(state, tracked));)
        if (explains_transport_flood(state->interval, tracked, transport))
            return;
    raise_alert(state, PG_ALERT_FLOOD, transport, key, CONFIRM);
}

/* For a source port: its service has packets, as where clients go on calling a server that has stopped. */
static bool is_called(const pg_interval *interval, uint32_t key) {
    return pg_key_side(key) == PG_SIDE_SRC &&
           interval->keys[pg_key_on_side(key, PG_SIDE_SERVICE)].now.packets;
}

static void list_regulars(pg_alert_state *state) {
    pg_interval *interval = state->interval;
    for (uint32_t at = 0; at < interval->notable.count && state->regular_count < PG_MOST_REGULARS; at++) {
        const uint32_t key = interval->notable.list[at];
        if (!(pg_key_is_service(key) || is_called(interval, key)) ||
            pg_key_port_number(key) >= PG_CLIENT_PORTS)
            continue;
        pg_service_state *service = pg_interval_service(interval, key);
        if (!service->regular && interval->clock - service->since >= REGULAR_RUN) {
            service->regular = true;
            state->regulars[state->regular_count++] = key;
        }
    }
}

/* Services that stop together, as when a cable is pulled, are one alert named after the busiest. */
static void look_for_silence(pg_alert_state *state) {
    pg_interval *interval = state->interval;
    uint32_t busiest = NO_KEY, services = 0;
    for (uint32_t at = state->regular_count; at-- > 0;) {
        const uint32_t key = state->regulars[at];
        const pg_key_state *key_state = &interval->keys[key];
        if (key_state->now.packets || interval->clock - key_state->seen < SILENCE)
            continue;
        pg_service_state *service = pg_interval_service(interval, key);
        service->regular = false;
        state->regulars[at] = state->regulars[--state->regular_count];
        if (pg_mutes_has(state->mutes,
                         (pg_mute){PG_MUTE_PORT, pg_key_transport(key), .port = pg_key_port_number(key)}) ||
            interval->clock - key_state->seen > SILENCE ||
            !(pg_key_is_service(key) || is_called(interval, key)) ||
            !pg_rules_is_missed(interval, state->baseline, key, service->since))
            continue;
        if (busiest == NO_KEY || key_state->level > interval->keys[busiest].level)
            busiest = key;
        services++;
    }
    if (busiest == NO_KEY)
        return;
    for (pg_tracked_alert *tracked = NULL; (tracked = pg_alert_state_next_open(state, tracked));)
        if (tracked->alert.kind == PG_ALERT_SILENT && interval->clock - tracked->began < SILENCE + TOGETHER) {
            tracked->others += services;
            return;
        }
    pg_tracked_alert *tracked =
        pg_alert_state_begin(state, PG_ALERT_SILENT, pg_key_transport(busiest), busiest, SILENCE);
    if (tracked) {
        tracked->others = services - 1;
        tracked->alert.normal = interval->keys[busiest].level;
        pg_alert_state_emit(state, tracked, PG_TRANSITION_START);
    }
}

void pg_correlate(pg_alert_state *state) {
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        look_for_sweep(state, transport);
    look_at_ports(state, PG_SEVERITY_FLOOD, look_for_ownerless_flood);
    look_at_ports(state, PG_SEVERITY_FLOOD, look_for_service_flood);
    look_at_ports(state, PG_SEVERITY_BUSY, look_for_busy_service);
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++)
        look_for_transport_flood(state, transport);
    look_for_call(state);
    list_regulars(state);
    look_for_silence(state);
    if (pg_rules_is_loss(state->interval) && !find_open(state, PG_ALERT_LOSS, PG_TRANSPORT_NONE))
        raise_alert(state, PG_ALERT_LOSS, PG_TRANSPORT_NONE, 0, 1);
}
