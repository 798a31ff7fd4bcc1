/* The scan engine: every distance for a few patterns, whatever the payloads hold, and the filter for many. */
#include <stdlib.h>

#include "search_device.cuh"

enum {
    THREADS = 256,
    FEW_PATTERNS = 32,
    SEGMENT = 256 /* bytes for a thread and each word of its column, so that the overlap stays an eighth */
};

struct pg_device_prefilter {
    int32_t gpu;
    void *memory;
    pg_prefilter prefilter;
};

/* The least distance of any substring within the bytes from `at` to `end`. */
template <uint32_t WORDS>
static __device__ __forceinline__ uint32_t least_distance(const pg_prefilter &prefilter, uint32_t pattern,
                                                          const uint8_t *at, const uint8_t *end) {
    uint32_t score = pg_string_pool_length(&prefilter.queries.pool, pattern), best = score, plus[WORDS],
             minus[WORDS];
    const uint32_t *__restrict__ columns = prefilter.columns.equal + pattern;
#pragma unroll
    for (uint32_t word = 0; word < WORDS; word++) {
        plus[word] = pg_pattern_rows(WORDS, word, score);
        minus[word] = 0;
    }
    const uint32_t length = (uint32_t)(end - at);
#pragma unroll 4
    for (uint32_t i = 0; i < length; i++) {
        const uint32_t row = __ldg(at + i) * WORDS;
        uint32_t rise = 0, fall = 0;
#pragma unroll
        for (uint32_t word = 0; word < WORDS; word++) {
            const uint32_t equal = __ldg(columns + (row + word) * prefilter.columns.stride);
            PG_MYERS_STEP(uint32_t, equal, plus[word], minus[word], rise, fall);
        }
        score += rise - fall;
        best = min(best, score);
    }
    return best;
}

/* A thread takes one pattern, and the substrings that end within one segment of the bytes. */
template <uint32_t WORDS>
static __global__ void measure(pg_prefilter prefilter, pg_string_pool payloads, uint32_t start, uint32_t end,
                               pg_hit_set set) {
    const uint32_t thread = blockIdx.x * THREADS + threadIdx.x,
                   pattern = thread % prefilter.queries.pool.count;
    const uint32_t from = start + thread / prefilter.queries.pool.count * (SEGMENT * WORDS),
                   to = min(from + SEGMENT * WORDS, end);
    if (from >= end || pg_hit_set_overflowed(set))
        return;
    uint32_t payload = pg_string_pool_find(&payloads, from);
    const uint32_t overlap =
        min(prefilter.longest + prefilter.queries.errors - 1, from - payloads.starts[payload]);
    for (uint32_t at = from - overlap; at < to; at = payloads.starts[++payload]) {
        const uint32_t distance = least_distance<WORDS>(
            prefilter, pattern, payloads.bytes + at, payloads.bytes + min(payloads.starts[payload + 1], to));
        if (distance <= prefilter.queries.errors)
            pg_hit_set_add(set, pg_hit_make(payload, pattern, distance));
    }
}

static __device__ __noinline__ void measure_seed(const pg_prefilter &prefilter,
                                                 const pg_string_pool &payloads, uint32_t at,
                                                 uint32_t pattern, uint32_t offset, const pg_hit_set &set) {
    const uint32_t payload = pg_string_pool_find(&payloads, at);
    const uint32_t distance =
        pg_distance_through(&prefilter.queries, pattern, offset, &payloads, payload, at);
    if (distance <= prefilter.queries.errors)
        pg_hit_set_add(set, pg_hit_make(payload, pattern, distance));
}

/* A thread takes one place in the bytes. */
static __global__ void filter(const __grid_constant__ pg_prefilter prefilter,
                              const __grid_constant__ pg_string_pool payloads, uint32_t start, uint32_t end,
                              const __grid_constant__ pg_hit_set set) {
    const uint32_t at = start + blockIdx.x * THREADS + threadIdx.x;
    if (at >= end)
        return;
    const uint64_t bytes = pg_load8(payloads.bytes + at, prefilter.queries.ignore_case);
    for (uint32_t lengths = prefilter.gate[pg_gate_index(&prefilter, bytes)]; lengths;
         lengths &= lengths - 1) {
        const uint32_t *bucket =
            prefilter.buckets + pg_seed_hash(bytes, (uint32_t)__ffs((int)lengths), prefilter.bucket_bits);
        const uint32_t first = bucket[0], last = bucket[1];
        if (last - first > PG_CROWDED_BUCKET &&
            (pg_hit_set_overflowed(set) ||
             pg_place_repeats(&prefilter, &payloads, pg_string_pool_find(&payloads, at), at)))
            return;
        for (uint32_t i = first; i < last; i++) {
            const pg_seed seed = prefilter.seeds[i];
            if (pg_seed_fits(&prefilter.queries, &seed, payloads.bytes + at, bytes))
                measure_seed(prefilter, payloads, at, seed.pattern, seed.offset, set);
        }
    }
}

template <uint32_t WORDS>
static void launch_measure(pg_device *device, const pg_prefilter &prefilter, uint32_t start, uint32_t end) {
    const uint32_t threads = ((end - start - 1) / (SEGMENT * WORDS) + 1) * prefilter.queries.pool.count;
    measure<WORDS><<<(threads - 1) / THREADS + 1, THREADS, 0, device->stream>>>(prefilter, device->payloads,
                                                                                start, end, device->set);
}

bool pg_device_scan(pg_device *device, const pg_device_prefilter *tables, const pg_string_pool *payloads,
                    uint32_t first, uint32_t end, pg_error *error) {
    const pg_prefilter &prefilter = tables->prefilter;
    const uint32_t from = payloads->starts[first], to = payloads->starts[end];
    if (!PG_CUDA(cudaSetDevice(device->gpu), error))
        return false;
    if (prefilter.queries.pool.count > FEW_PATTERNS && !pg_prefilter_filters_poorly(&prefilter))
        filter<<<(to - from - 1) / THREADS + 1, THREADS, 0, device->stream>>>(prefilter, device->payloads,
                                                                              from, to, device->set);
    else
        (prefilter.columns.words == 1   ? launch_measure<1>
         : prefilter.columns.words == 2 ? launch_measure<2>
         : prefilter.columns.words == 4 ? launch_measure<4>
                                        : launch_measure<8>)(device, prefilter, from, to);
    return pg_device_end_run(device, error);
}

pg_device_prefilter *pg_device_prefilter_create(int32_t gpu, const pg_prefilter *prefilter, pg_error *error) {
    pg_device_prefilter *copy = (pg_device_prefilter *)pg_alloc(1, sizeof *copy);
    const pg_string_pool *pool = &prefilter->queries.pool;
    copy->gpu = gpu;
    copy->prefilter = *prefilter;
    pg_columns *columns = &copy->prefilter.columns;
    const pg_table tables[] = {
        {(void **)&copy->prefilter.queries.pool.bytes,
         (size_t)pool->starts[pool->count] + PG_STRING_POOL_MARGIN},
        {(void **)&copy->prefilter.queries.pool.starts, (pool->count + 1) * sizeof(uint32_t)},
        {(void **)&columns->equal, 256 * columns->words * columns->stride * sizeof(uint32_t)},
        {(void **)&copy->prefilter.gate, (size_t)1 << prefilter->gate_bits},
        {(void **)&copy->prefilter.buckets, (((size_t)1 << prefilter->bucket_bits) + 1) * sizeof(uint32_t)},
        {(void **)&copy->prefilter.seeds, pool->count * (prefilter->queries.errors + 1) * sizeof(pg_seed)}};
    if (pg_gpu_count(error) > 0 && PG_CUDA(cudaSetDevice(gpu), error) &&
        PG_CUDA(cudaMalloc(&copy->memory, pg_tables_size(tables, PG_COUNT(tables))), error) &&
        pg_tables_upload(tables, PG_COUNT(tables), (uint8_t *)copy->memory, cudaStreamPerThread, error) &&
        PG_CUDA(cudaStreamSynchronize(cudaStreamPerThread), error))
        return copy;
    pg_device_prefilter_destroy(copy);
    return NULL;
}

void pg_device_prefilter_destroy(pg_device_prefilter *prefilter) {
    if (prefilter && prefilter->memory) {
        cudaSetDevice(prefilter->gpu);
        cudaFree(prefilter->memory);
        cudaGetLastError();
    }
    free(prefilter);
}
