/* Services: their names, and which of two ports is likelier to be a server's. The built-in table is
 * assets/services.txt. /etc/services only adds names, so that counts are the same on every machine. */
#pragma once

#include "portglow/packet/decoded.h"

/* Of two ports, the server's is the one whose rank comes first, and then the lower. */
typedef enum pg_port_rank {
    PG_RANK_USERS,
    PG_RANK_NFS, /* whose clients take ports below 1024 */
    PG_RANK_BUILT_IN,
    PG_RANK_SYSTEM,
    PG_RANK_BUILT_IN_AMONG_CLIENTS,
    PG_RANK_UNKNOWN
} pg_port_rank;

PG_BEGIN_C

/* Adds the user's own services, from a file in the format of /etc/services. Call it before any thread starts.
 */
bool pg_services_load(const char *path, pg_error *error);
/* The same for its text, which is cut up. */
bool pg_services_add(char *text, pg_error *error);

/* NULL where the port has none. PG_TRANSPORT_NONE takes a name from any transport. Any thread. */
const char *pg_service_name(pg_transport transport, uint32_t port);
pg_port_rank pg_port_rank_of(pg_transport transport, uint32_t port);

PG_END_C
