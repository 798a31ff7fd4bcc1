/* One pass over a query's packets, which yields the inspector's result. Packets are counted by conversation,
 * and hosts and ports are summed from those. */
#include <stdlib.h>

#include "packet_query.h"
#include "portglow/base/top.h"
#include "portglow/packet/decode.h"

enum { QUERY_CONVERSATIONS = 1 << 11, QUERY_HOSTS = 1 << 16, PORT_KEYS = PG_KEY_FRAME_LENGTHS };

/* Boyer and Moore's vote. The value has at least `lead` packets, and one that has three quarters of them all
 * leads by over half. */
typedef struct vote {
    uint64_t lead;
    uint32_t value;
} vote;

/* A packet's place on the wire. */
typedef struct link_details {
    uint64_t number; /* among the packets selected, from 1 */
    uint32_t vlan;
    uint8_t mac[PG_SIDES][6];
    bool has_mac[PG_SIDES];
} link_details;

/* Of what one end of a conversation has sent. */
typedef struct sender_details {
    int64_t first, last;
    link_details latest;
} sender_details;

typedef struct host_details {
    link_details latest;
    vote port, peer_port;
    uint64_t with_ports; /* packets */
} host_details;

typedef struct query_run {
    const pg_packet_query *query;
    const pg_rules *rules;
    uint64_t seed;
    pg_query_scan scan;
    pg_query_result *result;
    pg_conversation_table conversations, hosts[PG_SIDES];
    pg_counter *ports;
} query_run;

static void cast_votes(vote *poll, uint32_t value, uint64_t packets) {
    if (poll->value == value)
        poll->lead += packets;
    else if (poll->lead >= packets)
        poll->lead -= packets;
    else
        *poll = (vote){packets - poll->lead, value};
}

static uint32_t winner(vote poll, uint64_t packets) {
    return poll.lead > packets / 2 ? poll.value : PG_ABSENT;
}

static void add_to_host(query_run *state, const pg_conversation *conversation, uint32_t sender, pg_side side,
                        const sender_details *sent) {
    pg_conversation part = pg_conversation_host(conversation, sender, side, state->seed);
    part.first = sent->first;
    part.last = sent->last;
    pg_conversation_table *hosts = &state->hosts[side];
    host_details *host = pg_conversation_table_extra(hosts, pg_conversation_table_add(hosts, &part));
    if (sent->latest.number > host->latest.number)
        host->latest = sent->latest;
    if (pg_conversation_kind(&conversation->key) == PG_KIND_NO_PORTS)
        return;
    host->with_ports += part.sent->packets;
    cast_votes(&host->port, pg_conversation_port(&conversation->key, sender ^ side), part.sent->packets);
    cast_votes(&host->peer_port, pg_conversation_port(&conversation->key, sender ^ !side),
               part.sent->packets);
}

/* With a host selected, its own port goes on the first side, whichever way the packets went. */
static void add_to_ports(query_run *state, const pg_conversation *conversation, uint32_t sender) {
    const pg_conversation_key *key = &conversation->key;
    const pg_address *chosen = &state->query->selection.host, source = pg_conversation_address(key, sender);
    const uint32_t first = sender ^ (chosen->version && !pg_address_same(&source, chosen)),
                   kind = pg_conversation_kind(key);
    for (pg_side side = 0; kind != PG_KIND_NO_PORTS && side < PG_SIDES; side++)
        pg_counter_add(
            &state->ports[pg_key_port((pg_transport)kind, side, pg_conversation_port(key, first ^ side))],
            conversation->sent[sender]);
}

static void sum_conversations(query_run *state) {
    pg_conversation_table *table = &state->conversations;
    for (const pg_conversation *record = table->list; record != table->list + table->count; record++) {
        const sender_details *senders = pg_conversation_table_extra(table, record);
        for (uint32_t sender = 0; sender < PG_ENDS; sender++) {
            if (!record->sent[sender].packets)
                continue;
            for (pg_side side = 0; side < PG_SIDES; side++)
                if (pg_conversation_version(&record->key) != PG_MAC_VERSION ||
                    senders[sender].latest.has_mac[side])
                    add_to_host(state, record, sender, side, &senders[sender]);
            add_to_ports(state, record, sender);
        }
    }
    pg_conversation_table_clear(table);
}

/* Each direction is a conversation of its own. A cooked capture has the sender's address alone. */
static pg_conversation_packet between_macs(const uint8_t *bytes, const pg_decoded *packet) {
    pg_conversation_packet keyed = {.key.rest = pg_conversation_rest(0, 0, PG_MAC_VERSION, PG_KIND_NO_PORTS)};
    for (pg_side side = 0; side < PG_SIDES; side++)
        if (packet->mac[side] != PG_ABSENT)
            keyed.key.address[side][0] = pg_address_word(bytes + packet->mac[side], PG_MAC_BYTES);
    return keyed;
}

static void count_conversation(query_run *state, const uint8_t *bytes, pg_descriptor descriptor,
                               const pg_decoded *packet, int64_t time) {
    pg_conversation_table *table = &state->conversations;
    if (table->count == QUERY_CONVERSATIONS)
        sum_conversations(state);
    const pg_conversation_packet keyed =
        packet->addresses != PG_ABSENT ? pg_conversation_packet_of(state->rules, bytes, descriptor, packet)
                                       : between_macs(bytes, packet);
    pg_conversation *record = pg_conversation_table_enter(
        table, &keyed.key, (uint32_t)pg_conversation_hash(&keyed.key, state->seed));
    pg_conversation_count(record, &keyed, descriptor.length, time);
    sender_details *sent = (sender_details *)pg_conversation_table_extra(table, record) + keyed.sender;
    if (!sent->latest.number)
        sent->first = time;
    sent->last = time;
    sent->latest = (link_details){.number = state->result->total.packets, .vlan = packet->vlan};
    for (pg_side side = 0; side < PG_SIDES; side++) {
        sent->latest.has_mac[side] = packet->mac[side] != PG_ABSENT;
        if (sent->latest.has_mac[side])
            memcpy(sent->latest.mac[side], bytes + packet->mac[side], sizeof sent->latest.mac[side]);
    }
}

static void count(query_run *state, const uint8_t *bytes, pg_descriptor descriptor, const pg_decoded *packet,
                  int64_t time) {
    const pg_counter counter = {1, descriptor.length};
    pg_query_result *result = state->result;
    pg_counter_add(&result->total, counter);
    pg_counter_add(&result->lengths[pg_length_range_of(descriptor.length)], counter);
    result->tagged += packet->vlan != PG_ABSENT;
    if (packet->transport == PG_TRANSPORT_TCP && packet->detail != PG_ABSENT) {
        result->tcp++;
        result->syn += (packet->detail & PG_TCP_SYN) != 0;
        result->rst += (packet->detail & PG_TCP_RST) != 0;
        result->fin += (packet->detail & PG_TCP_FIN) != 0;
    }
    if (packet->addresses != PG_ABSENT || packet->mac[PG_SIDE_SRC] != PG_ABSENT)
        count_conversation(state, bytes, descriptor, packet, time);
}

static bool consume(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker, (void)error;
    query_run *state = context;
    for (uint32_t at = 0; at < batch->count; at++) {
        const pg_descriptor descriptor = batch->descriptors[at];
        const uint8_t *bytes = batch->bytes + descriptor.offset;
        const pg_decoded packet = pg_decode(bytes, descriptor, state->query->archive.tunnels);
        count(state, bytes, descriptor, &packet, batch->times[at]);
    }
    return true;
}

static void rank_talkers(const query_run *state, pg_side side) {
    const int64_t shortest = PG_MIN(pg_packet_query_duration(state->query, &state->scan), PG_SECOND);
    const pg_conversation_table *hosts = &state->hosts[side];
    pg_ranked ranked[PG_QUERY_RESULT_HOSTS];
    const uint32_t count = pg_conversation_tables_rank(
        &hosts, 1, (pg_rank_query){.unit = state->query->unit, .most = PG_QUERY_RESULT_HOSTS}, ranked);
    for (uint32_t at = 0; at < count; at++) {
        const pg_conversation *record = ranked[at].record;
        const pg_host host = pg_ranked_host(ranked[at]);
        const host_details *seen = pg_conversation_table_extra(hosts, record);
        const float seconds = (float)PG_MAX(record->last - record->first, shortest) / (float)PG_SECOND;
        pg_talker *talker = &state->result->talkers[side][at];
        *talker =
            (pg_talker){.host = host,
                        .rate = {(float)host.counter.packets / seconds, (float)host.counter.bytes / seconds},
                        .has_mac = seen->latest.has_mac[side],
                        .vlan = seen->latest.vlan,
                        .port = winner(seen->port, seen->with_ports),
                        .peer_port = winner(seen->peer_port, seen->with_ports),
                        .has_ports = seen->with_ports > 0};
        memcpy(talker->mac, seen->latest.mac[side], sizeof talker->mac);
    }
    state->result->talker_count[side] = count;
    state->result->distinct[side] = pg_conversation_tables_distinct(&hosts, 1, false);
}

static bool has_more_packets(const void *one, const void *other) {
    return ((const pg_port_use *)one)->counter.packets > ((const pg_port_use *)other)->counter.packets;
}

static bool has_more_bytes(const void *one, const void *other) {
    return ((const pg_port_use *)one)->counter.bytes > ((const pg_port_use *)other)->counter.bytes;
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
                      result->unit == PG_UNIT_BITS ? has_more_bytes : has_more_packets);
        result->distinct_ports[side]++;
    }
}

bool pg_packet_query_run(const pg_packet_query *query, const atomic_bool *abandoned, pg_query_result *result,
                         pg_error *error) {
    *result = (pg_query_result){.unit = query->unit,
                                .from = query->from,
                                .to = query->to,
                                .dropped = query->dropped,
                                .gone = query->dropped && query->from == query->to};
    query_run state = {.query = query,
                       .rules = pg_rules_or_default(query->archive.rules),
                       .seed = pg_conversation_seed(),
                       .scan.abandoned = abandoned,
                       .result = result,
                       .ports = pg_alloc(PORT_KEYS, sizeof(pg_counter))};
    pg_conversation_table_init(&state.conversations,
                               &(pg_conversation_table_desc){.capacity = QUERY_CONVERSATIONS,
                                                             .extra = sizeof(sender_details[PG_ENDS])});
    for (pg_side side = 0; side < PG_SIDES; side++)
        pg_conversation_table_init(
            &state.hosts[side],
            &(pg_conversation_table_desc){.capacity = QUERY_HOSTS, .extra = sizeof(host_details)});
    result->cut_short = !pg_packet_query_scan(
        query, &state.scan, (pg_batch_consumer){.context = &state, .consume = consume}, error);
    sum_conversations(&state);
    rank_ports(&state);
    const pg_conversation_table *const both[] = {&state.hosts[PG_SIDE_SRC], &state.hosts[PG_SIDE_DST]};
    result->peers = pg_conversation_tables_distinct(both, PG_SIDES, true);
    result->peers.count -= query->selection.host.version && result->peers.count;
    for (pg_side side = 0; side < PG_SIDES; side++) {
        rank_talkers(&state, side);
        pg_conversation_table_free(&state.hosts[side]);
    }
    pg_conversation_table_free(&state.conversations);
    free(state.ports);
    return !result->cut_short || state.scan.packets;
}
