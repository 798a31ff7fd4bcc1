/* The life of an event: its start, its figures and its end. */
#include "alert.h"
#include "alert_state_private.h"

/* In seconds. */
enum {
    HOLD = 15,       /* of calm, after which an event has ended */
    LONG_HOLD = 300, /* the same for one that comes in pulses */
    LONGEST_EVENT = 86400
};

pg_alert_state *pg_alert_state_create(const pg_mutes *mutes, pg_listener *listener, void *context) {
    pg_alert_state *events = pg_alloc(1, sizeof *events);
    events->mutes = mutes;
    events->listener = listener;
    events->context = context;
    return events;
}

void pg_alert_state_tell(pg_alert_state *events, pg_event *it, pg_transition news) {
    if (news != PG_TRANSITION_START && it->alert.id == 0)
        return;
    pg_alert_word(&it->alert, it->others, it->delivered);
    events->listener(events->context, news, &it->alert);
}

static void finish(pg_alert_state *events, pg_event *it) {
    it->alert.open = false;
    pg_alert_state_tell(events, it, PG_TRANSITION_END);
}

void pg_alert_state_end_all(pg_alert_state *events) {
    for (pg_event *it = NULL; (it = pg_alert_state_next_open(events, it));)
        finish(events, it);
}

/* Adds the second to an event that is active in it. */
static void measure(pg_alert_state *events, pg_event *it) {
    const pg_interval *second = events->second;
    pg_alert *alert = &it->alert;
    it->active = second->clock;
    alert->end = events->end;
    if (alert->kind == PG_ALERT_SILENT)
        return;
    pg_counter now = second->tracks[it->key].now;
    if (alert->kind == PG_ALERT_LOSS) {
        now = (pg_counter){second->dropped, 0};
        it->delivered += second->packets;
    }
    alert->peak = fmaxf(alert->peak, (float)now.packets);
    pg_counter_add(&alert->total, now);
}

pg_event *pg_alert_state_begin(pg_alert_state *events, pg_alert_kind kind, pg_transport transport,
                               uint32_t key, uint32_t seconds) {
    const pg_interval *second = events->second;
    pg_event *slot = NULL;
    bool again = false;
    for (pg_event *it = events->slots; it < events->slots + PG_MOST_OPEN; it++) {
        if (it->alert.open)
            continue;
        again |= it->key == key && it->alert.kind == kind && second->clock - it->active < LONG_HOLD;
        if (!slot || it->active < slot->active)
            slot = it;
    }
    /* A muted event has no id, and gives up its place. */
    for (pg_event *it = NULL; !slot && (it = pg_alert_state_next_open(events, it));)
        slot = it->alert.id ? NULL : it;
    if (!slot)
        return NULL;
    const int64_t earlier = (seconds - 1) * PG_SECOND;
    const bool has_port = kind != PG_ALERT_LOSS && pg_key_is_port(key);
    *slot = (pg_event){.key = key, .began = second->clock - (seconds - 1), .hold = again ? LONG_HOLD : HOLD};
    slot->alert = (pg_alert){.kind = kind,
                             .open = true,
                             .start = events->start - earlier,
                             .raised = events->end,
                             .stamp = events->stamp - earlier,
                             .transport = transport,
                             .has_port = has_port,
                             .side = has_port ? pg_key_side(key) : PG_SIDE_DST,
                             .port = has_port ? pg_key_port_number(key) : 0,
                             .normal = kind == PG_ALERT_LOSS ? 0 : pg_baseline_normal(events->baseline, key)};
    measure(events, slot);
    if (kind != PG_ALERT_SILENT && seconds > 1) {
        /* Only the number of the first second's packets is remembered, so they count at this one's length. */
        const pg_key_state *track = &second->tracks[key];
        const uint64_t packets = (uint64_t)track->last;
        pg_counter_add(&slot->alert.total, (pg_counter){packets, packets * pg_counter_mean(track->now)});
        slot->alert.peak = fmaxf(slot->alert.peak, track->last);
    }
    return slot;
}

static bool is_active(const pg_interval *second, const pg_event *it) {
    const pg_key_state *track = &second->tracks[it->key];
    switch (it->alert.kind) {
    case PG_ALERT_SWEEP:
        return pg_rules_is_sweeping(second, it->alert.transport);
    case PG_ALERT_BUSY:
        return pg_key_state_rate(track) >=
               fmaxf(fminf(PG_BUSY_RATE, it->alert.peak) / 2, 3 * it->alert.normal);
    case PG_ALERT_SILENT:
        return track->now.packets == 0;
    case PG_ALERT_LOSS:
        return pg_rules_is_loss(second);
    default:
        return track->grade == PG_SEVERITY_FLOOD;
    }
}

static void continue_open(pg_alert_state *events) {
    const uint32_t clock = events->second->clock;
    for (pg_event *it = NULL; (it = pg_alert_state_next_open(events, it));) {
        const bool active = is_active(events->second, it);
        if (active)
            measure(events, it);
        const uint32_t hold = it->alert.kind == PG_ALERT_SILENT ? 1 : it->hold;
        if (clock - it->active >= hold || clock - it->began >= LONGEST_EVENT)
            finish(events, it);
        else if (active)
            pg_alert_state_tell(events, it, PG_TRANSITION_FIGURES);
    }
}

void pg_alert_state_follow(pg_alert_state *events, pg_interval *second, const pg_baseline *baseline,
                           int64_t start, int64_t end, int64_t stamp) {
    events->second = second;
    events->baseline = baseline;
    events->start = start;
    events->end = end;
    events->stamp = stamp;
    continue_open(events);
    pg_correlate(events);
}
