#include "portglow/capture/source.h"

void pg_source_close(pg_source *source) {
    if (source)
        source->ops->close(source);
}

void pg_rx_queues_close(pg_rx_queues *queues) {
    while (queues->count > 0)
        pg_source_close(queues->list[--queues->count]);
}
