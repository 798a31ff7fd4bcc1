/* Draws a view of the model into the current OpenGL 3.3 core context. Only on the thread that owns it. */
#pragma once

#include "portglow/playback/player.h"
#include "portglow/view/view.h"

typedef struct pg_render_desc {
    bool cuda;       /* make heat on a CUDA device, through interop where the context allows it */
    int32_t gpu;     /* the device to use where GL is on none that CUDA knows */
    bool no_interop; /* go through the host even so */
} pg_render_desc;

typedef struct pg_findings pg_findings; /* see findings.h */

typedef struct pg_scene {
    pg_player *player; /* for the timeline */
    pg_model *model;   /* locked by the caller */
    pg_model *whole;   /* the player's, locked too, where `model` is a display filter's; else NULL */
    const pg_findings *findings; /* may be NULL */
    pg_player_status status;
    const pg_view *view;
    const struct pg_signals *signals; /* or NULL */
    const char *counted_on;           /* "NVIDIA H100" or "CPU", for the timing overlay */
    uint32_t width, height;
} pg_scene;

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

/* A frame takes two calls. The first reads the model and lays the frame out, so hold the model's lock. The
 * second draws that frame into the bound framebuffer, needs no lock, and may be repeated. */
void pg_render_compose(pg_renderer *renderer, const pg_scene *scene);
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

/* Sends known counters through the heat path, reads the textures back and compares them with the host's. */
bool pg_render_check(pg_renderer *renderer, pg_error *error);
