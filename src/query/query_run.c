/* One pass over a query's packets, which yields the inspector's result. */
#include <stdlib.h>

#include "heavy_hitters.h"
#include "packet_query.h"
#include "portglow/base/top.h"
#include "portglow/packet/decode.h"
#include "portglow/store/coverage.h"

enum { QUERY_HOSTS = 1 << 16, PORT_KEYS = PG_KEY_FRAME_LENGTHS };

/* Boyer and Moore's vote. The value has at least `lead` packets, and one that has three quarters of them all
 * leads by over half. */
typedef struct vote {
    uint64_t lead;
    uint32_t value;
} vote;

typedef struct host_details {
    int64_t first, last;
    vote port, peer_port;
    uint32_t vlan;
    uint8_t mac[6];
    bool seen, has_mac, has_ports;
} host_details;

typedef struct query_run {
    const pg_packet_query *query;
    pg_query_limits *limits;
    pg_query_result *result;
    pg_heavy_hitters *hosts[PG_SIDES];
    pg_counter *ports;
    bool stopped; /* by a limit */
} query_run;

static void cast_vote(vote *poll, uint32_t value) {
    if (!poll->lead)
        poll->value = value;
    poll->lead = poll->value == value ? poll->lead + 1 : poll->lead - 1;
}

static uint32_t winner(vote poll, uint64_t packets) {
    return poll.lead > packets / 2 ? poll.value : PG_ABSENT;
}

static void update_details(host_details *host, const uint8_t *bytes, const pg_decoded *packet, pg_side side,
                           int64_t time) {
    if (!host->seen)
        host->first = time;
    host->seen = true;
    host->last = time;
    host->vlan = packet->vlan;
    host->has_mac = packet->mac[side] != PG_ABSENT;
    if (host->has_mac)
        memcpy(host->mac, bytes + packet->mac[side], sizeof host->mac);
    if (packet->has_ports) {
        host->has_ports = true;
        cast_vote(&host->port, packet->port[side]);
        cast_vote(&host->peer_port, packet->port[!side]);
    }
}

static void count(query_run *state, const uint8_t *bytes, const pg_decoded *packet, uint32_t length,
                  int64_t time) {
    const pg_counter counter = {1, length};
    const pg_address *chosen = &state->query->selection.host;
    pg_query_result *result = state->result;
    pg_counter_add(&result->total, counter);
    pg_counter_add(&result->lengths[pg_length_range_of(length)], counter);
    result->tagged += packet->vlan != PG_ABSENT;
    if (packet->transport == PG_TRANSPORT_TCP && packet->detail != PG_ABSENT) {
        result->tcp++;
        result->syn += (packet->detail & PG_TCP_SYN) != 0;
        result->rst += (packet->detail & PG_TCP_RST) != 0;
        result->fin += (packet->detail & PG_TCP_FIN) != 0;
    }
    bool inbound = false;
    for (pg_side side = 0; packet->addresses != PG_ABSENT && side < PG_SIDES; side++) {
        pg_address address;
        pg_address_read(&address, bytes, packet, side);
        update_details(pg_heavy_hitters_add(state->hosts[side], &address, counter), bytes, packet, side,
                       time);
        if (side == PG_SIDE_SRC)
            inbound = chosen->version && !pg_address_same(&address, chosen);
    }
    /* With a host selected, its own port goes on the first side, whichever way the packet went. */
    for (pg_side side = 0; packet->has_ports && side < PG_SIDES; side++)
        pg_counter_add(&state->ports[pg_key_port(packet->transport, side, packet->port[side ^ inbound])],
                       counter);
}

static bool consume(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker;
    query_run *state = context;
    pg_query_limits *limits = state->limits;
    for (uint32_t at = 0; at < batch->count; at++) {
        const pg_descriptor descriptor = batch->descriptors[at];
        const uint8_t *bytes = batch->bytes + descriptor.offset;
        const pg_decoded packet = pg_packet_query_decode(state->query, bytes, descriptor);
        if (pg_packet_query_holds(state->query, bytes, &packet, descriptor.length))
            count(state, bytes, &packet, descriptor.length, batch->times[at]);
    }
    limits->packets += batch->count;
    if (batch->count)
        limits->reached = batch->times[batch->count - 1];
    state->stopped = (limits->abandoned && atomic_load(limits->abandoned)) ||
                     (limits->most_packets && limits->packets > limits->most_packets);
    return !state->stopped || pg_fail(error, "the inspector stopped reading");
}

/* Of the span, as far as the input goes. */
static int64_t duration_of(const query_run *state) {
    const pg_packet_query *query = state->query;
    const int64_t end =
        query->range ? query->to
                     : PG_MAX(query->pass_start + pg_recording_playhead(query->archive.recording).length,
                              state->limits->reached);
    return pg_rate_duration(state->limits->packets, PG_MIN(end, query->to) - query->from);
}

static void rank_talkers(const query_run *state, pg_side side) {
    const int64_t shortest = PG_MIN(duration_of(state), PG_SECOND);
    const pg_ranking ranking = pg_heavy_hitters_rank(state->hosts[side], PG_QUERY_RESULT_HOSTS);
    for (uint32_t at = 0; at < ranking.count; at++) {
        const pg_host *host = &ranking.list[at];
        const host_details *seen = pg_heavy_hitters_extra(state->hosts[side], &host->address);
        const float seconds = (float)PG_MAX(seen->last - seen->first, shortest) / (float)PG_SECOND;
        pg_talker *talker = &state->result->talkers[side][at];
        *talker = (pg_talker){
            .host = *host,
            .rate = {(float)host->counter.packets / seconds, (float)host->counter.bytes / seconds},
            .has_mac = seen->has_mac,
            .vlan = seen->vlan,
            .port = winner(seen->port, host->counter.packets),
            .peer_port = winner(seen->peer_port, host->counter.packets),
            .has_ports = seen->has_ports};
        memcpy(talker->mac, seen->mac, sizeof talker->mac);
    }
    state->result->talker_count[side] = ranking.count;
    state->result->distinct[side] = ranking.distinct;
    free(ranking.list);
}

static bool busier(const void *one, const void *other) {
    return ((const pg_port_use *)one)->counter.packets > ((const pg_port_use *)other)->counter.packets;
}

static void rank_ports(const query_run *state) {
    pg_query_result *result = state->result;
    for (uint32_t key = 0; key < PORT_KEYS; key++) {
        const pg_counter counter = state->ports[key];
        if (!counter.packets)
            continue;
        const pg_side side = pg_key_side(key);
        const pg_port_use use = {pg_key_transport(key), pg_key_port_number(key), counter};
        pg_top_insert(result->ports[side], &result->port_count[side], PG_QUERY_RESULT_PORTS, &use, sizeof use,
                      busier);
        result->distinct_ports[side]++;
    }
}

bool pg_packet_query_run(const pg_packet_query *query, pg_query_limits *limits, pg_query_result *result,
                         pg_error *error) {
    *result = (pg_query_result){.from = query->from,
                                .to = query->to,
                                .dropped = query->dropped,
                                .gone = query->dropped && query->from == query->to};
    query_run state = {
        .query = query, .limits = limits, .result = result, .ports = pg_alloc(PORT_KEYS, sizeof(pg_counter))};
    for (pg_side side = 0; side < PG_SIDES; side++)
        state.hosts[side] = pg_heavy_hitters_create(QUERY_HOSTS, sizeof(host_details));
    result->cut_short =
        !pg_packet_query_scan(query, (pg_batch_consumer){.context = &state, .consume = consume}, error);
    rank_ports(&state);
    result->peers = pg_heavy_hitters_distinct_in_either(state.hosts[PG_SIDE_SRC], state.hosts[PG_SIDE_DST]);
    result->peers.count -= query->selection.host.version && result->peers.count;
    for (pg_side side = 0; side < PG_SIDES; side++) {
        rank_talkers(&state, side);
        pg_heavy_hitters_destroy(state.hosts[side]);
    }
    free(state.ports);
    return !result->cut_short || (!state.stopped && limits->packets);
}
