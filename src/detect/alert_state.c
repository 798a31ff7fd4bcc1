/* The life of an alert: its start, its figures and its end. */
#include "alert_state_private.h"
#include "portglow/base/time_sum.h"
#include "sentence.h"

/* In seconds. */
enum {
    HOLD = PG_ALERT_HOLD / PG_SECOND,
    LONG_HOLD = 300, /* for one that comes in pulses */
    LONGEST_ALERT = 86400,
    PROBES_TURN = 3
};

pg_alert_state *pg_alert_state_create(const pg_alert_state_desc *desc) {
    pg_alert_state *state = pg_alloc(1, sizeof *state);
    state->desc = *desc;
    return state;
}

void pg_alert_state_emit(pg_alert_state *state, pg_tracked_alert *tracked, pg_transition transition) {
    const bool active = tracked->alert.open && tracked->active == state->second.interval->clock;
    const bool waits = state->desc.lets_probes_speak &&
                       (tracked->alert.kind == PG_ALERT_BUSY || tracked->alert.kind == PG_ALERT_SILENT) &&
                       state->second.interval->clock - tracked->opened < PROBES_TURN;
    if (tracked->dismissed || (tracked->alert.id == 0 && (!active || waits)))
        return;
    pg_alert_write_sentence(&tracked->alert, &tracked->detail);
    if (tracked->alert.id == 0)
        tracked->alert.raised = state->second.end;
    state->desc.listener(state->desc.context, tracked->alert.id ? transition : PG_TRANSITION_START,
                         &tracked->alert);
}

bool pg_alert_state_identify(const pg_alert_state *state, pg_alert *alert) {
    return state->desc.identify(state->desc.context, alert, PG_MAX(alert->start, alert->end - PG_SECOND),
                                PG_MIN(alert->end + 1, state->second.end));
}

void pg_alert_state_raise(pg_alert_state *state, pg_tracked_alert *tracked) {
    pg_alert *const alert = &tracked->alert;
    if (alert->kind == PG_ALERT_STORM || alert->kind == PG_ALERT_BUSY || alert->vector == PG_VECTOR_ICMP)
        tracked->dismissed = !pg_alert_state_identify(state, alert);
    pg_alert_state_emit(state, tracked, PG_TRANSITION_START);
}

static void remove_open(pg_tracked_alert **place) {
    for ((*place)->alert.open = false; *place; place++)
        place[0] = place[1];
}

static void finish(pg_alert_state *state, pg_tracked_alert **place) {
    pg_tracked_alert *const tracked = *place;
    remove_open(place);
    tracked->alert.rate = tracked->alert.bits = 0;
    pg_alert_state_emit(state, tracked, PG_TRANSITION_END);
}

void pg_alert_state_end(pg_alert_state *state, const pg_tracked_alert *tracked) {
    pg_tracked_alert **place = state->open;
    while (*place != tracked)
        place++;
    finish(state, place);
}

void pg_alert_state_end_all(pg_alert_state *state) {
    while (*state->open)
        finish(state, state->open);
}

pg_tracked_alert *pg_alert_state_open(pg_alert_state *state, const pg_alert *alert, pg_prefix subject,
                                      uint32_t key) {
    const pg_judged_second *const second = &state->second;
    const uint32_t clock = second->interval->clock;
    /* A muted alert has no id, and gives up its place. */
    for (pg_tracked_alert **each = state->open; state->open[PG_MOST_OPEN - 1] && *each; each++)
        if ((*each)->alert.id == 0)
            remove_open(each);
    /* Scanners are many on the open internet, and must not keep anything else out. */
    for (pg_tracked_alert **each = state->open; state->open[PG_MOST_OPEN - 1] && *each; each++)
        if (pg_alert_is_probing(&(*each)->alert) && !pg_alert_is_probing(alert))
            finish(state, each);
    pg_tracked_alert *slot = NULL, **end = state->open;
    bool again = false;
    for (pg_tracked_alert *tracked = state->slots; tracked < state->slots + PG_MOST_OPEN; tracked++) {
        end += tracked->alert.open;
        if (tracked->alert.open)
            continue;
        again |= tracked->key == key && tracked->alert.kind == alert->kind &&
                 clock - tracked->active < LONG_HOLD &&
                 memcmp(&tracked->subject, &subject, sizeof subject) == 0;
        if (!slot || tracked->active < slot->active)
            slot = tracked;
    }
    if (!slot)
        return NULL;
    *slot = (pg_tracked_alert){.alert = *alert,
                               .subject = subject,
                               .key = key,
                               .began = clock,
                               .opened = clock,
                               .hold = again ? LONG_HOLD : HOLD};
    slot->alert.open = true;
    slot->alert.total = (pg_counter){0};
    slot->alert.stamp = pg_stamp_sum(second->origin, alert->start);
    return *end = slot;
}

static void set_rate(pg_alert *alert, pg_counter in_a_second) {
    alert->rate = (float)in_a_second.packets;
    alert->bits = 8 * (float)in_a_second.bytes;
    if (alert->rate >= alert->peak) {
        alert->peak = alert->rate;
        alert->peak_bits = alert->bits;
    }
    pg_counter_add(&alert->total, in_a_second);
}

/* Adds the second to an alert that goes by the counters, and is active in it. */
static void measure(pg_alert_state *state, pg_tracked_alert *tracked) {
    const pg_interval *interval = state->second.interval;
    pg_alert *alert = &tracked->alert;
    tracked->active = interval->clock;
    alert->end = state->second.end;
    if (alert->kind == PG_ALERT_BUSY) {
        set_rate(alert, interval->keys[tracked->key].now);
    } else if (alert->kind == PG_ALERT_LOSS) {
        set_rate(alert, (pg_counter){interval->dropped, 0});
        tracked->detail.delivered += interval->packets;
    }
}

pg_tracked_alert *pg_alert_state_begin(pg_alert_state *state, pg_alert_kind kind, uint32_t key,
                                       uint32_t seconds) {
    const pg_judged_second *const second = &state->second;
    const bool has_port = kind != PG_ALERT_LOSS;
    const pg_alert alert = {.kind = kind,
                            .start = second->start - (seconds - 1) * PG_SECOND,
                            .transport = has_port ? pg_key_transport(key) : PG_TRANSPORT_NONE,
                            .has_port = has_port,
                            .side = has_port ? pg_key_side(key) : PG_SIDE_DST,
                            .port = has_port ? pg_key_port_number(key) : 0,
                            .normal = has_port ? pg_baseline_normal(second->baseline, key) : 0};
    pg_tracked_alert *const slot = pg_alert_state_open(state, &alert, (pg_prefix){0}, key);
    if (!slot)
        return NULL;
    slot->began -= seconds - 1;
    if (kind == PG_ALERT_BUSY) {
        /* Only the number of the first second's packets is remembered, so they count at this one's length. */
        const pg_key_state *key_state = &second->interval->keys[key];
        const uint64_t packets = (uint64_t)key_state->last;
        set_rate(&slot->alert, (pg_counter){packets, packets * pg_counter_mean(key_state->now)});
    }
    measure(state, slot);
    return slot;
}

static bool counters_show(const pg_interval *interval, const pg_tracked_alert *tracked) {
    switch (tracked->alert.kind) {
    case PG_ALERT_BUSY:
        return pg_key_state_rate(&interval->keys[tracked->key]) >=
               fmaxf(fminf(PG_BUSY_RATE, tracked->alert.peak) / 2, 3 * tracked->alert.normal);
    case PG_ALERT_SILENT:
        return interval->keys[tracked->key].now.packets == 0;
    case PG_ALERT_LOSS:
        return pg_rules_is_loss(interval);
    default:
        return false;
    }
}

/* What has stopped ends as soon as it is back, unless it keeps stopping. */
static uint32_t hold_of(const pg_tracked_alert *tracked) {
    if (pg_is_link_outage(tracked))
        return tracked->hold == HOLD ? 1 : HOLD;
    return tracked->alert.kind == PG_ALERT_SILENT ? 1 : tracked->hold;
}

static void continue_open(pg_alert_state *state) {
    const pg_interval *const interval = state->second.interval;
    for (pg_tracked_alert **each = state->open; *each;) {
        pg_tracked_alert *const tracked = *each;
        if (counters_show(interval, tracked))
            measure(state, tracked);
        if (tracked->active != interval->clock)
            tracked->alert.rate = tracked->alert.bits = 0;
        if (interval->clock - tracked->active >= hold_of(tracked) ||
            interval->clock - tracked->began >= LONGEST_ALERT) {
            finish(state, each);
        } else {
            pg_alert_state_emit(state, tracked, PG_TRANSITION_FIGURES);
            each++;
        }
    }
}

void pg_alert_state_follow(pg_alert_state *state, const pg_judged_second *second,
                           const pg_findings *findings) {
    state->second = *second;
    pg_alerts_from_findings(state, findings);
    if (second->start == second->end)
        return;
    continue_open(state);
    pg_alerts_from_departures(state);
}
