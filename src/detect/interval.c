#include "interval.h"

enum {
    LEAP = 1000,      /* seconds: longer than anything is remembered */
    LONGEST_PAUSE = 1 /* seconds that do not break a run */
};

static const float keep = 1 - 1.0f / PG_LEVEL_SECONDS; /* of a level, each second */

pg_interval *pg_interval_create(void) {
    pg_interval *second = pg_alloc(1, sizeof *second);
    pg_interval_leap(second);
    return second;
}

void pg_interval_leap(pg_interval *second) {
    second->clock += LEAP;
    second->opened = second->clock;
}

/* Tracks are brought up to date only when they have packets, so a second costs what it holds. */
static void wake(pg_interval *second, pg_key_state *track) {
    const uint32_t idle = second->clock - track->seen - 1;
    if (idle == 0)
        return;
    track->level = idle < LEAP / 10 ? track->level * powf(keep, (float)idle) : 0;
    track->last = 0;
    track->streak[PG_SEVERITY_BUSY] = track->streak[PG_SEVERITY_FLOOD] = 0;
    if (idle > LONGEST_PAUSE)
        track->since = second->clock;
}

static void add(pg_interval *second, uint32_t key, pg_counter counter) {
    pg_key_state *track = &second->tracks[key];
    if (counter.packets == 0)
        return;
    if (track->now.packets == 0) {
        second->touched.list[second->touched.count++] = key;
        wake(second, track);
    }
    pg_counter_add(&track->now, counter);
}

void pg_interval_add(pg_interval *second, const pg_tick *tick) {
    second->dropped += tick->dropped;
    for (uint32_t at = 0; at < tick->delta.count; at++) {
        const pg_counter_update entry = tick->delta.entries[at];
        if (entry.key < PG_LEARNED_KEYS) {
            add(second, entry.key, entry.counter);
        } else if (entry.key < PG_KEY_TCP_FLAGS) {
            add(second, PG_KEY_TRANSPORT_SUMS + (uint32_t)pg_key_to_proto_class(entry.key).transport,
                entry.counter);
            second->packets += entry.counter.packets;
        } else if (entry.key < PG_KEY_ICMP_TYPES) {
            const uint32_t flags = entry.key - PG_KEY_TCP_FLAGS;
            second->syns += (flags & (PG_TCP_SYN | PG_TCP_ACK)) == PG_TCP_SYN ? entry.counter.packets : 0;
            second->resets += flags & PG_TCP_RST ? entry.counter.packets : 0;
        }
    }
}

/* Lists a notable port, and adds it to the calls if it looks like one. */
static void note(pg_interval *second, uint32_t key, pg_counter now) {
    second->notable.list[second->notable.count++] = key;
    const uint64_t back = second->tracks[pg_key_mirror(key)].now.packets;
    const bool both_talk = back * 3 >= now.packets * 2 && now.packets * 3 >= back * 2;
    if (!both_talk || key < pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, PG_CALL_PORTS) ||
        key >= pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, PG_CLIENT_PORTS))
        return;
    if (!second->tracks[PG_KEY_CALLS].now.packets ||
        now.bytes > second->tracks[second->busiest_call].now.bytes)
        second->busiest_call = key;
    add(second, PG_KEY_CALLS, now);
}

void pg_interval_close(pg_interval *second) {
    static const uint32_t band_ends[PG_PORT_RANGES] = {PG_SYSTEM_PORTS, PG_CLIENT_PORTS, PG_PORTS};
    const uint32_t count = second->touched.count;
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t key = second->touched.list[at];
        if (!pg_key_is_port(key))
            continue;
        const pg_counter now = second->tracks[key].now;
        if (now.packets >= PG_NOTABLE_RATE)
            note(second, key, now);
        if (pg_key_side(key) == PG_SIDE_SRC)
            second->source_ports[pg_key_transport(key)]++;
        else if (now.bytes <= now.packets * PG_PROBE_BYTES)
            for (pg_port_range band = 0; band < PG_PORT_RANGES; band++)
                if (pg_key_port_number(key) < band_ends[band])
                    add(second, pg_key_scan_width(pg_key_transport(key), band),
                        (pg_counter){1, pg_counter_mean(now)});
    }
}

void pg_interval_next(pg_interval *second) {
    for (uint32_t at = 0; at < second->touched.count; at++) {
        pg_key_state *track = &second->tracks[second->touched.list[at]];
        track->last = pg_key_state_rate(track);
        track->level = track->level * keep + track->last * (1 - keep);
        track->seen = second->clock;
        track->now = (pg_counter){0};
        if (track->grade == PG_SEVERITY_NONE)
            track->streak[PG_SEVERITY_BUSY] = track->streak[PG_SEVERITY_FLOOD] = 0;
        track->grade = PG_SEVERITY_NONE;
    }
    second->touched.count = second->notable.count = 0;
    second->packets = second->dropped = second->syns = second->resets = 0;
    for (uint32_t transport = 0; transport < PG_PORT_TRANSPORTS; transport++)
        second->source_ports[transport] = 0;
    second->clock++;
}
