/* Pointing, zooming, panning and the keyboard's cursor. */
#include "render_state.h"

/* Far enough for single, labelled ports and lengths. */
static const float most_zoom[] = {[PG_CHART_NONE] = 1,
                                  [PG_CHART_MAP] = 48,
                                  [PG_CHART_LENGTHS] = 2048,
                                  [PG_CHART_WATERFALL] = 4096,
                                  [PG_CHART_NETWORKS] = 16};

static pg_point place_in(const pg_hit *hit, pg_point pixel) {
    return (pg_point){hit->viewport.x + hit->viewport.w * (pixel.x - hit->rect.x) / hit->rect.w,
                      hit->viewport.y + hit->viewport.h * (pixel.y - hit->rect.y) / hit->rect.h};
}

static uint32_t port_in_cell(const pg_grid *grid, float column, float row) {
    const uint32_t x = (uint32_t)PG_CLAMP(column, 0, (float)grid->columns - 1);
    return grid->ports[(uint32_t)PG_CLAMP(row, 0, (float)grid->rows - 1) * grid->columns + x];
}

static uint32_t port_on_map(pg_layout layout, pg_point place) {
    const pg_grid *grid = pg_grid_of(layout);
    return port_in_cell(grid, place.x * (float)grid->columns, place.y * (float)grid->rows);
}

static pg_point place_on_map(pg_layout layout, uint32_t port) {
    const pg_grid *grid = pg_grid_of(layout);
    const pg_point cell = pg_centre(pg_grid_cells(layout, port));
    return (pg_point){cell.x / (float)grid->columns, cell.y / (float)grid->rows};
}

static pg_pick target_in(const pg_frame *frame, const pg_hit *hit, pg_point pixel) {
    pg_pick target = hit->target;
    const pg_point place = place_in(hit, pixel);
    if (target.kind == PG_PICK_TIMELINE) {
        target.place = PG_CLAMP(place.x, 0, 1);
    } else if (hit->chart == PG_CHART_MAP) {
        target.first = target.last = port_on_map(hit->layout, place);
    } else if (hit->chart == PG_CHART_NETWORKS) {
        target = pg_network_pick(port_on_map(hit->layout, place));
    } else if (hit->chart == PG_CHART_SUBNETS) {
        const uint32_t row =
            frame->request.subnet_rows[(uint32_t)fminf(place.y, pg_bottom(hit->viewport) - 1)];
        target.first = target.last =
            PG_CELL_HOSTS + row * PG_SUBNET_HOSTS + (uint32_t)fminf(place.x, PG_SUBNET_HOSTS - 1);
    } else if (hit->chart == PG_CHART_WATERFALL) { /* the ports of the dot there */
        const double dot = hit->viewport.w / (double)hit->columns,
                     start = floor((place.x - hit->viewport.x) / dot) * dot + hit->viewport.x;
        target.first = pg_port_at(start);
        target.last = PG_MAX(pg_port_at(start + dot * 0.999), target.first);
    } else if (hit->chart == PG_CHART_LENGTHS) {
        const pg_view lengths = {.udp_lengths = target.kind == PG_PICK_UDP_LENGTHS};
        const uint32_t column = (uint32_t)((pixel.x - hit->rect.x) / hit->rect.w * (float)hit->columns);
        target = hit->columns ? pg_length_pick(&lengths, pg_lengths_in_column(hit->bins, hit->viewport,
                                                                              hit->columns, column))
                              : pg_bin_pick(&lengths, hit->bins, pg_bin_at(hit->bins, place.x));
    }
    return target;
}

static bool covers(const pg_hit *hit, pg_point pixel) {
    const pg_point centre = pg_centre(hit->rect);
    return pg_contains(hit->rect, pixel) &&
           (!hit->round || hypotf(pixel.x - centre.x, pixel.y - centre.y) <= hit->rect.w / 2);
}

pg_pick pg_render_pick(const pg_renderer *renderer, float x, float y) {
    const pg_point pixel = {x, y};
    for (const pg_hit *hit = renderer->frame.hits + renderer->frame.hit_count; hit-- > renderer->frame.hits;)
        if (covers(hit, pixel))
            return target_in(&renderer->frame, hit, pixel);
    return (pg_pick){0};
}

/* The chart under the pixel, or else the first. */
static const pg_hit *zooming_hit(const pg_frame *frame, pg_point pixel) {
    const pg_hit *found = NULL;
    for (const pg_hit *hit = frame->hits; hit < frame->hits + frame->hit_count; hit++)
        if (hit->zooms && (!found || pg_contains(hit->rect, pixel)))
            found = hit;
    return found;
}

static void look_at(pg_view *view, float scale, pg_point centre) {
    view->zoom[view->id] = (pg_zoom){scale, centre.x, centre.y};
    centre = pg_centre(pg_viewport_of(view));
    view->zoom[view->id] = (pg_zoom){scale, centre.x, centre.y};
}

/* Keeps `fixed` where it is on the screen. */
static void zoom_about(pg_view *view, float factor, pg_point fixed) {
    const float before = fmaxf(view->zoom[view->id].scale, 1);
    const float after = PG_CLAMP(before * factor, 1, most_zoom[pg_chart_of(view->id)]), kept = before / after;
    const pg_point centre = pg_centre(pg_viewport_of(view));
    look_at(view, after,
            (pg_point){fixed.x + (centre.x - fixed.x) * kept, fixed.y + (centre.y - fixed.y) * kept});
}

void pg_render_zoom(const pg_renderer *renderer, pg_view *view, float factor, float x, float y) {
    const pg_point pixel = {x, y};
    const pg_hit *found = zooming_hit(&renderer->frame, pixel);
    if (!found)
        return;
    pg_hit hit = *found;
    hit.viewport = pg_viewport_of(view); /* the wheel may turn several times in one frame */
    zoom_about(view, factor, pg_contains(hit.rect, pixel) ? place_in(&hit, pixel) : pg_centre(hit.viewport));
}

void pg_render_pan(const pg_renderer *renderer, pg_view *view, float dx, float dy) {
    const pg_hit *hit = zooming_hit(&renderer->frame, (pg_point){0});
    if (hit && hit->rect.w > 0 && hit->rect.h > 0)
        pg_view_pan(view, -dx / hit->rect.w, -dy / hit->rect.h);
}

void pg_render_step_cursor(const pg_renderer *renderer, pg_view *view, int32_t step) {
    const pg_pick *rows[PG_MOST_HITS];
    int32_t count = 0, at = -1;
    for (const pg_hit *hit = renderer->frame.hits; hit < renderer->frame.hits + renderer->frame.hit_count;
         hit++) {
        if (at < 0 && hit->target.listed && pg_same_pick(hit->target, view->cursor))
            at = count;
        if (hit->target.listed)
            rows[count++] = &hit->target;
    }
    if (count > 0)
        view->cursor = *rows[(((at < 0 && step < 0 ? 0 : at) + step) % count + count) % count];
}

/* Where the cursor is on the view's chart, if it is on it. */
static bool cursor_place(const pg_view *view, pg_point *place) {
    const pg_pick cursor = view->cursor;
    const pg_chart chart = pg_chart_of(view->id);
    *place = pg_centre(pg_viewport_of(view));
    if (chart == PG_CHART_MAP && cursor.kind == PG_PICK_PORTS) {
        *place = place_on_map(view->layout, cursor.first);
    } else if (chart == PG_CHART_NETWORKS && pg_network_picked(cursor) != PG_ABSENT) {
        *place = place_on_map(PG_LAYOUT_HILBERT, pg_network_picked(cursor));
    } else if (chart == PG_CHART_WATERFALL && cursor.kind == PG_PICK_PORTS) {
        place->x = (float)pg_port_place((cursor.first + cursor.last + 1) / 2.0);
    } else if (chart == PG_CHART_LENGTHS &&
               (cursor.kind == PG_PICK_FRAME_LENGTHS || cursor.kind == PG_PICK_UDP_LENGTHS)) {
        place->x = (float)pg_length_place(view->bins, (cursor.first + cursor.last + 1) / 2.0);
    } else {
        return false;
    }
    return true;
}

void pg_view_zoom(pg_view *view, float factor) {
    pg_point place;
    cursor_place(view, &place);
    zoom_about(view, factor, place);
    /* A cursor near the edge would stay there, with half of its surroundings out of sight. */
    if (factor > 1)
        look_at(view, view->zoom[view->id].scale, place);
}

void pg_view_pan(pg_view *view, float dx, float dy) {
    const pg_rect viewport = pg_viewport_of(view);
    const pg_point centre = pg_centre(viewport);
    look_at(view, fmaxf(view->zoom[view->id].scale, 1),
            (pg_point){centre.x + dx * viewport.w, centre.y + dy * viewport.h});
}

static void follow_cursor(pg_view *view) {
    const pg_rect viewport = pg_viewport_of(view);
    pg_point place;
    if (!cursor_place(view, &place))
        return;
    const pg_rect margin = pg_around(place, viewport.w / 5, viewport.h / 5),
                  inside = pg_keep_inside(margin, viewport);
    pg_view_pan(view, (margin.x - inside.x) / viewport.w, (margin.y - inside.y) / viewport.h);
}

static void point_at_port(pg_view *view, uint32_t port) {
    const bool on_source = view->cursor.kind == PG_PICK_PORTS && view->cursor.sides == PG_SHOW_SRC;
    const bool two_maps = view->sides == PG_SHOW_BOTH && pg_chart_of(view->id) == PG_CHART_MAP;
    view->cursor = (pg_pick){.kind = PG_PICK_PORTS,
                             .first = port,
                             .last = port,
                             .transports = view->transports,
                             .sides = !two_maps   ? view->sides
                                      : on_source ? PG_SHOW_SRC
                                                  : PG_SHOW_DST};
}

static uint32_t port_beside(pg_layout layout, uint32_t port, int32_t dx, int32_t dy) {
    const pg_rect cells = pg_grid_cells(layout, port);
    return port_in_cell(pg_grid_of(layout), cells.x + (float)dx * cells.w,
                        cells.y + (float)dy * (dy > 0 ? cells.h : 1));
}

static uint32_t moved(uint32_t from, int64_t by, uint32_t count) {
    return (uint32_t)PG_CLAMP(from + by, 0, (int64_t)count - 1);
}

void pg_view_move_cursor(pg_view *view, int32_t dx, int32_t dy) {
    const pg_pick cursor = view->cursor;
    pg_point place;
    const bool placed = cursor_place(view, &place);
    switch (pg_chart_of(view->id)) {
    case PG_CHART_MAP:
        point_at_port(view, placed ? port_beside(view->layout, cursor.first, dx, dy)
                                   : port_on_map(view->layout, place));
        break;
    case PG_CHART_NETWORKS:
    case PG_CHART_SUBNETS:
        if (cursor.kind == PG_PICK_ADDRESSES && pg_cell_kind_of(cursor.first) == PG_CELLS_HOSTS && dx) {
            const uint32_t host = cursor.first % PG_SUBNET_HOSTS,
                           cell = cursor.first - host + moved(host, dx, PG_SUBNET_HOSTS);
            view->cursor = (pg_pick){.kind = PG_PICK_ADDRESSES, .first = cell, .last = cell};
        } else {
            view->cursor =
                pg_network_pick(placed ? port_beside(PG_LAYOUT_HILBERT, pg_network_picked(cursor), dx, dy)
                                       : port_on_map(PG_LAYOUT_HILBERT, place));
        }
        break;
    case PG_CHART_WATERFALL:
        point_at_port(view, placed ? moved(cursor.first, dx + dy * 256, PG_PORTS) : pg_port_at(place.x));
        break;
    case PG_CHART_LENGTHS: {
        const int32_t by = dx + dy * (view->bins == PG_BINS_EXACT ? 32 : 1);
        view->cursor =
            pg_bin_pick(view, view->bins,
                        placed ? moved(pg_bin_of(view->bins, cursor.first), by, pg_bin_count(view->bins))
                               : pg_bin_at(view->bins, place.x));
        break;
    }
    case PG_CHART_NONE: {
        const uint32_t transport =
            cursor.kind == PG_PICK_TRANSPORT ? moved(cursor.first, dx + dy, PG_TRANSPORTS) : 0;
        view->cursor =
            (pg_pick){.kind = PG_PICK_TRANSPORT, .first = transport, .last = transport, .listed = true};
        break;
    }
    }
    follow_cursor(view);
}

void pg_view_go_to_port(pg_view *view, uint32_t port) {
    if (pg_chart_of(view->id) != PG_CHART_MAP && pg_chart_of(view->id) != PG_CHART_WATERFALL)
        view->id = PG_VIEW_PORTS;
    point_at_port(view, PG_MIN(port, PG_PORTS - 1u));
    pg_point place;
    cursor_place(view, &place);
    look_at(view, fmaxf(view->zoom[view->id].scale, 1), place);
}
