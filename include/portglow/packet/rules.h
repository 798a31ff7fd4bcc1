/* What a packet's own bytes do not tell: its service, its direction, its link and its addresses' cells. */
#pragma once

#include "portglow/packet/address_cells.h"
#include "portglow/packet/batch.h"
#include "portglow/packet/services.h"

/* It must outlive its users and never change. A GPU is given a copy. */
typedef struct pg_rules {
    uint8_t port_ranks[PG_PORT_TRANSPORTS][PG_PORTS]; /* a pg_port_rank each */
    pg_local_networks local;
    bool length_by_direction; /* is counted too, which only a picture has a use for */
    pg_address_cells cells;
} pg_rules;

/* Of two ports, the server's has the lower of these. The port is its low 16 bits. */
PG_SHARED uint32_t pg_port_order(const pg_rules *rules, pg_transport transport, uint32_t port) {
    return (uint32_t)rules->port_ranks[transport][port] << 16 | port;
}

/* The server's port, for a packet that has ports. */
PG_SHARED uint32_t pg_service_of(const pg_rules *rules, pg_descriptor descriptor, const pg_decoded *packet) {
    const uint32_t src = pg_port_order(rules, packet->transport, packet->port[PG_SIDE_SRC]),
                   dst = pg_port_order(rules, packet->transport, packet->port[PG_SIDE_DST]);
    const uint32_t first = PG_MIN(src, dst);
    return (descriptor.flags & PG_SERVER_RANKS_SECOND ? first ^ src ^ dst : first) % PG_PORTS;
}

/* Fills in those fields of a decoded packet. `bytes` are the packet's. */
PG_SHARED void pg_rules_apply(const pg_rules *rules, const uint8_t *bytes, pg_descriptor descriptor,
                              pg_decoded *packet) {
    packet->interface = descriptor.interface;
    packet->direction = pg_direction_of(&rules->local, bytes, packet);
    if (packet->direction != PG_DIRECTION_NONE) /* the two flags are in pg_direction's order */
        packet->direction = (pg_direction)(packet->direction | descriptor.flags / PG_DST_LEARNED_LOCAL);
    packet->length_by_direction = rules->length_by_direction;
    if (packet->has_ports)
        packet->port[PG_SIDE_SERVICE] = pg_service_of(rules, descriptor, packet);
    if (rules->cells.counted && packet->addresses != PG_ABSENT) {
        packet->places[PG_SIDE_SRC] =
            pg_address_place(&rules->cells, &rules->local, bytes, packet, PG_SIDE_SRC);
        packet->places[PG_SIDE_DST] =
            pg_address_place(&rules->cells, &rules->local, bytes, packet, PG_SIDE_DST);
    }
}

PG_BEGIN_C

/* With the services as they are by now, and the local networks of pg_local_networks_init. Addresses are
 * not counted, nor lengths by direction. */
void pg_rules_init(pg_rules *rules, bool private_ranges);
/* The rules themselves, or for NULL those that hold with no options. Any thread. */
const pg_rules *pg_rules_or_default(const pg_rules *rules);

PG_END_C
