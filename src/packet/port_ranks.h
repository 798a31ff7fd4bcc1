/* What the rules take from the services. */
#pragma once

#include "portglow/packet/services.h"

/* pg_port_rank_of for every port, at a cost that goes by the few with names. */
void pg_port_ranks_fill(uint8_t ranks[PG_PORTS], pg_transport transport);
