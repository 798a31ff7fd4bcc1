/* The prefixes in IPv6 router advertisements (RFC 4861, sections 4.2 and 4.6.2). */
#pragma once

#include "portglow/packet/local_networks.h"

/* Anyone on a link can advertise, so nobody may claim more than a site. */
enum { PG_WIDEST_ADVERTISED = 48 };

enum { PG_IPV6_HEADER = 40, PG_SHORTEST_ADVERTISEMENT = PG_IPV6_HEADER + 16 };

/* Quick enough for every frame. `packet` starts at what may be an IPv6 header. */
static inline bool pg_may_be_router_advertisement(const uint8_t *packet, uint32_t size) {
    enum { ICMPV6 = 58, ADVERTISEMENT = 134 };
    return size >= PG_SHORTEST_ADVERTISEMENT && packet[6] == ICMPV6 &&
           packet[PG_IPV6_HEADER] == ADVERTISEMENT;
}

/* Visits the prefixes that it says are on the link, if it is an advertisement that a host would accept. */
void pg_router_advertisement_visit(const uint8_t *packet, uint32_t size,
                                   void (*visit)(void *context, pg_prefix prefix), void *context);
