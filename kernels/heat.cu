/* Turns the display device's copy of the counters into the heat texture. */
#include <stdlib.h>

#include "interop.cuh"
#include "portglow/base/gpu.h"
#include "portglow/base/timing.h"
#include "portglow/render/heat.h"

enum { THREADS = 256, WARP = 32, TEXELS = PG_MAP_COLUMNS * PG_HEAT_ROWS };
static_assert(PG_PORTS % THREADS == 0 && THREADS % WARP == 0, "the kernels have no partial block or warp");

enum event { STARTED, COPIED, HEATED, GATHERED, EVENTS };

/* The mapped texture, or else plain memory of the same shape. */
struct target {
    cudaSurfaceObject_t surface;
    pg_texel *texels;
};

struct pg_heat_cuda {
    int32_t device;
    cudaStream_t stream;
    cudaEvent_t events[EVENTS];
    bool timing_pending;
    pg_interop interop;
    pg_mirrored *pinned; /* the host's mirror */
    const uint16_t *table_sent;

    pg_mirrored *mirror;
    float *levels;
    uint16_t *table;
    pg_bar *bars;
    pg_texel *texels;
};

static __device__ void store(target to, uint32_t x, uint32_t y, pg_texel texel) {
    if (to.surface)
        surf2Dwrite(make_float2(texel.level, texel.halo), to.surface, (int)(x * sizeof(float2)), (int)y);
    else
        to.texels[y * PG_MAP_COLUMNS + x] = texel;
}

static __global__ void heat_kernel(pg_heat_job job, const pg_mirrored *mirror, float *levels) {
    const uint32_t port = blockIdx.x * THREADS + threadIdx.x, side = blockIdx.y;
    if (job.sides >> side & 1)
        levels[side * PG_PORTS + port] = pg_heat_port(&job, mirror, (pg_side)side, port);
}

static __global__ void remap_kernel(pg_heat_job job, const uint16_t *table, const float *levels, target to) {
    const uint32_t x = blockIdx.x * THREADS + threadIdx.x, y = blockIdx.y, side = blockIdx.z;
    if (x < job.columns && job.sides >> side & 1)
        store(to, x, side * PG_MAP_ROWS + y, pg_heat_gather(&job, table, levels + side * PG_PORTS, x, y));
}

/* A warp a bar. */
static __global__ void bars_kernel(pg_heat_job job, const pg_mirrored *mirror, const pg_bar *bars,
                                   target to) {
    const uint32_t index = (blockIdx.x * THREADS + threadIdx.x) / WARP, lane = threadIdx.x % WARP;
    if (index >= job.bar_count)
        return;
    const pg_bar bar = bars[index];
    float amount = pg_heat_bar_share(&job, mirror, bar, lane, WARP);
    for (uint32_t distance = WARP / 2; distance > 0; distance /= 2)
        amount = pg_heat_bar_join(bar, amount, __shfl_down_sync(0xffffffff, amount, distance));
    if (lane == 0)
        store(to, index % PG_MAP_COLUMNS, PG_BARS_ROW + index / PG_MAP_COLUMNS, pg_heat_bar(&job, amount));
}

static bool allocate(pg_heat_cuda *cuda, pg_mirrored *mirror, pg_error *error) {
    const size_t mirror_size = PG_HEAT_KEYS * sizeof *mirror;
    int lowest, highest; /* a frame should not queue behind batches */
    if (!PG_CUDA(cudaDeviceGetStreamPriorityRange(&lowest, &highest), error) ||
        !PG_CUDA(cudaStreamCreateWithPriority(&cuda->stream, cudaStreamNonBlocking, highest), error) ||
        !PG_CUDA(cudaHostRegister(mirror, mirror_size, cudaHostRegisterDefault), error))
        return false;
    cuda->pinned = mirror;
    for (cudaEvent_t &event : cuda->events)
        if (!PG_CUDA(cudaEventCreateWithFlags(&event, cudaEventBlockingSync), error))
            return false;
    return PG_CUDA(cudaMalloc(&cuda->mirror, mirror_size), error) &&
           PG_CUDA(cudaMalloc(&cuda->levels, PG_SIDES * PG_PORTS * sizeof(float)), error) &&
           PG_CUDA(cudaMalloc(&cuda->table, PG_MAP_COLUMNS * PG_MAP_ROWS * sizeof(uint16_t)), error) &&
           PG_CUDA(cudaMalloc(&cuda->bars, PG_MOST_BARS * sizeof(pg_bar)), error) &&
           PG_CUDA(cudaMalloc(&cuda->texels, TEXELS * sizeof(pg_texel)), error) &&
           PG_CUDA(cudaMemsetAsync(cuda->texels, 0, TEXELS * sizeof(pg_texel), cuda->stream), error);
}

pg_heat_cuda *pg_heat_cuda_create(int32_t gpu, pg_mirrored *mirror, pg_error *error) {
    pg_heat_cuda *cuda = (pg_heat_cuda *)pg_alloc(1, sizeof *cuda);
    pg_gpu_info info;
    if (!pg_interop_device(&cuda->device, error))
        cuda->device = gpu;
    if (pg_gpu_open(cuda->device, &info, error) && allocate(cuda, mirror, error))
        return cuda;
    pg_heat_cuda_destroy(cuda);
    return NULL;
}

void pg_heat_cuda_destroy(pg_heat_cuda *cuda) {
    pg_error ignored; /* after a lost device nothing can be released */
    if (cuda && cuda->stream && PG_CUDA(cudaSetDevice(cuda->device), &ignored)) {
        PG_CUDA(cudaStreamSynchronize(cuda->stream), &ignored);
        pg_interop_unregister(&cuda->interop);
        void *const arrays[] = {cuda->mirror, cuda->levels, cuda->table, cuda->bars, cuda->texels};
        for (void *array : arrays)
            PG_CUDA(cudaFree(array), &ignored);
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

/* The times of the run before, if it has finished: a frame never waits for them. */
static bool collect_times(pg_heat_cuda *cuda, pg_error *error) {
    if (!cuda->timing_pending)
        return true;
    cuda->timing_pending = false;
    const cudaError_t status = cudaEventQuery(cuda->events[GATHERED]);
    if (status == cudaErrorNotReady)
        return true;
    float heat, map;
    if (!pg_cuda_check(status, "cudaEventQuery", error) ||
        !PG_CUDA(cudaEventElapsedTime(&heat, cuda->events[STARTED], cuda->events[HEATED]), error) ||
        !PG_CUDA(cudaEventElapsedTime(&map, cuda->events[HEATED], cuda->events[GATHERED]), error))
        return false;
    pg_timing_add(PG_STAGE_HEAT, (int64_t)(heat * (float)PG_MILLISECOND));
    pg_timing_add(PG_STAGE_MAP, (int64_t)(map * (float)PG_MILLISECOND));
    return true;
}

static bool mark(pg_heat_cuda *cuda, event which, pg_error *error) {
    return PG_CUDA(cudaEventRecord(cuda->events[which], cuda->stream), error);
}

static bool send(pg_heat_cuda *cuda, void *to, const void *from, size_t size, pg_error *error) {
    return size == 0 || PG_CUDA(cudaMemcpyAsync(to, from, size, cudaMemcpyHostToDevice, cuda->stream), error);
}

static bool send_work(pg_heat_cuda *cuda, const pg_heat_work *work, pg_error *error) {
    if (work->job.sides && work->table != cuda->table_sent) {
        if (!send(cuda, cuda->table, work->table, work->job.columns * work->job.rows * sizeof(uint16_t),
                  error))
            return false;
        cuda->table_sent = work->table;
    }
    if (!send(cuda, cuda->bars, work->bars, work->job.bar_count * sizeof(pg_bar), error))
        return false;
    for (const pg_key_range *range = work->changed; range < work->changed + work->changed_count; range++)
        if (!send(cuda, cuda->mirror + range->first, cuda->pinned + range->first,
                  range->count * sizeof(pg_mirrored), error))
            return false;
    return true;
}

static bool launch_heat(pg_heat_cuda *cuda, pg_heat_job job, pg_error *error) {
    if (job.sides)
        heat_kernel<<<dim3(PG_PORTS / THREADS, PG_SIDES), THREADS, 0, cuda->stream>>>(job, cuda->mirror,
                                                                                      cuda->levels);
    return PG_CUDA(cudaGetLastError(), error);
}

static bool launch_writers(pg_heat_cuda *cuda, pg_heat_job job, target to, pg_error *error) {
    if (job.sides) {
        const dim3 blocks((job.columns + THREADS - 1) / THREADS, job.rows, PG_SIDES);
        remap_kernel<<<blocks, THREADS, 0, cuda->stream>>>(job, cuda->table, cuda->levels, to);
    }
    if (job.bar_count) {
        const uint32_t blocks = (job.bar_count * WARP + THREADS - 1) / THREADS;
        bars_kernel<<<blocks, THREADS, 0, cuda->stream>>>(job, cuda->mirror, cuda->bars, to);
    }
    return PG_CUDA(cudaGetLastError(), error);
}

static bool write_texture(pg_heat_cuda *cuda, pg_heat_job job, pg_error *error) {
    if (!pg_interop_map(&cuda->interop, cuda->stream, error))
        return false;
    const bool launched = launch_writers(cuda, job, target{cuda->interop.surface, NULL}, error);
    return pg_interop_unmap(&cuda->interop, cuda->stream, error) && launched;
}

static bool write_host(pg_heat_cuda *cuda, pg_heat_job job, pg_texel *texels, pg_error *error) {
    return launch_writers(cuda, job, target{0, cuda->texels}, error) &&
           PG_CUDA(cudaMemcpyAsync(texels, cuda->texels, TEXELS * sizeof *texels, cudaMemcpyDeviceToHost,
                                   cuda->stream),
                   error) &&
           PG_CUDA(cudaStreamSynchronize(cuda->stream), error);
}

bool pg_heat_cuda_run(pg_heat_cuda *cuda, const pg_heat_work *work, pg_texel *texels, pg_error *error) {
    cuda->timing_pending = PG_CUDA(cudaSetDevice(cuda->device), error) && collect_times(cuda, error) &&
                           mark(cuda, STARTED, error) && send_work(cuda, work, error) &&
                           mark(cuda, COPIED, error) && launch_heat(cuda, work->job, error) &&
                           mark(cuda, HEATED, error) &&
                           (cuda->interop.resource ? write_texture(cuda, work->job, error)
                                                   : write_host(cuda, work->job, texels, error)) &&
                           mark(cuda, GATHERED, error);
    return cuda->timing_pending;
}

bool pg_heat_cuda_release_mirror(pg_heat_cuda *cuda, pg_error *error) {
    return PG_CUDA(cudaEventSynchronize(cuda->events[COPIED]), error);
}
