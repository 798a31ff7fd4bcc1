/* Three things tell a flow's segment size. Its SYNs announce it. Most senders advance the IPv4 identifier by
 * one a segment, which bounds it. And many merged frames hold a whole number of full segments. */
#include "segment_estimate.h"

enum {
    UDP_HEADER = 8,
    TCP_HEADER = 20,
    ETHERNET_MTU = 1500,
    SMALLEST_MSS = 48,        /* that Linux honours, and more than any options */
    SMALLEST_DATAGRAM = 1200, /* what QUIC requires of a path */
    MOST_CONFLICTS = 3,
    WRITE_UNIT = 512 /* lengths that share this factor have it from the program's buffers */
};

typedef struct range {
    uint32_t least, most;
} range;

static uint32_t inner_ip(const pg_merged_frame *frame) {
    return frame->ip[frame->ip[1] != PG_ABSENT];
}

static bool is_ipv4(const pg_merged_frame *frame) {
    return frame->headers[inner_ip(frame)] >> 4 == 4;
}

static uint32_t end_of(const pg_merged_frame *frame, uint32_t side) {
    const uint32_t size = is_ipv4(frame) ? 4 : 16;
    const uint8_t *address = frame->headers + inner_ip(frame) + (size == 4 ? 12 : 8) + side * size;
    uint32_t hash = pg_get_be16(frame->headers + frame->transport + 2 * side);
    for (uint32_t at = 0; at < size; at += 2)
        hash = hash * 16777619 + pg_get_be16(address + at);
    return hash;
}

static uint32_t flow_of(uint32_t from, uint32_t to, bool udp) {
    uint64_t ends = ((uint64_t)from << 32 | to) + udp;
    return (uint32_t)pg_random(&ends);
}

static uint32_t mss_option(const pg_merged_frame *frame) {
    enum { END, NOTHING, MSS };
    const uint8_t *option = frame->headers + frame->transport + TCP_HEADER;
    for (const uint8_t *end = frame->headers + frame->header_length; option + 4 <= end && *option != END;
         option += *option == NOTHING ? 1 : PG_MAX(option[1], 2))
        if (*option == MSS)
            return pg_get_be16(option + 2);
    return 0;
}

/* What that flow's SYN leaves for this frame's payload, or 0. */
static uint32_t announced_size(const pg_segment_estimates *estimates, uint32_t flow,
                               const pg_merged_frame *frame) {
    const struct pg_announced_mss *syn = &estimates->announced[flow % PG_ESTIMATED_FLOWS];
    const uint32_t options = frame->header_length - frame->transport - TCP_HEADER;
    return !frame->udp && syn->flow == flow && syn->mss >= SMALLEST_MSS ? syn->mss - options : 0;
}

/* The identifier tells how many segments the frame before this one had. It may also have been advanced by
 * other packets, so a lower bound is surer than an upper one. */
static void narrow_bounds(pg_flow_estimate *known, uint32_t count, uint32_t ceiling) {
    const uint32_t least = (known->payload + count - 1) / count;
    const uint32_t most = count > 1 && known->was_merged ? (known->payload - 1) / (count - 1) : UINT32_MAX;
    if (least > ceiling || most < PG_SMALLEST_SEGMENT)
        return;
    const bool conflict = most < known->least;
    if (conflict && ++known->conflicts < MOST_CONFLICTS)
        return;
    known->conflicts = 0;
    known->least = conflict ? least : PG_MAX(known->least, least);
    if (known->most < known->least)
        known->most = 0;
    if (most != UINT32_MAX)
        known->most = known->most ? PG_MIN(known->most, most) : most;
}

static void follow_identifiers(pg_flow_estimate *known, const pg_merged_frame *frame) {
    const uint8_t *tcp = frame->headers + frame->transport;
    const uint32_t identifier = pg_get_be16(frame->headers + inner_ip(frame) + 4);
    const uint32_t count = (identifier - known->identifier) & 0xffff;
    const uint32_t acknowledgment = pg_get_be16(tcp + 8) << 16 | pg_get_be16(tcp + 10);
    if (count && known->payload && frame->sequence == known->sequence + known->payload &&
        acknowledgment == known->acknowledgment)
        narrow_bounds(known, count, frame->segment_size);
    known->identifier = identifier;
    known->acknowledgment = acknowledgment;
    known->sequence = frame->sequence;
    known->payload = frame->payload_length;
}

static bool is_within(uint32_t size, range allowed) {
    return size && size >= allowed.least && size <= allowed.most;
}

/* The greatest size allowed, or one that a common MTU or QUIC stack gives, if it divides `payload`; or 0. A
 * payload of 0 asks for any of the common ones. */
static uint32_t usual_size(const pg_merged_frame *frame, uint32_t payload, range allowed) {
    static const uint16_t mtus[] = {1500, 9000, 9001, 1492, 1480, 1460, 1450, 1440, 1420, 1400, 1280};
    static const uint16_t datagrams[] = {1350, SMALLEST_DATAGRAM};
    if (payload && payload % allowed.most == 0)
        return allowed.most;
    for (size_t index = 0; index < PG_COUNT(mtus) + (frame->udp ? PG_COUNT(datagrams) : 0); index++) {
        const uint32_t size = index < PG_COUNT(mtus) ? mtus[index] - (frame->header_length - inner_ip(frame))
                                                     : datagrams[index - PG_COUNT(mtus)];
        if (is_within(size, allowed) && payload % size == 0)
            return size;
    }
    return 0;
}

/* Or 0. */
static uint32_t largest_divisor(uint32_t payload, range allowed) {
    const uint32_t least = PG_MAX(allowed.least, (uint32_t)PG_SMALLEST_SEGMENT);
    for (uint32_t count = (payload + allowed.most - 1) / allowed.most; count && payload / count >= least;
         count++)
        if (payload % count == 0)
            return payload / count;
    return 0;
}

static uint32_t common_factor(uint32_t one, uint32_t other) {
    while (other) {
        const uint32_t rest = one % other;
        one = other;
        other = rest;
    }
    return one;
}

/* An MSS that someone has set is usually a round number. */
static uint32_t likeliest_divisor(const pg_merged_frame *frame, uint32_t factor, range allowed) {
    const uint32_t options = frame->header_length - frame->transport - (frame->udp ? UDP_HEADER : TCP_HEADER);
    const uint32_t largest = largest_divisor(factor, allowed);
    for (uint32_t size = largest; size; size = largest_divisor(factor, (range){allowed.least, size - 1}))
        if ((size + options) % 10 == 0)
            return size;
    return largest;
}

/* An unusual size may divide one frame by chance, so it takes two of different lengths to be believed. Later
 * frames may narrow the choice among their divisors. To replace it otherwise takes two findings, and
 * one frame undoes that. */
static void learn_divisor(pg_flow_estimate *known, const pg_merged_frame *frame, range allowed) {
    const uint32_t payload = frame->payload_length;
    if (payload != known->lengths[0]) {
        known->lengths[1] = known->lengths[0];
        known->lengths[0] = payload;
    }
    if (known->size && payload % known->size == 0) {
        known->factor = common_factor(known->factor, payload);
        known->candidate = 0;
        return;
    }
    if (is_within(known->former, allowed) && payload % known->former == 0) {
        const uint32_t size = known->size;
        known->size = known->factor = known->former;
        known->former = size;
        return;
    }
    const bool open_choice = known->size && (known->factor > known->size ||
                                             (known->size > ETHERNET_MTU && known->size != allowed.most));
    uint32_t factor = open_choice ? common_factor(known->factor, payload) : 0;
    uint32_t found = likeliest_divisor(frame, factor, allowed);
    if (found)
        known->size = 0;
    if (!found && known->lengths[1]) {
        factor = common_factor(known->lengths[1], payload);
        found = usual_size(frame, factor, allowed);
        if (found)
            factor = found;
        else if (frame->udp || factor % WRITE_UNIT)
            found = likeliest_divisor(frame, factor, allowed);
    }
    if (!found)
        found = factor = usual_size(frame, payload, allowed);
    if (found && (!known->size || found == known->candidate)) {
        known->former = known->size;
        known->size = found;
        known->factor = factor;
    }
    known->candidate = found ? found : known->candidate;
}

/* For a frame that must have been merged, while no size is believed. */
static uint32_t guess(const pg_flow_estimate *known, const pg_merged_frame *frame, range allowed) {
    if (frame->udp) {
        allowed.least = SMALLEST_DATAGRAM;
        const uint32_t divisor = largest_divisor(frame->payload_length, allowed);
        return divisor ? divisor : allowed.most;
    }
    if (known->most != allowed.most)
        return allowed.most;
    const uint32_t usual = frame->payload_length % known->least ? usual_size(frame, 0, allowed) : 0;
    return usual ? usual : known->least;
}

uint32_t pg_segment_estimate(pg_segment_estimates *estimates, const pg_merged_frame *frame) {
    const uint32_t from = end_of(frame, PG_SIDE_SRC), to = end_of(frame, PG_SIDE_DST);
    const uint32_t flow = flow_of(from, to, frame->udp), payload = frame->payload_length;
    if (frame->flags & PG_TCP_SYN)
        estimates->announced[flow % PG_ESTIMATED_FLOWS] = (struct pg_announced_mss){flow, mss_option(frame)};
    if (frame->flags & PG_TCP_SYN || payload == 0)
        return frame->segment_size;
    pg_flow_estimate *known = &estimates->flows[flow % PG_ESTIMATED_FLOWS];
    if (known->flow != flow)
        *known = (pg_flow_estimate){.flow = flow};
    if (!frame->udp && is_ipv4(frame))
        follow_identifiers(known, frame);

    const uint32_t own = announced_size(estimates, flow, frame),
                   peers = announced_size(estimates, flow_of(to, from, false), frame);
    range allowed = {PG_MIN(known->least, frame->segment_size), frame->segment_size};
    allowed.most = is_within(peers, allowed) ? peers : allowed.most;
    allowed.most = is_within(own, allowed) ? own : allowed.most;
    known->was_merged = payload > allowed.most;
    if (is_within(known->most, allowed) && known->most < allowed.most)
        allowed.most = known->most;
    else if (own && peers)
        return allowed.most;

    if (!is_within(known->size, allowed))
        known->size = 0;
    if (payload > allowed.most || (known->size && payload == allowed.most))
        learn_divisor(known, frame, allowed);
    if (known->size && (!frame->udp || payload > allowed.most || payload % known->size == 0))
        return known->size;
    return payload > allowed.most ? guess(known, frame, allowed) : allowed.most;
}
