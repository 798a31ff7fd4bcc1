/* Networks that turn out to be local once counting has begun. The back ends' rules never change, so the
 * packets of these networks are flagged instead, before anything counts or keeps them. Any thread. */
#pragma once

#include <stdatomic.h>

#include "portglow/packet/header_block.h"
#include "portglow/packet/local_networks.h"

enum { PG_MOST_LEARNED_NETWORKS = 64 };

/* Start it zeroed, with `known` and `lock` set. The list only grows, so readers take no lock. */
typedef struct pg_learned_networks {
    const pg_local_networks *known;
    pthread_mutex_t lock; /* for adding */
    bool said_full;
    atomic_uint count;
    pg_prefix list[PG_MOST_LEARNED_NETWORKS];
} pg_learned_networks;

/* Does nothing where all of it is local already. */
void pg_learned_networks_add(pg_learned_networks *learned, pg_prefix prefix);
/* Flags a block's packets from `first` on, which nobody else has seen yet. */
void pg_learned_networks_flag(const pg_learned_networks *learned, pg_header_block *block, uint32_t first,
                              pg_tunnels tunnels);
