/* Cuts the payloads into shards, and builds each one's index on the host and on the device. */
#include <stdlib.h>

#include "index_private.h"

enum { DEVICE_HITS = 1 << 20 };

typedef struct shared_work {
    const pg_shard_work *work;
    uint32_t count;
    atomic_uint next;
    atomic_bool failed;
} shared_work;

bool pg_fm_index_leave_device(pg_fm_index *index, const pg_error *error) {
    pg_device_destroy(index->device);
    index->device = NULL;
    index->desc.backend.cuda = !pg_search_may_fall_back(&index->desc.backend, error);
    return !index->desc.backend.cuda;
}

static void *take_shards(void *context) {
    shared_work *shared = context;
    const pg_shard_work *work = shared->work;
    for (uint32_t shard; (shard = atomic_fetch_add(&shared->next, 1)) < shared->count;)
        if (pg_stop_asked(work->stop) || !work->run(work->context, shard))
            atomic_store(&shared->failed, true);
    return NULL;
}

bool pg_fm_index_each_shard(const pg_fm_index *index, const pg_shard_work *work, pg_error *error) {
    shared_work shared = {.work = work, .count = index->shard_count};
    pthread_t threads[PG_MOST_WORKERS];
    const uint32_t wanted =
        PG_MIN(PG_MIN(index->desc.threads, index->shard_count), (uint32_t)PG_MOST_WORKERS);
    uint32_t started = 0;
    while (started + 1 < wanted)
        threads[started++] = pg_thread_start(take_shards, &shared);
    take_shards(&shared);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return !atomic_load(&shared.failed) ||
           pg_fail(error, pg_stop_asked(work->stop)
                              ? "the search was called off"
                              : "there is no memory for the search index; give --search-engine scan");
}

static void drop_shards(pg_fm_index *index) {
    while (index->shard_count > 0)
        pg_fm_destroy(&index->shards[--index->shard_count]);
}

static void cut_shards(pg_fm_index *index) {
    const pg_string_pool *payloads = index->payloads;
    /* Any two neighbours hold more than a full shard. */
    const size_t most = pg_string_pool_size(payloads) / index->desc.shard * 2 + 2;
    index->shards = pg_realloc(index->shards, most, sizeof *index->shards);
    index->firsts = pg_realloc(index->firsts, most + 1, sizeof *index->firsts);
    for (uint32_t first = 0, end; first < payloads->count; first = end) {
        for (end = first + 1; end < payloads->count &&
                              payloads->starts[end + 1] - payloads->starts[first] <= index->desc.shard;)
            end++;
        index->shards[index->shard_count] = (pg_fm){0};
        index->firsts[index->shard_count++] = first;
    }
    index->firsts[index->shard_count] = payloads->count;
}

static bool build_shard(void *context, uint32_t shard) {
    pg_fm_index *index = context;
    const uint32_t start = index->payloads->starts[index->firsts[shard]];
    return pg_fm_build(&index->shards[shard], index->payloads, start,
                       index->payloads->starts[index->firsts[shard + 1]] - start);
}

pg_fm_index *pg_fm_index_create(const pg_fm_index_desc *desc) {
    pg_fm_index *index = pg_alloc(1, sizeof *index);
    index->desc = *desc;
    index->desc.shard = desc->shard ? desc->shard : PG_INDEX_SHARD;
    return index;
}

void pg_fm_index_destroy(pg_fm_index *index) {
    if (!index)
        return;
    pg_device_destroy(index->device);
    drop_shards(index);
    free(index->shards);
    free(index->firsts);
    free(index);
}

bool pg_fm_index_build(pg_fm_index *index, const pg_string_pool *payloads, const atomic_bool *stop,
                       pg_error *error) {
    drop_shards(index);
    index->payloads = payloads;
    cut_shards(index);
    if (!pg_fm_index_each_shard(index, &(pg_shard_work){build_shard, index, stop}, error))
        return false;
    if (!index->desc.backend.cuda)
        return true;
    if (!index->device)
        index->device = pg_device_create(index->desc.gpu, DEVICE_HITS, error);
    return (index->device && pg_device_load(index->device, payloads, error) &&
            pg_device_load_index(index->device, index->shards, index->shard_count, error)) ||
           pg_fm_index_leave_device(index, error);
}

bool pg_fm_index_uses_cuda(const pg_fm_index *index) {
    return index->desc.backend.cuda;
}
