/* Counters of packets and bytes, each found by its key in one table, and the rules for which a packet adds
 * to. Whatever can be summed from other counters is derived on reading: see summary.h. */
#pragma once

#include "portglow/counters/length_ranges.h"

/* `bytes` is always the sum of the packets' original frame lengths. */
typedef struct pg_counter {
    uint64_t packets, bytes;
} pg_counter;

typedef enum pg_unit { PG_UNIT_PACKETS, PG_UNIT_BITS } pg_unit;

/* Which side of a packet has a port below 1024. */
typedef enum pg_low_port_side {
    PG_LOW_PORT_SIDE_NEITHER,
    PG_LOW_PORT_SIDE_BOTH,
    PG_LOW_PORT_SIDE_DST,
    PG_LOW_PORT_SIDE_SRC,
    PG_LOW_PORT_SIDES,
    PG_LOW_PORT_SIDE_NO_PORTS = PG_LOW_PORT_SIDES
} pg_low_port_side;

enum { PG_MOST_PACKET_KEYS = 17 };

typedef struct pg_proto_class {
    pg_dst_type dst_type;
    pg_network network;
    pg_transport transport;
    pg_low_port_side low_port_side;
} pg_proto_class;

PG_SHARED uint32_t pg_key_port(pg_transport transport, pg_side side, uint32_t port) {
    return PG_KEY_PORTS + ((uint32_t)transport * PG_PORT_SIDES + (uint32_t)side) * PG_PORTS + port;
}

/* These three take a key below PG_KEY_FRAME_LENGTHS apart. */
PG_SHARED pg_transport pg_key_transport(uint32_t key) {
    return (pg_transport)(key / PG_PORTS / PG_PORT_SIDES);
}

PG_SHARED pg_side pg_key_side(uint32_t key) {
    return (pg_side)(key / PG_PORTS % PG_PORT_SIDES);
}

PG_SHARED uint32_t pg_key_port_number(uint32_t key) {
    return key % PG_PORTS;
}

PG_SHARED uint32_t pg_key_frame_length(uint32_t length) {
    return PG_KEY_FRAME_LENGTHS + PG_MIN(length, (uint32_t)PG_LONGEST_FRAME);
}

PG_SHARED uint32_t pg_key_proto_class(const pg_decoded *packet) {
    const uint32_t src_low = packet->port[PG_SIDE_SRC] < 1024, dst_low = packet->port[PG_SIDE_DST] < 1024;
    /* pg_low_port_side's order, without a branch. */
    const uint32_t low_port_side =
        packet->has_ports ? (src_low ^ dst_low) << 1 | src_low : (uint32_t)PG_LOW_PORT_SIDE_NO_PORTS;
    const uint32_t stack =
        ((uint32_t)packet->dst_type * PG_NETWORKS + (uint32_t)packet->network) * PG_TRANSPORTS +
        (uint32_t)packet->transport;
    return PG_KEY_PROTO_CLASSES + stack * (PG_LOW_PORT_SIDES + 1) + low_port_side;
}

PG_SHARED pg_proto_class pg_key_to_proto_class(uint32_t key) {
    const uint32_t index = key - PG_KEY_PROTO_CLASSES, stack = index / (PG_LOW_PORT_SIDES + 1);
    const pg_proto_class kind = {
        (pg_dst_type)(stack / PG_TRANSPORTS / PG_NETWORKS), (pg_network)(stack / PG_TRANSPORTS % PG_NETWORKS),
        (pg_transport)(stack % PG_TRANSPORTS), (pg_low_port_side)(index % (PG_LOW_PORT_SIDES + 1))};
    return kind;
}

/* For a packet whose `detail` is present. */
PG_SHARED uint32_t pg_key_detail(const pg_decoded *packet) {
    const uint32_t block = packet->transport == PG_TRANSPORT_UDP    ? PG_KEY_UDP_LENGTHS
                           : packet->transport == PG_TRANSPORT_TCP  ? PG_KEY_TCP_FLAGS
                           : packet->transport == PG_TRANSPORT_ICMP ? PG_KEY_ICMP_TYPES
                                                                    : PG_KEY_ICMPV6_TYPES;
    return block + packet->detail;
}

PG_SHARED uint32_t pg_key_link(uint32_t interface, pg_direction direction) {
    return PG_KEY_LINKS + interface * PG_DIRECTIONS + (uint32_t)direction;
}

/* For a range of frame lengths. Counted only where the rules ask for it, so these may lack any packet. */
PG_SHARED uint32_t pg_key_length_direction(uint32_t range, pg_direction direction) {
    return PG_KEY_LENGTH_DIRECTIONS + range * PG_DIRECTIONS + (uint32_t)direction;
}

/* For UDP and TCP. */
PG_SHARED uint32_t pg_key_knocks(pg_transport transport, uint32_t service) {
    return PG_KEY_KNOCKS + (uint32_t)transport * PG_PORTS + service;
}

/* What a port scan sends and gets back: an empty datagram, or a segment that is no part of an open
 * connection. For a packet whose `detail` is present. */
PG_SHARED bool pg_is_knock(const pg_decoded *packet) {
    return packet->transport == PG_TRANSPORT_TCP
               ? (packet->detail & (PG_TCP_SYN | PG_TCP_RST | PG_TCP_ACK)) != PG_TCP_ACK
               : packet->transport == PG_TRANSPORT_UDP && packet->detail == 8;
}

/* For a service's key, in a table of PG_KEYS. It is also true of one with no packets. */
PG_SHARED bool pg_service_is_only_knocked_on(const pg_counter *totals, uint32_t key) {
    const pg_transport transport = pg_key_transport(key);
    return transport != PG_TRANSPORT_SCTP &&
           totals[key].packets <= totals[pg_key_knocks(transport, pg_key_port_number(key))].packets;
}

/* It counts the packets to or from any address in the cell. */
PG_SHARED uint32_t pg_key_cell(uint32_t cell) {
    return PG_KEY_IPV4_CELLS + cell;
}

/* Runs VISIT(key) for each counter that a packet adds to, once pg_rules_apply has seen it: at most
 * PG_MOST_PACKET_KEYS, none twice.
 * A macro, so that every back end's hot loop shares these rules and keeps the keys in registers. */
#define PG_FOR_EACH_KEY(packet, length, VISIT) PG_FOR_EACH_KEY_AND_PORT(packet, length, VISIT, VISIT)

/* The same, with another way to visit the keys that go by port. */
#define PG_FOR_EACH_KEY_AND_PORT(packet, length, VISIT, VISIT_PORT)                                         \
    do {                                                                                                    \
        VISIT(pg_key_frame_length(length));                                                                 \
        VISIT(pg_key_proto_class(packet));                                                                  \
        VISIT(pg_key_link((packet)->interface, (packet)->direction));                                       \
        if ((packet)->length_by_direction)                                                                  \
            VISIT(pg_key_length_direction(pg_length_range_of(length), (packet)->direction));                \
        if ((packet)->has_ports) {                                                                          \
            VISIT_PORT(pg_key_port((packet)->transport, PG_SIDE_SRC, (packet)->port[PG_SIDE_SRC]));         \
            VISIT_PORT(pg_key_port((packet)->transport, PG_SIDE_DST, (packet)->port[PG_SIDE_DST]));         \
            VISIT_PORT(pg_key_port((packet)->transport, PG_SIDE_SERVICE, (packet)->port[PG_SIDE_SERVICE])); \
        }                                                                                                   \
        if ((packet)->detail != PG_ABSENT) {                                                                \
            VISIT(pg_key_detail(packet));                                                                   \
            if (pg_is_knock(packet))                                                                        \
                VISIT_PORT(pg_key_knocks((packet)->transport, (packet)->port[PG_SIDE_SERVICE]));            \
        }                                                                                                   \
        if ((packet)->vlan != PG_ABSENT)                                                                    \
            VISIT(PG_KEY_VLANS + (packet)->vlan);                                                           \
        if ((packet)->fragment)                                                                             \
            VISIT(PG_KEY_FRAGMENTS);                                                                        \
        for (uint32_t pg_bit = 0; (packet)->signatures >> pg_bit; pg_bit++)                                 \
            if ((packet)->signatures >> pg_bit & 1)                                                         \
                VISIT(PG_KEY_SIGNATURES + pg_bit);                                                          \
        if ((packet)->reason != PG_REASON_NONE)                                                             \
            VISIT(PG_KEY_REASONS + (uint32_t)(packet)->reason);                                             \
        if ((packet)->places[PG_SIDE_SRC]) {                                                                \
            const uint32_t pg_src = (packet)->places[PG_SIDE_SRC], pg_dst = (packet)->places[PG_SIDE_DST];  \
            VISIT(pg_key_cell(pg_place_cell(pg_src)));                                                      \
            if (pg_place_cell(pg_dst) != pg_place_cell(pg_src))                                             \
                VISIT(pg_key_cell(pg_place_cell(pg_dst)));                                                  \
            if (pg_place_subnet(pg_src) != PG_ABSENT)                                                       \
                VISIT(PG_KEY_SUBNETS + pg_place_subnet(pg_src));                                            \
            if (pg_place_subnet(pg_dst) != PG_ABSENT && pg_place_subnet(pg_dst) != pg_place_subnet(pg_src)) \
                VISIT(PG_KEY_SUBNETS + pg_place_subnet(pg_dst));                                            \
        }                                                                                                   \
    } while (0)

typedef struct pg_counter_update {
    uint32_t key;
    pg_counter counter;
} pg_counter_update;

/* What some whole packets add to the counters: each key once. A view of memory that is not its own. */
typedef struct pg_delta {
    const pg_counter_update *entries;
    uint32_t count;
} pg_delta;

PG_SHARED void pg_counter_add(pg_counter *sum, pg_counter counter) {
    sum->packets += counter.packets;
    sum->bytes += counter.bytes;
}

PG_BEGIN_C

/* Writes the delta's entries to `sorted`, in key order. */
void pg_delta_sort(pg_delta delta, pg_counter_update *sorted);
/* In a delta in key order: the first entry with that key or a later one, or its end. */
const pg_counter_update *pg_delta_first_from(pg_delta delta, uint32_t key);
/* For a delta whose entries the caller owns: leaves only those that are wanted, in their order. */
void pg_delta_keep(pg_delta *delta, bool (*wanted)(const pg_counter_update *entry, const void *context),
                   const void *context);
bool pg_update_has_packets(const pg_counter_update *entry, const void *unused); /* for that */
pg_delta pg_delta_copy(pg_delta delta);                                         /* free() its entries */
pg_counter pg_delta_total(pg_delta sorted);                                     /* of its packets */

PG_END_C
