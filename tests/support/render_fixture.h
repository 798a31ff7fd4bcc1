/* A renderer with an offscreen picture, for tests that look at what is drawn. */
#pragma once

#include "portglow/render/offscreen.h"
#include "src/render/render_state.h"

typedef struct render_fixture {
    pg_offscreen *offscreen;
    pg_renderer *renderer;
    pg_view view;
    pg_model *model;
    pg_frame_data *data; /* with no player, and so no timeline */
    float *normals;      /* the data's */
    pg_rules *rules;     /* the data's too: the default ones, with addresses counted */
    uint8_t *rgb;
} render_fixture;

/* Skips the test where there is no OpenGL. */
render_fixture *fixture_open(uint32_t width, uint32_t height, pg_render_desc desc);
void fixture_close(render_fixture *self);
/* Counts packets of 100 bytes under a key, in the present tick. */
void fixture_count(render_fixture *self, uint32_t key, uint64_t packets);
/* Counts packets of 100 bytes between two IPv4 addresses, in the present tick. */
void fixture_send(render_fixture *self, uint32_t from, uint32_t to, uint64_t packets);
/* One more tick of seeded traffic on ports, lengths, protocols and addresses. */
void fixture_play_tick(render_fixture *self, uint64_t *seed);
/* Gives some ports and lengths new, seeded normal rates. */
void fixture_learn_normals(render_fixture *self, uint64_t *seed);
void fixture_compose(render_fixture *self);
void fixture_draw(render_fixture *self); /* composes, draws and reads `rgb` back */
/* Fails unless a new renderer on the CPU, given every counter of the model, draws what `rgb` holds. */
void fixture_assert_fresh(render_fixture *self);
pg_color fixture_pixel(const render_fixture *self, float x, float y);
int color_distance(pg_color a, pg_color b); /* in the channel that differs most */
/* No text leaves the window, or lies on other text of its own layer. */
void fixture_assert_clear_text(const pg_draw_list *draw_list);
