/* The life of an alert: its start, its figures and its end. */
#include "alert.h"
#include "alert_state_private.h"

/* In seconds. */
enum {
    HOLD = 15,       /* of calm, after which an alert has ended */
    LONG_HOLD = 300, /* the same for one that comes in pulses */
    LONGEST_ALERT = 86400
};

pg_alert_state *pg_alert_state_create(const pg_mutes *mutes, pg_listener *listener, void *context) {
    pg_alert_state *state = pg_alloc(1, sizeof *state);
    state->mutes = mutes;
    state->listener = listener;
    state->context = context;
    return state;
}

void pg_alert_state_emit(pg_alert_state *state, pg_tracked_alert *tracked, pg_transition transition) {
    if (transition != PG_TRANSITION_START && tracked->alert.id == 0)
        return;
    pg_alert_word(&tracked->alert, tracked->others, tracked->delivered);
    state->listener(state->context, transition, &tracked->alert);
}

static void finish(pg_alert_state *state, pg_tracked_alert *tracked) {
    tracked->alert.open = false;
    pg_alert_state_emit(state, tracked, PG_TRANSITION_END);
}

void pg_alert_state_end_all(pg_alert_state *state) {
    for (pg_tracked_alert *tracked = NULL; (tracked = pg_alert_state_next_open(state, tracked));)
        finish(state, tracked);
}

/* Adds the second to an alert that is active in it. */
static void measure(pg_alert_state *state, pg_tracked_alert *tracked) {
    const pg_interval *interval = state->interval;
    pg_alert *alert = &tracked->alert;
    tracked->active = interval->clock;
    alert->end = state->end;
    if (alert->kind == PG_ALERT_SILENT)
        return;
    pg_counter now = interval->keys[tracked->key].now;
    if (alert->kind == PG_ALERT_LOSS) {
        now = (pg_counter){interval->dropped, 0};
        tracked->delivered += interval->packets;
    }
    alert->peak = fmaxf(alert->peak, (float)now.packets);
    pg_counter_add(&alert->total, now);
}

pg_tracked_alert *pg_alert_state_begin(pg_alert_state *state, pg_alert_kind kind, pg_transport transport,
                                       uint32_t key, uint32_t seconds) {
    const pg_interval *interval = state->interval;
    pg_tracked_alert *slot = NULL;
    bool again = false;
    for (pg_tracked_alert *tracked = state->slots; tracked < state->slots + PG_MOST_OPEN; tracked++) {
        if (tracked->alert.open)
            continue;
        again |= tracked->key == key && tracked->alert.kind == kind &&
                 interval->clock - tracked->active < LONG_HOLD;
        if (!slot || tracked->active < slot->active)
            slot = tracked;
    }
    /* A muted alert has no id, and gives up its place. */
    for (pg_tracked_alert *tracked = NULL; !slot && (tracked = pg_alert_state_next_open(state, tracked));)
        slot = tracked->alert.id ? NULL : tracked;
    if (!slot)
        return NULL;
    const int64_t earlier = (seconds - 1) * PG_SECOND;
    const bool has_port = kind != PG_ALERT_LOSS && pg_key_is_port(key);
    *slot = (pg_tracked_alert){
        .key = key, .began = interval->clock - (seconds - 1), .hold = again ? LONG_HOLD : HOLD};
    slot->alert = (pg_alert){.kind = kind,
                             .open = true,
                             .start = state->start - earlier,
                             .raised = state->end,
                             .stamp = state->stamp - earlier,
                             .transport = transport,
                             .has_port = has_port,
                             .side = has_port ? pg_key_side(key) : PG_SIDE_DST,
                             .port = has_port ? pg_key_port_number(key) : 0,
                             .normal = kind == PG_ALERT_LOSS ? 0 : pg_baseline_normal(state->baseline, key)};
    measure(state, slot);
    if (kind != PG_ALERT_SILENT && seconds > 1) {
        /* Only the number of the first second's packets is remembered, so they count at this one's length. */
        const pg_key_state *key_state = &interval->keys[key];
        const uint64_t packets = (uint64_t)key_state->last;
        pg_counter_add(&slot->alert.total, (pg_counter){packets, packets * pg_counter_mean(key_state->now)});
        slot->alert.peak = fmaxf(slot->alert.peak, key_state->last);
    }
    return slot;
}

static bool is_active(const pg_interval *interval, const pg_tracked_alert *tracked) {
    const pg_key_state *key_state = &interval->keys[tracked->key];
    switch (tracked->alert.kind) {
    case PG_ALERT_SWEEP:
        return pg_rules_is_sweeping(interval, tracked->alert.transport);
    case PG_ALERT_BUSY:
        return pg_key_state_rate(key_state) >=
               fmaxf(fminf(PG_BUSY_RATE, tracked->alert.peak) / 2, 3 * tracked->alert.normal);
    case PG_ALERT_SILENT:
        return key_state->now.packets == 0;
    case PG_ALERT_LOSS:
        return pg_rules_is_loss(interval);
    default:
        return key_state->severity == PG_SEVERITY_FLOOD;
    }
}

static void continue_open(pg_alert_state *state) {
    const uint32_t clock = state->interval->clock;
    for (pg_tracked_alert *tracked = NULL; (tracked = pg_alert_state_next_open(state, tracked));) {
        const bool active = is_active(state->interval, tracked);
        if (active)
            measure(state, tracked);
        const uint32_t hold = tracked->alert.kind == PG_ALERT_SILENT ? 1 : tracked->hold;
        if (clock - tracked->active >= hold || clock - tracked->began >= LONGEST_ALERT)
            finish(state, tracked);
        else if (active)
            pg_alert_state_emit(state, tracked, PG_TRANSITION_FIGURES);
    }
}

void pg_alert_state_follow(pg_alert_state *state, pg_interval *interval, const pg_baseline *baseline,
                           int64_t start, int64_t end, int64_t stamp) {
    state->interval = interval;
    state->baseline = baseline;
    state->start = start;
    state->end = end;
    state->stamp = stamp;
    continue_open(state);
    pg_correlate(state);
}
