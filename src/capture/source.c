#include "portglow/capture/source.h"

void pg_source_close(pg_source *source) {
    if (source)
        source->ops->close(source);
}

void pg_rx_queues_close(pg_rx_queues *queues) {
    while (queues->count > 0)
        pg_source_close(queues->list[--queues->count]);
}

bool pg_source_clone(pg_source *source, uint32_t threads, pg_rx_queues *queues, pg_error *error) {
    queues->count = 0;
    if (source->ops->clone_queues)
        return source->ops->clone_queues(source, threads, queues, error);
    queues->list[0] = source->ops->clone(source, error);
    queues->count = queues->list[0] != NULL;
    return queues->count > 0;
}

uint64_t pg_source_estimate_packets(pg_source *source) {
    enum { BATCHES = 4 };
    pg_rx_queues clone;
    pg_error error;
    if (!source->ops->clone_queues || !pg_source_clone(source, 1, &clone, &error))
        return 0;
    pg_source *const reader = clone.list[0];
    pg_batch batch = {0};
    uint64_t before = 0; /* the last batch, at whose start the progress stands */
    for (uint32_t read = 0; read < BATCHES; read++) {
        before += batch.count;
        batch.count = 0;
        if (reader->ops->read(reader, &batch, 0, &error) != PG_READ_PACKETS)
            break;
    }
    pg_source_status status;
    reader->ops->status(reader, &status);
    pg_rx_queues_close(&clone);
    return status.progress > 0 ? (uint64_t)((double)before / status.progress) : 0;
}
