/* From URLs and files to libnats's options. */
#pragma once

#include <nats/nats.h>

#include "portglow/remote/broker.h"

/* What each connection signs in with. Start it zeroed, and free() both after the options. */
typedef struct pg_nats_keys {
    char *seed, *jwt;
} pg_nats_keys;

/* NULL on failure. */
natsOptions *pg_broker_options(const pg_broker_desc *desc, pg_nats_keys *keys, pg_error *error);
const char *pg_nats_cause(natsStatus status); /* of this thread's last fault, in the library's words */
