/* What the addresses view needs besides its maps' cells: whose each row is, and which cells are busiest. */
#pragma once

#include "portglow/store/model.h"

typedef enum pg_cell_kind { PG_CELLS_HOSTS, PG_CELLS_IPV4, PG_CELLS_IPV6, PG_CELL_KINDS } pg_cell_kind;

/* In one unit. `shown` is the rate, or the total again where totals are shown. */
typedef struct pg_amounts {
    float shown, total;
} pg_amounts;

typedef struct pg_subnet_row {
    uint32_t count;      /* of the /24s that have used it */
    uint32_t busiest[2]; /* of those, as from pg_place_subnet */
    pg_amounts amounts[2];
    pg_amounts others; /* of all but the busiest */
} pg_subnet_row;

typedef struct pg_busy_cell {
    uint32_t cell;
    pg_amounts amounts;
} pg_busy_cell;

/* By what is shown, and among equals by total. */
typedef struct pg_busy_cells {
    pg_busy_cell list[PG_MOST_TOPS];
    uint32_t count;
    uint32_t seen, lit; /* listed or not: the cells with a total, and with an amount shown */
} pg_busy_cells;

typedef struct pg_address_summary {
    bool known; /* otherwise the moment was rebuilt from history, and the rest is empty */
    pg_subnet_row rows[PG_SUBNET_ROWS];
    pg_busy_cells busy[PG_CELL_KINDS];
} pg_address_summary;

/* With the model locked. */
void pg_address_summary_read(pg_address_summary *summary, const pg_model *model, pg_unit unit, bool totals);

pg_cell_kind pg_cell_kind_of(uint32_t cell);
/* A local host's address in one of its row's `busiest` subnets. */
pg_address pg_host_address(const pg_address_summary *summary, const pg_address_cells *cells, uint32_t cell,
                           uint32_t rank);
/* Whether nine tenths of a local host's cell, at least, must be the busiest subnet's. */
bool pg_host_is_certain(const pg_address_summary *summary, pg_busy_cell host);
