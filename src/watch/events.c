#include "events.h"

#include "alert.h"

enum {
    MOST_OPEN = 32,
    MOST_REGULARS = 512,
    NO_KEY = PG_WATCHED_KEYS,
    MOST_DECISIONS = 256, /* ports looked into in one second */
    /* The rest are seconds. */
    CONFIRM = 2,
    TOGETHER = 3, /* signs that start this close are one event */
    SILENCE = 5,
    REGULAR_RUN = 60,
    HOLD = 15,       /* of calm, after which an event has ended */
    LONG_HOLD = 300, /* the same for one that comes in pulses */
    LONGEST_EVENT = 86400
};

typedef struct event {
    pg_alert alert; /* alert.open is false in a free slot, which remembers the event that last had it */
    uint32_t key;
    uint32_t began, active; /* on the seconds' clock */
    uint32_t hold;
    uint32_t others; /* ports that fell silent with it */
    uint64_t delivered;
} event;

struct pg_events {
    pg_listener *listener;
    void *context;
    event slots[MOST_OPEN];
    uint32_t regulars[MOST_REGULARS], regular_count;

    /* Of the second being followed. */
    pg_second *second;
    const pg_baseline *baseline;
    int64_t start, end, stamp;
};

/* The open event after `it`, or the first if that is NULL. */
static event *next_open(pg_events *events, event *it) {
    for (it = it ? it + 1 : events->slots; it < events->slots + MOST_OPEN; it++)
        if (it->alert.open)
            return it;
    return NULL;
}

pg_events *pg_events_create(pg_listener *listener, void *context) {
    pg_events *events = pg_alloc(1, sizeof *events);
    events->listener = listener;
    events->context = context;
    return events;
}

static void tell(pg_events *events, event *it, pg_news news) {
    if (news != PG_NEWS_START && it->alert.id == 0)
        return;
    pg_alert_word(&it->alert, it->others, it->delivered);
    events->listener(events->context, news, &it->alert);
}

static void finish(pg_events *events, event *it) {
    it->alert.open = false;
    tell(events, it, PG_NEWS_END);
}

void pg_events_end_all(pg_events *events) {
    for (event *it = NULL; (it = next_open(events, it));)
        finish(events, it);
}

/* Adds the second to an event that is active in it. */
static void measure(pg_events *events, event *it) {
    const pg_second *second = events->second;
    pg_alert *alert = &it->alert;
    it->active = second->clock;
    alert->end = events->end;
    if (alert->kind == PG_ALERT_SILENT)
        return;
    pg_cell now = second->tracks[it->key].now;
    if (alert->kind == PG_ALERT_LOSS) {
        now = (pg_cell){second->dropped, 0};
        it->delivered += second->packets;
    }
    alert->peak = fmaxf(alert->peak, (float)now.packets);
    pg_cell_add(&alert->total, now);
}

/* Opens an event whose signs began `seconds` ago, this one included. Returns NULL if too many are open. */
static event *begin(pg_events *events, pg_alert_kind kind, pg_transport transport, uint32_t key,
                    uint32_t seconds) {
    const pg_second *second = events->second;
    event *slot = NULL;
    bool again = false;
    for (event *it = events->slots; it < events->slots + MOST_OPEN; it++) {
        if (it->alert.open)
            continue;
        again |= it->key == key && it->alert.kind == kind && second->clock - it->active < LONG_HOLD;
        if (!slot || it->active < slot->active)
            slot = it;
    }
    if (!slot)
        return NULL;
    const int64_t earlier = (seconds - 1) * PG_SECOND;
    const bool has_port = kind != PG_ALERT_LOSS && pg_key_is_port(key);
    *slot = (event){.key = key, .began = second->clock - (seconds - 1), .hold = again ? LONG_HOLD : HOLD};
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
        const pg_track *track = &second->tracks[key];
        const uint64_t packets = (uint64_t)track->last;
        pg_cell_add(&slot->alert.total, (pg_cell){packets, packets * pg_cell_mean(track->now)});
        slot->alert.peak = fmaxf(slot->alert.peak, track->last);
    }
    return slot;
}

static void raise_alert(pg_events *events, pg_alert_kind kind, pg_transport transport, uint32_t key,
                        uint32_t seconds) {
    event *it = begin(events, kind, transport, key, seconds);
    if (it)
        tell(events, it, PG_NEWS_START);
}

static bool is_sweeping(const pg_second *second, pg_transport transport) {
    for (pg_band band = 0; (uint32_t)transport < PG_PORT_TRANSPORTS && band < PG_BANDS; band++)
        if (second->tracks[pg_key_spread(transport, band)].heat)
            return true;
    return false;
}

static bool is_active(const pg_second *second, const event *it) {
    const pg_track *track = &second->tracks[it->key];
    switch (it->alert.kind) {
    case PG_ALERT_SWEEP:
        return is_sweeping(second, it->alert.transport);
    case PG_ALERT_BUSY:
        return pg_track_rate(track) >= fmaxf(fminf(PG_BUSY_RATE, it->alert.peak) / 2, 3 * it->alert.normal);
    case PG_ALERT_SILENT:
        return track->now.packets == 0;
    case PG_ALERT_LOSS:
        return pg_rules_is_loss(second);
    default:
        return track->heat == PG_HEAT_FLOOD;
    }
}

static void continue_open(pg_events *events) {
    const uint32_t clock = events->second->clock;
    for (event *it = NULL; (it = next_open(events, it));) {
        const bool active = is_active(events->second, it);
        if (active)
            measure(events, it);
        const uint32_t hold = it->alert.kind == PG_ALERT_SILENT ? 1 : it->hold;
        if (clock - it->active >= hold || clock - it->began >= LONGEST_EVENT)
            finish(events, it);
        else if (active)
            tell(events, it, PG_NEWS_FIGURES);
    }
}

static event *find_open(pg_events *events, pg_alert_kind kind, pg_transport transport) {
    for (event *it = NULL; (it = next_open(events, it));)
        if (it->alert.kind == kind && it->alert.transport == transport)
            return it;
    return NULL;
}

static void look_for_sweep(pg_events *events, pg_transport transport) {
    const pg_second *second = events->second;
    for (pg_band band = 0; band < PG_BANDS; band++) {
        const uint32_t streak = second->tracks[pg_key_spread(transport, band)].streak[PG_HEAT_FLOOD];
        const bool sure =
            streak == CONFIRM || (streak == 1 && pg_rules_is_plain_sweep(second, transport, band));
        if (second->tracks[pg_key_spread(transport, band)].heat && sure &&
            !find_open(events, PG_ALERT_SWEEP, transport))
            raise_alert(events, PG_ALERT_SWEEP, transport, pg_key_spread(transport, PG_BAND_ALL), streak);
    }
}

/* Whether most of a port's packets must be an open event's too, as the transport has too few for both. */
static bool is_within_open_event(pg_events *events, uint32_t key) {
    const pg_track *tracks = events->second->tracks;
    const float all = pg_track_rate(&tracks[PG_KEY_TRANSPORT_SUMS + (uint32_t)pg_key_transport(key)]);
    for (event *it = NULL; (it = next_open(events, it));) {
        if (!it->alert.has_port || it->alert.transport != pg_key_transport(key))
            continue;
        const uint32_t opposite = it->alert.side == pg_key_side(key) ? pg_key_mirror(it->key) : it->key;
        if (pg_track_rate(&tracks[opposite]) + pg_track_rate(&tracks[key]) / 2 >= all)
            return true;
    }
    return false;
}

static void look_into_port(pg_events *events, uint32_t key) {
    const pg_second *second = events->second;
    const pg_track *track = &second->tracks[key], *mirror = &second->tracks[pg_key_mirror(key)];
    const bool flood = track->streak[PG_HEAT_FLOOD] == CONFIRM;
    for (event *it = NULL; (it = next_open(events, it));) {
        if (!it->alert.has_port || (it->key != key && it->key != pg_key_mirror(key)))
            continue;
        if (flood && it->alert.kind == PG_ALERT_BUSY) {
            it->key = key;
            it->alert.kind = PG_ALERT_FLOOD;
            it->alert.side = pg_key_side(key);
            it->alert.peak = fmaxf(it->alert.peak, pg_track_rate(track));
            tell(events, it, PG_NEWS_WORSE);
        }
        return;
    }
    /* A port's two sides are one event, named after the heavier. */
    const bool lighter = mirror->heat >= track->heat && mirror->streak[track->heat] == CONFIRM &&
                         mirror->now.bytes + (pg_key_side(key) == PG_SIDE_SRC) > track->now.bytes;
    const bool scanner = is_sweeping(second, pg_key_transport(key)) &&
                         pg_cell_mean(track->now) <= PG_PROBE_BYTES && !(flood && pg_rules_is_service(key));
    if (!lighter && !scanner && !is_within_open_event(events, key) &&
        !pg_rules_is_echo(second, events->baseline, key))
        raise_alert(events, flood ? PG_ALERT_FLOOD : PG_ALERT_BUSY, pg_key_transport(key), key, CONFIRM);
}

static void look_at_ports(pg_events *events) {
    const pg_second *second = events->second;
    for (uint32_t at = 0, decisions = 0; at < second->notable.count && decisions < MOST_DECISIONS; at++) {
        const uint32_t key = second->notable.list[at];
        const pg_track *track = &second->tracks[key];
        /* A port that has just reached a flood's rate waits a second, to be named for what it is. */
        if (track->heat && track->streak[track->heat] == CONFIRM) {
            look_into_port(events, key);
            decisions++;
        }
    }
}

/* A flood between random ports makes some of them look like calls, so this comes after the floods. */
static void look_for_call(pg_events *events) {
    const pg_second *second = events->second;
    const pg_track *calls = &second->tracks[PG_KEY_CALLS];
    if (!calls->heat || calls->streak[PG_HEAT_BUSY] != CONFIRM ||
        is_within_open_event(events, second->busiest_call))
        return;
    for (event *it = NULL; (it = next_open(events, it));)
        if (it->alert.transport == PG_TRANSPORT_UDP &&
            (!it->alert.has_port || second->clock - it->began <= TOGETHER))
            return;
    raise_alert(events, PG_ALERT_BUSY, PG_TRANSPORT_UDP, second->busiest_call, CONFIRM);
}

/* Fragments, and ICMP errors sent in reply, belong to the flood or the sweep that causes them. */
static void look_for_spread_flood(pg_events *events, pg_transport transport) {
    const uint32_t key = PG_KEY_TRANSPORT_SUMS + (uint32_t)transport;
    const pg_track *track = &events->second->tracks[key];
    if (!track->heat || track->streak[PG_HEAT_FLOOD] != CONFIRM)
        return;
    for (event *it = NULL; (it = next_open(events, it));)
        if ((it->alert.kind == PG_ALERT_FLOOD || it->alert.kind == PG_ALERT_SWEEP) &&
            (it->alert.transport == transport || events->second->clock - it->began <= TOGETHER))
            return;
    raise_alert(events, PG_ALERT_FLOOD, transport, key, CONFIRM);
}

static void list_regulars(pg_events *events) {
    pg_second *second = events->second;
    for (uint32_t at = 0; at < second->notable.count && events->regular_count < MOST_REGULARS; at++) {
        const uint32_t key = second->notable.list[at];
        pg_track *track = &second->tracks[key];
        if (!track->regular && second->clock - track->since >= REGULAR_RUN &&
            pg_key_port_number(key) < PG_CLIENT_PORTS) {
            track->regular = true;
            events->regulars[events->regular_count++] = key;
        }
    }
}

/* Ports that stop together, as when a cable is pulled, are one event named after the busiest. */
static void look_for_silence(pg_events *events) {
    pg_second *second = events->second;
    uint32_t busiest = NO_KEY, ports = 0;
    for (uint32_t at = events->regular_count; at-- > 0;) {
        const uint32_t key = events->regulars[at];
        pg_track *track = &second->tracks[key];
        if (track->now.packets || second->clock - track->seen < SILENCE)
            continue;
        track->regular = false;
        events->regulars[at] = events->regulars[--events->regular_count];
        if (second->clock - track->seen > SILENCE || !pg_rules_is_missed(second, events->baseline, key))
            continue;
        if (busiest == NO_KEY || track->level > second->tracks[busiest].level)
            busiest = key;
        const pg_track *mirror = &second->tracks[pg_key_mirror(key)];
        ports += !mirror->regular || mirror->now.packets || mirror->seen != track->seen;
    }
    if (busiest == NO_KEY)
        return;
    ports = PG_MAX(ports, 1);
    for (event *it = NULL; (it = next_open(events, it));)
        if (it->alert.kind == PG_ALERT_SILENT && second->clock - it->began < SILENCE + TOGETHER) {
            it->others += ports - (it->key == pg_key_mirror(busiest));
            return;
        }
    event *it = begin(events, PG_ALERT_SILENT, pg_key_transport(busiest), busiest, SILENCE);
    if (it) {
        it->others = ports - 1;
        it->alert.normal = second->tracks[busiest].level;
        tell(events, it, PG_NEWS_START);
    }
}

void pg_events_follow(pg_events *events, pg_second *second, const pg_baseline *baseline, int64_t start,
                      int64_t end, int64_t stamp) {
    events->second = second;
    events->baseline = baseline;
    events->start = start;
    events->end = end;
    events->stamp = stamp;
    continue_open(events);
    for (pg_transport transport = 0; (uint32_t)transport < PG_PORT_TRANSPORTS; transport++)
        look_for_sweep(events, transport);
    look_at_ports(events);
    for (pg_transport transport = 0; transport < PG_TRANSPORTS; transport++)
        look_for_spread_flood(events, transport);
    look_for_call(events);
    list_regulars(events);
    look_for_silence(events);
    if (pg_rules_is_loss(second) && !find_open(events, PG_ALERT_LOSS, PG_TRANSPORT_NONE))
        raise_alert(events, PG_ALERT_LOSS, PG_TRANSPORT_NONE, 0, 1);
}
