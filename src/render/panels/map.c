/* One map of ports, or of /16s: its cells, axes, class boundaries, glows and cursor. */
#include "map.h"

pg_rect pg_map_place(const pg_map *self, pg_rect cells) {
    return (pg_rect){self->rect.x + (cells.x - self->viewport.x) * self->cell.x,
                     self->rect.y + (cells.y - self->viewport.y) * self->cell.y, cells.w * self->cell.x,
                     cells.h * self->cell.y};
}

pg_rect pg_map_port(const pg_map *self, uint32_t port) {
    return pg_map_place(self, pg_grid_cells(self->layout, port));
}

pg_pick pg_map_pick(const pg_frame *frame, const pg_map *self, uint32_t port) {
    return self->desc->regions ? pg_network_pick(port)
                               : (pg_pick){.kind = PG_PICK_PORTS,
                                           .first = port,
                                           .last = port,
                                           .sides = self->desc->side,
                                           .transports = frame->view->transports};
}

/* A destination port that is no service is a client's. */
static bool shows_clients(const pg_map *self) {
    return self->desc->side == PG_SHOW_SERVICE && !self->desc->unusual;
}

static pg_side side_of(const pg_map *self) {
    return self->desc->side == PG_SHOW_SERVICE ? PG_SIDE_SERVICE
           : self->desc->side == PG_SHOW_SRC   ? PG_SIDE_SRC
                                               : PG_SIDE_DST;
}

/* Rows from `first` to `end` whose ports are all `block` cells in size. */
static void draw_band(pg_frame *frame, const pg_map *self, uint32_t first, uint32_t end, pg_point block) {
    const float top = fmaxf((float)first, self->viewport.y),
                bottom = fminf((float)end, pg_bottom(self->viewport));
    const float size = fminf(block.x * self->cell.x, block.y * self->cell.y) / frame->u;
    const pg_rect viewport = {self->viewport.x, top, self->viewport.w, bottom - top};
    const pg_heatmap heatmap = {.first_row = pg_map_of_side(side_of(self)) * PG_MAP_ROWS,
                                .columns = self->grid->columns,
                                .rows = self->grid->rows,
                                .viewport = viewport,
                                .ramp = self->desc->unusual ? PG_RAMP_ABOVE : PG_RAMP_HEAT,
                                .clients = shows_clients(self),
                                .block = size >= 6 ? block : (pg_point){0},
                                .halo = self->desc->unusual || self->desc->crowded || block.x > 1
                                            ? 0
                                            : 0.6f * PG_CLAMP((5 - size) / 3, 0, 1)};
    pg_draw_list_heatmap(frame->draw_list, pg_map_place(self, viewport), &heatmap);
}

static void draw_cells(pg_frame *frame, const pg_map *self) {
    const pg_grid *grid = self->grid;
    pg_heat_request *request = &frame->request;
    request->job.sides |= 1u << side_of(self) | (uint32_t)shows_clients(self) << PG_SIDE_DST;
    request->job.columns = grid->columns;
    request->job.rows = grid->rows;
    request->job.networks = self->desc->regions != NULL;
    request->table = grid->ports;
    request->unusual = self->desc->unusual != NULL;
    draw_band(frame, self, 0, grid->large_rows, grid->block);
    draw_band(frame, self, grid->large_rows, grid->rows, (pg_point){1, 1});
}

pg_rect pg_map_class(const pg_map *self, pg_port_class port_class) {
    const float columns = (float)self->grid->columns;
    if (self->layout == PG_LAYOUT_HILBERT) {
        static const pg_rect parts[PG_CLASSES] = {{0, 0, 32, 32}, {0, 128, 256, 128}, {128, 0, 128, 128}};
        return pg_map_place(self, parts[port_class]);
    }
    const float top = pg_grid_cells(self->layout, pg_port_class_start(port_class)).y;
    const float bottom = pg_bottom(pg_grid_cells(self->layout, pg_port_class_start(port_class + 1) - 1));
    return pg_map_place(self, (pg_rect){0, top, columns, bottom - top});
}

pg_rect pg_map_region(const pg_map *self, const pg_region *region) {
    const float side = sqrtf((float)region->count);
    const pg_rect cell = pg_grid_cells(self->layout, region->first);
    return pg_map_place(self,
                        (pg_rect){floorf(cell.x / side) * side, floorf(cell.y / side) * side, side, side});
}

/* Neighbours share their lines. */
static void draw_region_lines(pg_frame *frame, const pg_map *self) {
    const pg_color color =
        pg_mix(frame->palette->well, frame->palette->faint, self->desc->crowded ? 0.7f : 0.25f);
    const float width = fmaxf(rintf(frame->u * 0.8f), 1);
    for (uint32_t at = 0; at < self->desc->region_count; at++) {
        const pg_rect rect = pg_snap(pg_map_region(self, &self->desc->regions[at]));
        pg_draw_list_outline(frame->draw_list,
                             (pg_rect){rect.x - width, rect.y - width, rect.w + width, rect.h + width}, width,
                             color);
    }
}

static void draw_class_lines(pg_frame *frame, const pg_map *self) {
    const pg_color color = pg_alpha(frame->palette->faint, 0.55f);
    const float width = fmaxf(rintf(frame->u * 0.8f), 1);
    const pg_rect system = pg_map_class(self, PG_CLASS_SYSTEM),
                  dynamic = pg_map_class(self, PG_CLASS_DYNAMIC);
    pg_draw_list_outline(frame->draw_list, pg_inset(system, -width, -width), width, color);
    pg_draw_list_outline(frame->draw_list, pg_inset(dynamic, -width, -width), width, color);
}

/* The first port of some rows, at the left. */
static void draw_row_axis(pg_frame *frame, const pg_map *self, pg_rect strip) {
    pg_ruler ruler = {.strip = strip, .vertical = true};
    const pg_grid *grid = self->grid;
    const uint32_t first = (uint32_t)ceilf(self->viewport.y),
                   end = PG_MIN((uint32_t)ceilf(pg_bottom(self->viewport)), grid->rows);
    for (uint32_t turn = 0; turn < 2; turn++) /* class boundaries come first */
        for (uint32_t row = first; row < end; row++) {
            const uint32_t port = grid->ports[row * grid->columns];
            const pg_rect cells = pg_grid_cells(self->layout, port);
            uint32_t stride = (uint32_t)((float)grid->columns / cells.w);
            for (uint32_t apart = 1; (float)apart * cells.h * self->cell.y < 24 * frame->u; apart *= 2)
                stride *= 2;
            const bool wanted =
                turn ? port % stride == 0 : port == pg_port_class_start(pg_port_class_of(port));
            if (wanted && (uint32_t)cells.y == row)
                pg_ruler_label(frame, &ruler, pg_centre(pg_map_place(self, cells)).y,
                               pg_format("%u", port).text);
        }
}

pg_rect pg_map_core(const pg_frame *frame, const pg_map *self, const pg_spot *spot) {
    const pg_rect cell = pg_map_port(self, spot->port);
    const float size = 2 * rintf((1.5f + 2.5f * spot->strength) * frame->u);
    return fminf(cell.w, cell.h) >= 5 * frame->u ? cell : pg_around(pg_centre(cell), size, size);
}

bool pg_map_names_cell(const pg_frame *frame, pg_rect cell) {
    return cell.w >= 42 * frame->u && cell.h >= 15 * frame->u;
}

/* Glows span the top three decades of the scale, and die away at its foot. */
float pg_glow_strength(const pg_frame *frame, float amount) {
    const pg_scale scale = frame->request.job.map_scale;
    const float strength = fminf(pg_scale_place((pg_scale){scale.high / 3000, scale.high / 3}, amount),
                                 0.3f + pg_scale_place(scale, amount));
    return amount < scale.low ? 0 : fmaxf(strength, PG_FAINTEST_GLOW);
}

/* How many glows fall on a place, so that a cluster can share one glow's light rather than burn out. */
static float glows_near(const pg_map *self, pg_point place, float radius) {
    float count = 0;
    for (const pg_spot *spot = self->desc->spots; spot < self->desc->spots + self->desc->spot_count; spot++) {
        const pg_point other = pg_centre(pg_map_port(self, spot->port));
        count += spot->strength * fmaxf(1 - hypotf(other.x - place.x, other.y - place.y) / radius, 0);
    }
    return fmaxf(count, 1);
}

static void draw_spots(pg_frame *frame, const pg_map *self) {
    const pg_spot *spots = self->desc->spots;
    for (const pg_spot *spot = spots; spot < spots + self->desc->spot_count; spot++) {
        const pg_rect cell = pg_map_port(self, spot->port);
        const float radius =
            (8 + (self->disc_count ? 10.0f : 44.0f) * spot->strength * spot->strength) * frame->u +
            fminf(cell.w, cell.h) * 0.8f;
        if (spot->strength > 0 && !pg_map_names_cell(frame, cell) && pg_overlap(cell, self->rect))
            pg_draw_list_glow(frame->draw_list, pg_centre(cell), radius,
                              pg_alpha(spot->color, (0.4f + 0.55f * spot->strength) /
                                                        glows_near(self, pg_centre(cell), radius)));
    }
    /* Cores go over every glow, strongest last, so that they keep the legend's colour. */
    for (const pg_spot *spot = spots + self->desc->spot_count; spot-- > spots;) {
        const pg_rect core = pg_map_core(frame, self, spot);
        if (!pg_overlap(core, self->rect))
            continue;
        if (spot->strength > 0 && !pg_map_names_cell(frame, core))
            pg_draw_list_round(frame->draw_list, core, core.w == core.h ? core.w : 2 * frame->u, spot->color);
    }
}

static void draw_marks(pg_frame *frame, const pg_map *self) {
    for (const pg_spot *spot = self->desc->spots; spot < self->desc->spots + self->desc->mark_count; spot++) {
        const pg_rect core = pg_map_core(frame, self, spot);
        const pg_disc *disc = pg_map_disc(self, spot->port);
        if (disc)
            pg_draw_disc_ring(frame, disc, spot->color);
        if (pg_overlap(core, self->rect))
            pg_draw_list_outline(frame->draw_list, pg_inset(core, -3 * frame->u, -3 * frame->u),
                                 1.5f * frame->u, spot->color);
    }
}

static void draw_cursor(pg_frame *frame, const pg_map *self) {
    const pg_pick cursor = frame->view->cursor;
    const uint32_t port = self->desc->regions            ? pg_network_picked(cursor)
                          : cursor.kind == PG_PICK_PORTS ? cursor.first
                                                         : PG_ABSENT;
    if (port == PG_ABSENT)
        return;
    const pg_rect cell = pg_map_port(self, port), ring = pg_draw_cursor_ring(frame, cell);
    if (!cursor.listed && pg_overlap(cell, self->rect) &&
        (cursor.sides == self->desc->side || frame->anchor.w == 0))
        frame->anchor = ring;
    const pg_disc *disc = pg_map_picked_disc(self, cursor);
    if (disc)
        pg_draw_disc_ring(frame, disc, frame->palette->text);
    if (disc && !cursor.listed)
        frame->anchor = pg_disc_box(disc);
}

void pg_draw_map(pg_frame *frame, pg_rect rect, const pg_map_desc *desc) {
    const pg_view *view = frame->view;
    const pg_rect viewport = pg_viewport_of(view);
    const pg_layout layout = desc->regions ? PG_LAYOUT_HILBERT : view->layout;
    const pg_rect strip = layout == PG_LAYOUT_HILBERT ? (pg_rect){0} : pg_cut_left(&rect, 42 * frame->u);
    if (rect.w < 1 || rect.h < 1)
        return;
    pg_map self = {.desc = desc, .layout = layout, .grid = pg_grid_of(layout), .rect = rect};
    const float columns = (float)self.grid->columns, rows = (float)self.grid->rows;
    self.viewport =
        (pg_rect){viewport.x * columns, viewport.y * rows, viewport.w * columns, viewport.h * rows};
    self.cell = (pg_point){rect.w / self.viewport.w, rect.h / self.viewport.h};
    pg_frame_hit(
        frame,
        (pg_hit){.rect = rect,
                 .chart = desc->regions ? PG_CHART_NETWORKS : PG_CHART_MAP,
                 .viewport = viewport,
                 .zooms = true,
                 .layout = layout,
                 .target = {.kind = PG_PICK_PORTS, .sides = desc->side, .transports = view->transports}});
    if (strip.w > 0)
        draw_row_axis(frame, &self, (pg_rect){strip.x, strip.y, strip.w - 5 * frame->u, strip.h});
    pg_draw_list_outline(frame->draw_list, pg_inset(rect, -rintf(frame->u), -rintf(frame->u)),
                         rintf(frame->u), frame->palette->edge);
    pg_draw_list_clip(frame->draw_list, rect);
    draw_cells(frame, &self);
    (desc->regions ? draw_region_lines : draw_class_lines)(frame, &self);
    if (desc->discs)
        pg_map_place_discs(frame, &self);
    draw_spots(frame, &self);
    pg_map_draw_discs(frame, &self);
    draw_marks(frame, &self);
    pg_map_draw_labels(frame, &self);
    draw_cursor(frame, &self);
    pg_draw_list_clip(frame->draw_list, frame->draw_list->bounds);
}
