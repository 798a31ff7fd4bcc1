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
