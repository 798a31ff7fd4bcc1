/* Draws a canvas with OpenGL. Only on the thread that owns the context. */
#pragma once

#include "canvas.h"

typedef struct pg_painter pg_painter;

/* Loads the entry points for the current context, and fails if it is older than OpenGL 3.3. */
bool pg_gl_load(pg_error *error);

pg_painter *pg_painter_create(pg_error *error);
void pg_painter_destroy(pg_painter *painter);
bool pg_painter_draw(pg_painter *painter, const pg_canvas *canvas, uint32_t heat_texture, pg_error *error);

/* A new texture with no picture yet, bound, with that GL filter. */
uint32_t pg_texture_create(int32_t filter);
