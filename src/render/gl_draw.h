/* Draws a draw list with OpenGL. Only on the thread that owns the context. */
#pragma once

#include "draw_list.h"

typedef struct pg_gl_draw pg_gl_draw;

/* Loads the entry points for the current context, and fails if it is older than OpenGL 3.3. */
bool pg_gl_load(pg_error *error);

pg_gl_draw *pg_gl_draw_create(pg_error *error);
void pg_gl_draw_destroy(pg_gl_draw *gl);
bool pg_gl_draw_list(pg_gl_draw *gl, const pg_draw_list *draw_list, uint32_t heat_texture, pg_error *error);

/* A new texture with no picture yet, bound, with that GL filter. */
uint32_t pg_texture_create(int32_t filter);
