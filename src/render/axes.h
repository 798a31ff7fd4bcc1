/* Where ports and lengths lie on their charts. No frame is needed, so keys and scripts use it too. */
#pragma once

#include "geometry.h"
#include "portglow/view/view.h"

/* A port map's grid. Ports 0-1023 may take a block of cells each, in the first `large_rows` rows. */
typedef struct pg_grid {
    uint32_t columns, rows, large_rows;
    pg_point block;
    const uint16_t *ports; /* of each cell, row by row */
} pg_grid;

const pg_grid *pg_grid_of(pg_layout layout);
pg_rect pg_grid_cells(pg_layout layout, uint32_t port);

/* The map of IPv4 has the Hilbert layout, with a /16's first bits for a port. */
pg_pick pg_network_pick(uint32_t bits);
uint32_t pg_network_picked(pg_pick pick); /* or PG_ABSENT */

/* The waterfall's axis, from 0 to 1. Ports 0-1023 have a fifth of it. A port runs from `port` to `port + 1`.
 */
double pg_port_place(double port);
uint32_t pg_port_at(double place);

/* Length bins along an axis from 0 to 1. Byte and 128-byte bins are evenly spaced up to PG_JUMBO, and share
 * the rest of the axis by the logarithm of their length. */
enum { PG_JUMBO = 1536 };
uint32_t pg_bin_count(pg_bins bins);
uint32_t pg_bin_start(pg_bins bins, uint32_t bin); /* pg_bin_count gives one more than PG_LONGEST_FRAME */
uint32_t pg_bin_of(pg_bins bins, uint32_t length);
double pg_length_place(pg_bins bins, double length);
uint32_t pg_bin_at(pg_bins bins, double place);

typedef struct pg_length_range {
    uint32_t first, last;
} pg_length_range;

/* Of a viewport cut into equal columns: the lengths that start in one, or else the length that runs through
 * it. */
pg_length_range pg_lengths_in_column(pg_bins bins, pg_rect viewport, uint32_t columns, uint32_t column);
pg_pick pg_length_pick(const pg_view *view, pg_length_range lengths);
pg_pick pg_bin_pick(const pg_view *view, pg_bins bins, uint32_t bin);

/* The part of the present view's chart that is in sight, within the unit square. */
pg_rect pg_viewport_of(const pg_view *view);
