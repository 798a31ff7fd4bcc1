/* The index engine: one kernel walks the FM-index and lists leads, and a second locates and measures their
 * rows. */
#include <stdlib.h>

#include "search_device.cuh"

enum {
    THREADS = 128,
    WARP = 32,
    LEAD_ROWS = 8, /* longer leads are cut up, to share out their rows */
    FOLLOW_BLOCKS = 4096,
    FEW_ROWS = 128,
    BRANCHINGS = 2 /* after the first error a thread branches alone, so it does that seldom */
};

struct listed_lead {
    pg_lead lead;
    uint16_t query, shard;
};

struct job {
    const pg_fm *shards;
    pg_queries queries;
    uint32_t most_rows;
    unsigned long long *rows; /* by query */
    listed_lead *leads;
    unsigned long long *lead_count;
    uint32_t lead_room;
};

/* A warp takes one part of one query in one shard. Its threads walk together until the first error. */
static __global__ void walk(const __grid_constant__ job work) {
    const uint32_t task = (blockIdx.x * THREADS + threadIdx.x) / WARP, parts = work.queries.errors + 1;
    const uint32_t shard = blockIdx.y, query = task / parts;
    if (query >= work.queries.pool.count)
        return;
    pg_trail_frame stack[PG_MOST_ERRORS + 1];
    const pg_trail_style style = {FEW_ROWS, BRANCHINGS, threadIdx.x % WARP, WARP};
    pg_trail trail = pg_trail_start(&work.shards[shard], &work.queries, query, task % parts, style, stack);
    for (pg_lead lead; pg_trail_next(&trail, &lead);) {
        const uint32_t rows = lead.high - lead.low;
        if (atomicAdd(&work.rows[query], (unsigned long long)rows) + rows > work.most_rows)
            return;
        const uint32_t count = (rows - 1) / LEAD_ROWS + 1;
        const uint64_t first = atomicAdd(work.lead_count, (unsigned long long)count);
        if (first + count > work.lead_room)
            return;
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t low = lead.low + i * LEAD_ROWS;
            work.leads[first + i] = {{low, min(low + LEAD_ROWS, lead.high), lead.offset, lead.ahead},
                                     (uint16_t)query,
                                     (uint16_t)shard};
        }
    }
}

static __global__ void follow(const __grid_constant__ job work,
                              const __grid_constant__ pg_string_pool payloads, pg_hit_set set) {
    const uint64_t count = *work.lead_count;
    const uint32_t thread = blockIdx.x * THREADS + threadIdx.x;
    if (count > work.lead_room) {
        *set.count = UINT32_MAX;
        return;
    }
    for (uint32_t i = thread / LEAD_ROWS; i < count; i += FOLLOW_BLOCKS * THREADS / LEAD_ROWS) {
        const listed_lead listed = work.leads[i];
        const uint32_t row = listed.lead.low + thread % LEAD_ROWS;
        pg_hit hit;
        if (row < listed.lead.high && work.rows[listed.query] <= work.most_rows &&
            pg_lead_measure(&work.shards[listed.shard], &listed.lead, row, &work.queries, listed.query,
                            &payloads, &hit))
            pg_hit_set_add(set, hit);
    }
}

enum { SHARD_TABLES = 5 };

static void list_tables(pg_fm *fm, pg_table *tables) {
    tables[0] = {(void **)&fm->bwt, pg_fm_block_count(fm) * PG_FM_BLOCK};
    tables[1] = {(void **)&fm->spans, pg_fm_span_count(fm) * 256 * sizeof *fm->spans};
    tables[2] = {(void **)&fm->blocks, pg_fm_block_count(fm) * 256 * sizeof *fm->blocks};
    tables[3] = {(void **)&fm->marks, pg_fm_marks_count(fm) * sizeof *fm->marks};
    tables[4] = {(void **)&fm->samples, pg_fm_sample_count(fm) * sizeof *fm->samples};
}

bool pg_device_load_index(pg_device *device, const pg_fm *shards, uint32_t count, pg_error *error) {
    pg_fm *copies = (pg_fm *)pg_copy(shards, count * sizeof *shards);
    const size_t table_count = (size_t)count * SHARD_TABLES;
    pg_table *tables = (pg_table *)pg_alloc(table_count, sizeof *tables);
    size_t rows = 0;
    for (uint32_t i = 0; i < count; rows += shards[i++].rows)
        list_tables(&copies[i], tables + i * SHARD_TABLES);
    device->shard_count = count;
    const bool ok =
        PG_CUDA(cudaSetDevice(device->gpu), error) &&
        pg_device_reserve(device, &device->tables, pg_tables_size(tables, table_count), error) &&
        pg_device_reserve(device, &device->shards, count * sizeof *shards, error) &&
        pg_device_reserve(device, &device->query_rows, (PG_DEVICE_MOST_QUERIES + 1) * sizeof(uint64_t),
                          error) &&
        pg_device_reserve(device, &device->leads, (rows / 64 + 65536) * sizeof(listed_lead), error) &&
        pg_tables_upload(tables, table_count, (uint8_t *)device->tables.memory, device->stream, error) &&
        PG_CUDA(cudaMemcpyAsync(device->shards.memory, copies, count * sizeof *shards, cudaMemcpyHostToDevice,
                                device->stream),
                error) &&
        PG_CUDA(cudaStreamSynchronize(device->stream), error);
    free(tables);
    free(copies);
    return ok;
}

bool pg_device_query(pg_device *device, const pg_queries *queries, uint32_t most_rows, uint64_t *rows,
                     pg_device_hits *hits, pg_error *error) {
    const uint32_t count = queries->pool.count, threads = count * (queries->errors + 1) * WARP;
    unsigned long long *counters = (unsigned long long *)device->query_rows.memory;
    job work = {(const pg_fm *)device->shards.memory,
                *queries,
                most_rows,
                counters + 1,
                (listed_lead *)device->leads.memory,
                counters,
                (uint32_t)(device->leads.size / sizeof(listed_lead))};
    if (!pg_device_copy_pool(device, &queries->pool, &device->query_bytes, &device->query_starts,
                             &work.queries.pool, error) ||
        !PG_CUDA(cudaMemsetAsync(counters, 0, (count + 1) * sizeof *counters, device->stream), error))
        return false;
    walk<<<dim3((threads - 1) / THREADS + 1, device->shard_count), THREADS, 0, device->stream>>>(work);
    if (!PG_CUDA(cudaGetLastError(), error))
        return false;
    follow<<<FOLLOW_BLOCKS, THREADS, 0, device->stream>>>(work, device->payloads, device->set);
    return pg_device_end_run(device, error) &&
           PG_CUDA(
               cudaMemcpyAsync(rows, work.rows, count * sizeof *rows, cudaMemcpyDeviceToHost, device->stream),
               error) &&
           pg_device_wait(device, hits, error);
}
