/* One pass over a stretch, which yields the inspector's answer. */
#include <stdlib.h>

#include "heavy_hitters.h"
#include "packet_query.h"
#include "portglow/base/top.h"
#include "portglow/packet/decode.h"

enum { SURVEY_HOSTS = 1 << 16, PORT_KEYS = PG_KEY_FRAME_LENGTHS };

/* Boyer and Moore's vote. The value has at least `lead` packets, and one that has three quarters of them all
 * leads by over half. */
typedef struct vote {
    uint64_t lead;
    uint32_t value;
} vote;

typedef struct traits {
    int64_t first, last;
    vote port, peer_port;
    uint32_t vlan;
    uint8_t mac[6];
    bool seen, has_mac, has_ports;
} traits;

typedef struct survey {
    const pg_packet_query *stretch;
    pg_query_limits *limits;
    pg_query_result *answer;
    pg_heavy_hitters *hosts[PG_SIDES];
    pg_counter *ports;
    bool stopped; /* by a limit */
} survey;

static void dst_type_vote(vote *poll, uint32_t value) {
    if (!poll->lead)
        poll->value = value;
    poll->lead = poll->value == value ? poll->lead + 1 : poll->lead - 1;
}

static uint32_t winner(vote poll, uint64_t packets) {
    return poll.lead > packets / 2 ? poll.value : PG_ABSENT;
}

static void note_traits(traits *host, const uint8_t *bytes, const pg_decoded *packet, pg_side side,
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
        dst_type_vote(&host->port, packet->port[side]);
        dst_type_vote(&host->peer_port, packet->port[!side]);
    }
}

static void count(survey *state, const uint8_t *bytes, const pg_decoded *packet, uint32_t length,
                  int64_t time) {
    const pg_counter counter = {1, length};
    const pg_address *chosen = &state->stretch->selection.host;
    pg_query_result *answer = state->answer;
    pg_counter_add(&answer->total, counter);
    pg_counter_add(&answer->lengths[pg_length_range_of(length)], counter);
    answer->tagged += packet->vlan != PG_ABSENT;
    if (packet->transport == PG_TRANSPORT_TCP && packet->detail != PG_ABSENT) {
        answer->tcp++;
        answer->syn += (packet->detail & PG_TCP_SYN) != 0;
        answer->rst += (packet->detail & PG_TCP_RST) != 0;
        answer->fin += (packet->detail & PG_TCP_FIN) != 0;
    }
    bool inbound = false;
    for (pg_side side = 0; packet->addresses != PG_ABSENT && side < PG_SIDES; side++) {
        pg_address address;
        pg_address_read(&address, bytes, packet, side);
        note_traits(pg_heavy_hitters_add(state->hosts[side], &address, counter), bytes, packet, side, time);
        if (side == PG_SIDE_SRC)
            inbound = chosen->version && !pg_address_same(&address, chosen);
    }
    /* With a host selected, its own port goes on the first side, whichever way the packet went. */
    for (pg_side side = 0; packet->has_ports && side < PG_SIDES; side++)
        pg_counter_add(&state->ports[pg_key_port(packet->transport, side, packet->port[side ^ inbound])],
                       counter);
}

static bool see(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker;
    survey *state = context;
    pg_query_limits *limits = state->limits;
    for (uint32_t at = 0; at < batch->count; at++) {
        const pg_descriptor descriptor = batch->descriptors[at];
        const uint8_t *bytes = batch->bytes + descriptor.offset;
        const pg_decoded packet = pg_decode(bytes, descriptor, state->stretch->past.tunnels);
        if (pg_packet_query_holds(state->stretch, bytes, &packet, descriptor.length))
            count(state, bytes, &packet, descriptor.length, batch->times[at]);
    }
    limits->packets += batch->count;
    if (batch->count)
        limits->reached = batch->times[batch->count - 1];
    state->stopped = (limits->abandoned && atomic_load(limits->abandoned)) ||
                     (limits->most_packets && limits->packets > limits->most_packets);
    return !state->stopped || pg_fail(error, "the inspector stopped reading");
}

static void rank_talkers(const survey *state, pg_side side) {
    const pg_ranking ranking = pg_heavy_hitters_rank(state->hosts[side], PG_QUERY_RESULT_HOSTS);
    for (uint32_t at = 0; at < ranking.count; at++) {
        const pg_host *host = &ranking.list[at];
        const traits *seen = pg_heavy_hitters_extra(state->hosts[side], &host->address);
        const float seconds = (float)PG_MAX(seen->last - seen->first, PG_SECOND) / (float)PG_SECOND;
        pg_talker *talker = &state->answer->talkers[side][at];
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
    state->answer->talker_count[side] = ranking.count;
    state->answer->distinct[side] = ranking.distinct;
    free(ranking.list);
}

static bool busier(const void *one, const void *other) {
    return ((const pg_port_use *)one)->counter.packets > ((const pg_port_use *)other)->counter.packets;
}

static void rank_ports(const survey *state) {
    pg_query_result *answer = state->answer;
    for (uint32_t key = 0; key < PORT_KEYS; key++) {
        const pg_counter counter = state->ports[key];
        if (!counter.packets)
            continue;
        const pg_side side = pg_key_side(key);
        const pg_port_use use = {pg_key_transport(key), pg_key_port_number(key), counter};
        pg_top_insert(answer->ports[side], &answer->port_count[side], PG_QUERY_RESULT_PORTS, &use, sizeof use,
                      busier);
        answer->distinct_ports[side]++;
    }
}

bool pg_packet_query_run(const pg_packet_query *stretch, pg_query_limits *limits, pg_query_result *answer,
                         pg_error *error) {
    *answer = (pg_query_result){.from = stretch->from, .to = stretch->to};
    survey state = {.stretch = stretch,
                    .limits = limits,
                    .answer = answer,
                    .ports = pg_alloc(PORT_KEYS, sizeof(pg_counter))};
    for (pg_side side = 0; side < PG_SIDES; side++)
        state.hosts[side] = pg_heavy_hitters_create(SURVEY_HOSTS, sizeof(traits));
    answer->cut_short =
        !pg_packet_query_scan(stretch, (pg_batch_consumer){.context = &state, .consume = see}, error);
    rank_ports(&state);
    answer->peers = pg_heavy_hitters_distinct_in_either(state.hosts[PG_SIDE_SRC], state.hosts[PG_SIDE_DST]);
    answer->peers.count -= stretch->selection.host.version && answer->peers.count;
    for (pg_side side = 0; side < PG_SIDES; side++) {
        rank_talkers(&state, side);
        pg_heavy_hitters_destroy(state.hosts[side]);
    }
    free(state.ports);
    return !answer->cut_short || (!state.stopped && limits->packets);
}
