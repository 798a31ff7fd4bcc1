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
        if (!PG_CUDA(cudaEventCreate(&event), error))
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
        if (cuda->mapped)
            pg_interop_unmap(&cuda->interop, cuda->stream, &ignored);
        pg_heat_cuda_pin(cuda, NULL, &ignored);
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

bool pg_heat_cuda_pin(pg_heat_cuda *cuda, const pg_model_copy *model, pg_error *error) {
    pg_model_copy *const last = cuda->pinned_model;
    cuda->pinned_model = NULL;
    if (last && !PG_CUDA(cudaHostUnregister(last), error))
        return false;
    if (!model)
        return true;
    if (!PG_CUDA(cudaHostRegister((void *)model, sizeof *model, cudaHostRegisterMapped), error))
        return false;
    cuda->pinned_model = (pg_model_copy *)model;
    return PG_CUDA(cudaHostGetDevicePointer(&cuda->model, cuda->pinned_model, 0), error);
}

static bool add_time(const pg_heat_cuda *cuda, pg_stage stage, pg_heat_event from, pg_heat_event to,
                     pg_error *error) {
    float milliseconds;
    if (!PG_CUDA(cudaEventElapsedTime(&milliseconds, cuda->events[from], cuda->events[to]), error))
        return false;
    pg_timing_add(stage, (int64_t)(milliseconds * (float)PG_MILLISECOND));
    return true;
}

static bool collect_times(pg_heat_cuda *cuda, pg_error *error) {
    cuda->timing_pending = false;
    return PG_CUDA(cudaEventSynchronize(cuda->events[PG_HEAT_WRITTEN]), error) &&
           add_time(cuda, PG_STAGE_HEAT, PG_HEAT_STARTED, PG_HEAT_SENT, error) &&
           add_time(cuda, PG_STAGE_MAP, PG_HEAT_RESUMED, PG_HEAT_WRITTEN, error);
}

bool pg_heat_cuda_wait(pg_heat_cuda *cuda, pg_error *error) {
    return PG_CUDA(cudaSetDevice(cuda->device), error) &&
           (!cuda->timing_pending || collect_times(cuda, error));
}

bool pg_heat_send(pg_heat_cuda *cuda, void *to, const void *from, size_t size, pg_error *error) {
    return PG_CUDA(cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, cuda->stream), error);
}

static __global__ void fetch_kernel(uint64_t *to, const uint64_t *from, uint32_t count) {
    const uint32_t at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count)
        to[at] = from[at];
}

void pg_launch_fetch(const pg_heat_cuda *cuda, void *to, const void *from, size_t size) {
    const uint32_t threads = 256, count = (uint32_t)(size / sizeof(uint64_t));
    fetch_kernel<<<(count + threads - 1) / threads, threads, 0, cuda->stream>>>(
        (uint64_t *)to, (const uint64_t *)from, count);
}

static bool record(pg_heat_cuda *cuda, pg_heat_event event, pg_error *error) {
    return PG_CUDA(cudaEventRecord(cuda->events[event], cuda->stream), error);
}

/* A block a page, read straight from the host. */
static __global__ void fetch_pages_kernel(const uint32_t *pages, const ulonglong2 *table,
                                          pg_mirrored *counters) {
    static_assert(sizeof(pg_mirrored) == sizeof(ulonglong2), "a thread moves one counter");
    const uint32_t key = pages[blockIdx.x] * PG_PAGE_KEYS + threadIdx.x;
    ((ulonglong2 *)counters)[key] = table[key];
}

/* The GPU takes a quarter of a millisecond to switch between OpenGL and CUDA. Mapping the texture first makes
 * it switch once each way, and the first time while the host lays the frame out. */
bool pg_heat_cuda_begin(pg_heat_cuda *cuda, pg_measure table, uint32_t page_count, pg_error *error) {
    static_assert(offsetof(pg_model_copy, totals) % sizeof(ulonglong2) == 0 &&
                      offsetof(pg_model_copy, ewmas) % sizeof(ulonglong2) == 0,
                  "counters are read whole");
    if (cuda->interop.resource && !(cuda->mapped = pg_interop_map(&cuda->interop, cuda->stream, error)))
        return false;
    if (!record(cuda, PG_HEAT_STARTED, error))
        return false;
    const void *from = table == PG_MEASURE_TOTAL ? (const void *)cuda->model->totals : cuda->model->ewmas;
    if (page_count)
        fetch_pages_kernel<<<page_count, PG_PAGE_KEYS, 0, cuda->stream>>>(
            cuda->staging->pages, (const ulonglong2 *)from, cuda->memory->counters);
    return PG_CUDA(cudaGetLastError(), error) && record(cuda, PG_HEAT_SENT, error);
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
    const bool launched = launch_writers(cuda, request, pg_heat_target{cuda->interop.surface, NULL}, error);
    cuda->mapped = false;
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
    cuda->timing_pending =
        record(cuda, PG_HEAT_RESUMED, error) && make_levels(cuda, request, error) &&
        (cuda->mapped ? write_texture(cuda, request, error) : write_host(cuda, request, texels, error)) &&
        record(cuda, PG_HEAT_WRITTEN, error) &&
        PG_CUDA(cudaEventSynchronize(cuda->events[PG_HEAT_SENT]), error);
    return cuda->timing_pending;
}
