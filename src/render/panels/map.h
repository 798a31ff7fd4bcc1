/* A port map being drawn, for the files that draw it. */
#pragma once

#include "../panels.h"

enum { PG_MOST_DISCS = 10 };

typedef struct pg_disc {
    pg_top top;
    pg_pick target; /* none for traffic with no ports */
    float amount, radius;
    pg_point place, centre; /* which leaves that only to keep the disc within the map */
} pg_disc;

typedef struct pg_map {
    const pg_map_desc *desc;
    pg_layout layout;
    const pg_grid *grid;
    pg_rect rect, viewport; /* in pixels, and in cells */
    pg_point cell;          /* pixels to a cell */
    pg_disc discs[PG_MOST_DISCS];
    uint32_t disc_count;
} pg_map;

/* Where things are, in pixels. They may be out of sight. */
pg_rect pg_map_place(const pg_map *self, pg_rect cells);
pg_rect pg_map_port(const pg_map *self, uint32_t port);
/* On a Hilbert curve the registered class is no rectangle, and gives its largest one. */
pg_rect pg_map_class(const pg_map *self, pg_port_class port_class);
pg_rect pg_map_region(const pg_map *self, const pg_region *region);
/* A spot's own cell, or a dot that covers it where the cell is too small to notice. */
pg_rect pg_map_core(const pg_frame *frame, const pg_map *self, const pg_spot *spot);

pg_pick pg_map_pick(const pg_frame *frame, const pg_map *self, uint32_t port);

void pg_map_place_discs(const pg_frame *frame, pg_map *map);
const pg_disc *pg_map_disc(const pg_map *map, uint32_t port);       /* its first, or NULL */
const pg_disc *pg_map_picked_disc(const pg_map *map, pg_pick pick); /* or NULL */
pg_rect pg_disc_box(const pg_disc *disc);
void pg_draw_disc_ring(pg_frame *frame, const pg_disc *disc, pg_color color);
void pg_map_draw_discs(pg_frame *frame, const pg_map *map);

bool pg_map_names_cell(const pg_frame *frame, pg_rect cell); /* it is large enough to carry its number */
void pg_map_draw_labels(pg_frame *frame, const pg_map *map);
