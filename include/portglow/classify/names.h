/* Names that the traffic itself gives to conversations and machines. docs/names.md has the limits. */
#pragma once

#include "portglow/packet/address.h"
#include "portglow/packet/batch.h"

enum { PG_LONGEST_NAME = 253 };

/* For a conversation the earlier ones are the better, and for a machine the later ones. */
typedef enum pg_name_source {
    PG_NAME_NONE,
    PG_NAME_TLS,
    PG_NAME_QUIC,
    PG_NAME_HTTP,
    PG_NAME_DNS,
    PG_NAME_MDNS,
    PG_NAME_DHCP
} pg_name_source;

/* The text has only small letters, digits and ".-_:*", with any other byte as \xNN. It is empty where the
 * source is PG_NAME_NONE. */
typedef struct pg_name {
    pg_name_source source;
    char text[PG_LONGEST_NAME + 1];
    bool via_proxy; /* as a parser gives it: the request was for a proxy to pass on */
} pg_name;

/* While both are 0, no name is missing for want of time or memory, but for a hello that came out of order
 * during a flood of SYNs. */
typedef struct pg_names_losses {
    uint64_t skipped;   /* packets that may have held a name, and were over the budget */
    uint64_t forgotten; /* names and unfinished hellos that gave way to newer ones */
} pg_names_losses;

typedef struct pg_names pg_names;

pg_names *pg_names_create(pg_tunnels tunnels);
void pg_names_destroy(pg_names *names); /* accepts NULL */

/* Takes batches in any order, and goes by their `first_packet`. It needs payloads, so it passes over a batch
 * that is `headers_only`. Without previews, a batch that comes early costs far more. */
pg_batch_consumer pg_names_consumer(pg_names *names);

/* Knows which conversations are heavy. Before names have to give way, it is called on a consumer's thread,
 * to look up those that it will want, and the consumer's other threads wait. */
typedef struct pg_name_keeper {
    void *context;
    void (*look_up)(void *context, pg_names *names);
} pg_name_keeper;

typedef enum pg_keeper_role { PG_KEEPER_HISTORY, PG_KEEPER_REPORT, PG_KEEPER_ROLES } pg_keeper_role;

/* While the consumer is not running. A zeroed keeper is none. */
void pg_names_set_keeper(pg_names *names, pg_keeper_role role, pg_name_keeper keeper);

/* The rest may be called on any thread, while the consumer runs. A name that is looked up is kept longer. */

/* The consumer has jumped over packets. From now on, look-ups also use `ahead`, which has seen them. */
void pg_names_add_ahead(pg_names *names, pg_names *ahead);

/* The first TLS or QUIC server name or HTTP Host between these ends, whichever sent it. Otherwise the name
 * asked in the latest DNS answer that gave the server's address, to this client by preference. */
pg_name pg_names_conversation(pg_names *names, pg_transport transport, const pg_address *client,
                              uint16_t client_port, const pg_address *server, uint16_t server_port);
/* The latest name from DHCP, or else from mDNS, or else from a DNS answer; or else the name in
 * its clients' hellos and requests, if they all agree. */
pg_name pg_names_machine(pg_names *names, const pg_address *address);

pg_names_losses pg_names_lost(pg_names *names);
