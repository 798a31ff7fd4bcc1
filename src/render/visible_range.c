/* What is in sight, as a selection. */
#include "panels.h"

static void ports_on_map(pg_layout layout, pg_rect viewport, pg_pick *target) {
    const pg_grid *grid = pg_grid_of(layout);
    target->first = PG_PORTS - 1;
    for (uint32_t row = 0; row < grid->rows; row++)
        for (uint32_t column = 0; column < grid->columns; column++) {
            const pg_rect cell = {(float)column / (float)grid->columns, (float)row / (float)grid->rows,
                                  1 / (float)grid->columns, 1 / (float)grid->rows};
            if (!pg_contains(viewport, pg_centre(cell)))
                continue;
            const uint32_t port = grid->ports[row * grid->columns + column];
            target->first = PG_MIN(target->first, port);
            target->last = PG_MAX(target->last, port);
        }
}

pg_pick pg_view_visible_range(const pg_view *view) {
    const pg_rect viewport = pg_viewport_of(view);
    const double end = pg_right(viewport) - 1e-7;
    pg_pick target = {.kind = PG_PICK_PORTS, .sides = view->sides, .transports = view->transports};
    switch (pg_chart_of(view->id)) {
    case PG_CHART_MAP:
        ports_on_map(view->layout, viewport, &target);
        return target;
    case PG_CHART_WATERFALL:
        target.first = pg_port_at(viewport.x);
        target.last = pg_port_at(end);
        return target;
    case PG_CHART_LENGTHS:
        target = pg_bin_pick(view, view->bins, pg_bin_at(view->bins, viewport.x));
        target.last = pg_bin_pick(view, view->bins, pg_bin_at(view->bins, end)).last;
        return target;
    default:
        return (pg_pick){0};
    }
}
