/* Figures derived from a table of PG_KEYS counters. */
#pragma once

#include "portglow/counters/counters.h"

/* 0-1023, 1024-49151 and 49152-65535. */
typedef enum pg_port_class { PG_CLASS_SYSTEM, PG_CLASS_USER, PG_CLASS_DYNAMIC, PG_CLASSES } pg_port_class;

typedef struct pg_summary {
    pg_counter all;
    pg_counter network[PG_NETWORKS];
    pg_counter transport[PG_TRANSPORTS];
    pg_counter dst_type[PG_DST_TYPES];
    pg_counter low_port_side[PG_PORT_TRANSPORTS][PG_LOW_PORT_SIDES];
    pg_counter not_understood; /* all reasons together */
} pg_summary;

/* Reads only the few hundred counters from PG_KEY_PROTO_CLASSES on. */
pg_summary pg_summary_of(const pg_counter *counters);
/* Adds one counter to a summary, for sparse counters. Keys that a summary does not use are ignored. */
void pg_summary_add(pg_summary *summary, uint32_t key, pg_counter counter);

pg_counter pg_counters_sum(const pg_counter *counters, uint32_t first_key, uint32_t count);

pg_counter pg_link_total(const pg_counter *counters, uint32_t link);               /* in every direction */
pg_counter pg_direction_total(const pg_counter *counters, pg_direction direction); /* on every link */

/* So much that the local networks are probably not the ones that were assumed. */
static inline bool pg_transit_is_much(double transit, double all) {
    return transit > all / 4;
}

pg_port_class pg_port_class_of(uint32_t port);
uint32_t pg_port_class_start(pg_port_class port_class); /* PG_CLASSES gives PG_PORTS */
pg_counter pg_port_class_sum(const pg_counter *counters, pg_transport transport, pg_side side,
                             pg_port_class port_class);
