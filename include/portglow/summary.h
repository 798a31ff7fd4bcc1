/* Figures derived from a table of PG_KEYS cells. */
#pragma once

#include "portglow/counters.h"

/* 0-1023, 1024-49151 and 49152-65535. */
typedef enum pg_port_class { PG_CLASS_SYSTEM, PG_CLASS_USER, PG_CLASS_DYNAMIC, PG_CLASSES } pg_port_class;

typedef struct pg_summary {
    pg_cell all;
    pg_cell network[PG_NETWORKS];
    pg_cell transport[PG_TRANSPORTS];
    pg_cell cast[PG_CASTS];
    pg_cell quadrant[PG_PORT_TRANSPORTS][PG_QUADRANTS];
    pg_cell not_understood; /* all reasons together */
} pg_summary;

/* Reads only the few hundred cells from PG_KEY_KINDS on. */
pg_summary pg_summary_of(const pg_cell *cells);
/* Adds one cell to a summary, for sparse counters. Keys that a summary does not use are ignored. */
void pg_summary_add(pg_summary *summary, uint32_t key, pg_cell cell);

pg_cell pg_cells_sum(const pg_cell *cells, uint32_t first_key, uint32_t count);

pg_port_class pg_port_class_of(uint32_t port);
uint32_t pg_port_class_start(pg_port_class port_class); /* PG_CLASSES gives PG_PORTS */
pg_cell pg_port_class_sum(const pg_cell *cells, pg_transport transport, pg_side side,
                          pg_port_class port_class);
