/* Which of a second's departures from the baseline are new, and which belong to an alert that is already
 * open. */
#include "alert_state_private.h"

enum {
    NO_KEY = PG_TRACKED_KEYS,
    MOST_MUTED = 8, /* busy services in a second, that are passed over for their hosts */
    /* The rest are seconds. */
    CONFIRM = 2,  /* that an anomaly must last */
    TOGETHER = 3, /* anomalies that start this close are one alert */
    SILENCE = 5,
    REGULAR_RUN = 60 /* after which a service would be missed */
};

/* Returns whether it is muted. */
static bool raise_alert(pg_alert_state *state, pg_alert_kind kind, uint32_t key, uint32_t seconds) {
    pg_tracked_alert *tracked = pg_alert_state_begin(state, kind, key, seconds);
    if (tracked)
        pg_alert_state_raise(state, tracked);
    return tracked && tracked->alert.id == 0;
}

static bool has_just_become_busy(const pg_key_state *key_state) {
    return key_state->marks & PG_MARK_BUSY && key_state->busy_seconds == CONFIRM;
}

/* A port has one alert at a time, whichever side names it. */
static bool is_unaccounted(pg_alert_state *state, uint32_t key) {
    for (pg_tracked_alert **each = state->open; *each; each++) {
        const pg_alert *const open = &(*each)->alert;
        if (open->has_port && open->transport == pg_key_transport(key) &&
            open->port == pg_key_port_number(key))
            return false;
    }
    return !(state->second.interval->keys[key].marks & PG_MARK_INCIDENT);
}

static bool is_muted(const pg_alert_state *state, uint32_t key) {
    return pg_mutes_has(state->desc.mutes,
                        (pg_mute){PG_MUTE_PORT, pg_key_transport(key), .port = pg_key_port_number(key)});
}

static uint32_t busiest_new_service(pg_alert_state *state) {
    const pg_interval *interval = state->second.interval;
    uint32_t busiest = NO_KEY;
    for (uint32_t at = 0; at < interval->notable.count; at++) {
        const uint32_t key = interval->notable.list[at];
        if (has_just_become_busy(&interval->keys[key]) && is_unaccounted(state, key) &&
            (busiest == NO_KEY || is_muted(state, busiest) ||
             (!is_muted(state, key) &&
              interval->keys[key].now.packets > interval->keys[busiest].now.packets)))
            busiest = key;
    }
    return busiest;
}

/* Those that start together are one alert, named after the busiest that is not muted. */
static void look_for_busy_services(pg_alert_state *state) {
    for (uint32_t muted = 0; muted <= MOST_MUTED; muted++) {
        const uint32_t busiest = busiest_new_service(state);
        if (busiest == NO_KEY || !raise_alert(state, PG_ALERT_BUSY, busiest, CONFIRM))
            return;
    }
}

static void look_for_call(pg_alert_state *state) {
    const pg_interval *interval = state->second.interval;
    if (!has_just_become_busy(&interval->keys[PG_KEY_CALLS]))
        return;
    for (pg_tracked_alert **each = state->open; *each; each++)
        if ((*each)->alert.transport == PG_TRANSPORT_UDP && interval->clock - (*each)->began <= TOGETHER)
            return;
    if (is_unaccounted(state, interval->busiest_call))
        raise_alert(state, PG_ALERT_BUSY, interval->busiest_call, CONFIRM);
}

/* For a source port: its service has packets, as where clients go on calling a server that has stopped. */
static bool is_called(const pg_interval *interval, uint32_t key) {
    return pg_key_side(key) == PG_SIDE_SRC &&
           interval->keys[pg_key_on_side(key, PG_SIDE_SERVICE)].now.packets;
}

static void list_regulars(pg_alert_state *state) {
    pg_interval *interval = state->second.interval;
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

/* Services that stop together are one alert, named after the busiest, or else after the link that took them
 * along. */
static void look_for_silence(pg_alert_state *state) {
    pg_interval *interval = state->second.interval;
    uint32_t busiest = NO_KEY, services = 0;
    for (uint32_t at = state->regular_count; at-- > 0;) {
        const uint32_t key = state->regulars[at];
        const pg_key_state *key_state = &interval->keys[key];
        if (key_state->now.packets || interval->clock - key_state->seen < SILENCE)
            continue;
        pg_service_state *service = pg_interval_service(interval, key);
        service->regular = false;
        state->regulars[at] = state->regulars[--state->regular_count];
        if (is_muted(state, key) || interval->clock - key_state->seen > SILENCE ||
            !(pg_key_is_service(key) || is_called(interval, key)) ||
            !pg_rules_is_missed(interval, state->second.baseline, key, service->since))
            continue;
        if (busiest == NO_KEY || key_state->level > interval->keys[busiest].level)
            busiest = key;
        services++;
    }
    if (busiest == NO_KEY)
        return;
    for (pg_tracked_alert **each = state->open; *each; each++) {
        const bool stopped =
            (*each)->alert.kind == PG_ALERT_SILENT || ((*each)->alert.id && pg_is_link_outage(*each));
        if (stopped && interval->clock - (*each)->began < SILENCE + TOGETHER) {
            (*each)->detail.others += services;
            return;
        }
    }
    pg_tracked_alert *tracked = pg_alert_state_begin(state, PG_ALERT_SILENT, busiest, SILENCE);
    if (tracked) {
        tracked->detail.others = services - 1;
        tracked->alert.normal = interval->keys[busiest].level;
        pg_alert_state_raise(state, tracked);
    }
}

static void look_for_loss(pg_alert_state *state) {
    for (pg_tracked_alert **each = state->open; *each; each++)
        if ((*each)->alert.kind == PG_ALERT_LOSS)
            return;
    if (pg_rules_is_loss(state->second.interval))
        raise_alert(state, PG_ALERT_LOSS, 0, 1);
}

void pg_alerts_from_departures(pg_alert_state *state) {
    look_for_busy_services(state);
    look_for_call(state);
    list_regulars(state);
    look_for_silence(state);
    look_for_loss(state);
}
