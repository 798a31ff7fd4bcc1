/* A renderer with an offscreen picture, for tests that look at what is drawn. */
#pragma once

#include "portglow/render/offscreen.h"
#include "src/render/renderer.h"

typedef struct easel {
    pg_offscreen *offscreen;
    pg_renderer *renderer;
    pg_view view;
    pg_scene scene; /* with a model of its own, and no player */
    uint8_t *rgb;
} easel;

/* Skips the test where there is no OpenGL. */
easel *easel_open(uint32_t width, uint32_t height, pg_render_desc desc);
void easel_close(easel *self);
/* Counts packets of 100 bytes under a key, in the present tick. */
void easel_count(easel *self, uint32_t key, uint64_t packets);
/* One more tick of seeded traffic on ports, lengths and protocols. */
void easel_play_tick(easel *self, uint64_t *seed);
void easel_compose(easel *self);
void easel_draw(easel *self); /* composes, draws and reads `rgb` back */
/* Fails unless a new renderer draws what `rgb` holds. That renderer replaces the easel's. */
void easel_assert_fresh(easel *self);
pg_color easel_pixel(const easel *self, float x, float y);
/* No text leaves the window, or lies on other text of its own layer. */
void easel_assert_clear_text(const pg_draw_list *draw_list);
