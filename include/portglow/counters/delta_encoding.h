/* A delta as probes send it: by numbered blocks, so that it does not depend on a release's keys. See
 * docs/messages.md. */
#pragma once

#include "portglow/counters/serialize.h"

/* Of one counter, so that every count is also a signed number. */
#define PG_MOST_ENCODED_COUNT (UINT64_C(1) << 62)

/* Writes or reads one in key order. Reading leaves out the blocks that this release lacks, and makes entries
 * to free() even after a failure. */
void pg_delta_transfer(pg_delta *delta, pg_serial *serial);
