#include "storms.h"

#include <stdlib.h>

enum {
    BURST = 1000,       /* packets in a second */
    LASTING_RATE = 300, /* the same for one that goes on */
    LASTING_SECONDS = 3,
    STREAM_PACKETS = 10000, /* a second, that a feed of short frames stays under */
    STREAM_BYTES = 700      /* a mean frame */
};

void pg_storms_add(pg_storms *storms, const pg_tick *tick) {
    const pg_counter_update *const end = tick->delta.entries + tick->delta.count;
    for (const pg_counter_update *entry = pg_delta_first_from(tick->delta, PG_KEY_PROTO_CLASSES);
         entry != end && entry->key <= PG_LAST_KEY_PROTO_CLASSES; entry++) {
        const pg_proto_class kind = pg_key_to_proto_class(entry->key);
        if (kind.dst_type != PG_DST_TYPE_BROADCAST && kind.dst_type != PG_DST_TYPE_MULTICAST)
            continue;
        pg_group_traffic *group =
            &storms->groups[kind.dst_type == PG_DST_TYPE_BROADCAST][kind.network][kind.transport];
        /* The usual few before a storm are not its start. */
        if (group->now.packets * 20 < entry->counter.packets)
            group->now_first = tick->tick;
        group->last = tick->tick;
        pg_counter_add(&group->now, entry->counter);
    }
}

/* A UDP port at which machines look for one another, and which has half of these packets. */
static uint32_t discovery_port(const pg_interval *interval, uint64_t packets) {
    static const uint16_t ports[] = {67, 68, 137, 138, 546, 547, 1900, 3702, 5353, 5355};
    for (size_t at = 0; at < PG_COUNT(ports); at++)
        if (interval->keys[pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, ports[at])].now.packets * 2 >= packets)
            return ports[at];
    return PG_ABSENT;
}

/* A storm keeps whichever ports it has from being newly busy. */
static void mark_ports(pg_interval *interval, pg_transport transport, uint64_t packets) {
    for (uint32_t at = 0; at < interval->notable.count; at++) {
        const uint32_t key = interval->notable.list[at];
        const uint64_t at_port = interval->keys[key].now.packets;
        const uint16_t port = (uint16_t)pg_key_port_number(key);
        if (pg_key_transport(key) == transport && at_port * 2 >= packets && at_port <= packets * 2)
            pg_interval_mark_incident(interval, transport, (const uint16_t[]){port, port});
    }
}

/* Returns whether it is a storm. A burst may straddle two seconds. */
static bool end_second(pg_group_traffic *group, bool may_be_stream) {
    const uint64_t packets = group->now.packets;
    const bool lasts = packets >= LASTING_RATE;
    const bool straddles =
        group->last - group->first < PG_SECOND / PG_TICK && packets + group->before >= BURST;
    const bool goes_on = group->seconds >= LASTING_SECONDS;
    if (group->before < LASTING_RATE / 3 && !straddles)
        group->unreported = (pg_counter){0};
    if (group->unreported.packets == 0 ||
        (!group->seconds && group->now_first - group->first > PG_SECOND / PG_TICK)) {
        group->unreported = (pg_counter){0};
        group->first = group->now_first;
    }
    pg_counter_add(&group->unreported, group->now);
    group->before = packets;
    group->seconds = packets >= BURST || straddles ? LASTING_SECONDS : lasts ? group->seconds + 1 : 0;
    return !may_be_stream && (group->seconds >= LASTING_SECONDS || (goes_on && packets >= LASTING_RATE / 3));
}

static void report(pg_group_traffic *group, int64_t end, pg_alert *alert) {
    const float seconds = (float)(group->last + 1 - group->first) * PG_TICK / PG_SECOND;
    alert->start = group->first * PG_TICK;
    alert->end = (group->last + 1) * PG_TICK;
    alert->total = group->unreported;
    alert->peak = (float)alert->total.packets / seconds;
    alert->peak_bits = 8 * (float)alert->total.bytes / seconds;
    if (end - group->last <= 2) {
        alert->rate = alert->peak;
        alert->bits = alert->peak_bits;
    }
    group->unreported = (pg_counter){0};
}

static int busiest_first(const void *one, const void *other) {
    const pg_finding *const a = one, *const b = other;
    return a->alert.peak != b->alert.peak ? (a->alert.peak < b->alert.peak ? 1 : -1)
                                          : (int)a->number - (int)b->number;
}

void pg_storms_find(pg_storms *storms, int64_t end, pg_interval *interval, pg_findings *findings) {
    const uint32_t first = findings->count;
    pg_group_traffic *const all = &storms->groups[0][0][0];
    for (uint32_t number = 0; number < sizeof storms->groups / sizeof *all; number++) {
        pg_group_traffic *const group = &all[number];
        const pg_counter now = group->now;
        if (!now.packets && !group->before)
            continue;
        const pg_transport transport = number % PG_TRANSPORTS;
        const bool broadcast = number >= PG_NETWORKS * PG_TRANSPORTS;
        const uint32_t port =
            transport == PG_TRANSPORT_UDP ? discovery_port(interval, now.packets) : PG_ABSENT;
        const bool may_be_stream = !broadcast && transport == PG_TRANSPORT_UDP && port == PG_ABSENT &&
                                   (pg_counter_mean(now) >= STREAM_BYTES || now.packets < STREAM_PACKETS);
        const bool storm = end_second(group, may_be_stream) && now.packets;
        group->now = (pg_counter){0};
        pg_finding *const finding = storm ? pg_findings_add(findings, PG_ALERT_STORM) : NULL;
        if (!finding)
            continue;
        finding->number = number;
        finding->alert.dst_type = broadcast ? PG_DST_TYPE_BROADCAST : PG_DST_TYPE_MULTICAST;
        finding->alert.network = number / PG_TRANSPORTS % PG_NETWORKS;
        finding->alert.transport = transport;
        finding->alert.side = PG_SIDE_DST;
        finding->alert.has_port = port != PG_ABSENT;
        finding->alert.port = port != PG_ABSENT ? port : 0;
        report(group, end, &finding->alert);
        mark_ports(interval, transport, now.packets);
    }
    qsort(findings->list + first, findings->count - first, sizeof *findings->list, busiest_first);
}
