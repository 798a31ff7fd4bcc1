/* The display device: its memory, its copy of the counters, and the steps that end a frame. */
#include <stdlib.h>

#include "heat_state.cuh"
#include "portglow/base/gpu.h"
#include "portglow/base/timing.h"

static bool allocate(pg_heat_cuda *cuda, pg_heat_staging *staging, pg_error *error) {
    int lowest, highest; /* a frame should not queue behind batches */
    if (!PG_CUDA(cudaDeviceGetStreamPriorityRange(&lowest, &highest), error) ||
        !PG_CUDA(cudaStreamCreateWithPriority(&cuda->stream, cudaStreamNonBlocking, highest), error) ||
        !PG_CUDA(cudaHostRegister(staging, sizeof *staging, cudaHostRegisterMapped), error))
        return false;
    cuda->pinned = staging;
    for (cudaEvent_t &event : cuda->events)
        if (!PG_CUDA(cudaEventCreateWithFlags(&event, cudaEventBlockingSync), error))
            return false;
    return PG_CUDA(cudaHostGetDevicePointer(&cuda->staging, staging, 0), error) &&
           PG_CUDA(cudaMalloc(&cuda->memory, sizeof *cuda->memory), error) &&
           PG_CUDA(cudaMemsetAsync(cuda->memory, 0, sizeof *cuda->memory, cuda->stream), error);
}

pg_heat_cuda *pg_heat_cuda_create(int32_t gpu, pg_heat_staging *staging, pg_error *error) {
    pg_heat_cuda *cuda = (pg_heat_cuda *)pg_alloc(1, sizeof *cuda);
    pg_gpu_info info;
    if (!pg_interop_device(&cuda->device, error))
        cuda->device = gpu;
    if (pg_gpu_open(cuda->device, &info, error) && allocate(cuda, staging, error))
        return cuda;
    pg_heat_cuda_destroy(cuda);
    return NULL;
}

void pg_heat_cuda_destroy(pg_heat_cuda *cuda) {
    pg_error ignored; /* after a lost device nothing can be released */
    if (cuda && cuda->stream && PG_CUDA(cudaSetDevice(cuda->device), &ignored)) {
        PG_CUDA(cudaStreamSynchronize(cuda->stream), &ignored);
        pg_interop_unregister(&cuda->interop);
        PG_CUDA(cudaFree(cuda->memory), &ignored);
        for (cudaEvent_t event : cuda->events)
            if (event)
                PG_CUDA(cudaEventDestroy(event), &ignored);
        if (cuda->pinned)
            PG_CUDA(cudaHostUnregister(cuda->pinned), &ignored);
        PG_CUDA(cudaStreamDestroy(cuda->stream), &ignored);
    }
    free(cuda);
}

bool pg_heat_cuda_share(pg_heat_cuda *cuda, uint32_t texture, pg_error *error) {
    int32_t device;
    return pg_interop_device(&device, error) && pg_interop_register(&cuda->interop, texture, error);
}

static bool collect_times(pg_heat_cuda *cuda, pg_error *error) {
    const cudaEvent_t *events = cuda->events;
    float heat, map;
    cuda->timing_pending = false;
    if (!PG_CUDA(cudaEventSynchronize(events[PG_HEAT_WRITTEN]), error) ||
        !PG_CUDA(cudaEventElapsedTime(&heat, events[PG_HEAT_STARTED], events[PG_HEAT_HEATED]), error) ||
        !PG_CUDA(cudaEventElapsedTime(&map, events[PG_HEAT_HEATED], events[PG_HEAT_WRITTEN]), error))
        return false;
    pg_timing_add(PG_STAGE_HEAT, (int64_t)(heat * (float)PG_MILLISECOND));
    pg_timing_add(PG_STAGE_MAP, (int64_t)(map * (float)PG_MILLISECOND));
    return true;
}

bool pg_heat_cuda_wait(pg_heat_cuda *cuda, pg_error *error) {
    return PG_CUDA(cudaSetDevice(cuda->device), error) &&
           (!cuda->timing_pending || collect_times(cuda, error));
}

bool pg_heat_send(pg_heat_cuda *cuda, void *to, const void *from, size_t size, pg_error *error) {
    return PG_CUDA(cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, cuda->stream), error);
}

/* A block a page, read straight from the host. */
static __global__ void scatter_kernel(const pg_heat_staging *staging, pg_mirrored *counters) {
    static_assert(sizeof(pg_mirrored) == sizeof(uint4), "a thread moves one counter");
    const uint4 counter = ((const uint4 *)staging->pages[blockIdx.x])[threadIdx.x];
    ((uint4 *)counters)[staging->page_numbers[blockIdx.x] * PG_PAGE_KEYS + threadIdx.x] = counter;
}

bool pg_heat_cuda_send_pages(pg_heat_cuda *cuda, uint32_t count, pg_error *error) {
    if (!PG_CUDA(cudaEventRecord(cuda->events[PG_HEAT_STARTED], cuda->stream), error))
        return false;
    if (count)
        scatter_kernel<<<count, PG_PAGE_KEYS, 0, cuda->stream>>>(cuda->staging, cuda->memory->counters);
    return PG_CUDA(cudaGetLastError(), error);
}

static bool make_levels(pg_heat_cuda *cuda, const pg_heat_request *request, pg_error *error) {
    const pg_heat_job *job = &request->job;
    if (job->sides && request->table != cuda->table_sent) {
        if (!pg_heat_send(cuda, cuda->memory->table, request->table,
                          job->columns * job->rows * sizeof(uint16_t), error))
            return false;
        cuda->table_sent = request->table;
    }
    pg_launch_levels(cuda, request);
    return PG_CUDA(cudaGetLastError(), error);
}

static bool launch_writers(pg_heat_cuda *cuda, const pg_heat_request *request, pg_heat_target to,
                           pg_error *error) {
    pg_launch_maps_and_bars(cuda, request, to);
    pg_launch_waterfall(cuda, &request->waterfall, to);
    return PG_CUDA(cudaGetLastError(), error);
}

static bool write_texture(pg_heat_cuda *cuda, const pg_heat_request *request, pg_error *error) {
    if (!pg_interop_map(&cuda->interop, cuda->stream, error))
        return false;
    const bool launched = launch_writers(cuda, request, pg_heat_target{cuda->interop.surface, NULL}, error);
    return pg_interop_unmap(&cuda->interop, cuda->stream, error) && launched;
}

static bool write_host(pg_heat_cuda *cuda, const pg_heat_request *request, pg_texel *texels,
                       pg_error *error) {
    const size_t pitch = PG_HEAT_COLUMNS * sizeof *texels;
    pg_texel_rect rects[PG_MOST_HEAT_RECTS];
    if (!launch_writers(cuda, request, pg_heat_target{0, cuda->memory->texels}, error))
        return false;
    for (uint32_t at = pg_heat_rects(request, rects); at-- > 0;) {
        const uint32_t first = rects[at].row * PG_HEAT_COLUMNS;
        if (!PG_CUDA(cudaMemcpy2DAsync(texels + first, pitch, cuda->memory->texels + first, pitch,
                                       rects[at].columns * sizeof *texels, rects[at].rows,
                                       cudaMemcpyDeviceToHost, cuda->stream),
                     error))
            return false;
    }
    return PG_CUDA(cudaStreamSynchronize(cuda->stream), error);
}

bool pg_heat_cuda_run(pg_heat_cuda *cuda, const pg_heat_request *request, pg_texel *texels, pg_error *error) {
    cuda->timing_pending = make_levels(cuda, request, error) &&
                           PG_CUDA(cudaEventRecord(cuda->events[PG_HEAT_HEATED], cuda->stream), error) &&
                           (cuda->interop.resource ? write_texture(cuda, request, error)
                                                   : write_host(cuda, request, texels, error)) &&
                           PG_CUDA(cudaEventRecord(cuda->events[PG_HEAT_WRITTEN], cuda->stream), error);
    return cuda->timing_pending;
}
