#include "flood_rules.h"

#include "rules.h"

enum {
    /* Packets within a second, for types that ordinary traffic also has. */
    MANY_PACKETS = 1000,
    EXTREME_PACKETS = 5000,
    VERY_MANY_PACKETS = 10000,
    EMPTY_BYTES = 62, /* a frame with no room for a message */
    SEVERAL_SENDERS = 10,
    VERY_MANY_SENDERS = 1000,
    MANY_CONVERSATIONS = 500,
    FEWEST_SEEN = 16,          /* of a sample, from which a number can be estimated */
    AMPLIFIED_DNS_BYTES = 300, /* a mean frame that ordinary answers stay under */
    SMALL_BYTES = 400,         /* and one that a stream stays above */
    MOST_FRAGMENTS = 50,       /* after each first one */
    PORT_DNS = 53
};

static pg_flow_choice choose(const pg_flood_question *question, uint32_t types, bool answered) {
    return (pg_flow_choice){types, answered, question->start, question->end};
}

static bool reaches(const pg_flood_question *question, uint64_t value, uint64_t limit) {
    return value * question->leniency >= limit;
}

static bool has_senders(const pg_flood_question *question, const pg_flow_tally *tally, uint64_t senders) {
    return reaches(question, tally->senders, senders) &&
           tally->seen_senders >= PG_MIN(senders / 4, FEWEST_SEEN);
}

static bool has_conversations(const pg_flood_question *question, const pg_flow_tally *tally, uint64_t count) {
    return reaches(question, tally->conversations, count) && tally->seen_conversations >= 2 * FEWEST_SEEN;
}

static uint32_t port_of(const pg_flow_tally *tally, pg_side side) {
    return pg_majority_stands(&tally->port[side]) ? (uint32_t)tally->port[side].value[1] : PG_ABSENT;
}

/* Whether a UDP port of theirs, or else all of UDP, is far above its normal rate. */
static bool is_surge(const pg_flood_question *question, const pg_flow_tally *tally) {
    const pg_side side = port_of(tally, PG_SIDE_DST) != PG_ABSENT ? PG_SIDE_DST : PG_SIDE_SRC;
    return pg_rules_is_surge(question->interval,
                             port_of(tally, side) != PG_ABSENT
                                 ? pg_key_port(PG_TRANSPORT_UDP, side, port_of(tally, side))
                                 : PG_KEY_TRANSPORT_SUMS + PG_TRANSPORT_UDP);
}

/* QUIC and tunnels, whose other direction a tap may lack or which has other ports; and collectors, which
 * never answer. */
static bool is_often_one_way(const pg_flow_tally *tally) {
    static const uint16_t both_sides[] = {443,  1194, 2152, 3478, 4500,  4789, 4790,
                                          4791, 6081, 8472, 8801, 41641, 51820};
    static const uint16_t collectors[] = {162, 514, 2055, 4739, 6343, 8125, 9995, 9996, 12201};
    bool found = false;
    for (size_t at = 0; at < PG_COUNT(both_sides); at++)
        found |=
            both_sides[at] == port_of(tally, PG_SIDE_SRC) || both_sides[at] == port_of(tally, PG_SIDE_DST);
    for (size_t at = 0; at < PG_COUNT(collectors); at++)
        found |= collectors[at] == port_of(tally, PG_SIDE_DST);
    return found;
}

/* `packets` includes their fragments. */
static bool is_udp_flood(const pg_flood_question *question, const pg_flow_tally *tally, uint64_t packets) {
    if (!reaches(question, packets, MANY_PACKETS))
        return false;
    if (pg_counter_mean(tally->total) <= EMPTY_BYTES)
        return true;
    if (is_often_one_way(tally))
        return has_senders(question, tally, VERY_MANY_SENDERS);
    const bool surge = is_surge(question, tally),
               extreme = surge || reaches(question, packets, EXTREME_PACKETS);
    const uint64_t conversations =
        packets > 2 * tally->total.packets ? MANY_CONVERSATIONS / 4 : MANY_CONVERSATIONS;
    if (port_of(tally, PG_SIDE_DST) == PORT_DNS && !surge && !reaches(question, packets, VERY_MANY_PACKETS))
        return has_senders(question, tally, VERY_MANY_SENDERS);
    return has_senders(question, tally, surge ? SEVERAL_SENDERS : PG_MANY_SENDERS) ||
           has_conversations(question, tally, conversations) ||
           (extreme && pg_counter_mean(tally->total) < SMALL_BYTES);
}

static pg_vector udp_vector(const pg_flow_tally *tally, uint64_t fragments) {
    if (port_of(tally, PG_SIDE_SRC) != PG_ABSENT &&
        port_of(tally, PG_SIDE_SRC) != port_of(tally, PG_SIDE_DST) && tally->senders >= SEVERAL_SENDERS)
        return PG_VECTOR_REFLECTION;
    return fragments >= tally->total.packets ? PG_VECTOR_FRAGMENTS : PG_VECTOR_UDP;
}

/* Requests that get their answers are a flood only from very many senders, and far above normal. */
static pg_flood_part judge_requests(const pg_flood_question *question, const pg_flow_tally *answered) {
    const bool flood = has_senders(question, answered, VERY_MANY_SENDERS) &&
                       pg_majority_stands(&answered->from_server) && !answered->from_server.value[1] &&
                       !is_often_one_way(answered) && is_surge(question, answered);
    return (pg_flood_part){choose(question, flood ? 1u << PG_FLOW_UDP : 0, true), PG_VECTOR_UDP};
}

/* A header that the capture cut short has no ports either. */
static bool had_fragments(const pg_flood_question *question) {
    return question->interval->fragments[0] || question->interval->fragments[1];
}

static uint64_t fragments_in(const pg_flood_question *question) {
    return had_fragments(question)
               ? pg_flow_packets_of(question->group, choose(question, 1u << PG_FLOW_FRAGMENTS, false))
               : 0;
}

/* Where far more are answered, the rest are those that the capture's start or end cut in two. */
static pg_flood_part judge_udp(const pg_flood_question *question, pg_flow_type type) {
    const pg_flow_tally tally = pg_flow_tally_of(question->group, choose(question, 1u << type, false)),
                        answered = pg_flow_tally_of(question->group, choose(question, 1u << type, true));
    if (tally.flows * 4 < answered.flows)
        return type == PG_FLOW_UDP ? judge_requests(question, &answered) : (pg_flood_part){0};
    uint64_t fragments = fragments_in(question);
    if (fragments > tally.total.packets * MOST_FRAGMENTS || tally.total.packets * 4 < answered.total.packets)
        fragments = 0;
    const uint64_t packets = tally.total.packets + fragments;
    const bool ordinary_dns = port_of(&tally, PG_SIDE_SRC) == PORT_DNS &&
                              pg_counter_mean(tally.total) < AMPLIFIED_DNS_BYTES &&
                              !is_surge(question, &tally) && !reaches(question, packets, VERY_MANY_PACKETS);
    const bool flood = type == PG_FLOW_UDP
                           ? is_udp_flood(question, &tally, packets)
                           : reaches(question, packets, PG_FEWEST_FLOOD_PACKETS) && !ordinary_dns;
    if (!flood || tally.seen_flows < PG_MIN(tally.flows, FEWEST_SEEN))
        return (pg_flood_part){0};
    return (pg_flood_part){choose(question, 1u << type | (fragments ? 1u << PG_FLOW_FRAGMENTS : 0), false),
                           type == PG_FLOW_UDP ? udp_vector(&tally, fragments) : PG_VECTOR_REFLECTION};
}

/* Later fragments that no first ones account for. A sample may lack one sender's first ones. */
static bool are_orphans(const pg_flood_question *question, const pg_flow_tally *tally) {
    const uint32_t udp = 1u << PG_FLOW_UDP | 1u << PG_FLOW_AMPLIFIED;
    const uint64_t firsts = pg_flow_packets_of(question->group, choose(question, udp, false)) +
                            pg_flow_packets_of(question->group, choose(question, udp, true));
    return had_fragments(question) &&
           (has_senders(question, tally, VERY_MANY_SENDERS) ||
            (tally->total.packets > firsts * MOST_FRAGMENTS &&
             (!question->sampled || has_senders(question, tally, PG_MANY_SENDERS))));
}

/* A one-way tap shows fewer conversations, with more packets each, and mostly with their handshakes. */
static bool are_spoofed_acks(const pg_flood_question *question, const pg_flow_tally *tally) {
    return has_conversations(question, tally, MANY_PACKETS) &&
           (tally->total.packets * 2 < tally->flows * 3 || tally->conversations >= VERY_MANY_PACKETS) &&
           tally->total.packets >
               3 * pg_flow_packets_of(question->group, choose(question, 1u << PG_FLOW_STRAY_ACK, true));
}

/* At the input's end, a busy server's last handshakes are still under way. */
static pg_flow_choice leave_out_unsure(const pg_flood_question *question, pg_flow_choice choice) {
    const pg_flow_choice completed = {choice.types, true, INT64_MIN, INT64_MAX};
    if (question->unsure < choice.end &&
        pg_flow_packets_of(question->group, completed) * 10 >= pg_flow_packets_of(question->group, choice))
        choice.end = question->unsure;
    return choice;
}

pg_flood_part pg_flood_part_of(const pg_flood_question *question, pg_flow_type type) {
    static const struct {
        pg_vector vector;
        uint32_t packets;
    } types[PG_FLOW_TYPES] = {[PG_FLOW_SYN] = {PG_VECTOR_SYN, PG_FEWEST_FLOOD_PACKETS},
                              [PG_FLOW_SYN_ACK] = {PG_VECTOR_SYN_ACK, PG_FEWEST_FLOOD_PACKETS},
                              [PG_FLOW_BARE_TCP] = {PG_VECTOR_TCP, MANY_PACKETS},
                              [PG_FLOW_STRAY_ACK] = {PG_VECTOR_TCP, MANY_PACKETS},
                              [PG_FLOW_FRAGMENTS] = {PG_VECTOR_FRAGMENTS, PG_FEWEST_FLOOD_PACKETS},
                              [PG_FLOW_ICMP] = {PG_VECTOR_ICMP, MANY_PACKETS},
                              [PG_FLOW_OTHER] = {PG_VECTOR_NONE, MANY_PACKETS}};
    if (type == PG_FLOW_UDP || type == PG_FLOW_AMPLIFIED)
        return judge_udp(question, type);
    pg_flow_choice choice = choose(question, 1u << type, false);
    if (type == PG_FLOW_SYN || type == PG_FLOW_SYN_ACK)
        choice = leave_out_unsure(question, choice);
    if (!reaches(question, pg_flow_packets_of(question->group, choice), types[type].packets))
        return (pg_flood_part){0};
    const pg_flow_tally tally = pg_flow_tally_of(question->group, choice);
    const bool flood = tally.seen_flows >= PG_MIN(tally.flows, FEWEST_SEEN) &&
                       (type != PG_FLOW_STRAY_ACK || are_spoofed_acks(question, &tally)) &&
                       (type != PG_FLOW_FRAGMENTS || are_orphans(question, &tally)) &&
                       (type != PG_FLOW_OTHER || has_senders(question, &tally, PG_MANY_SENDERS));
    return flood ? (pg_flood_part){choice, types[type].vector} : (pg_flood_part){0};
}
