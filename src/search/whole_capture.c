#include "whole_capture.h"

#include "portglow/packet/decode.h"

/* Parts are small, so that a slow search is soon called off. */
static bool consume_in_parts(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    enum { PART = 64 };
    const pg_batch_consumer *consumer = context;
    for (uint32_t first = 0; first < batch->count; first += PART) {
        const pg_batch part = pg_batch_part(batch, first, PG_MIN(batch->count - first, (uint32_t)PART));
        if (!consumer->consume(consumer->context, worker, &part, error))
            return false;
    }
    return true;
}

bool pg_capture_read(pg_recording *recording, pg_batch_consumer consumer, pg_error *error) {
    return pg_recording_read(recording, 0, 0, PG_FOREVER,
                             (pg_batch_consumer){.context = &consumer, .consume = consume_in_parts}, error);
}

typedef struct gathering {
    pg_payload_batch *gathered;
    pg_tunnels tunnels;
    const pg_rules *rules;
    const atomic_bool *stop;
} gathering;

static bool gather(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    (void)worker;
    const gathering *job = context;
    const pg_string_pool *payloads = &job->gathered->payloads;
    for (uint32_t i = 0; i < batch->count; i++) {
        const pg_descriptor descriptor = batch->descriptors[i];
        const pg_decoded packet = pg_decode(batch->bytes + descriptor.offset, descriptor, job->tunnels);
        if (packet.payload_length == 0)
            continue;
        if (payloads->count == PG_INDEX_MOST_PAYLOADS ||
            pg_string_pool_size(payloads) + packet.payload_length > PG_INDEX_MOST_BYTES)
            return pg_fail(error, "the capture is too large to index");
        pg_payload_batch_add(job->gathered, batch, i, &packet, job->rules);
    }
    return !atomic_load(job->stop) || pg_fail(error, "the search was called off");
}

bool pg_capture_index_build(pg_capture_index *indexed, pg_recording *recording,
                            const pg_search_job_desc *desc, const atomic_bool *stop) {
    indexed->gathered = pg_payload_batch_create(PG_INDEX_MOST_PAYLOADS, PG_INDEX_MOST_BYTES);
    indexed->index = pg_fm_index_create(&(pg_fm_index_desc){
        desc->backend, .gpu = pg_search_gpu(&desc->backend, 0), .threads = desc->threads});
    const pg_string_pool *payloads = &indexed->gathered.payloads;
    gathering job = {&indexed->gathered, desc->backend.tunnels, pg_rules_or_default(desc->backend.rules),
                     stop};
    pg_error error;
    if (pg_capture_read(recording, (pg_batch_consumer){.context = &job, .consume = gather}, &error) &&
        payloads->count > 0 && pg_fm_index_build(indexed->index, payloads, stop, &error))
        return true;
    pg_capture_index_destroy(indexed);
    return false;
}

void pg_capture_index_destroy(pg_capture_index *indexed) {
    pg_fm_index_destroy(indexed->index);
    indexed->index = NULL;
    pg_payload_batch_destroy(&indexed->gathered);
}
