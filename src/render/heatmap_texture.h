/* Keeps the heat texture up to date: by CUDA through interop, by CUDA through the host, or on the CPU. */
#pragma once

#include "portglow/render/heat.h"
#include "portglow/render/render.h"

/* What one frame's panels want in the texture. */
typedef struct pg_heat_request {
    pg_heat_job job;
    const uint16_t *table;
    pg_bar bars[PG_MOST_BARS]; /* each within the frame lengths, or within the UDP lengths */
} pg_heat_request;

typedef struct pg_heatmap_texture pg_heatmap_texture;

/* Where CUDA cannot start, says so and uses the CPU. */
pg_heatmap_texture *pg_heatmap_texture_create(const pg_render_desc *desc);
void pg_heatmap_texture_destroy(pg_heatmap_texture *heatmap);
void pg_heatmap_texture_describe(const pg_heatmap_texture *heatmap, pg_render_info *info);
uint32_t pg_heatmap_texture_texture(const pg_heatmap_texture *heatmap);

/* A frame takes three calls, the first two with the model locked. pg_heatmap_texture_follow learns what has
 * changed; pg_heatmap_texture_mirror copies what the order needs of it; pg_heatmap_texture_run writes the
 * texture. */
void pg_heatmap_texture_follow(pg_heatmap_texture *heatmap, pg_model *model);
void pg_heatmap_texture_mirror(pg_heatmap_texture *heatmap, pg_model *model, const pg_heat_request *request);
void pg_heatmap_texture_run(pg_heatmap_texture *heatmap, const pg_heat_request *request);

/* One more than the longest frame or UDP length counted, as of pg_heatmap_texture_follow. */
uint32_t pg_heatmap_texture_length_limit(const pg_heatmap_texture *heatmap, bool udp);

/* Compares the texture with what the CPU makes of the same order. */
bool pg_heatmap_texture_verify(pg_heatmap_texture *heatmap, const pg_heat_request *request, pg_error *error);
