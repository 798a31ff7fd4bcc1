/* The conversations of a span summed by local machine, by service and by remote machine. Amounts are packets
 * or bytes, as the unit says. Part of the conversation data. */
#pragma once

#include "portglow/classify/names.h"
#include "portglow/counters/conversation.h"
#include "portglow/store/model.h"

typedef enum pg_flow_column {
    PG_FLOW_LOCAL,
    PG_FLOW_SERVICE,
    PG_FLOW_REMOTE,
    PG_FLOW_COLUMNS
} pg_flow_column;

enum { PG_FLOW_NODES = 32 /* of a column */, PG_NO_FLOW_NODE = PG_FLOW_NODES };

/* A machine at one end. Its name is from --hosts or else from the traffic, is fit to print, and may be empty.
 */
typedef struct pg_machine {
    pg_address address;
    char name[PG_LONGEST_NAME + 1];
} pg_machine;

typedef struct pg_service {
    pg_transport transport; /* PG_TRANSPORT_NONE where there are no ports */
    uint32_t number;        /* the port, or else the IP protocol */
} pg_service;

typedef struct pg_flow_node {
    pg_machine machine; /* remote ones with the same name are one node, with the busiest one's address */
    pg_service service; /* of a machine: that of its busiest conversation, or all zero */
    bool several_addresses;
    uint64_t amount;
    uint64_t unlisted;       /* the part of that which is in no listed conversation */
    uint64_t received, sent; /* by a machine; together they are the amount */
    uint64_t error;          /* the most that the amount may lack */
} pg_flow_node;

/* What a column's nodes lack of the total belongs to others, which are not known one by one. */
typedef struct pg_flow_diagram {
    uint64_t total;
    uint64_t unlisted; /* the part of that which is in no listed conversation */
    uint32_t count[PG_FLOW_COLUMNS];
    pg_flow_node nodes[PG_FLOW_COLUMNS][PG_FLOW_NODES]; /* the heaviest first */
} pg_flow_diagram;

static inline bool pg_service_same(pg_service one, pg_service other) {
    return one.transport == other.transport && one.number == other.number;
}

static inline uint64_t pg_flow_amount(pg_counter counter, pg_unit unit) {
    return unit == PG_UNIT_BITS ? counter.bytes : counter.packets;
}

/* Where a host was chosen, by pg_inspection's `chosen_side`. */
static inline pg_flow_column pg_flow_column_of(pg_side side) {
    return side == PG_SIDE_SRC ? PG_FLOW_LOCAL : PG_FLOW_REMOTE;
}

/* The first of a column's machines that has the address, or -1. */
int32_t pg_flow_diagram_find(const pg_flow_diagram *diagram, pg_flow_column column,
                             const pg_address *address);

pg_service pg_conversation_service(const pg_conversation_info *conversation);
/* Its name, or else its address, which is written in `room`. */
const char *pg_machine_label(const pg_machine *machine, pg_label *room);
pg_label pg_service_label(pg_service service); /* "https", "tcp 8123", "icmp" */
