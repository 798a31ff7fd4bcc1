/* Tells which copy of a packet counts, where a bridge, a bond or the like shows it on several interfaces. */
#pragma once

#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

typedef struct pg_duplicates pg_duplicates;

pg_duplicates *pg_duplicates_create(pg_tunnels tunnels); /* which it looks into */
void pg_duplicates_destroy(pg_duplicates *duplicates);

/* Notes that the interface with this index, which belongs to `wire`, saw a packet. Returns whether another of
 * them had seen it. Equal packets count as often as the interface that saw most of them. Any thread. */
bool pg_duplicates_seen(pg_duplicates *duplicates, uint32_t wire, uint32_t index, const uint8_t *packet,
                        pg_descriptor descriptor, int64_t stamp);
