#include "axes.h"

#include <pthread.h>

#include "portglow/render/heat.h"

enum {
    SQUARE = 256,
    WELL_KNOWN = 1024,
    BLOCK_W = 8,
    BLOCK_H = 5,
    BLOCKS_ACROSS = PG_MAP_COLUMNS / BLOCK_W,
    LARGE_ROWS = WELL_KNOWN / BLOCKS_ACROSS * BLOCK_H
};

#define WELL_KNOWN_SHARE 0.2
#define JUMBO_PLACE 0.8

static uint16_t tables[PG_LAYOUTS][PG_MAP_COLUMNS * PG_MAP_ROWS];

static const pg_grid grids[PG_LAYOUTS] = {
    [PG_LAYOUT_WELL_KNOWN] = {PG_MAP_COLUMNS,
                              LARGE_ROWS + (PG_PORTS - WELL_KNOWN) / PG_MAP_COLUMNS,
                              LARGE_ROWS,
                              {BLOCK_W, BLOCK_H},
                              tables[PG_LAYOUT_WELL_KNOWN]},
    [PG_LAYOUT_ROWS] = {SQUARE, SQUARE, 0, {1, 1}, tables[PG_LAYOUT_ROWS]},
    [PG_LAYOUT_HILBERT] = {SQUARE, SQUARE, 0, {1, 1}, tables[PG_LAYOUT_HILBERT]},
};

static pg_rect cells_at(uint32_t x, uint32_t y, uint32_t w, uint32_t h) {
    return (pg_rect){(float)x, (float)y, (float)w, (float)h};
}

/* From the top left corner to the top right, two bits of the port at a time. */
static pg_rect hilbert_cell(uint32_t port) {
    uint32_t x = 0, y = 0;
    for (uint32_t side = 1; side < SQUARE; side *= 2, port /= 4) {
        const uint32_t right = port >> 1 & 1, down = (port ^ right) & 1, old_x = x;
        if (!down) {
            x = right ? side - 1 - y : y;
            y = right ? side - 1 - old_x : old_x;
        }
        x += side * right;
        y += side * down;
    }
    return cells_at(x, y, 1, 1);
}

pg_rect pg_grid_cells(pg_layout layout, uint32_t port) {
    if (layout == PG_LAYOUT_HILBERT)
        return hilbert_cell(port);
    if (layout == PG_LAYOUT_ROWS)
        return cells_at(port % SQUARE, port / SQUARE, 1, 1);
    if (port < WELL_KNOWN)
        return cells_at(port % BLOCKS_ACROSS * BLOCK_W, port / BLOCKS_ACROSS * BLOCK_H, BLOCK_W, BLOCK_H);
    return cells_at(port % PG_MAP_COLUMNS, LARGE_ROWS + (port - WELL_KNOWN) / PG_MAP_COLUMNS, 1, 1);
}

static void build_tables(void) {
    for (pg_layout layout = 0; layout < PG_LAYOUTS; layout++)
        for (uint32_t port = 0; port < PG_PORTS; port++) {
            const pg_rect cells = pg_grid_cells(layout, port);
            for (uint32_t y = (uint32_t)cells.y; y < (uint32_t)pg_bottom(cells); y++)
                for (uint32_t x = (uint32_t)cells.x; x < (uint32_t)pg_right(cells); x++)
                    tables[layout][y * grids[layout].columns + x] = (uint16_t)port;
        }
}

const pg_grid *pg_grid_of(pg_layout layout) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_tables);
    return &grids[layout];
}

pg_pick pg_network_pick(uint32_t bits) {
    return (pg_pick){.kind = PG_PICK_ADDRESSES, .first = PG_CELL_IPV4 + bits, .last = PG_CELL_IPV4 + bits};
}

uint32_t pg_network_picked(pg_pick pick) {
    return pick.kind == PG_PICK_ADDRESSES && pick.first - PG_CELL_IPV4 < PG_PORTS ? pick.first - PG_CELL_IPV4
                                                                                  : PG_ABSENT;
}

double pg_port_place(double port) {
    return port < WELL_KNOWN
               ? port * (WELL_KNOWN_SHARE / WELL_KNOWN)
               : WELL_KNOWN_SHARE + (port - WELL_KNOWN) * ((1 - WELL_KNOWN_SHARE) / (PG_PORTS - WELL_KNOWN));
}

uint32_t pg_port_at(double place) {
    const double port =
        place < WELL_KNOWN_SHARE
            ? place / WELL_KNOWN_SHARE * WELL_KNOWN
            : WELL_KNOWN + (place - WELL_KNOWN_SHARE) / (1 - WELL_KNOWN_SHARE) * (PG_PORTS - WELL_KNOWN);
    return (uint32_t)PG_CLAMP(port, 0, PG_PORTS - 1);
}

uint32_t pg_bin_count(pg_bins bins) {
    return pg_bin_of(bins, PG_LONGEST_FRAME) + 1;
}

uint32_t pg_bin_start(pg_bins bins, uint32_t bin) {
    if (bins == PG_BINS_WIRESHARK)
        return pg_length_range_start(bin);
    return PG_MIN(bins == PG_BINS_128 ? bin * 128 : bin, PG_LONGEST_FRAME + 1u);
}

uint32_t pg_bin_of(pg_bins bins, uint32_t length) {
    return bins == PG_BINS_WIRESHARK ? pg_length_range_of(length)
           : bins == PG_BINS_128     ? length / 128
                                     : length;
}

static double tail_span(void) {
    return log((PG_LONGEST_FRAME + 1.0) / PG_JUMBO);
}

double pg_length_place(pg_bins bins, double length) {
    if (bins == PG_BINS_WIRESHARK) {
        const uint32_t bin = pg_bin_of(bins, (uint32_t)length), start = pg_bin_start(bins, bin);
        return (bin + (length - start) / (pg_bin_start(bins, bin + 1) - start)) / PG_LENGTH_RANGES;
    }
    return length <= PG_JUMBO ? length / PG_JUMBO * JUMBO_PLACE
                              : JUMBO_PLACE + (1 - JUMBO_PLACE) * log(length / PG_JUMBO) / tail_span();
}

/* The reverse of pg_length_place. */
static double length_at(pg_bins bins, double place) {
    place = PG_CLAMP(place, 0, 1);
    if (bins == PG_BINS_WIRESHARK) {
        const uint32_t bin = (uint32_t)(place * PG_LENGTH_RANGES), start = pg_bin_start(bins, bin);
        return start + (place * PG_LENGTH_RANGES - bin) * (pg_bin_start(bins, bin + 1) - start);
    }
    return place <= JUMBO_PLACE ? place / JUMBO_PLACE * PG_JUMBO
                                : PG_JUMBO * exp((place - JUMBO_PLACE) / (1 - JUMBO_PLACE) * tail_span());
}

uint32_t pg_bin_at(pg_bins bins, double place) {
    return pg_bin_of(bins, (uint32_t)fmin(length_at(bins, place), PG_LONGEST_FRAME));
}

pg_length_range pg_lengths_in_column(pg_bins bins, pg_rect viewport, uint32_t columns, uint32_t column) {
    const double width = (double)viewport.w / columns, rounding = 1e-6;
    const double from = length_at(bins, viewport.x + width * column),
                 to = length_at(bins, viewport.x + width * (column + 1));
    const uint32_t last = (uint32_t)PG_CLAMP(ceil(to - rounding) - 1, 0, PG_LONGEST_FRAME);
    return (pg_length_range){(uint32_t)fmin(column ? ceil(from - rounding) : from, last), last};
}

pg_pick pg_length_pick(const pg_view *view, pg_length_range lengths) {
    const uint32_t longest = PG_LONGEST_FRAME - view->udp_lengths;
    return (pg_pick){.kind = view->udp_lengths ? PG_PICK_UDP_LENGTHS : PG_PICK_FRAME_LENGTHS,
                     .first = PG_MIN(lengths.first, longest),
                     .last = PG_MIN(lengths.last, longest)};
}

pg_pick pg_bin_pick(const pg_view *view, pg_bins bins, uint32_t bin) {
    return pg_length_pick(view, (pg_length_range){pg_bin_start(bins, bin), pg_bin_start(bins, bin + 1) - 1});
}

pg_rect pg_viewport_of(const pg_view *view) {
    const pg_zoom zoom = view->zoom[view->id];
    const float size = 1 / fmaxf(zoom.scale, 1);
    return pg_keep_inside(pg_around((pg_point){zoom.x, zoom.y}, size, size), (pg_rect){0, 0, 1, 1});
}
