/* The names that were found, each with the number of its packet, which alone decides between two for one
 * thing. Any thread. */
#pragma once

#include "lru_table.h"
#include "portglow/classify/names.h"

typedef struct pg_name_store {
    pg_lru_table *conversations, *answers, *machines, *servers;
} pg_name_store;

void pg_name_store_init(pg_name_store *store);
void pg_name_store_free(pg_name_store *store);
uint64_t pg_name_store_forgotten(pg_name_store *store);
/* One of the tables that name conversations for which pg_lru_warns holds, or NULL. */
pg_lru_table *pg_name_store_warning(const pg_name_store *store);

/* A `flow` goes from client to server, and has its transport as its kind. */
void pg_name_store_add_conversation(pg_name_store *store, const pg_name_key *flow, uint64_t packet,
                                    const pg_name *name);
/* Whether a name from this packet would change nothing. */
bool pg_name_store_is_named(pg_name_store *store, const pg_name_key *flow, uint64_t packet);
/* A name from DNS, mDNS or DHCP, in a packet that was sent to `receiver`. */
void pg_name_store_add_address(pg_name_store *store, const pg_address *address, const pg_address *receiver,
                               uint64_t packet, const pg_name *name);

pg_name pg_name_store_conversation(pg_name_store *store, const pg_name_key *client_to_server);
pg_name pg_name_store_machine(pg_name_store *store, const pg_address *address);
