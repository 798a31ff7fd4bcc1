/* One lane of a search: gathers payloads into a block, and hands each full one to an engine. On CUDA there
 * are two blocks, so that one fills while the other is copied and searched. */
#include <stdlib.h>

#include "portglow/packet/decode.h"
#include "search.h"

enum {
    DEVICE_HITS = 1 << 17,
    LEAST_DEVICE_BYTES = 8 << 10 /* the CPU is through with less before a kernel would have started */
};
_Static_assert((int)DEVICE_HITS >= (int)PG_MOST_PATTERNS, "one payload's hits must fit");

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
    pg_payload_batch chunk;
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
    const pg_device_plan *device_plan;
    pg_fm_index *index;
};

static pg_search_worker *create_lane(pg_search *search, uint32_t number) {
    const pg_backend_config *backend = &search->desc.backend;
    pthread_mutex_lock(&search->lock);
    if (!search->plan.pieces)
        search->plan = pg_prefilter_create(&search->desc.patterns->queries);
    pthread_mutex_unlock(&search->lock);

    pg_search_worker *lane = pg_alloc(1, sizeof *lane);
    *lane = (pg_search_worker){.search = search,
                               .number = number,
                               .filling = &lane->blocks[0],
                               .other = &lane->blocks[1],
                               .cuda = backend->cuda,
                               .capacity = backend->cuda ? cuda_capacity : cpu_capacity,
                               .gpu = backend->gpu_count ? number % backend->gpu_count : 0};
    /* An index takes far longer to build than a scan takes, so `auto` builds none for one question. */
    if (search->desc.engine == PG_ENGINE_INDEX) {
        lane->index =
            pg_fm_index_create(&(pg_fm_index_desc){*backend, .gpu = pg_match_gpu(backend, lane->gpu)});
        lane->capacity = index_capacity;
    }
    const uint32_t most = lane->capacity.payloads;
    for (block *each = lane->blocks; each < lane->blocks + (lane->cuda ? 2 : 1); each++) {
        each->chunk = pg_payload_batch_create(most, PG_LONGEST_RECORD);
        if (search->desc.matching.consume)
            each->frames =
                (frames){pg_realloc(NULL, PG_LONGEST_RECORD, 1), pg_alloc(most, sizeof(pg_descriptor)),
                         pg_alloc(most, sizeof(int64_t)), pg_alloc(most, sizeof(int64_t)), 0};
    }
    return lane;
}

void pg_search_worker_destroy(pg_search_worker *lane) {
    if (!lane)
        return;
    pg_fm_index_destroy(lane->index);
    for (block *each = lane->blocks; each < lane->blocks + 2; each++) {
        pg_device_destroy(each->device);
        pg_payload_batch_destroy(&each->chunk);
        free(each->frames.bytes);
        free(each->frames.descriptors);
        free(each->frames.stamps);
        free(each->frames.times);
    }
    free(lane);
}

static bool leave_cuda(pg_search_worker *lane, const pg_error *error) {
    if (!pg_match_may_fall_back(&lane->search->desc.backend, error))
        return false;
    lane->cuda = false;
    atomic_store(&lane->search->left_cuda, true);
    return true;
}

static bool open_device(pg_search_worker *lane, block *work, pg_error *error) {
    pg_search *search = lane->search;
    const int32_t gpu = pg_match_gpu(&search->desc.backend, lane->gpu);
    pthread_mutex_lock(&search->lock);
    if (!search->device_plans[lane->gpu])
        search->device_plans[lane->gpu] = pg_device_plan_create(gpu, &search->plan, error);
    lane->device_plan = search->device_plans[lane->gpu];
    pthread_mutex_unlock(&search->lock);
    return lane->device_plan && (work->device = pg_device_create(gpu, DEVICE_HITS, error)) &&
           pg_device_pin(work->device, &work->chunk.payloads, lane->capacity.bytes, lane->capacity.payloads,
                         error);
}

static bool launch(pg_search_worker *lane, block *work, pg_error *error) {
    const pg_string_pool *payloads = &work->chunk.payloads;
    work->in_flight = (work->device || open_device(lane, work, error)) &&
                      pg_device_load(work->device, payloads, error) &&
                      pg_device_scan(work->device, lane->device_plan, payloads, 0, payloads->count, error);
    return work->in_flight || leave_cuda(lane, error);
}

static bool pass_on_matching(pg_search_worker *lane, block *work, const uint64_t *matched, pg_error *error) {
    const pg_batch_consumer *consumer = &lane->search->desc.matching;
    const frames *kept = &work->frames;
    pg_batch batch = {.bytes = kept->bytes,
                      .descriptors = kept->descriptors,
                      .stamps = kept->stamps,
                      .times = kept->times,
                      .count = 0};
    for (uint32_t i = 0; i < work->chunk.payloads.count; i++) {
        if (!(matched[i / 64] >> i % 64 & 1))
            continue;
        kept->descriptors[batch.count] = kept->descriptors[i];
        kept->stamps[batch.count] = work->chunk.notes[i].stamp;
        kept->times[batch.count++] = work->chunk.notes[i].time;
        batch.times = work->chunk.notes[i].time < 0 ? NULL : batch.times;
    }
    return batch.count == 0 || consumer->consume(consumer->context, lane->number, &batch, error);
}

static bool search_by_index(pg_search_worker *lane, const pg_string_pool *payloads, pg_hit_sink sink,
                            pg_error *error) {
    const bool ok = pg_fm_index_build(lane->index, payloads, NULL, error) &&
                    pg_fm_index_search(lane->index, &lane->search->plan.queries, sink, NULL, error);
    atomic_fetch_add(&lane->search->indexed_bytes, pg_string_pool_size(payloads));
    if (lane->cuda && !pg_fm_index_uses_cuda(lane->index))
        leave_cuda(lane, error);
    return ok;
}

/* Takes the block's results, from the device as far as it gives them, and empties it. */
static bool complete(pg_search_worker *lane, block *work, bool by_index, pg_error *error) {
    pg_string_pool *payloads = &work->chunk.payloads;
    if (payloads->count == 0)
        return true;
    pg_hit_collector harvest;
    const pg_hit_sink sink = pg_hit_collector_start(&harvest, lane->search->results, &work->chunk);
    uint32_t done = by_index ? payloads->count : 0;
    bool ok = true;
    if (by_index)
        ok = search_by_index(lane, payloads, sink, error);
    else if (work->in_flight)
        ok = pg_device_finish_scan(work->device, lane->device_plan, payloads, sink, &done, error) ||
             leave_cuda(lane, error);
    if (ok && done < payloads->count)
        pg_scan_cpu(&lane->search->plan, payloads, done, payloads->count, sink);

    uint64_t *matched = pg_hit_collector_finish(&harvest);
    ok = ok && (!work->frames.bytes || pass_on_matching(lane, work, matched, error));
    free(matched);
    payloads->count = work->frames.size = 0;
    work->in_flight = false;
    return ok;
}

/* Leaves an empty block to fill. Blocks complete in order, for the sake of the matching packets' consumer. */
static bool dispatch(pg_search_worker *lane, pg_error *error) {
    block *full = lane->filling;
    const uint32_t size = pg_string_pool_size(&full->chunk.payloads);
    const bool by_index = lane->index && atomic_load(&lane->search->indexed_bytes) < PG_INDEX_MOST_BYTES;
    if (lane->cuda && !by_index && size >= LEAST_DEVICE_BYTES && size <= lane->capacity.bytes &&
        !launch(lane, full, error)) {
        full->chunk.payloads.count = full->frames.size = 0;
        return false;
    }
    if (!full->in_flight)
        return complete(lane, lane->other, false, error) && complete(lane, full, by_index, error);
    lane->filling = lane->other;
    lane->other = full;
    return complete(lane, lane->filling, false, error);
}

static bool has_room(const pg_search_worker *lane, uint32_t payload, uint32_t frame) {
    const block *work = lane->filling;
    const uint32_t count = work->chunk.payloads.count;
    return count == 0 || (count < lane->capacity.payloads &&
                          pg_string_pool_size(&work->chunk.payloads) + payload <= lane->capacity.bytes &&
                          work->frames.size + frame <= PG_LONGEST_RECORD);
}

static void keep_frame(block *work, const pg_batch *batch, pg_descriptor descriptor) {
    memcpy(work->frames.bytes + work->frames.size, batch->bytes + descriptor.offset, descriptor.captured);
    descriptor.offset = work->frames.size;
    work->frames.descriptors[work->chunk.payloads.count] = descriptor;
    work->frames.size += descriptor.captured;
}

/* Copying is most of a lane's work, and payloads are too short for the processor to see it coming. */
static void prefetch_copy(const pg_string_pool *to, const uint8_t *from, uint32_t length) {
    enum { AHEAD = 2048, LINE = 64 };
    const uintptr_t target = (uintptr_t)to->bytes + to->starts[to->count] + AHEAD;
    for (uint32_t at = 0; at < length; at += LINE) {
        __builtin_prefetch((const void *)(target + at), 1);
        __builtin_prefetch((const void *)((uintptr_t)from + 2 * (uintptr_t)AHEAD + at), 0, 2);
    }
}

bool pg_search_worker_see(void *search, uint32_t number, const pg_batch *batch, pg_error *error) {
    pg_search *owner = search;
    if (!owner->lanes[number])
        owner->lanes[number] = create_lane(owner, number);
    pg_search_worker *lane = owner->lanes[number];
    for (uint32_t i = 0; i < batch->count; i++) {
        const pg_descriptor descriptor = batch->descriptors[i];
        const pg_decoded packet =
            pg_decode(batch->bytes + descriptor.offset, descriptor, owner->desc.backend.tunnels);
        if (packet.payload_length == 0)
            continue;
        if (!has_room(lane, packet.payload_length, descriptor.captured) && !dispatch(lane, error))
            return false;
        if (lane->filling->frames.bytes)
            keep_frame(lane->filling, batch, descriptor);
        prefetch_copy(&lane->filling->chunk.payloads, batch->bytes + descriptor.offset, descriptor.captured);
        pg_payload_batch_add(&lane->filling->chunk, batch, i, &packet);
    }
    return true;
}

bool pg_search_worker_flush(void *search, uint32_t number, pg_error *error) {
    pg_search *owner = search;
    pg_search_worker *lane = owner->lanes[number];
    const pg_batch_consumer *consumer = &owner->desc.matching;
    return (!lane || (dispatch(lane, error) && complete(lane, lane->other, false, error))) &&
           (!consumer->flush || consumer->flush(consumer->context, number, error));
}
