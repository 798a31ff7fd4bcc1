/* Names of well-known ports, from assets/services.txt, so that they are the same on every machine. */
#pragma once

#include "portglow/packet/decoded.h"

/* NULL where the port has none. PG_TRANSPORT_NONE takes a name from any transport. Any thread. */
const char *pg_service_name(pg_transport transport, uint32_t port);
