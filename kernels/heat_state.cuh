/* The inside of a pg_heat_cuda, for the files whose kernels make the heat texture. */
#pragma once

#include "interop.cuh"
#include "portglow/render/heat_cuda.h"

enum { PG_WARP = 32 };

/* The mapped texture, or else plain memory of the same shape. */
struct pg_heat_target {
    cudaSurfaceObject_t surface;
    pg_texel *texels;
};

/* All of it is on the device. */
struct pg_heat_memory {
    pg_mirrored counters[PG_PAGES * PG_PAGE_KEYS];
    float normals[PG_KEY_FRAME_LENGTHS];
    float levels[PG_MAPS][PG_PORTS];
    uint16_t table[PG_MAP_COLUMNS * PG_MAP_ROWS];
    pg_texel texels[PG_HEAT_COLUMNS * PG_HEAT_ROWS];

    pg_waterfall_batch batch;
    float ring[PG_WATERFALL_ROWS * PG_WATERFALL_COLUMNS];
    float peaks[PG_WATERFALL_ROWS][PG_WATERFALL_COLUMNS]; /* of the batch's rows */
    float unfinished_rates[2][PG_PORTS];
    uint16_t column_of[PG_PORTS + 1];
};

enum pg_heat_event { PG_HEAT_STARTED, PG_HEAT_SENT, PG_HEAT_RESUMED, PG_HEAT_WRITTEN, PG_HEAT_EVENTS };

struct pg_heat_cuda {
    int32_t device;
    cudaStream_t stream;
    cudaEvent_t events[PG_HEAT_EVENTS];
    bool timing_pending, mapped;
    pg_interop interop;
    pg_heat_staging *pinned, *staging;   /* the same memory, as the host and as kernels address it */
    pg_model_copy *pinned_model, *model; /* likewise; both may be NULL */
    pg_heat_memory *memory;
    const uint16_t *table_sent;
};

static __device__ __forceinline__ void pg_heat_store(pg_heat_target to, uint32_t x, uint32_t y,
                                                     pg_texel texel) {
    if (to.surface)
        surf2Dwrite(make_float2(texel.level, texel.halo), to.surface, (int)(x * sizeof(float2)), (int)y);
    else
        to.texels[y * PG_HEAT_COLUMNS + x] = texel;
}

static __device__ __forceinline__ float pg_warp_max(float value) {
    for (uint32_t distance = PG_WARP / 2; distance > 0; distance /= 2)
        value = fmaxf(value, __shfl_down_sync(0xffffffff, value, distance));
    return value;
}

/* heat_device.cu */
/* From the staging, as kernels address it, in whole aligned words of 8 bytes. Copy engines would have it
 * queue behind batches of packets. */
void pg_launch_fetch(const pg_heat_cuda *cuda, void *to, const void *from, size_t size);
bool pg_heat_send(pg_heat_cuda *cuda, void *to, const void *from, size_t size, pg_error *error);

/* heat.cu and waterfall.cu. The caller checks the launches. */
void pg_launch_levels(const pg_heat_cuda *cuda, const pg_heat_request *request);
void pg_launch_maps_and_bars(const pg_heat_cuda *cuda, const pg_heat_request *request, pg_heat_target to);
void pg_launch_waterfall(const pg_heat_cuda *cuda, const pg_waterfall_picture *picture, pg_heat_target to);
