/* The frame last composed, for tests of the app, whose headers cannot be mixed with the renderer's own. */
#pragma once

#include "portglow/render.h"
#include "portglow/summary.h"
#include "src/render/canvas.h"

const pg_canvas *screen_canvas(const pg_renderer *renderer);
const pg_cell *screen_totals(const pg_renderer *renderer); /* of the model drawn, until it changes */
