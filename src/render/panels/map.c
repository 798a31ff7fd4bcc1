/* One port map: its cells, axes, class boundaries, glows, labels and cursor. */
#include "../panels.h"

enum { MOST_TAKEN = 160 };

typedef struct map {
    const pg_map_desc *desc;
    pg_layout layout;
    const pg_grid *grid;
    pg_rect rect, sight; /* in pixels, and in cells */
    pg_point cell;       /* pixels to a cell */
    pg_rect taken[MOST_TAKEN];
    uint32_t taken_count;
    pg_rect lit[1024];
    uint32_t lit_count;
} map;

static pg_rect on_screen(const map *self, pg_rect cells) {
    return (pg_rect){self->rect.x + (cells.x - self->sight.x) * self->cell.x,
                     self->rect.y + (cells.y - self->sight.y) * self->cell.y, cells.w * self->cell.x,
                     cells.h * self->cell.y};
}

static pg_rect port_rect(const map *self, uint32_t port) {
    return on_screen(self, pg_grid_cells(self->layout, port));
}

static void take(map *self, pg_rect rect) {
    if (self->taken_count < MOST_TAKEN)
        self->taken[self->taken_count++] = rect;
}

static bool is_free(const map *self, pg_rect rect) {
    const pg_rect inside = pg_keep_inside(rect, self->rect);
    for (uint32_t at = 0; at < self->taken_count; at++)
        if (pg_overlap(rect, self->taken[at]))
            return false;
    return inside.x == rect.x && inside.y == rect.y && rect.w <= self->rect.w && rect.h <= self->rect.h &&
           self->taken_count < MOST_TAKEN;
}

/* Notes the large cells that have had traffic, for labels to keep off. Totals keep their places steady. */
static void find_lit(const pg_frame *frame, map *self) {
    for (uint32_t port = 0; self->grid->large_rows && port < PG_COUNT(self->lit); port++)
        if (self->desc->levels ? self->desc->levels[port] != 0
                               : pg_read_port(frame, self->desc->side, port).total.packets > 0)
            self->lit[self->lit_count++] = port_rect(self, port);
}

/* How much of the picture a label would hide, or be taken to name in place of `own`. */
static float cost_of(const pg_frame *frame, const map *self, pg_rect rect, const pg_spot *own) {
    float cost = 0;
    for (uint32_t at = 0; at < self->lit_count; at++)
        cost += pg_overlap(rect, self->lit[at]) ? 1.0f : 0.0f;
    for (const pg_spot *spot = self->desc->spots; spot < self->desc->spots + self->desc->spot_count; spot++)
        if (spot != own &&
            pg_overlap(pg_inset(rect, -12 * frame->u, -7 * frame->u), port_rect(self, spot->port)))
            cost += 1;
    return cost;
}

/* The free box that costs least, the earliest of equals; or NULL. */
static const pg_rect *best_box(const pg_frame *frame, const map *self, const pg_rect *boxes, size_t count,
                               const pg_spot *own) {
    const pg_rect *best = NULL;
    float least = INFINITY;
    for (const pg_rect *box = boxes; box < boxes + count && least > 0; box++) {
        /* Past a few, as after a scan, one place is as bad as another. */
        const float cost = is_free(self, *box) ? fminf(cost_of(frame, self, *box, own), 3) : INFINITY;
        best = cost < least ? box : best;
        least = fminf(least, cost);
    }
    return best;
}

/* Rows from `first` to `end` whose ports are all `block` cells in size. */
static void draw_band(pg_frame *frame, const map *self, uint32_t first, uint32_t end, pg_point block) {
    const float top = fmaxf((float)first, self->sight.y), bottom = fminf((float)end, pg_bottom(self->sight));
    const float size = fminf(block.x * self->cell.x, block.y * self->cell.y) / frame->u;
    const pg_rect sight = {self->sight.x, top, self->sight.w, bottom - top};
    const pg_field field = {
        .levels = self->desc->levels ? frame->map_levels : NULL,
        .side = self->desc->side == PG_SHOW_SRC ? PG_SIDE_SRC : PG_SIDE_DST,
        .columns = self->grid->columns,
        .rows = self->grid->rows,
        .sight = sight,
        .ramp = self->desc->ramp,
        .block = size >= 6 ? block : (pg_point){0},
        .halo = self->desc->levels || block.x > 1 ? 0 : 0.6f * PG_CLAMP((5 - size) / 3, 0, 1)};
    pg_canvas_field(frame->canvas, on_screen(self, sight), &field);
}

static void draw_cells(pg_frame *frame, const map *self) {
    const pg_grid *grid = self->grid;
    if (self->desc->levels)
        for (uint32_t cell = 0; cell < grid->columns * grid->rows; cell++)
            frame->map_levels[cell] = self->desc->levels[grid->ports[cell]];
    draw_band(frame, self, 0, grid->large_rows, grid->block);
    draw_band(frame, self, grid->large_rows, grid->rows, (pg_point){1, 1});
}

/* The cells that bound the first and last class; the middle one is the rest. */
static pg_rect class_rect(const map *self, pg_port_class port_class) {
    const float columns = (float)self->grid->columns;
    if (self->layout == PG_LAYOUT_HILBERT) {
        static const pg_rect parts[PG_CLASSES] = {{0, 0, 32, 32}, {0, 128, 256, 128}, {128, 0, 128, 128}};
        return on_screen(self, parts[port_class]);
    }
    const float top = pg_grid_cells(self->layout, pg_port_class_start(port_class)).y;
    const float bottom = pg_bottom(pg_grid_cells(self->layout, pg_port_class_start(port_class + 1) - 1));
    return on_screen(self, (pg_rect){0, top, columns, bottom - top});
}

static void draw_class_lines(pg_frame *frame, const map *self) {
    const pg_color color = pg_alpha(frame->palette->faint, 0.55f);
    const float width = fmaxf(rintf(frame->u * 0.8f), 1);
    const pg_rect system = class_rect(self, PG_CLASS_SYSTEM), dynamic = class_rect(self, PG_CLASS_DYNAMIC);
    pg_canvas_outline(frame->canvas, pg_inset(system, -width, -width), width, color);
    pg_canvas_outline(frame->canvas, pg_inset(dynamic, -width, -width), width, color);
}

static const char *const class_names[PG_CLASSES] = {"well-known  0–1023", "registered  1024–49151",
                                                    "dynamic  49152–65535"};

/* Each name goes in a corner of its class that no port's label has taken. */
static void draw_class_names(pg_frame *frame, map *self) {
    const float u = frame->u;
    const pg_style style = pg_voice_style(frame, PG_TINY, PG_CENTRE);
    for (pg_port_class port_class = 0; port_class < PG_CLASSES; port_class++) {
        const pg_rect whole = class_rect(self, port_class);
        const float width = pg_canvas_measure(frame->canvas, style, class_names[port_class]) + 10 * u,
                    height = 16 * u;
        pg_rect corners[4];
        for (uint32_t corner = 0; corner < PG_COUNT(corners); corner++) {
            const pg_rect far = {corner % 2 ? -1e6f : 1e6f, corner / 2 ? -1e6f : 1e6f, width, height};
            corners[corner] = pg_keep_inside(pg_keep_inside(far, pg_inset(whole, 3 * u, 3 * u)),
                                             pg_inset(self->rect, 3 * u, 3 * u));
        }
        const pg_rect *box = best_box(frame, self, corners, PG_COUNT(corners), NULL);
        if (!box || !pg_overlap(whole, self->rect))
            continue;
        take(self, *box);
        pg_canvas_round(frame->canvas, *box, 3 * u, pg_alpha(frame->palette->well, 0.88f));
        pg_canvas_text(frame->canvas, *box, style, class_names[port_class]);
    }
}

/* The first port of some rows, at the left. */
static void draw_row_axis(pg_frame *frame, const map *self, pg_rect strip) {
    pg_ruler ruler = {.strip = strip, .vertical = true};
    const pg_grid *grid = self->grid;
    const uint32_t first = (uint32_t)ceilf(self->sight.y),
                   end = PG_MIN((uint32_t)ceilf(pg_bottom(self->sight)), grid->rows);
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
                pg_ruler_label(frame, &ruler, pg_centre(on_screen(self, cells)).y,
                               pg_format("%u", port).text);
        }
}

static bool names_cells(const pg_frame *frame, pg_rect cell) {
    return cell.w >= 42 * frame->u && cell.h >= 15 * frame->u;
}

static void name_cell(pg_frame *frame, const map *self, uint32_t port) {
    const float u = frame->u;
    pg_rect cell = port_rect(self, port);
    const pg_point centre = pg_centre(cell);
    const char *service = cell.h >= 30 * u ? pg_service_among(frame->view->transports, port) : NULL;
    const float size = PG_CLAMP(fminf(cell.w / 4.5f, cell.h / 3.5f), 11 * u, 18 * u);
    pg_rect box = pg_around(centre, cell.w - 2 * u, size + (service ? 17.0f : 3.0f) * u);
    box = pg_keep_inside(box, self->rect);
    if (!pg_contains(self->rect, centre) || fabsf(pg_centre(box).x - centre.x) > 2 * u ||
        fabsf(pg_centre(box).y - centre.y) > u)
        return;
    const pg_heat_job *job = &frame->order.job;
    const float amount = pg_amount(frame, pg_read_port(frame, self->desc->side, port));
    const float level = self->desc->levels             ? fabsf(self->desc->levels[port])
                        : amount >= job->map_scale.low ? pg_scale_level(job->map_scale, amount)
                                                       : 0;
    pg_style style = pg_voice_style(frame, PG_TINY, PG_CENTRE);
    style.color = level > 0.55f ? frame->palette->well : level > 0 ? frame->palette->text : style.color;
    pg_canvas_text(frame->canvas, pg_cut_top(&box, size + 3 * u),
                   level > 0 ? (pg_style){size, style.color, size > 13 * u, PG_CENTRE} : style,
                   pg_format("%u", port).text);
    if (service)
        pg_canvas_text(frame->canvas, box, style, service);
}

/* Once cells are large enough, each carries its own number. */
static void name_cells(pg_frame *frame, map *self) {
    const pg_grid *grid = self->grid;
    for (uint32_t y = (uint32_t)self->sight.y; (float)y < pg_bottom(self->sight) && y < grid->rows;) {
        const pg_rect cells = pg_grid_cells(self->layout, grid->ports[y * grid->columns]);
        const uint32_t across = (uint32_t)cells.w;
        if (names_cells(frame, on_screen(self, cells)))
            for (uint32_t x = (uint32_t)self->sight.x / across * across;
                 (float)x < pg_right(self->sight) && x < grid->columns; x += across)
                name_cell(frame, self, grid->ports[y * grid->columns + x]);
        y = (uint32_t)pg_bottom(cells);
    }
    if (names_cells(frame, port_rect(self, 0)))
        take(self, names_cells(frame, port_rect(self, PG_PORTS - 1)) ? self->rect
                                                                     : class_rect(self, PG_CLASS_SYSTEM));
}

/* A spot's own cell, or a dot that covers it where the cell is too small to notice. */
static pg_rect core_of(const pg_frame *frame, const map *self, const pg_spot *spot) {
    const pg_rect cell = port_rect(self, spot->port);
    const float size = 2 * rintf((1.5f + 2.5f * spot->strength) * frame->u);
    return fminf(cell.w, cell.h) >= 5 * frame->u ? cell : pg_around(pg_centre(cell), size, size);
}

/* How many glows fall on a place, so that a cluster can share one glow's light rather than burn out. */
static float glows_near(const map *self, pg_point place, float radius) {
    float count = 0;
    for (const pg_spot *spot = self->desc->spots; spot < self->desc->spots + self->desc->spot_count; spot++) {
        const pg_point other = pg_centre(port_rect(self, spot->port));
        count += spot->strength * fmaxf(1 - hypotf(other.x - place.x, other.y - place.y) / radius, 0);
    }
    return fmaxf(count, 1);
}

static void draw_spots(pg_frame *frame, map *self) {
    const pg_spot *spots = self->desc->spots;
    pg_canvas_clip(frame->canvas,
                   frame->canvas->bounds); /* light spills over the edge, where 22 and 53 are */
    for (const pg_spot *spot = spots; spot < spots + self->desc->spot_count; spot++) {
        const pg_rect cell = port_rect(self, spot->port);
        const float radius =
            (8 + 44 * spot->strength * spot->strength) * frame->u + fminf(cell.w, cell.h) * 0.8f;
        if (spot->strength > 0 && !names_cells(frame, cell) && pg_overlap(cell, self->rect))
            pg_canvas_glow(frame->canvas, pg_centre(cell), radius,
                           pg_alpha(spot->color, (0.4f + 0.55f * spot->strength) /
                                                     glows_near(self, pg_centre(cell), radius)));
    }
    pg_canvas_clip(frame->canvas, self->rect);
    /* Cores go over every glow, strongest last, so that they keep the legend's colour. */
    for (const pg_spot *spot = spots + self->desc->spot_count; spot-- > spots;) {
        const pg_rect core = core_of(frame, self, spot);
        if (!pg_overlap(core, self->rect))
            continue;
        if (spot->strength > 0 && !names_cells(frame, core))
            pg_canvas_round(frame->canvas, core, core.w == core.h ? core.w : 2 * frame->u, spot->color);
        if (spot->ringed)
            pg_canvas_outline(frame->canvas, pg_inset(core, -3 * frame->u, -3 * frame->u), 1.5f * frame->u,
                              spot->color);
        take(self, core);
    }
}

static pg_point nearest(pg_rect rect, pg_point to) {
    return (pg_point){PG_CLAMP(to.x, rect.x, pg_right(rect)), PG_CLAMP(to.y, rect.y, pg_bottom(rect))};
}

static bool label_spot(pg_frame *frame, map *self, const pg_spot *spot, bool leading) {
    static const pg_point ways[] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
    const float u = frame->u;
    const pg_rect core = core_of(frame, self, spot);
    pg_style number = pg_voice_style(frame, PG_STRONG, PG_LEFT),
             name = pg_voice_style(frame, PG_BODY, PG_LEFT);
    number.size = name.size = (leading ? 18.0f : 13.0f) * u;
    if (spot->strength == 0)
        number.color = name.color = frame->palette->faint;
    else if (!leading)
        name.color = frame->palette->soft;
    const pg_label port = pg_format("%u", spot->port);
    const float gap = *spot->name.text ? 5 * u : 0, height = number.size * 1.45f;
    const float width = pg_canvas_measure(frame->canvas, number, port.text) + ceilf(gap) +
                        pg_canvas_measure(frame->canvas, name, spot->name.text) + 10 * u;
    pg_rect boxes[PG_COUNT(ways)];
    const pg_point centre = pg_centre(core);
    for (size_t at = 0; at < PG_COUNT(ways); at++) {
        const pg_point middle = {centre.x + ways[at].x * ((core.w + width) / 2 + 8 * u),
                                 centre.y + ways[at].y * ((core.h + height) / 2 + 7 * u)};
        boxes[at] = pg_keep_inside(pg_around(middle, width, height), self->rect);
    }
    const pg_rect *box =
        pg_contains(self->rect, centre) ? best_box(frame, self, boxes, PG_COUNT(boxes), spot) : NULL;
    if (!box)
        return false;
    take(self, pg_inset(*box, -u, -u));
    const pg_point end = nearest(pg_inset(*box, u, u), centre);
    pg_canvas_line(frame->canvas, (pg_point[]){nearest(core, end), end}, 2, u, pg_alpha(number.color, 0.7f));
    pg_canvas_round(frame->canvas, *box, 4 * u, pg_alpha(frame->palette->well, 0.8f));
    pg_rect line = {box->x + 5 * u, box->y, box->w, box->h};
    pg_write_next(frame, &line, number, port.text, gap / u);
    pg_write_next(frame, &line, name, spot->name.text, 0);
    return true;
}

static void draw_cursor(pg_frame *frame, const map *self) {
    const pg_target cursor = frame->view->cursor;
    if (cursor.kind != PG_TARGET_PORTS)
        return;
    const pg_rect cell = port_rect(self, cursor.first);
    const float u = frame->u;
    const pg_rect ring =
        pg_around(pg_centre(cell), fmaxf(cell.w, 8 * u) + 4 * u, fmaxf(cell.h, 8 * u) + 4 * u);
    pg_canvas_outline(frame->canvas, ring, 1.5f * u, frame->palette->text);
    if (!cursor.listed && pg_overlap(cell, self->rect) &&
        (cursor.sides == self->desc->side || frame->anchor.w == 0))
        frame->anchor = ring;
}

void pg_draw_map(pg_frame *frame, pg_rect rect, const pg_map_desc *desc) {
    const pg_view *view = frame->view;
    const pg_rect sight = pg_sight_of(view);
    const pg_rect strip =
        view->layout == PG_LAYOUT_HILBERT ? (pg_rect){0} : pg_cut_left(&rect, 42 * frame->u);
    if (rect.w < 1 || rect.h < 1)
        return;
    map self = {.desc = desc, .layout = view->layout, .grid = pg_grid_of(view->layout), .rect = rect};
    const float columns = (float)self.grid->columns, rows = (float)self.grid->rows;
    self.sight = (pg_rect){sight.x * columns, sight.y * rows, sight.w * columns, sight.h * rows};
    self.cell = (pg_point){rect.w / self.sight.w, rect.h / self.sight.h};
    pg_frame_hit(
        frame,
        (pg_hit){.rect = rect,
                 .chart = PG_CHART_MAP,
                 .sight = sight,
                 .zooms = true,
                 .layout = view->layout,
                 .target = {.kind = PG_TARGET_PORTS, .sides = desc->side, .transports = view->transports}});
    if (strip.w > 0)
        draw_row_axis(frame, &self, (pg_rect){strip.x, strip.y, strip.w - 5 * frame->u, strip.h});
    pg_canvas_outline(frame->canvas, pg_inset(rect, -rintf(frame->u), -rintf(frame->u)), rintf(frame->u),
                      frame->palette->edge);
    pg_canvas_clip(frame->canvas, rect);
    find_lit(frame, &self);
    draw_cells(frame, &self);
    draw_class_lines(frame, &self);
    draw_spots(frame, &self);
    name_cells(frame, &self);
    const float room = rect.w * rect.h / (frame->u * frame->u);
    const uint32_t most_labels = (uint32_t)PG_CLAMP(room / 22000, 3, 24);
    for (uint32_t at = 0, labels = 0; at < desc->spot_count && labels < most_labels; at++)
        labels += !desc->spots[at].nameless &&
                  label_spot(frame, &self, &desc->spots[at], at < 3 && desc->spots[at].strength > 0.5f);
    draw_class_names(frame, &self);
    draw_cursor(frame, &self);
    pg_canvas_clip(frame->canvas, frame->canvas->bounds);
}
