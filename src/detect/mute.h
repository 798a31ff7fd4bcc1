/* The ports that raise no alerts. */
#pragma once

#include "portglow/counters/counters.h"

typedef struct pg_mutes {
    uint8_t transports[PG_PORTS]; /* a bit for each */
} pg_mutes;

/* Adds "123", "udp/123", "123/udp", "tcp/8000-8099", or several with commas or spaces between. */
bool pg_mutes_add(pg_mutes *mutes, const char *text, pg_error *error);
/* PG_TRANSPORT_NONE stands for all transports at once. */
void pg_mutes_set(pg_mutes *mutes, pg_transport transport, uint32_t port, bool muted);
bool pg_mutes_has(const pg_mutes *mutes, pg_transport transport, uint32_t port);
