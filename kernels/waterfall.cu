/* The waterfall's rows, from history as the store packed it. */
#include "heat_state.cuh"

/* A block sums one tile of a row's values in shared memory, and a thread unpacks one chunk at a time. */
enum {
    THREADS = 128,
    TILE = THREADS * PG_EXCERPT_CHUNK_ENTRIES,
    /* Where every value is busy, threads are a chunk apart, which without gaps would be all in one bank. */
    PADDED_TILE = TILE + TILE / PG_WARP
};
static_assert(PG_PORTS % TILE == 0 && THREADS % PG_WARP == 0, "the kernels have no partial tile or warp");

struct tile {
    float rates[2][PADDED_TILE]; /* of single values, and of merged runs by their first value */
    float peaks[PG_WATERFALL_COLUMNS];
};

static __device__ uint32_t padded(uint32_t value) {
    return value % TILE + value % TILE / PG_WARP;
}

/* Floats that are not negative have the order of their bits. */
static __device__ void raise_to(float *peak, float rate) {
    atomicMax((int *)peak, __float_as_int(rate));
}

/* An excerpt has each value once, so its sums need no atomics. */
static __device__ void add_excerpt(const pg_waterfall_job &job, const uint16_t *__restrict__ column_of,
                                   const pg_excerpt *__restrict__ excerpt, pg_waterfall_part part,
                                   tile &sums) {
    const uint32_t first_key = part.origin + blockIdx.x * TILE;
    for (uint32_t chunk = threadIdx.x; chunk < pg_excerpt_chunk_count(excerpt); chunk += THREADS) {
        if (pg_excerpt_boundary(excerpt, chunk) >= first_key + TILE)
            return;
        if (pg_excerpt_boundary(excerpt, chunk + 1) < first_key)
            continue;
        pg_excerpt_reader reader = pg_excerpt_read(excerpt, chunk);
        for (pg_run run; pg_excerpt_next(&reader, &run) && run.key < first_key + TILE;) {
            if (run.key < first_key)
                continue;
            const uint32_t value = run.key - part.origin;
            const float rate = sums.rates[excerpt->shift > 0][padded(value)] +=
                pg_waterfall_rate(&job, &run, part.weight);
            uint32_t column, end;
            for (pg_waterfall_columns(&job, column_of, value, run.width, &column, &end); column < end;
                 column++)
                raise_to(&sums.peaks[column], rate);
        }
    }
}

static __global__ void sum_kernel(pg_waterfall_job job, pg_heat_memory *memory) {
    __shared__ tile sums;
    const pg_waterfall_row row = memory->batch.rows[blockIdx.y];
    const uint32_t first_value = blockIdx.x * TILE;
    const bool resumes = job.resumes && blockIdx.y == 0;
    if (row.part_count == 0)
        return;
    for (uint32_t value = first_value + threadIdx.x; value < first_value + TILE; value += THREADS)
        for (uint32_t merged = 0; merged < 2; merged++)
            sums.rates[merged][padded(value)] = resumes ? memory->unfinished_rates[merged][value] : 0;
    for (uint32_t column = threadIdx.x; column < job.columns; column += THREADS)
        sums.peaks[column] = 0;
    for (uint32_t at = row.first_part; at < row.first_part + row.part_count; at++) {
        const pg_waterfall_part part = memory->batch.parts[at];
        __syncthreads(); /* the last excerpt's sums, which also keeps the CPU's order of addition */
        add_excerpt(job, memory->column_of, pg_waterfall_excerpt(&memory->batch, part), part, sums);
    }
    __syncthreads(); /* the tile's sums and peaks */
    for (uint32_t column = threadIdx.x; column < job.columns; column += THREADS)
        if (sums.peaks[column] > 0)
            raise_to(&memory->peaks[blockIdx.y][column], sums.peaks[column]);
    for (uint32_t value = first_value + threadIdx.x; job.unfinished && value < first_value + TILE;
         value += THREADS)
        for (uint32_t merged = 0; merged < 2; merged++)
            memory->unfinished_rates[merged][value] = sums.rates[merged][padded(value)];
}

/* A warp a row. */
static __global__ void finish_kernel(pg_waterfall_job job, pg_heat_memory *memory, float *highest) {
    float *decades = memory->ring + memory->batch.rows[blockIdx.x].slot * PG_WATERFALL_COLUMNS;
    float best = PG_NO_TRAFFIC;
    for (uint32_t column = threadIdx.x; column < job.columns; column += PG_WARP)
        best = fmaxf(best, decades[column] = pg_waterfall_decades(memory->peaks[blockIdx.x][column]));
    best = pg_warp_max(best);
    if (threadIdx.x == 0)
        highest[blockIdx.x] = best;
}

static __global__ void picture_kernel(pg_waterfall_picture picture, const float *ring, pg_heat_target to) {
    const uint32_t x = blockIdx.x * THREADS + threadIdx.x, y = blockIdx.y;
    if (x < picture.columns)
        pg_heat_store(to, x, y, pg_waterfall_texel(&picture, ring, x, y));
}

bool pg_heat_cuda_send_columns(pg_heat_cuda *cuda, const uint16_t column_of[PG_PORTS + 1], pg_error *error) {
    return pg_heat_send(cuda, cuda->memory->column_of, column_of, sizeof cuda->memory->column_of, error);
}

bool pg_heat_cuda_make_rows(pg_heat_cuda *cuda, const pg_waterfall_job *job, pg_error *error) {
    pg_heat_memory *memory = cuda->memory;
    const size_t size = offsetof(pg_waterfall_batch, excerpts) + job->size;
    pg_launch_fetch(cuda, &memory->batch, &cuda->staging->batch, size);
    if (!PG_CUDA(cudaMemsetAsync(memory->peaks + job->resumes, 0,
                                 (job->row_count - job->resumes) * sizeof memory->peaks[0], cuda->stream),
                 error))
        return false;
    sum_kernel<<<dim3(PG_PORTS / TILE, job->row_count), THREADS, 0, cuda->stream>>>(*job, memory);
    if (!job->unfinished)
        finish_kernel<<<job->row_count, PG_WARP, 0, cuda->stream>>>(*job, memory, cuda->staging->highest);
    return PG_CUDA(cudaGetLastError(), error) && PG_CUDA(cudaStreamSynchronize(cuda->stream), error);
}

void pg_launch_waterfall(const pg_heat_cuda *cuda, const pg_waterfall_picture *picture, pg_heat_target to) {
    if (picture->rows)
        picture_kernel<<<dim3((picture->columns + THREADS - 1) / THREADS, picture->rows), THREADS, 0,
                         cuda->stream>>>(*picture, cuda->memory->ring, to);
}
