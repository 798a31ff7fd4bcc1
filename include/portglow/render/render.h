/* Draws frame data into the current OpenGL 3.3 core context. Only on the thread that owns it. */
#pragma once

#include "portglow/view/frame_data.h"

typedef struct pg_render_desc {
    bool cuda;       /* make heat on a CUDA device, through interop where the context allows it */
    int32_t gpu;     /* the device to use where GL is on none that CUDA knows */
    bool no_interop; /* go through the host even so */
} pg_render_desc;

typedef struct pg_render_info {
    char gl_renderer[128];
    bool cuda, interop;
    char why_not[256]; /* where `interop` is false */
} pg_render_info;

typedef struct pg_renderer pg_renderer;

/* Loads the GL entry points. Destroy the renderer while the context is still current. */
pg_renderer *pg_render_create(const pg_render_desc *desc, pg_error *error);
void pg_render_destroy(pg_renderer *renderer);
pg_render_info pg_render_describe(const pg_renderer *renderer);

/* How many columns a timeline of that length has room for. */
uint32_t pg_render_timeline_columns(pg_renderer *renderer, const pg_view *view, uint32_t width,
                                    uint32_t height, int64_t length);

/* A frame takes two calls. The first lays it out and makes its heat. The second draws it into the bound
 * framebuffer, and may be repeated. The data may change as soon as the first returns, but a
 * device keeps its memory pinned: it must last until the renderer has other data or is destroyed. */
void pg_render_compose(pg_renderer *renderer, const pg_frame_data *data);
bool pg_render_draw(pg_renderer *renderer, pg_error *error);

/* From now on, lets a frame leave slow work to later ones, as suits a window. The frame then says so and is
 * lively. A renderer starts unhurried, with every frame complete. */
void pg_render_hurry(pg_renderer *renderer, bool hurried);

/* False where the last frame shows nothing that moves by itself, so that few frames a second will do. */
bool pg_render_lively(const pg_renderer *renderer);

/* These work on the frame last composed. Pixels count from the top left. */
pg_pick pg_render_pick(const pg_renderer *renderer, float x, float y);
void pg_render_zoom(const pg_renderer *renderer, pg_view *view, float factor, float x, float y);
void pg_render_pan(const pg_renderer *renderer, pg_view *view, float dx, float dy);
/* Moves the cursor to the next (1) or previous (-1) row of the lists in sight: top ports, protocols, lengths.
 */
void pg_render_step_cursor(const pg_renderer *renderer, pg_view *view, int32_t step);

/* Zoom, pan and cursor for keys and scripts, which need no frame. */
void pg_view_zoom(pg_view *view, float factor);                  /* about the cursor, or else the centre */
void pg_view_pan(pg_view *view, float dx, float dy);             /* in fractions of what is in sight */
void pg_view_move_cursor(pg_view *view, int32_t dx, int32_t dy); /* by a cell, a bar or a row; pans along */
void pg_view_go_to_port(pg_view *view, uint32_t port);           /* sets the cursor and brings it in sight */

/* The ports or lengths from the least to the greatest in sight on the view's chart, or no pick. */
pg_pick pg_view_visible_range(const pg_view *view);

/* Sends known counters through the heat path, reads the textures back and compares them with the host's. */
bool pg_render_check(pg_renderer *renderer, pg_error *error);
