/* The frame last composed, for tests of the app, whose headers cannot be mixed with the renderer's own. */
#pragma once

#include "portglow/render/render.h"
#include "src/render/draw_list.h"

const pg_draw_list *screen_draw_list(const pg_renderer *renderer);
/* Whether it is in all of the list's text, joined with nothing between, so that a byte a cell reads as a
 * word. */
bool draw_list_shows(const pg_draw_list *draw_list, const char *text);
