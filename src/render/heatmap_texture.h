/* Keeps the heat texture up to date: by CUDA through interop, by CUDA through the host, or on the CPU. */
#pragma once

#include "portglow/render/heat_cuda.h"
#include "portglow/render/render.h"

typedef struct pg_heatmap_texture pg_heatmap_texture;

/* Where CUDA cannot start, or fails later, says so and uses the CPU. All that the device held is then lost,
 * so the frame in hand must be made again, and the waterfall's rows. */
pg_heatmap_texture *pg_heatmap_texture_create(const pg_render_desc *desc);
void pg_heatmap_texture_destroy(pg_heatmap_texture *heatmap);
void pg_heatmap_texture_describe(const pg_heatmap_texture *heatmap, pg_render_info *info);
bool pg_heatmap_texture_on_cuda(const pg_heatmap_texture *heatmap);
uint32_t pg_heatmap_texture_name(const pg_heatmap_texture *heatmap); /* OpenGL's */

/* Names the counters to read. They must last until the next call, which may give NULL, or until the texture
 * is destroyed. */
void pg_heatmap_texture_follow(pg_heatmap_texture *heatmap, const pg_model_copy *model);

/* After that, starts a frame that reads one of their tables. The calls below come between this and
 * pg_heatmap_texture_run, and meanwhile OpenGL must leave the texture alone. */
void pg_heatmap_texture_begin(pg_heatmap_texture *heatmap, pg_measure table);
pg_heat_staging *pg_heatmap_texture_staging(pg_heatmap_texture *heatmap);

/* Works out every port's level for an unusual map, and fills the staging's `scores`. */
void pg_heatmap_texture_judge(pg_heatmap_texture *heatmap, const pg_alert_data *alerts,
                              const pg_unusual_job *job);

/* `column_of` must stay as it is until the next call. */
void pg_heatmap_texture_set_columns(pg_heatmap_texture *heatmap, const uint16_t column_of[PG_PORTS + 1]);
/* Makes waterfall rows of the staging's `batch`, and fills its `highest`. */
void pg_heatmap_texture_make_rows(pg_heatmap_texture *heatmap, const pg_waterfall_job *job);

/* The time that judging and making rows have taken since the last call. */
int64_t pg_heatmap_texture_take_time(pg_heatmap_texture *heatmap);

/* Ends a frame: writes the texture. */
void pg_heatmap_texture_run(pg_heatmap_texture *heatmap, const pg_heat_request *request);

/* Compares the texture with what the CPU makes of the same request, which is for maps of traffic and bars. */
bool pg_heatmap_texture_verify(pg_heatmap_texture *heatmap, const pg_heat_request *request, pg_error *error);
