#include "floods.h"

#include <stdlib.h>

#include "flood_rules.h"
#include "portglow/counters/conversation_sample.h"
#include "portglow/counters/distinct_sketch.h"

enum {
    BUCKET_BITS = 12,
    MOST_FLOODS = PG_MOST_FINDINGS / 2,
    LENIENCY = 32, /* for the types of a flood that is going on, so that its end is counted */
    SPREAD = 5,    /* a flood is of a subnet where no host gets one in so many of its packets */
    SPOOFED_SENDERS = 400,
    TCP_TYPES = 1 << PG_FLOW_SYN | 1 << PG_FLOW_SYN_ACK | 1 << PG_FLOW_BARE_TCP | 1 << PG_FLOW_STRAY_ACK,
    SWEEP_RATE = 2 * PG_PORTS,
    SWEEP_BYTES = 160, /* a mean frame */
    MOST_TICKS = 32,   /* of two judgings */
    TRICKLE = 20       /* a tick with under one in so many of the busiest's packets is not yet the flood */
};

#define SHORTEST_SPAN PG_MILLISECOND
#define STOPPED (3 * PG_TICK) /* with no packets, after which a brief flood is over */

typedef struct found_flood {
    pg_prefix victims;
    bool may_be_sweep;
    uint32_t lasting; /* its types, unless they were under the limits and passed only as its end */
} found_flood;

typedef struct found_floods {
    uint32_t count;
    found_flood list[MOST_FLOODS];
} found_floods;

struct pg_floods {
    found_floods now, before;
    const pg_flow **sorted;
    uint64_t *senders;
    uint32_t room, sender_count;
    uint32_t packets[1 << BUCKET_BITS]; /* by receiving subnet */

    /* Of the call under way. */
    const pg_judged_flows *flows;
    pg_interval *interval;
    pg_findings *findings;
};

/* The parts of one flood. */
typedef struct verdict {
    pg_flow_choice choices[2]; /* of flows that were not answered, and that were */
    pg_flood_part main;
    uint64_t main_packets;
    bool mixed;
} verdict;

pg_floods *pg_floods_create(void) {
    return pg_alloc(1, sizeof(pg_floods));
}

void pg_floods_destroy(pg_floods *floods) {
    free((void *)floods->sorted);
    free(floods->senders);
    free(floods);
}

static uint64_t subnet_of(const pg_flow *flow) {
    return pg_subnet_word(flow->version, flow->address[PG_SIDE_DST]);
}

static uint32_t bucket_of(const pg_flow *flow) {
    return pg_subnet_bucket(subnet_of(flow), BUCKET_BITS);
}

static pg_address receiver_of(const pg_flow *flow) {
    return pg_flow_address(flow->version, flow->address[PG_SIDE_DST]);
}

static uint64_t sender_hash(const pg_flow *flow) {
    return pg_random(&(uint64_t){pg_hash_address(flow->address[PG_SIDE_SRC], 0)});
}

static int compare_flows(const void *one, const void *other) {
    const pg_flow *a = *(const pg_flow *const *)one, *b = *(const pg_flow *const *)other;
    if (a->version != b->version)
        return a->version - b->version;
    for (uint32_t at = 0; at < 2 * PG_SIDES; at++) {
        const uint64_t first = a->address[at < 2][at % 2], second = b->address[at < 2][at % 2];
        if (first != second)
            return first < second ? -1 : 1;
    }
    return (a->hash > b->hash) - (a->hash < b->hash);
}

/* Nearly all flows go to subnets that get too little for any flood, and need not be sorted. */
static pg_flow_group sort_busy_subnets(pg_floods *self) {
    const pg_flow *const list = self->flows->list, *const end = list + self->flows->count;
    const uint32_t least =
        self->before.count ? PG_FEWEST_FLOOD_PACKETS / LENIENCY : 2 * PG_LASTING_FLOOD_PACKETS;
    if (self->flows->count > self->room) {
        self->room = self->flows->count;
        self->sorted =
            (const pg_flow **)pg_realloc((void *)self->sorted, self->room, sizeof(const pg_flow *));
        self->senders = pg_realloc(self->senders, 2 * (size_t)self->room, sizeof *self->senders);
    }
    /* What is answered is a flood only from a great many senders. */
    for (const pg_flow *flow = list; flow != end; flow++)
        self->packets[bucket_of(flow)] += (uint32_t)PG_MIN(
            (flow->answered ? flow->type == PG_FLOW_UDP : flow->counter.packets) * flow->weight, least);
    uint32_t count = 0;
    for (const pg_flow *flow = list; flow != end; flow++)
        if (self->packets[bucket_of(flow)] >= least)
            self->sorted[count++] = flow;
    for (const pg_flow *flow = list; flow != end; flow++)
        self->packets[bucket_of(flow)] = 0;
    if (count)
        qsort((void *)self->sorted, count, sizeof(const pg_flow *), compare_flows);
    return (pg_flow_group){self->sorted, count};
}

static void add_part(verdict *self, pg_flow_group group, pg_flood_part part) {
    pg_flow_choice *const all = &self->choices[part.choice.answered];
    if (!(part.choice.types & ~all->types))
        return;
    const uint64_t packets = pg_flow_packets_of(group, part.choice);
    self->mixed |= self->main_packets && part.vector != self->main.vector;
    *all = (pg_flow_choice){all->types | part.choice.types, part.choice.answered, part.choice.start,
                            all->types ? PG_MIN(all->end, part.choice.end) : part.choice.end};
    if (packets > self->main_packets) {
        self->main = part;
        self->main_packets = packets;
    }
}

/* A burst may straddle two judgings, so the second that ends half way through this one is tried as well. */
static verdict judge(const pg_floods *self, pg_flow_group group, const found_flood *before) {
    const pg_judged_flows *const flows = self->flows;
    const int64_t half = PG_SECOND / PG_TICK / 2;
    pg_flood_question question = {group, flows->start, flows->end, flows, 1, self->interval};
    uint32_t present = 0;
    for (uint32_t at = 0; at < group.count; at++)
        present |= 1u << group.list[at]->type;
    verdict result = {0};
    for (uint32_t attempt = 0; attempt < (before ? 1 : 2) && !result.main_packets; attempt++) {
        for (pg_flow_type type = 0; type < PG_FLOW_TYPES; type++) {
            question.leniency = before && before->lasting >> type & 1 ? LENIENCY : 1;
            if (present >> type & 1)
                add_part(&result, group, pg_flood_part_of(&question, type));
        }
        question.end = PG_MIN(question.start + half, flows->end);
        question.start -= half;
    }
    return result;
}

/* The ticks of both judgings in which it went on, less any trickle before and after, and less those that
 * were reported the time before. */
static void find_extent(const pg_floods *self, pg_flow_group group, verdict *found, bool goes_on) {
    const int64_t end = self->flows->end, first = PG_MAX(end - MOST_TICKS, 0);
    uint64_t packets[MOST_TICKS] = {0}, most = 0;
    for (uint32_t at = 0; at < group.count; at++) {
        const pg_flow *const flow = group.list[at];
        if (flow->tick >= first && found->choices[flow->answered].types >> flow->type & 1) {
            packets[flow->tick - first] += flow->counter.packets * flow->weight;
            most = PG_MAX(most, packets[flow->tick - first]);
        }
    }
    uint32_t from = 0, to = MOST_TICKS;
    while (packets[from] * TRICKLE < most)
        from++;
    while (packets[to - 1] * TRICKLE < most)
        to--;
    for (pg_flow_choice *each = found->choices; each < found->choices + PG_COUNT(found->choices); each++) {
        each->start = PG_MAX(first + from - 1, goes_on ? self->flows->start : 0);
        each->end = first + to + 1;
    }
    found->main.choice.start = found->choices->start;
    found->main.choice.end = found->choices->end;
}

/* A reflection is named after its source port, and any other flood after its destination port. */
static void name_port(pg_alert *alert, const pg_flow_tally *tally) {
    const pg_side side = alert->vector == PG_VECTOR_REFLECTION || alert->vector == PG_VECTOR_SYN_ACK
                             ? PG_SIDE_SRC
                             : PG_SIDE_DST;
    alert->has_port =
        (uint32_t)alert->transport < PG_PORT_TRANSPORTS && pg_majority_stands(&tally->port[side]);
    if (!alert->has_port)
        return;
    alert->port = (uint32_t)tally->port[side].value[1];
    const bool serves =
        pg_majority_stands(&tally->from_server) && tally->from_server.value[1] == (side == PG_SIDE_SRC);
    alert->side = serves ? PG_SIDE_SERVICE : side;
}

/* A new flood's rate is over its own span, however brief. */
static void measure(const pg_floods *self, pg_alert *alert, uint64_t flows, bool goes_on) {
    const double packets = (double)alert->total.packets;
    const int64_t span = goes_on ? PG_MAX(self->flows->end - self->flows->start, 1) * PG_TICK
                                 : PG_MAX(alert->end - alert->start, SHORTEST_SPAN);
    /* So many flows have one gap fewer. */
    const double gaps = goes_on || flows < PG_FEWEST_FLOOD_PACKETS ? 1 : 1 - 1 / packets;
    alert->peak = (float)(packets * gaps * PG_SECOND / (double)span);
    alert->peak_bits = alert->peak * 8 * (float)((double)alert->total.bytes / packets);
    if (goes_on || self->flows->end * PG_TICK - alert->end < PG_MAX(span, STOPPED)) {
        alert->rate = alert->peak;
        alert->bits = alert->peak_bits;
    }
}

static void note_flows(pg_floods *self, pg_flow_group group, const verdict *found, pg_finding *finding) {
    finding->senders = self->senders + self->sender_count;
    const pg_flow *before = NULL;
    for (uint32_t at = 0; at < group.count; at++) {
        const pg_flow *const flow = group.list[at];
        if (!pg_flow_is_chosen(flow, found->choices[flow->answered]))
            continue;
        if (!before || !pg_flows_share(before, flow, PG_SIDE_SRC))
            self->senders[self->sender_count + finding->sender_count++] = sender_hash(flow);
        if (flow->type != PG_FLOW_FRAGMENTS)
            pg_interval_mark_incident(self->interval, pg_flow_transport(flow), flow->port);
        before = flow;
    }
    self->sender_count += finding->sender_count;
}

static bool may_be_sweep(const pg_flow_tally *tally, const pg_alert *alert) {
    const pg_majority *const port = &tally->port[PG_SIDE_DST];
    const bool probes =
        alert->vector == PG_VECTOR_SYN || alert->vector == PG_VECTOR_TCP || alert->vector == PG_VECTOR_UDP;
    return probes && tally->senders < PG_MANY_SENDERS / 2 && port->weight * 2 < port->total &&
           tally->total.packets <= SWEEP_RATE && pg_counter_mean(tally->total) <= SWEEP_BYTES;
}

static void add_finding(pg_floods *self, pg_flow_group group, verdict *found, pg_prefix victims,
                        bool goes_on) {
    find_extent(self, group, found, goes_on);
    const pg_flow_tally main = pg_flow_tally_of(group, found->main.choice);
    pg_finding *const finding = main.example && self->now.count < MOST_FLOODS
                                    ? pg_findings_add(self->findings, PG_ALERT_FLOOD)
                                    : NULL;
    if (!finding)
        return;
    pg_alert *const alert = &finding->alert;
    alert->start = INT64_MAX;
    uint64_t flows = 0, senders = 0, seen_senders = 0;
    for (const pg_flow_choice *each = found->choices; each < found->choices + PG_COUNT(found->choices);
         each++) {
        const pg_flow_tally tally = pg_flow_tally_of(group, *each);
        pg_counter_add(&alert->total, tally.total);
        alert->start = PG_MIN(alert->start, tally.first);
        alert->end = PG_MAX(alert->end, tally.last);
        flows += tally.flows;
        senders += tally.senders;
        seen_senders += tally.seen_senders;
    }
    alert->vector = found->main.vector;
    alert->transport = pg_flow_transport(main.example);
    alert->protocol = main.example->protocol;
    name_port(alert, &main);
    measure(self, alert, flows, goes_on);
    finding->detail.mixed = found->mixed;
    if (victims.length == pg_prefix_of_host(victims.address).length)
        alert->parties.victim = victims.address;
    if (pg_majority_stands(&main.sender))
        alert->parties.culprit = pg_flow_address(main.example->version, main.sender.value);
    finding->subject = victims;
    finding->may_be_sweep = !found->mixed && may_be_sweep(&main, alert);
    finding->senders_each = fmaxf((float)senders / (float)seen_senders, 1);
    note_flows(self, group, found, finding);
    self->now.list[self->now.count++] =
        (found_flood){victims, finding->may_be_sweep,
                      goes_on && alert->total.packets < PG_LASTING_FLOOD_PACKETS
                          ? 0
                          : found->choices[0].types | found->choices[1].types};
}

static const found_flood *found_before(const pg_floods *self, const pg_prefix *victims) {
    for (uint32_t at = 0; at < self->before.count; at++)
        if (memcmp(&self->before.list[at].victims, victims, sizeof *victims) == 0)
            return &self->before.list[at];
    return NULL;
}

/* A tally counts a sender again for each of its receivers. */
static uint64_t distinct_senders(pg_flow_group group, pg_flow_choice choice) {
    pg_distinct_sketch sketch = {0};
    for (uint32_t at = 0; at < group.count; at++)
        if (pg_flow_is_chosen(group.list[at], choice))
            pg_distinct_sketch_add(&sketch, sender_hash(group.list[at]));
    return pg_distinct_sketch_estimate(&sketch);
}

/* A few senders that try each host a few times are scanning the subnet, and its ordinary UDP is mostly
 * answered. */
static bool is_flooded_throughout(pg_flow_group group, pg_flood_part part, const pg_flow_tally *tally) {
    const bool unasked = part.vector == PG_VECTOR_SYN || part.vector == PG_VECTOR_SYN_ACK ||
                         part.choice.types >> PG_FLOW_AMPLIFIED & 1;
    const uint64_t packets = tally->total.packets;
    if (tally->busiest_receiver >= PG_FEWEST_FLOOD_PACKETS && (unasked || part.vector == PG_VECTOR_ICMP))
        return true;
    if (tally->seen_senders < PG_MANY_SENDERS || part.vector == PG_VECTOR_TCP)
        return false;
    const uint64_t senders = distinct_senders(group, part.choice);
    if (unasked)
        return senders >= PG_MANY_SENDERS && (packets >= PG_FEWEST_FLOOD_PACKETS || packets < 2 * senders);
    part.choice.answered = true;
    return senders >= SPOOFED_SENDERS && packets < 2 * tally->conversations &&
           packets >= pg_flow_packets_of(group, part.choice);
}

static bool look_at_subnet(pg_floods *self, pg_flow_group group) {
    const pg_prefix subnet = pg_prefix_of(receiver_of(*group.list), (*group.list)->version == 4 ? 24 : 64);
    const found_flood *const before = found_before(self, &subnet);
    verdict found = judge(self, group, before);
    if (!found.main_packets)
        return false;
    const pg_flow_tally tally = pg_flow_tally_of(group, found.main.choice);
    if (tally.busiest_receiver * SPREAD > tally.total.packets ||
        !(before || is_flooded_throughout(group, found.main, &tally)))
        return false;
    add_finding(self, group, &found, subnet, before);
    return true;
}

/* Packets to a group, or to what may be a subnet's broadcast address, are left to the rule for storms. */
static void look_at_host(pg_floods *self, pg_flow_group group) {
    const pg_address receiver = receiver_of(*group.list);
    const pg_prefix host = pg_prefix_of_host(receiver);
    const found_flood *const before = found_before(self, &host);
    verdict found = judge(self, group, before);
    const bool broadcast =
        receiver.version == 4 && receiver.bytes[3] % 8 == 7 && !(found.main.choice.types & TCP_TYPES) &&
        self->interval->broadcasts[0] + self->interval->broadcasts[1] >= found.main_packets / 2;
    if (found.main_packets && !broadcast)
        add_finding(self, group, &found, host, before);
}

static uint32_t end_of_run(pg_flow_group group, uint32_t first, bool of_subnet) {
    const pg_flow *const flow = group.list[first];
    uint32_t end = first + 1;
    while (end < group.count && group.list[end]->version == flow->version &&
           (of_subnet ? subnet_of(group.list[end]) == subnet_of(flow)
                      : pg_flows_share(group.list[end], flow, PG_SIDE_DST)))
        end++;
    return end;
}

void pg_floods_find(pg_floods *floods, const pg_judged_flows *flows, pg_interval *interval,
                    pg_findings *findings) {
    floods->before = floods->now;
    floods->before.count *= flows->earlier_count > 0;
    floods->now.count = floods->sender_count = 0;
    floods->flows = flows;
    floods->interval = interval;
    floods->findings = findings;
    const pg_flow_group all = sort_busy_subnets(floods);
    for (uint32_t first = 0, end; first < all.count; first = end) {
        end = end_of_run(all, first, true);
        const pg_flow_group subnet = {all.list + first, end - first};
        const pg_address receiver = receiver_of(*subnet.list);
        if (pg_address_is_group(&receiver) ||
            (end_of_run(subnet, 0, false) < subnet.count && look_at_subnet(floods, subnet)))
            continue;
        for (uint32_t from = 0, to; from < subnet.count; from = to) {
            to = end_of_run(subnet, from, false);
            look_at_host(floods, (pg_flow_group){subnet.list + from, to - from});
        }
    }
}

bool pg_floods_include(const pg_floods *floods, const pg_flow *flow) {
    for (const found_flood *each = floods->now.list; each < floods->now.list + floods->now.count; each++) {
        const pg_address receiver = receiver_of(flow);
        if (!each->may_be_sweep && pg_prefix_holds(&each->victims, &receiver))
            return true;
    }
    return false;
}
