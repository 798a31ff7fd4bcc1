/* One thread's share of a search: gathers payloads into a block, and hands each full one to an engine. On
 * CUDA there are two blocks, so that one fills while the other is copied and searched. */
#include <stdlib.h>

#include "portglow/packet/header_block.h"
#include "search.h"

enum {
    DEVICE_HITS = 1 << 17,
    LEAST_DEVICE_BYTES = 8 << 10 /* the CPU is through with less before a kernel would have started */
};
_Static_assert(2 * (int)DEVICE_HITS >= (int)PG_MOST_QUERIES, "one payload's hits must fit");

/* When a block is full. A lone payload may be larger. */
typedef struct capacity {
    uint32_t bytes, payloads;
} capacity;

static const capacity cpu_capacity = {256 << 10, 8192}, cuda_capacity = {2 << 20, 8192},
                      index_capacity = {4 << 20, 65536};

/* The block's packets whole, kept only for a consumer that wants the matching ones. */
typedef struct frames {
    uint8_t *bytes;
    pg_descriptor *descriptors;
    int64_t *stamps, *times;
    uint32_t size;
} frames;

typedef struct block {
    pg_payload_batch gathered;
    frames frames;
    pg_device *device;
    bool in_flight;
} block;

struct pg_search_worker {
    pg_search *search;
    uint32_t number;
    capacity capacity;
    block blocks[2], *filling, *other;
    bool cuda;
    uint32_t gpu; /* its place in the back end's list */
    const pg_device_prefilter *device_prefilter;
    pg_fm_index *index;
};

static pg_search_worker *create_worker(pg_search *search, uint32_t number) {
    const pg_backend_config *backend = &search->desc.backend;
    pthread_mutex_lock(&search->lock);
    if (!search->prefilter.seeds)
        search->prefilter = pg_prefilter_create(&search->desc.patterns->queries);
    pthread_mutex_unlock(&search->lock);

    pg_search_worker *worker = pg_alloc(1, sizeof *worker);
    *worker = (pg_search_worker){.search = search,
                                 .number = number,
                                 .filling = &worker->blocks[0],
                                 .other = &worker->blocks[1],
                                 .cuda = backend->cuda,
                                 .capacity = backend->cuda ? cuda_capacity : cpu_capacity,
                                 .gpu = backend->gpu_count ? number % backend->gpu_count : 0};
    /* An index takes far longer to build than a scan takes, so `auto` builds none for one search. */
    if (search->desc.engine == PG_ENGINE_INDEX) {
        worker->index =
            pg_fm_index_create(&(pg_fm_index_desc){*backend, .gpu = pg_search_gpu(backend, worker->gpu)});
        worker->capacity = index_capacity;
    }
    const uint32_t most = worker->capacity.payloads;
    for (block *each = worker->blocks; each < worker->blocks + (worker->cuda ? 2 : 1); each++) {
        each->gathered = pg_payload_batch_create(most, PG_LONGEST_RECORD);
        if (search->desc.matching.consume)
            each->frames =
                (frames){pg_realloc(NULL, PG_LONGEST_RECORD, 1), pg_alloc(most, sizeof(pg_descriptor)),
                         pg_alloc(most, sizeof(int64_t)), pg_alloc(most, sizeof(int64_t)), 0};
    }
    return worker;
}

void pg_search_worker_destroy(pg_search_worker *worker) {
    if (!worker)
        return;
    pg_fm_index_destroy(worker->index);
    for (block *each = worker->blocks; each < worker->blocks + 2; each++) {
        pg_device_destroy(each->device);
        pg_payload_batch_destroy(&each->gathered);
        free(each->frames.bytes);
        free(each->frames.descriptors);
        free(each->frames.stamps);
        free(each->frames.times);
    }
    free(worker);
}

static bool leave_cuda(pg_search_worker *worker, const pg_error *error) {
    if (!pg_search_may_fall_back(&worker->search->desc.backend, error))
        return false;
    worker->cuda = false;
    atomic_store(&worker->search->left_cuda, true);
    return true;
}

static bool open_device(pg_search_worker *worker, block *work, pg_error *error) {
    pg_search *search = worker->search;
    const int32_t gpu = pg_search_gpu(&search->desc.backend, worker->gpu);
    pthread_mutex_lock(&search->lock);
    if (!search->device_prefilters[worker->gpu])
        search->device_prefilters[worker->gpu] = pg_device_prefilter_create(gpu, &search->prefilter, error);
    worker->device_prefilter = search->device_prefilters[worker->gpu];
    pthread_mutex_unlock(&search->lock);
    const uint32_t most_hits =
        search->prefilter.queries.pool.count > DEVICE_HITS ? 2 * DEVICE_HITS : DEVICE_HITS;
    return worker->device_prefilter && (work->device = pg_device_create(gpu, most_hits, error)) &&
           pg_device_pin(work->device, &work->gathered.payloads, worker->capacity.bytes,
                         worker->capacity.payloads, error);
}

static bool launch(pg_search_worker *worker, block *work, pg_error *error) {
    const pg_string_pool *payloads = &work->gathered.payloads;
    work->in_flight =
        (work->device || open_device(worker, work, error)) && pg_device_load(work->device, payloads, error) &&
        pg_device_scan(work->device, worker->device_prefilter, payloads, 0, payloads->count, error);
    return work->in_flight || leave_cuda(worker, error);
}

static bool pass_on_matching(pg_search_worker *worker, block *work, const uint64_t *matched,
                             pg_error *error) {
    const pg_batch_consumer *consumer = &worker->search->desc.matching;
    const frames *kept = &work->frames;
    pg_batch batch = {.bytes = kept->bytes,
                      .descriptors = kept->descriptors,
                      .stamps = kept->stamps,
                      .times = kept->times,
                      .count = 0};
    for (uint32_t i = 0; i < work->gathered.payloads.count; i++) {
        if (!(matched[i / 64] >> i % 64 & 1))
            continue;
        kept->descriptors[batch.count] = kept->descriptors[i];
        kept->stamps[batch.count] = work->gathered.metas[i].stamp;
        kept->times[batch.count++] = work->gathered.metas[i].time;
        batch.times = work->gathered.metas[i].time < 0 ? NULL : batch.times;
    }
    return batch.count == 0 || consumer->consume(consumer->context, worker->number, &batch, error);
}

static bool search_by_index(pg_search_worker *worker, const pg_string_pool *payloads, pg_hit_consumer hits,
                            pg_error *error) {
    const bool ok = pg_fm_index_build(worker->index, payloads, NULL, error) &&
                    pg_fm_index_search(worker->index, &worker->search->prefilter.queries, hits, NULL, error);
    atomic_fetch_add(&worker->search->indexed_bytes, pg_string_pool_size(payloads));
    if (worker->cuda && !pg_fm_index_uses_cuda(worker->index))
        leave_cuda(worker, error);
    return ok;
}

/* Takes the block's results, from the device as far as it gives them, and empties it. */
static bool complete(pg_search_worker *worker, block *work, bool by_index, pg_error *error) {
    pg_string_pool *payloads = &work->gathered.payloads;
    if (payloads->count == 0)
        return true;
    pg_hit_collector collector;
    const pg_hit_consumer hits = pg_hit_collector_start(&collector, worker->search->results, &work->gathered);
    uint32_t done = by_index ? payloads->count : 0;
    bool ok = true;
    if (by_index)
        ok = search_by_index(worker, payloads, hits, error);
    else if (work->in_flight)
        ok = pg_device_finish_scan(work->device, worker->device_prefilter, payloads, hits, &done, error) ||
             leave_cuda(worker, error);
    if (ok && done < payloads->count)
        pg_scan_cpu(&worker->search->prefilter, payloads, done, payloads->count, hits);

    uint64_t *matched = pg_hit_collector_finish(&collector);
    ok = ok && (!work->frames.bytes || pass_on_matching(worker, work, matched, error));
    free(matched);
    payloads->count = work->frames.size = 0;
    work->in_flight = false;
    return ok;
}

/* Leaves an empty block to fill. Blocks complete in order, for the sake of the matching packets' consumer. */
static bool dispatch(pg_search_worker *worker, pg_error *error) {
    block *full = worker->filling;
    const uint32_t size = pg_string_pool_size(&full->gathered.payloads);
    const bool by_index = worker->index && atomic_load(&worker->search->indexed_bytes) < PG_INDEX_MOST_BYTES;
    if (worker->cuda && !by_index && size >= LEAST_DEVICE_BYTES && size <= worker->capacity.bytes &&
        !launch(worker, full, error)) {
        full->gathered.payloads.count = full->frames.size = 0;
        return false;
    }
    if (!full->in_flight)
        return complete(worker, worker->other, false, error) && complete(worker, full, by_index, error);
    worker->filling = worker->other;
    worker->other = full;
    return complete(worker, worker->filling, false, error);
}

static bool has_room(const pg_search_worker *worker, uint32_t payload, uint32_t frame) {
    const block *work = worker->filling;
    const uint32_t count = work->gathered.payloads.count;
    return count == 0 || (count < worker->capacity.payloads &&
                          pg_string_pool_size(&work->gathered.payloads) + payload <= worker->capacity.bytes &&
                          work->frames.size + frame <= PG_LONGEST_RECORD);
}

static void keep_frame(block *work, const pg_batch *batch, pg_descriptor descriptor) {
    memcpy(work->frames.bytes + work->frames.size, batch->bytes + descriptor.offset, descriptor.captured);
    descriptor.offset = work->frames.size;
    work->frames.descriptors[work->gathered.payloads.count] = descriptor;
    work->frames.size += descriptor.captured;
}

/* Copying is most of a worker's work, and payloads are too short for the processor to see it coming. */
static void prefetch_copy(const pg_string_pool *to, const uint8_t *from, uint32_t length) {
    enum { AHEAD = 2048, LINE = 64 };
    const uintptr_t target = (uintptr_t)to->bytes + to->starts[to->count] + AHEAD;
    for (uint32_t at = 0; at < length; at += LINE) {
        __builtin_prefetch((const void *)(target + at), 1);
        __builtin_prefetch((const void *)((uintptr_t)from + 2 * (uintptr_t)AHEAD + at), 0, 2);
    }
}

bool pg_search_worker_consume(void *search, uint32_t number, const pg_batch *batch, pg_error *error) {
    pg_search *owner = search;
    if (!owner->workers[number])
        owner->workers[number] = create_worker(owner, number);
    pg_search_worker *worker = owner->workers[number];
    const pg_rules *rules = pg_rules_or_default(owner->desc.backend.rules);
    for (uint32_t i = 0; i < batch->count; i++) {
        const pg_descriptor descriptor = batch->descriptors[i];
        const pg_decoded packet =
            pg_decode(batch->bytes + descriptor.offset, descriptor, owner->desc.backend.tunnels);
        if (packet.payload_length == 0)
            continue;
        const pg_descriptor *saved =
            owner->desc.as_captured ? pg_batch_captured_frame(batch, i) : &descriptor;
        if (!has_room(worker, packet.payload_length, saved->captured) && !dispatch(worker, error))
            return false;
        if (worker->filling->frames.bytes)
            keep_frame(worker->filling, batch, *saved);
        prefetch_copy(&worker->filling->gathered.payloads, batch->bytes + descriptor.offset,
                      descriptor.captured);
        pg_payload_batch_add(&worker->filling->gathered, batch, i, &packet, rules);
    }
    return true;
}

bool pg_search_worker_flush(void *search, uint32_t number, pg_error *error) {
    pg_search *owner = search;
    pg_search_worker *worker = owner->workers[number];
    const pg_batch_consumer *consumer = &owner->desc.matching;
    return (!worker || (dispatch(worker, error) && complete(worker, worker->other, false, error))) &&
           (!consumer->flush || consumer->flush(consumer->context, number, error));
}
