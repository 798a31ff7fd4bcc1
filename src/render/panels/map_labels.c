/* The words on a port map: the numbers in large cells, the labels of spots and the names of classes. */
#include "map.h"

enum {
    MOST_TAKEN = 160,
    WORST_COST = 3 /* past a few cells hidden, as after a scan, one place is as bad as another */
};

/* Where labels may not go. */
typedef struct label_room {
    pg_rect taken[MOST_TAKEN];
    uint32_t taken_count;
} label_room;

static void take(label_room *room, pg_rect rect) {
    if (room->taken_count < MOST_TAKEN)
        room->taken[room->taken_count++] = rect;
}

static bool is_free(const pg_map *map, const label_room *room, pg_rect rect) {
    const pg_rect inside = pg_keep_inside(rect, map->rect);
    for (uint32_t at = 0; at < room->taken_count; at++)
        if (pg_overlap(rect, room->taken[at]))
            return false;
    return inside.x == rect.x && inside.y == rect.y && rect.w <= map->rect.w && rect.h <= map->rect.h &&
           room->taken_count < MOST_TAKEN;
}

static float unusual_level(const pg_frame *frame, const pg_map *map, uint32_t port) {
    return pg_deviation_level(
        pg_port_deviation(map->desc->unusual, frame->ewmas, frame->data->alerts.normals, port));
}

/* Totals keep the labels' places steady. */
static bool is_lit(const pg_frame *frame, const pg_map *map, uint32_t port) {
    return map->desc->unusual ? unusual_level(frame, map, port) != 0
                              : pg_read_port(frame, map->desc->side, port).total.packets > 0;
}

/* The first cell of the block that is `pixels` from the map's edge, less a little for rounding. */
static uint32_t block_at(float pixels, float cell, float viewport, float block) {
    return (uint32_t)PG_MAX((pixels / cell + viewport) / block - 0.01f, 0.0f) * (uint32_t)block;
}

/* The large cells with traffic that `rect` would cover, up to WORST_COST. */
static uint32_t lit_under(const pg_frame *frame, const pg_map *map, pg_rect rect) {
    const pg_grid *grid = map->grid;
    if (grid->large_rows == 0)
        return 0;
    const uint32_t left = block_at(rect.x - map->rect.x, map->cell.x, map->viewport.x, grid->block.x),
                   top = block_at(rect.y - map->rect.y, map->cell.y, map->viewport.y, grid->block.y);
    uint32_t count = 0;
    for (uint32_t y = top; y < grid->large_rows; y += (uint32_t)grid->block.y)
        for (uint32_t x = left; x < grid->columns; x += (uint32_t)grid->block.x) {
            const uint32_t port = grid->ports[y * grid->columns + x];
            const pg_rect cell = pg_map_port(map, port);
            if (cell.y >= pg_bottom(rect) || count == WORST_COST)
                return count;
            if (cell.x >= pg_right(rect))
                break;
            count += pg_overlap(rect, cell) && is_lit(frame, map, port);
        }
    return count;
}

/* How many ports a label would hide, or be taken to name in place of `own`. */
static uint32_t cost_of(const pg_frame *frame, const pg_map *map, pg_rect rect, const pg_spot *own) {
    const pg_rect near = pg_inset(rect, -12 * frame->u, -7 * frame->u);
    const pg_spot *spots = map->desc->spots;
    uint32_t cost = lit_under(frame, map, rect);
    for (const pg_spot *spot = spots; spot < spots + map->desc->spot_count && cost < WORST_COST; spot++)
        cost += spot != own && pg_overlap(near, pg_map_port(map, spot->port));
    return cost;
}

/* The free box that costs least, the earliest of equals; or NULL. */
static const pg_rect *best_box(const pg_frame *frame, const pg_map *map, const label_room *room,
                               const pg_rect *boxes, size_t count, const pg_spot *own) {
    const pg_rect *best = NULL;
    uint32_t least = UINT32_MAX;
    for (const pg_rect *box = boxes; box < boxes + count && least > 0; box++) {
        const uint32_t cost = is_free(map, room, *box) ? cost_of(frame, map, *box, own) : UINT32_MAX;
        best = cost < least ? box : best;
        least = PG_MIN(least, cost);
    }
    return best;
}

static const char *const class_names[PG_CLASSES] = {"well-known  0–1023", "registered  1024–49151",
                                                    "dynamic  49152–65535"};

/* The name goes in a corner of its area that no other label has taken. */
static void name_area(pg_frame *frame, const pg_map *map, label_room *room, pg_rect whole, const char *name) {
    const float u = frame->u;
    const pg_style style = pg_text_style(frame, PG_TINY, PG_CENTRE);
    const float width = pg_draw_list_measure(frame->draw_list, style, name) + 10 * u, height = 16 * u;
    pg_rect corners[4];
    for (uint32_t corner = 0; corner < PG_COUNT(corners); corner++) {
        const pg_rect far = {corner % 2 ? -1e6f : 1e6f, corner / 2 ? -1e6f : 1e6f, width, height};
        corners[corner] = pg_keep_inside(pg_keep_inside(far, pg_inset(whole, 3 * u, 3 * u)),
                                         pg_inset(map->rect, 3 * u, 3 * u));
    }
    const pg_rect *box = best_box(frame, map, room, corners, PG_COUNT(corners), NULL);
    if (!box || !pg_overlap(whole, map->rect))
        return;
    take(room, *box);
    pg_draw_list_round(frame->draw_list, *box, 3 * u, pg_alpha(frame->palette->well, 0.88f));
    pg_draw_list_text(frame->draw_list, *box, style, name);
}

static void name_cell(pg_frame *frame, const pg_map *map, uint32_t port) {
    const float u = frame->u;
    pg_rect cell = pg_map_port(map, port);
    const pg_point centre = pg_centre(cell);
    const char *service = cell.h >= 30 * u ? pg_service_among(frame->view->transports, port) : NULL;
    const float size = PG_CLAMP(fminf(cell.w / 4.5f, cell.h / 3.5f), 11 * u, 18 * u);
    pg_rect box = pg_around(centre, cell.w - 2 * u, size + (service ? 17.0f : 3.0f) * u);
    box = pg_keep_inside(box, map->rect);
    if (!pg_contains(map->rect, centre) || fabsf(pg_centre(box).x - centre.x) > 2 * u ||
        fabsf(pg_centre(box).y - centre.y) > u)
        return;
    const pg_heat_job *job = &frame->request.job;
    const float amount = pg_amount(frame, pg_read_port(frame, map->desc->side, port));
    const float level = map->desc->unusual             ? fabsf(unusual_level(frame, map, port))
                        : amount >= job->map_scale.low ? pg_scale_level(job->map_scale, amount)
                                                       : 0;
    pg_style style = pg_text_style(frame, PG_TINY, PG_CENTRE);
    style.color = level > 0.55f ? frame->palette->well : level > 0 ? frame->palette->text : style.color;
    pg_draw_list_text(frame->draw_list, pg_cut_top(&box, size + 3 * u),
                      level > 0 ? (pg_style){size, style.color, size > 13 * u, PG_CENTRE} : style,
                      pg_format("%u", port).text);
    if (service)
        pg_draw_list_text(frame->draw_list, box, style, service);
}

/* Once cells are large enough, each carries its own number. */
static void name_cells(pg_frame *frame, const pg_map *map, label_room *room) {
    const pg_grid *grid = map->grid;
    for (uint32_t y = (uint32_t)map->viewport.y; (float)y < pg_bottom(map->viewport) && y < grid->rows;) {
        const pg_rect cells = pg_grid_cells(map->layout, grid->ports[y * grid->columns]);
        const uint32_t across = (uint32_t)cells.w;
        if (pg_map_names_cell(frame, pg_map_place(map, cells)))
            for (uint32_t x = (uint32_t)map->viewport.x / across * across;
                 (float)x < pg_right(map->viewport) && x < grid->columns; x += across)
                name_cell(frame, map, grid->ports[y * grid->columns + x]);
        y = (uint32_t)pg_bottom(cells);
    }
    if (pg_map_names_cell(frame, pg_map_port(map, 0)))
        take(room, pg_map_names_cell(frame, pg_map_port(map, PG_PORTS - 1))
                       ? map->rect
                       : pg_map_class(map, PG_CLASS_SYSTEM));
}

static pg_point nearest(pg_rect rect, pg_point to) {
    return (pg_point){PG_CLAMP(to.x, rect.x, pg_right(rect)), PG_CLAMP(to.y, rect.y, pg_bottom(rect))};
}

/* What a label would rather stand beside: the port's disc, or one that covers its core, or else that. */
static pg_rect labelled_area(const pg_map *map, uint32_t port, pg_rect core) {
    const pg_disc *own = pg_map_disc(map, port);
    for (const pg_disc *disc = map->discs; disc < map->discs + map->disc_count; disc++)
        if (own ? disc == own : pg_overlap(pg_disc_box(disc), core))
            return pg_disc_box(disc);
    return core;
}

static bool label_spot(pg_frame *frame, const pg_map *map, label_room *room, const pg_spot *spot,
                       bool leading) {
    static const pg_point ways[] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
    const float u = frame->u;
    const pg_rect core = pg_map_core(frame, map, spot);
    pg_style number = pg_text_style(frame, PG_STRONG, PG_LEFT), name = pg_text_style(frame, PG_BODY, PG_LEFT);
    number.size = name.size = (leading ? 18.0f : 13.0f) * u;
    if (spot->strength == 0)
        number.color = name.color = frame->palette->faint;
    else if (!leading)
        name.color = frame->palette->soft;
    const pg_label port = *spot->number.text ? spot->number : pg_format("%u", spot->port);
    const float gap = *spot->name.text ? 5 * u : 0, height = number.size * 1.45f;
    const float width = pg_draw_list_measure(frame->draw_list, number, port.text) + ceilf(gap) +
                        pg_draw_list_measure(frame->draw_list, name, spot->name.text) + 10 * u;
    pg_rect boxes[2 * PG_COUNT(ways)];
    const pg_rect areas[] = {labelled_area(map, spot->port, core), core};
    const size_t box_count = PG_COUNT(ways) * (pg_same_rect(areas[0], core) ? 1 : 2);
    const pg_point centre = pg_centre(core);
    for (size_t at = 0; at < box_count; at++) {
        const pg_rect area = areas[at / PG_COUNT(ways)];
        const pg_point way = ways[at % PG_COUNT(ways)],
                       middle = {pg_centre(area).x + way.x * ((area.w + width) / 2 + 8 * u),
                                 pg_centre(area).y + way.y * ((area.h + height) / 2 + 7 * u)};
        boxes[at] = pg_keep_inside(pg_around(middle, width, height), map->rect);
    }
    const pg_rect *box =
        pg_contains(map->rect, centre) ? best_box(frame, map, room, boxes, box_count, spot) : NULL;
    if (!box)
        return false;
    take(room, pg_inset(*box, -u, -u));
    const pg_pick target = pg_map_pick(frame, map, spot->port);
    pg_frame_hit(frame, (pg_hit){.rect = *box, .target = target});
    pg_frame_hit(frame, (pg_hit){.rect = core, .target = target});
    const pg_point end = nearest(pg_inset(*box, u, u), centre);
    if (!pg_map_disc(map, spot->port) || box >= boxes + PG_COUNT(ways))
        pg_draw_list_line(frame->draw_list, (pg_point[]){nearest(core, end), end}, 2, u,
                          pg_alpha(number.color, 0.7f));
    pg_draw_list_round(frame->draw_list, *box, 4 * u, pg_alpha(frame->palette->well, 0.8f));
    pg_rect line = {box->x + 5 * u, box->y, box->w, box->h};
    pg_write_next(frame, &line, number, port.text, gap / u);
    pg_write_next(frame, &line, name, spot->name.text, 0);
    return true;
}

void pg_map_draw_labels(pg_frame *frame, const pg_map *map) {
    const pg_spot *spots = map->desc->spots;
    const uint32_t count = map->desc->spot_count;
    label_room room = {0};
    for (uint32_t at = 0; at < count; at++) {
        const pg_rect core = pg_map_core(frame, map, &spots[at]);
        if (pg_overlap(core, map->rect))
            take(&room, core);
    }
    for (const pg_disc *disc = map->discs; disc < map->discs + map->disc_count; disc++)
        take(&room, pg_disc_box(disc));
    if (!map->desc->regions)
        name_cells(frame, map, &room);
    const float area = map->rect.w * map->rect.h / (frame->u * frame->u);
    const uint32_t most_labels = (uint32_t)PG_CLAMP(area / 22000, 3, 24);
    const uint32_t named = map->disc_count ? map->desc->mark_count : count;
    for (uint32_t at = 0, labels = 0; at < named && labels < most_labels; at++)
        labels += !spots[at].nameless &&
                  label_spot(frame, map, &room, &spots[at], at < 3 && spots[at].strength > 0.5f);
    /* Among discs, the classes' names would hop from corner to corner. */
    for (pg_port_class port_class = 0; port_class < PG_CLASSES && !map->desc->regions && !map->disc_count;
         port_class++)
        name_area(frame, map, &room, pg_map_class(map, port_class), class_names[port_class]);
    for (uint32_t at = 0; map->desc->regions && at < map->desc->region_count; at++)
        name_area(frame, map, &room, pg_map_region(map, &map->desc->regions[at]),
                  map->desc->regions[at].name);
}
