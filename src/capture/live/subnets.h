/* The networks that the kernel knows to be on the captured interfaces. */
#pragma once

#include "portglow/capture/live.h"
#include "topology.h"

/* Visits the subnets of their addresses, and the IPv6 prefixes that routers have told this machine of. Those
 * of a bridge, bond or VLAN device above one of them count too. A network may come twice. */
void pg_subnets_visit(const pg_live_desc *desc, const pg_topology *topology,
                      void (*visit)(void *context, pg_prefix prefix), void *context);
