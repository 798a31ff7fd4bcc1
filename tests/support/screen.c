#include "support/screen.h"

#include "src/render/renderer.h"

const pg_canvas *screen_canvas(const pg_renderer *renderer) {
    return renderer->frame.canvas;
}

const pg_cell *screen_totals(const pg_renderer *renderer) {
    return renderer->frame.totals;
}
