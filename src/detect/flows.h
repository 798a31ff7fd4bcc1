/* Follows sampled conversations from tick to tick, and tells of each direction whether the other end asked
 * for it or took it up. An answer may take a while, so a tick is judged half a second after it. */
#pragma once

#include "portglow/base/buffer_pool.h"
#include "portglow/pipeline/tick.h"

typedef enum pg_flow_type {
    PG_FLOW_SYN,
    PG_FLOW_SYN_ACK,   /* where no SYN was seen */
    PG_FLOW_BARE_TCP,  /* no handshake, and either no ACK or a reset in reply */
    PG_FLOW_STRAY_ACK, /* no handshake and no reply, as also on a one-way tap */
    PG_FLOW_AMPLIFIED, /* UDP from a port whose servers only ever answer */
    PG_FLOW_UDP,
    PG_FLOW_FRAGMENTS, /* later ones of UDP or TCP, which have no ports */
    PG_FLOW_ICMP,
    PG_FLOW_OTHER,
    PG_FLOW_TYPES
} pg_flow_type;

typedef enum pg_probe {
    PG_PROBE_NONE,
    PG_PROBE_POSSIBLE, /* counts only towards a scan that is already known */
    PG_PROBE_LIKELY,
    PG_PROBE_SUCCEEDED /* the start of a conversation in earnest, which tells against a scan */
} pg_probe;

/* One direction of a conversation, in one tick. */
typedef struct pg_flow {
    uint64_t address[PG_SIDES][2]; /* as in a conversation's key */
    pg_counter counter;
    int64_t first, last; /* times */
    int64_t tick;
    uint32_t hash;   /* of the conversation */
    uint32_t weight; /* how many like it it stands for */
    uint16_t port[PG_SIDES];
    uint8_t version, protocol;
    uint8_t type, probe; /* a pg_flow_type and a pg_probe */
    bool answered;       /* its handshake was completed, or in UDP the other end spoke too */
    bool accepted;       /* the other end has sent a SYN-ACK */
    bool from_server;
} pg_flow;

/* The ticks that were judged this time, and the time before. */
typedef struct pg_judged_flows {
    const pg_flow *list; /* those of the time before come first */
    uint32_t count, earlier_count;
    int64_t start, end; /* of this time's, as ticks */
    int64_t unsure;     /* from this tick on, an answer had no time to come */
    bool sampled;       /* some conversations were left out */
    bool first;         /* what went before these ticks was not watched */
} pg_judged_flows;

typedef struct pg_flows pg_flows;

pg_flows *pg_flows_create(bool dense);
void pg_flows_destroy(pg_flows *flows);

void pg_flows_add(pg_flows *flows, const pg_tick *tick);
/* Before tick `now`. The `last` time it judges all that it has, and starts afresh. The caller gives the
 * result's list back, but not before the next call of this. */
pg_judged_flows pg_flows_judge(pg_flows *flows, int64_t now, bool last, pg_buffer_pool *pool);

pg_transport pg_flow_transport(const pg_flow *flow);
pg_address pg_flow_address(uint8_t version, const uint64_t address[2]);
