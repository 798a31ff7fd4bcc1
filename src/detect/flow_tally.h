/* Sums up some of the flows to one victim or subnet. */
#pragma once

#include "flows.h"
#include "majority.h"

/* Flows in order of their receiver, sender and conversation. */
typedef struct pg_flow_group {
    const pg_flow *const *list;
    uint32_t count;
} pg_flow_group;

typedef struct pg_flow_choice {
    uint32_t types; /* a bit for each pg_flow_type */
    bool answered;
    int64_t start, end; /* ticks */
} pg_flow_choice;

/* All but `seen` are estimates where the flows are a sample. Fragments have no say about ports. */
typedef struct pg_flow_tally {
    pg_counter total;
    uint64_t flows, conversations, senders;
    uint32_t seen_flows, seen_conversations, seen_senders;
    uint64_t busiest_receiver; /* its packets */
    int64_t first, last;
    pg_majority sender, port[PG_SIDES], from_server, protocol;
    const pg_flow *example; /* with the commonest protocol; NULL where there are none */
} pg_flow_tally;

static inline bool pg_flow_is_chosen(const pg_flow *flow, pg_flow_choice choice) {
    return choice.types >> flow->type & 1 && flow->answered == choice.answered &&
           flow->tick >= choice.start && flow->tick < choice.end;
}

static inline bool pg_flows_share(const pg_flow *one, const pg_flow *other, pg_side side) {
    return one->address[side][0] == other->address[side][0] &&
           one->address[side][1] == other->address[side][1];
}

pg_flow_tally pg_flow_tally_of(pg_flow_group group, pg_flow_choice choice);
uint64_t pg_flow_packets_of(pg_flow_group group, pg_flow_choice choice); /* much quicker */
