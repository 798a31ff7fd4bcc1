/* Divides a tick's delta among a probe's links, so that a wall can show one of them. The packets of every
 * link but the first are counted again, apart, and the first is given the rest. So the parts always add up to
 * the tick, and a probe with one link counts nothing twice. */
#pragma once

#include "portglow/classify/classifier.h"
#include "record.h"

typedef struct pg_link_split pg_link_split;

pg_link_split *pg_link_split_create(pg_tunnels tunnels, const pg_rules *rules);
void pg_link_split_destroy(pg_link_split *self);
pg_batch_consumer pg_link_split_consumer(pg_link_split *self);
/* Adds the parts to the record. One thread at a time, with ticks in order. */
void pg_link_split_divide(pg_link_split *self, int64_t tick, pg_delta sorted, pg_record *record);
