#include "flow_tally.h"

uint64_t pg_flow_packets_of(pg_flow_group group, pg_flow_choice choice) {
    uint64_t packets = 0;
    for (const pg_flow *const *each = group.list; each < group.list + group.count; each++)
        packets += pg_flow_is_chosen(*each, choice) ? (*each)->counter.packets * (*each)->weight : 0;
    return packets;
}

static void vote(pg_flow_tally *tally, pg_majority_pass pass, const pg_flow *flow) {
    const uint64_t packets = flow->counter.packets * flow->weight;
    pg_majority_add(&tally->sender, pass, flow->address[PG_SIDE_SRC][0], flow->address[PG_SIDE_SRC][1],
                    packets);
    pg_majority_add(&tally->protocol, pass, 0, flow->protocol, packets);
    if (flow->type == PG_FLOW_FRAGMENTS)
        return;
    for (pg_side side = 0; side < PG_SIDES; side++)
        pg_majority_add(&tally->port[side], pass, 0, flow->port[side], packets);
    pg_majority_add(&tally->from_server, pass, 0, flow->from_server, packets);
}

/* A sender with one conversation in a sample stands for others that had none there. One with two does not. */
static void count_flows(pg_flow_tally *tally, pg_flow_group group, pg_flow_choice choice) {
    const pg_flow *before = NULL;
    uint64_t to_receiver = 0, others = 0;
    for (const pg_flow *const *each = group.list; each < group.list + group.count; each++) {
        const pg_flow *const flow = *each;
        if (!pg_flow_is_chosen(flow, choice))
            continue;
        const bool same_receiver = before && pg_flows_share(before, flow, PG_SIDE_DST);
        const bool same_sender = same_receiver && pg_flows_share(before, flow, PG_SIDE_SRC);
        const pg_counter counter = {flow->counter.packets * flow->weight, flow->counter.bytes * flow->weight};
        pg_counter_add(&tally->total, counter);
        to_receiver = (same_receiver ? to_receiver : 0) + counter.packets;
        tally->busiest_receiver = PG_MAX(tally->busiest_receiver, to_receiver);
        tally->flows += flow->weight;
        tally->seen_flows++;
        if (!same_sender || before->hash != flow->hash) {
            tally->conversations += flow->weight;
            tally->seen_conversations++;
            tally->senders = same_sender ? tally->senders - others : tally->senders + flow->weight;
            tally->seen_senders += !same_sender;
            others = same_sender ? 0 : flow->weight - 1;
        }
        tally->first = PG_MIN(tally->first, flow->first);
        tally->last = PG_MAX(tally->last, flow->last);
        vote(tally, PG_NOMINATE, flow);
        before = flow;
    }
}

pg_flow_tally pg_flow_tally_of(pg_flow_group group, pg_flow_choice choice) {
    pg_flow_tally tally = {.first = INT64_MAX, .last = INT64_MIN};
    count_flows(&tally, group, choice);
    for (const pg_flow *const *each = group.list; each < group.list + group.count; each++) {
        if (!pg_flow_is_chosen(*each, choice))
            continue;
        vote(&tally, PG_VERIFY, *each);
        if ((*each)->protocol == tally.protocol.value[1])
            tally.example = *each;
    }
    /* Over a subnet, a sender has been counted again for each receiver. */
    if (pg_majority_stands(&tally.sender) && tally.busiest_receiver < tally.total.packets)
        tally.senders = 1;
    return tally;
}
