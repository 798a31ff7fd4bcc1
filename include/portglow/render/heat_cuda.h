/* The kernels that make the heat texture. heat_cpu.h has their twins. Only on the thread that owns the GL
 * context. */
#pragma once

#include "portglow/render/unusual.h"
#include "portglow/render/waterfall.h"
#include "portglow/view/model_copy.h"

/* What one frame's panels want in the texture. The waterfall and the maps share its rows, so a frame has one
 * or the other. */
typedef struct pg_heat_request {
    pg_heat_job job;
    const uint16_t *table; /* lives for ever, so that its address tells one layout from another */
    bool unusual;          /* the map has the levels last judged, in place of the traffic's */
    pg_waterfall_picture waterfall;
    pg_bar bars[PG_MOST_BARS];           /* each within the frame lengths, or within the UDP lengths */
    uint8_t subnet_rows[PG_SUBNET_ROWS]; /* the row of hosts that each row of texels shows */
} pg_heat_request;

typedef struct pg_texel_rect {
    uint32_t row, columns, rows; /* from the left edge */
} pg_texel_rect;

enum { PG_MOST_HEAT_RECTS = PG_MAPS + 3 };

/* The parts of the texture that a request writes. Returns how many. */
PG_SHARED uint32_t pg_heat_rects(const pg_heat_request *request, pg_texel_rect rects[PG_MOST_HEAT_RECTS]) {
    const pg_heat_job *job = &request->job;
    const pg_texel_rect all[PG_MOST_HEAT_RECTS] = {
        {0, job->columns, pg_heat_map_side(job, 0) < PG_PORT_SIDES ? job->rows : 0},
        {PG_MAP_ROWS, job->columns, pg_heat_map_side(job, 1) < PG_PORT_SIDES ? job->rows : 0},
        {PG_SUBNETS_ROW, PG_SUBNET_HOSTS, job->subnet_count},
        {0, request->waterfall.columns, request->waterfall.rows},
        {PG_BARS_ROW, PG_HEAT_COLUMNS, (job->bar_count + PG_HEAT_COLUMNS - 1) / PG_HEAT_COLUMNS}};
    uint32_t count = 0;
    for (uint32_t at = 0; at < PG_MOST_HEAT_RECTS; at++)
        if (all[at].rows)
            rects[count++] = all[at];
    return count;
}

/* Host memory that the device reads and writes. After a call, change it only once pg_heat_cuda_wait returns.
 */
typedef struct pg_heat_staging {
    uint32_t pages[PG_PAGES]; /* the numbers of those to be sent */
    pg_bar bars[PG_MOST_BARS];
    uint8_t subnet_rows[PG_SUBNET_ROWS];
    uint32_t services[PG_PORTS / 32];
    pg_waterfall_batch batch;
    float normals[PG_KEY_FRAME_LENGTHS];

    float scores[PG_PORT_GROUPS];
    float highest[PG_WATERFALL_ROWS]; /* of the batch's rows, in decades */
} pg_heat_staging;

typedef struct pg_heat_cuda pg_heat_cuda;

PG_BEGIN_C

/* Uses the device that GL is on, or else `gpu`. Pins `staging`, which must outlive it. The device's counters
 * and normals start as zeroes. */
pg_heat_cuda *pg_heat_cuda_create(int32_t gpu, pg_heat_staging *staging, pg_error *error);
void pg_heat_cuda_destroy(pg_heat_cuda *cuda); /* accepts NULL */
/* From now on, writes this RG32F texture of PG_HEAT_COLUMNS by PG_HEAT_ROWS through interop. */
bool pg_heat_cuda_share(pg_heat_cuda *cuda, uint32_t texture, pg_error *error);
/* Lets the device read a copy's counters, in place of the last one's. NULL only lets go of that. */
bool pg_heat_cuda_pin(pg_heat_cuda *cuda, const pg_model_copy *model, pg_error *error);

/* Waits for the last frame, which has long been done. */
bool pg_heat_cuda_wait(pg_heat_cuda *cuda, pg_error *error);
/* Starts a frame: takes the texture from OpenGL, and sends the staging's `pages` of one of the pinned tables.
 * The calls below come between this and pg_heat_cuda_run. */
bool pg_heat_cuda_begin(pg_heat_cuda *cuda, pg_measure table, uint32_t page_count, pg_error *error);
/* Those of the PG_PORTS keys from `first_key`. */
bool pg_heat_cuda_send_normals(pg_heat_cuda *cuda, const float *normals, uint32_t first_key, pg_error *error);
bool pg_heat_cuda_send_columns(pg_heat_cuda *cuda, const uint16_t column_of[PG_PORTS + 1], pg_error *error);

/* These two wait for their results: `scores`, and `highest`. */
bool pg_heat_cuda_judge(pg_heat_cuda *cuda, const pg_unusual_job *job, pg_error *error);
bool pg_heat_cuda_make_rows(pg_heat_cuda *cuda, const pg_waterfall_job *job, pg_error *error);

/* Writes the shared texture, or else `texels`. Reads bars and subnet rows from the staging. On return the
 * device has read the pinned counters. */
bool pg_heat_cuda_run(pg_heat_cuda *cuda, const pg_heat_request *request, pg_texel *texels, pg_error *error);

PG_END_C
