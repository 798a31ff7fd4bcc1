/* Maps, subnets and bars, from the display device's copy of the counters. */
#include "heat_state.cuh"

enum { THREADS = 256 };
static_assert(PG_PORTS % THREADS == 0 && THREADS % PG_WARP == 0, "the kernels have no partial block or warp");

static __global__ void levels_kernel(pg_heat_job job, pg_heat_memory *memory) {
    const uint32_t port = blockIdx.x * THREADS + threadIdx.x, map = blockIdx.y;
    const pg_side side = pg_heat_map_side(&job, map);
    if (side < PG_PORT_SIDES)
        memory->levels[map][port] = pg_heat_port(&job, memory->counters, side, port);
}

static __global__ void remap_kernel(pg_heat_job job, bool unusual, const pg_heat_memory *memory,
                                    pg_heat_target to) {
    const uint32_t x = blockIdx.x * THREADS + threadIdx.x, y = blockIdx.y, map = blockIdx.z;
    if (x < job.columns && pg_heat_map_side(&job, map) < PG_PORT_SIDES)
        pg_heat_store(to, x, map * PG_MAP_ROWS + y,
                      pg_heat_gather(&job, memory->table, memory->levels[unusual ? 0 : map], x, y));
}

/* A block a subnet, and a thread a host. */
static __global__ void subnets_kernel(pg_heat_job job, const pg_mirrored *counters, const uint8_t *rows,
                                      pg_heat_target to) {
    pg_heat_store(to, threadIdx.x, PG_SUBNETS_ROW + blockIdx.x,
                  pg_heat_host(&job, counters, rows[blockIdx.x], threadIdx.x));
}

/* A warp a bar. */
static __global__ void bars_kernel(pg_heat_job job, const pg_mirrored *counters, const pg_bar *bars,
                                   pg_heat_target to) {
    const uint32_t index = (blockIdx.x * THREADS + threadIdx.x) / PG_WARP, lane = threadIdx.x % PG_WARP;
    if (index >= job.bar_count)
        return;
    const pg_bar bar = bars[index];
    float amount = pg_heat_bar_share(&job, counters, bar, lane, PG_WARP);
    for (uint32_t distance = PG_WARP / 2; distance > 0; distance /= 2)
        amount = pg_heat_bar_join(bar, amount, __shfl_down_sync(0xffffffff, amount, distance));
    if (lane == 0)
        pg_heat_store(to, index % PG_HEAT_COLUMNS, PG_BARS_ROW + index / PG_HEAT_COLUMNS,
                      pg_heat_bar(&job, amount));
}

void pg_launch_levels(const pg_heat_cuda *cuda, const pg_heat_request *request) {
    if (request->job.sides && !request->unusual)
        levels_kernel<<<dim3(PG_PORTS / THREADS, PG_MAPS), THREADS, 0, cuda->stream>>>(request->job,
                                                                                       cuda->memory);
}

void pg_launch_maps_and_bars(const pg_heat_cuda *cuda, const pg_heat_request *request, pg_heat_target to) {
    const pg_heat_job job = request->job;
    if (job.sides) {
        const dim3 blocks((job.columns + THREADS - 1) / THREADS, job.rows, PG_MAPS);
        remap_kernel<<<blocks, THREADS, 0, cuda->stream>>>(job, request->unusual, cuda->memory, to);
    }
    if (job.subnet_count)
        subnets_kernel<<<job.subnet_count, PG_SUBNET_HOSTS, 0, cuda->stream>>>(
            job, cuda->memory->counters, cuda->staging->subnet_rows, to);
    if (job.bar_count) {
        const uint32_t blocks = (job.bar_count * PG_WARP + THREADS - 1) / THREADS;
        bars_kernel<<<blocks, THREADS, 0, cuda->stream>>>(job, cuda->memory->counters, cuda->staging->bars,
                                                          to);
    }
}
