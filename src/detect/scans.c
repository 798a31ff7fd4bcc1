/* A probe is an attempt at a host and port that comes to nothing, and that its sender has not made lately.
 * Each adds to three runs of probes, and a run that grows long enough is a sweep or a scan. */
#include "scans.h"

#include <stdlib.h>

#include "port_list.h"
#include "portglow/packet/decode.h"
#include "portglow/packet/services.h"
#include "recent_flags.h"

enum {
    SETS = 1 << 12,
    WAYS = 4,
    FETCHED = 32, /* probes, at once */
    BURST_PROBES = 200,
    LONGEST_RUN = 1 << 24,
    LONGEST_PAUSE = 10, /* seconds, within a run */
    MOST_ACTIVE = 1024, /* runs that are reported in a second */
    /* The length of a run that counts. */
    SWEEP_PORTS = 15,
    NETWORK_HOSTS = 20,
    WEB_HOSTS = 40, /* a browser with no uplink tries so many at one provider */
    OPEN_HOSTS = 64,
    SCATTERED_HOSTS = 100,
    PEERS = 1000,
    FAILURES = 2,
    PEER_FAILURES = 20
};

typedef enum run_type { RUN_PORTS, RUN_NETWORK, RUN_SCATTERED, RUN_TYPES } run_type;

/* It has no padding. What its type does not go by is zero. */
typedef struct run_key {
    uint64_t sender[2], target[2]; /* a host; or its /16, for UDP its /24, and in IPv6 its /48 */
    uint32_t port;
    uint8_t type, version, protocol, unused;
} run_key;

typedef struct run {
    run_key key;
    uint32_t length, accepted, successes; /* that were in the sample */
    pg_counter now;                       /* in the second when it was last extended */
    uint32_t listed;                      /* when it was last put among the active */
    uint64_t unreported;                  /* probes */
    int64_t first, last;                  /* times of those */
} run;

/* What choosing among a set's runs needs, apart from them so that it takes one cache line. */
typedef struct run_head {
    uint32_t tag, seen; /* the second is on the interval's clock */
    uint64_t length;
} run_head;

struct pg_scans {
    run_head heads[SETS][WAYS];
    run runs[SETS][WAYS];
    run *active[MOST_ACTIVE];
    uint32_t active_count;
    pg_recent_flags tried;
};

/* A probe, with the hashes whose places have been fetched. */
typedef struct probe {
    const pg_flow *flow;
    uint32_t tried;
    uint64_t hashes[RUN_TYPES];
} probe;

pg_scans *pg_scans_create(void) {
    return pg_alloc(1, sizeof(pg_scans));
}

/* What it takes for a run to count. */
typedef struct run_limits {
    uint32_t length;
    uint32_t failures; /* for each success */
} run_limits;

/* Peer-to-peer programs fail to reach many peers on their usual ports, and so does a resolver or a mail
 * server with no uplink. On a one-way tap, all that they send over UDP seems to fail. */
static run_limits limits_of(const run_key *key) {
    static const uint16_t of_peers[] = {1214, 4001, 4662,  4672,  6346,  6347,  6881,  6969,
                                        8333, 9001, 16881, 18080, 22000, 27015, 30303, 51413};
    static const uint16_t of_anywhere[] = {25, 53, 80, 123, 443, 853};
    const bool udp = key->protocol == PG_IP_UDP, peers = PG_PORT_IS_AMONG(key->port, of_peers);
    const bool named =
        pg_port_rank_of(udp ? PG_TRANSPORT_UDP : PG_TRANSPORT_TCP, key->port) <= PG_RANK_SYSTEM;
    const uint32_t failures = peers ? PEER_FAILURES : udp ? 1 : named ? FAILURES : 2 * FAILURES;
    if (key->type == RUN_PORTS)
        return (run_limits){SWEEP_PORTS, 0};
    if (key->type == RUN_NETWORK && udp && PG_PORT_IS_AMONG(key->port, of_anywhere))
        return (run_limits){SCATTERED_HOSTS, failures};
    if (key->type == RUN_NETWORK)
        return (run_limits){peers || key->port == 80 || key->port == 443 ? WEB_HOSTS : NETWORK_HOSTS,
                            failures};
    const bool telling = named && !peers && !PG_PORT_IS_AMONG(key->port, of_anywhere);
    return (run_limits){telling ? SCATTERED_HOSTS : udp ? UINT32_MAX : PEERS, failures};
}

static bool counts(const run *self) {
    if (self->length < SWEEP_PORTS)
        return false;
    const run_limits limits = limits_of(&self->key);
    /* A load balancer checks its servers in the same way, and they are nearly all there. */
    const bool may_be_checks = self->key.type != RUN_PORTS && self->accepted * 10 >= self->length * 9;
    return self->length >= (may_be_checks ? PG_MAX(limits.length, OPEN_HOSTS) : limits.length) &&
           self->length >= (uint64_t)self->successes * limits.failures;
}

static run_key key_of(const pg_flow *flow, run_type type) {
    const uint64_t *const sender = flow->address[PG_SIDE_SRC], *const target = flow->address[PG_SIDE_DST];
    const uint64_t network = target[0] & UINT64_MAX << (flow->version != 4            ? 16
                                                        : flow->protocol == PG_IP_UDP ? 40
                                                                                      : 48);
    return (run_key){{sender[0], sender[1]},
                     {type == RUN_PORTS     ? target[0]
                      : type == RUN_NETWORK ? network
                                            : 0,
                      type == RUN_PORTS ? target[1] : 0},
                     type == RUN_PORTS ? 0 : flow->port[PG_SIDE_DST],
                     (uint8_t)type,
                     flow->version,
                     flow->protocol,
                     0};
}

static uint64_t hash_of(const run_key *key, uint64_t sender) {
    const uint64_t rest = key->port << 16 | (uint32_t)key->protocol << 8 | key->type;
    return pg_hash_words(sender ^ rest, ~pg_hash_address(key->target, 0));
}

/* How much a run is worth keeping: the longer, and then the later. */
static uint64_t worth_of(const run_head *head, uint32_t clock) {
    return clock - head->seen > LONGEST_PAUSE ? 0 : head->length << 32 | head->seen;
}

/* WAYS where it is not there and may not begin. */
static uint32_t find_run(pg_scans *self, const probe *each, run_type type, uint32_t clock) {
    const uint64_t hash = each->hashes[type];
    run_head *const heads = self->heads[hash % SETS];
    run *const runs = self->runs[hash % SETS];
    const run_key key = key_of(each->flow, type);
    const bool may_begin = each->flow->probe != PG_PROBE_POSSIBLE;
    uint64_t least = UINT64_MAX; /* a worth above its way */
    for (uint32_t way = 0; way < WAYS; way++) {
        const uint64_t worth = worth_of(&heads[way], clock);
        if (heads[way].tag == hash >> 32 && worth && memcmp(&runs[way].key, &key, sizeof key) == 0)
            return may_begin || counts(&runs[way]) ? way : WAYS;
        least = PG_MIN(least, worth * WAYS + way);
    }
    const uint32_t way = least % WAYS;
    if (!may_begin || (heads[way].length >= SWEEP_PORTS && heads[way].seen == clock))
        return WAYS;
    heads[way] = (run_head){(uint32_t)(hash >> 32), clock, 0};
    runs[way] = (run){.key = key};
    return way;
}

/* Returns whether the run counts. */
static bool extend(pg_scans *self, run_head *head, run *into, const pg_flow *flow, uint32_t clock) {
    if (head->seen != clock)
        into->now = (pg_counter){0};
    head->seen = clock;
    into->accepted += flow->accepted && into->length < LONGEST_RUN;
    head->length = into->length += into->length < LONGEST_RUN;
    pg_counter_add(&into->now, (pg_counter){flow->weight, pg_counter_mean(flow->counter) * flow->weight});
    into->first = into->unreported ? PG_MIN(into->first, flow->first) : flow->first;
    into->last = into->unreported ? PG_MAX(into->last, flow->last) : flow->last;
    into->unreported += flow->weight;
    if (!counts(into))
        return false;
    if (into->listed != clock && self->active_count < MOST_ACTIVE)
        self->active[self->active_count++] = into;
    into->listed = clock;
    return true;
}

static probe fetch_probe(pg_scans *self, const pg_flow *flow) {
    const uint64_t sender = pg_hash_address(flow->address[PG_SIDE_SRC], 0);
    probe fetched = {.flow = flow};
#pragma GCC unroll 3
    for (run_type type = 0; type < RUN_TYPES; type++) {
        const run_key key = key_of(flow, type);
        fetched.hashes[type] = hash_of(&key, sender);
        __builtin_prefetch(self->heads[fetched.hashes[type] % SETS], 1);
    }
    fetched.tried = (uint32_t)pg_hash_words(fetched.hashes[RUN_PORTS], fetched.hashes[RUN_SCATTERED]);
    __builtin_prefetch(pg_recent_set_of(&self->tried, fetched.tried), 1);
    return fetched;
}

static void add_probe(pg_scans *self, const probe *each, pg_interval *interval) {
    const uint32_t clock = interval->clock;
    uint16_t *const tried = pg_recent_flags_enter(&self->tried, each->tried,
                                                  (uint16_t)(clock * (PG_SECOND / PG_TICK)), PG_RECENT_TICKS);
    const bool succeeded = each->flow->probe == PG_PROBE_SUCCEEDED;
    if (*tried)
        return;
    *tried = true;
#pragma GCC unroll 3
    for (run_type type = 0; type < RUN_TYPES; type++) {
        if (succeeded && type == RUN_PORTS)
            continue;
        const uint32_t set = each->hashes[type] % SETS, way = find_run(self, each, type, clock);
        if (way < WAYS && succeeded)
            self->runs[set][way].successes++;
        else if (way < WAYS && extend(self, &self->heads[set][way], &self->runs[set][way], each->flow, clock))
            pg_interval_mark_incident(interval, pg_flow_transport(each->flow), each->flow->port);
    }
}

static void add_probes(pg_scans *self, const pg_judged_flows *flows, pg_probe which, const pg_floods *floods,
                       pg_interval *interval) {
    const pg_flow *const end = flows->list + flows->count;
    for (const pg_flow *flow = flows->list + flows->earlier_count; flow < end;) {
        probe burst[FETCHED];
        uint32_t count = 0;
        for (; flow < end && count < FETCHED; flow++)
            if (flow->probe == which && !pg_floods_include(floods, flow))
                burst[count++] = fetch_probe(self, flow);
        for (uint32_t at = 0; at < count; at++)
            add_probe(self, &burst[at], interval);
    }
}

static int compare_runs(const void *one, const void *other) {
    return memcmp(&(*(const run *const *)one)->key, &(*(const run *const *)other)->key, sizeof(run_key));
}

/* A sender's runs of each type hold the same probes, so it is reported by the type that has most. */
static run_type main_type(run *const *runs, uint32_t count) {
    uint64_t probes[RUN_TYPES] = {0};
    for (uint32_t at = 0; at < count; at++)
        probes[runs[at]->key.type] += runs[at]->length;
    return probes[RUN_SCATTERED] > 2 * PG_MAX(probes[RUN_PORTS], probes[RUN_NETWORK]) ? RUN_SCATTERED
           : probes[RUN_NETWORK] > probes[RUN_PORTS]                                  ? RUN_NETWORK
                                                                                      : RUN_PORTS;
}

static void add_run(pg_alert *alert, const run *from) {
    const pg_address target = pg_flow_address(from->key.version, from->key.target);
    if (alert->total.packets == 0) {
        alert->transport = from->key.protocol == PG_IP_TCP ? PG_TRANSPORT_TCP : PG_TRANSPORT_UDP;
        alert->has_port = from->key.type != RUN_PORTS;
        alert->side = PG_SIDE_DST;
        alert->port = from->key.port;
        alert->parties.victim = alert->has_port ? (pg_address){0} : target;
        alert->start = from->first;
    }
    alert->has_port &= alert->port == from->key.port;
    if (!pg_address_same(&alert->parties.victim, &target))
        alert->parties.victim = (pg_address){0};
    alert->start = PG_MIN(alert->start, from->first);
    alert->end = PG_MAX(alert->end, from->last);
    alert->total.packets += from->unreported;
    alert->peak = alert->rate += (float)from->now.packets;
    alert->peak_bits = alert->bits += 8 * (float)from->now.bytes;
}

static void report_sender(run *const *runs, uint32_t count, pg_findings *findings) {
    const run_type type = main_type(runs, count);
    pg_finding *const finding = pg_findings_add(findings, type == RUN_PORTS ? PG_ALERT_SWEEP : PG_ALERT_SCAN);
    if (!finding)
        return;
    const pg_address sender = pg_flow_address(runs[0]->key.version, runs[0]->key.sender);
    finding->alert.parties.culprit = sender;
    finding->subject = pg_prefix_of_host(sender);
    for (uint32_t at = 0; at < count; at++) {
        if (runs[at]->key.type == type)
            add_run(&finding->alert, runs[at]);
        runs[at]->unreported = 0;
    }
    /* A burst has its own rate. */
    pg_alert *const alert = &finding->alert;
    const int64_t span = PG_MAX(alert->end - alert->start, PG_MILLISECOND);
    if (alert->total.packets >= BURST_PROBES && span < PG_SECOND / 2) {
        alert->peak = alert->rate *= (float)PG_SECOND / (float)span;
        alert->peak_bits = alert->bits *= (float)PG_SECOND / (float)span;
    }
}

void pg_scans_find(pg_scans *scans, const pg_judged_flows *flows, const pg_floods *floods,
                   pg_interval *interval, pg_findings *findings) {
    scans->active_count = 0;
    /* Kind by kind, so that the order of the flows makes no difference. */
    add_probes(scans, flows, PG_PROBE_SUCCEEDED, floods, interval);
    add_probes(scans, flows, PG_PROBE_LIKELY, floods, interval);
    if (scans->active_count)
        add_probes(scans, flows, PG_PROBE_POSSIBLE, floods, interval);
    run **const active = scans->active;
    qsort((void *)active, scans->active_count, sizeof(run *), compare_runs);
    for (uint32_t first = 0, end = 0; first < scans->active_count; first = end) {
        while (end < scans->active_count &&
               memcmp(active[end]->key.sender, active[first]->key.sender, sizeof active[0]->key.sender) == 0)
            end++;
        report_sender(active + first, end - first, findings);
    }
}
