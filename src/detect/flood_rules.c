#include "flood_rules.h"

#include "baseline_rules.h"
#include "port_list.h"
#include "portglow/packet/services.h"

/* Packets within a second. */
enum {
    MANY_PACKETS = 1000, /* for types that ordinary traffic also has */
    VERY_MANY_PACKETS = 10000,
    BLAST_PACKETS = 20000
};

/* Mean frames, in IPv4. */
enum {
    EMPTY_BYTES = 60, /* with no room for a message */
    BARE_ACK_BYTES = 80,
    BLAST_BYTES = 200,
    AMPLIFIED_DNS_BYTES = 300, /* that ordinary answers stay under */
    VIDEO_BYTES = 900
};

enum {
    SEVERAL_SENDERS = 10,
    LASTING_SENDERS = 100,
    CROWD_OF_SENDERS = 200,
    VERY_MANY_SENDERS = 1000,
    MANY_CONVERSATIONS = 500,
    FEWEST_SEEN = 16,    /* of a sample, from which a number can be estimated */
    MOST_FRAGMENTS = 50, /* after each first one */
    PORT_DNS = 53,
    PORT_QUIC = 443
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

static bool has_frames_within(const pg_flow_tally *tally, uint64_t bytes) {
    return tally->example && pg_counter_mean(tally->total) <= bytes + (tally->example->version == 6 ? 20 : 0);
}

/* What ordinary traffic at a UDP port is like where no answers are seen. */
typedef enum port_use {
    USE_UNKNOWN,
    USE_NONE,     /* nothing runs over UDP there */
    USE_REQUESTS, /* a new conversation for each packet, from many clients */
    USE_QUIC,
    USE_ONE_WAY /* tunnels, whose other direction has other ports, and collectors, which never answer */
} port_use;

static bool is_unused(uint32_t port) {
    return port < PG_SYSTEM_PORTS && pg_port_rank_of(PG_TRANSPORT_UDP, port) == PG_RANK_SYSTEM;
}

static port_use use_of(const pg_flow_tally *tally) {
    static const uint16_t of_tcp[] = {22, 80}, requests[] = {PORT_DNS, 123};
    static const uint16_t tunnels[] = {1194, 2152, 3478, 4500, 4789,  4790,
                                       4791, 6081, 8472, 8801, 41641, 51820};
    static const uint16_t collectors[] = {162, 514, 2055, 4739, 6343, 8125, 9995, 9996, 12201, 25826};
    const uint32_t from = port_of(tally, PG_SIDE_SRC), to = port_of(tally, PG_SIDE_DST);
    const bool may_be_video = tally->conversations == 1 && !has_frames_within(tally, VIDEO_BYTES);
    if (PG_PORT_IS_AMONG(to, of_tcp) ||
        (!may_be_video && ((is_unused(from) && to >= PG_CLIENT_PORTS) || is_unused(to))))
        return USE_NONE;
    if (PG_PORT_IS_AMONG(from, tunnels) || PG_PORT_IS_AMONG(to, tunnels) || PG_PORT_IS_AMONG(to, collectors))
        return USE_ONE_WAY;
    return PG_PORT_IS_AMONG(to, requests)         ? USE_REQUESTS
           : from == PORT_QUIC || to == PORT_QUIC ? USE_QUIC
                                                  : USE_UNKNOWN;
}

/* Calls, cameras and games keep their conversations, and most floods take a new one for nearly each packet.
 */
static bool has_fleeting_conversations(const pg_flood_question *question, const pg_flow_tally *tally,
                                       uint64_t packets) {
    const uint64_t least = packets > 2 * tally->total.packets ? MANY_CONVERSATIONS / 4 : MANY_CONVERSATIONS;
    return has_conversations(question, tally, least) &&
           (tally->total.packets < 2 * tally->conversations || tally->conversations >= VERY_MANY_PACKETS);
}

static bool is_one_each(const pg_flow_tally *tally) {
    return tally->senders * 4 >= tally->total.packets * 3;
}

/* Several senders at one port, which is not the one that they send to. */
static bool is_reflected(const pg_flow_tally *tally) {
    return port_of(tally, PG_SIDE_SRC) != PG_ABSENT &&
           port_of(tally, PG_SIDE_SRC) != port_of(tally, PG_SIDE_DST) && tally->senders >= SEVERAL_SENDERS;
}

/* Steady senders, that are too many or too fast for a lab's streams. */
static bool are_too_many_streams(const pg_flood_question *question, const pg_flow_tally *tally,
                                 uint64_t packets) {
    const bool at_one_port = port_of(tally, PG_SIDE_DST) != PG_ABSENT,
               blast = reaches(question, packets, BLAST_PACKETS);
    return has_senders(question, tally, CROWD_OF_SENDERS) ||
           (blast && has_frames_within(tally, BLAST_BYTES)) ||
           (at_one_port && has_senders(question, tally, PG_MANY_SENDERS) &&
            reaches(question, packets, VERY_MANY_PACKETS)) ||
           (at_one_port && has_senders(question, tally, SEVERAL_SENDERS) && blast &&
            is_surge(question, tally));
}

/* As when a server has died. A flood that was there from the start has had its first second learned. */
static bool are_usual_requests(const pg_flood_question *question, const pg_flow_tally *tally) {
    return question->leniency == 1 &&
           pg_rules_is_usual(question->interval,
                             pg_key_port(PG_TRANSPORT_UDP, PG_SIDE_DST, port_of(tally, PG_SIDE_DST)));
}

/* `packets` includes their fragments. */
static bool is_udp_flood(const pg_flood_question *question, const pg_flow_tally *tally, uint64_t packets) {
    if (has_senders(question, tally, PG_FEWEST_FLOOD_PACKETS) && is_reflected(tally) && is_one_each(tally))
        return true;
    if (!reaches(question, packets, MANY_PACKETS))
        return false;
    const bool crowd = has_senders(question, tally, VERY_MANY_SENDERS),
               empty = has_frames_within(tally, EMPTY_BYTES);
    const bool fleeting = has_fleeting_conversations(question, tally, packets);
    const bool very_many = reaches(question, packets, VERY_MANY_PACKETS);
    switch (use_of(tally)) {
    case USE_NONE:
        return true;
    case USE_REQUESTS:
        return empty || ((crowd || (fleeting && (very_many || is_surge(question, tally)))) &&
                         !are_usual_requests(question, tally));
    case USE_QUIC:
        return empty || crowd || fleeting;
    case USE_ONE_WAY:
        return crowd;
    default:
        return empty || fleeting || are_too_many_streams(question, tally, packets);
    }
}

/* Fewer packets are a flood if they go on, and come from many or are one sender's SYNs at one port. */
static bool is_lasting(const pg_flood_question *question, const pg_flow_tally *tally, pg_flow_choice choice) {
    const pg_flow_choice before = {choice.types, false, choice.start - PG_SECOND / PG_TICK, choice.start};
    const bool from_one = choice.types == 1u << PG_FLOW_SYN && pg_majority_stands(&tally->sender) &&
                          port_of(tally, PG_SIDE_DST) != PG_ABSENT;
    return (from_one ||
            (has_senders(question, tally, LASTING_SENDERS) && tally->total.packets < 2 * tally->senders)) &&
           pg_flow_packets_of(question->group, choice) >= PG_LASTING_FLOOD_PACKETS &&
           pg_flow_packets_of(question->group, before) >= PG_LASTING_FLOOD_PACKETS;
}

/* A resolver on a one-way tap gets short answers too, and asks the same servers again and again. */
static bool is_reflection(const pg_flood_question *question, const pg_flow_tally *tally, uint64_t packets) {
    const uint32_t types =
        1u << PG_FLOW_AMPLIFIED | (packets > tally->total.packets ? 1u << PG_FLOW_FRAGMENTS : 0);
    return (reaches(question, packets, PG_FEWEST_FLOOD_PACKETS) ||
            is_lasting(question, tally, choose(question, types, false))) &&
           (port_of(tally, PG_SIDE_SRC) != PORT_DNS || !has_frames_within(tally, AMPLIFIED_DNS_BYTES) ||
            is_surge(question, tally) || reaches(question, packets, VERY_MANY_PACKETS) ||
            (has_senders(question, tally, VERY_MANY_SENDERS) && is_one_each(tally)));
}

static pg_vector udp_vector(const pg_flow_tally *tally, uint64_t fragments) {
    if (is_reflected(tally))
        return PG_VECTOR_REFLECTION;
    return fragments >= tally->total.packets ? PG_VECTOR_FRAGMENTS : PG_VECTOR_UDP;
}

/* Requests that get their answers are a flood only from very many senders, and far above normal. */
static pg_flood_part judge_requests(const pg_flood_question *question, const pg_flow_tally *answered) {
    const bool flood = has_senders(question, answered, VERY_MANY_SENDERS) &&
                       pg_majority_stands(&answered->from_server) && !answered->from_server.value[1] &&
                       use_of(answered) != USE_ONE_WAY && use_of(answered) != USE_QUIC &&
                       is_surge(question, answered);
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

/* Where far more are answered, the rest are requests that were lost, or replies to those from before the
 * start. */
static pg_flood_part judge_udp(const pg_flood_question *question, pg_flow_type type) {
    const pg_flow_tally tally = pg_flow_tally_of(question->group, choose(question, 1u << type, false)),
                        answered = pg_flow_tally_of(question->group, choose(question, 1u << type, true));
    if (tally.flows * 4 < answered.flows && (type == PG_FLOW_UDP || question->flows->first))
        return type == PG_FLOW_UDP ? judge_requests(question, &answered) : (pg_flood_part){0};
    uint64_t fragments = fragments_in(question);
    if (fragments > tally.total.packets * MOST_FRAGMENTS || tally.total.packets * 4 < answered.total.packets)
        fragments = 0;
    const uint64_t packets = tally.total.packets + fragments;
    const bool flood = (type == PG_FLOW_UDP ? is_udp_flood : is_reflection)(question, &tally, packets);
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
             (!question->flows->sampled || has_senders(question, tally, PG_MANY_SENDERS))));
}

/* A one-way tap shows fewer conversations, with data or several packets each, and mostly with their
 * handshakes. */
static bool are_spoofed_acks(const pg_flood_question *question, const pg_flow_tally *tally) {
    const bool lone = tally->total.packets * 2 < tally->flows * 3 && has_frames_within(tally, BARE_ACK_BYTES);
    return has_conversations(question, tally, lone ? MANY_PACKETS : VERY_MANY_PACKETS) &&
           tally->total.packets >
               3 * pg_flow_packets_of(question->group, choose(question, 1u << PG_FLOW_STRAY_ACK, true));
}

/* A server that resets its clients, or refuses a scanner whose probes the tap lacks. */
static bool is_from_one_server(const pg_flow_tally *tally) {
    return pg_majority_stands(&tally->sender) && pg_majority_stands(&tally->from_server) &&
           tally->from_server.value[1] && port_of(tally, PG_SIDE_SRC) != PG_ABSENT;
}

/* At the input's end, a busy server's last handshakes are still under way. */
static pg_flow_choice leave_out_unsure(const pg_flood_question *question, pg_flow_choice choice) {
    const pg_flow_choice completed = {choice.types, true, INT64_MIN, INT64_MAX};
    if (question->flows->unsure < choice.end &&
        pg_flow_packets_of(question->group, completed) * 10 >= pg_flow_packets_of(question->group, choice))
        choice.end = question->flows->unsure;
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
    const bool handshakes = type == PG_FLOW_SYN || type == PG_FLOW_SYN_ACK;
    if (handshakes)
        choice = leave_out_unsure(question, choice);
    const uint64_t packets = pg_flow_packets_of(question->group, choice);
    const bool enough = reaches(question, packets, types[type].packets);
    if (!enough && !(handshakes && packets >= PG_LASTING_FLOOD_PACKETS))
        return (pg_flood_part){0};
    const pg_flow_tally tally = pg_flow_tally_of(question->group, choice);
    const bool flood = (enough || is_lasting(question, &tally, choice)) &&
                       tally.seen_flows >= PG_MIN(tally.flows, FEWEST_SEEN) &&
                       (type != PG_FLOW_BARE_TCP || !is_from_one_server(&tally)) &&
                       (type != PG_FLOW_STRAY_ACK || are_spoofed_acks(question, &tally)) &&
                       (type != PG_FLOW_FRAGMENTS || are_orphans(question, &tally)) &&
                       (type != PG_FLOW_OTHER || has_senders(question, &tally, CROWD_OF_SENDERS));
    return flood ? (pg_flood_part){choice, types[type].vector} : (pg_flood_part){0};
}
