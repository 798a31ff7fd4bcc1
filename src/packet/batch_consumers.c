/* Calls each consumer in turn; see batch.h. */
#include "portglow/packet/batch.h"

void pg_batch_consumers_preview(const pg_batch_consumers *consumers, uint32_t worker, const pg_batch *batch) {
    for (const pg_batch_consumer *each = consumers->list; each < consumers->list + consumers->count; each++)
        if (each->preview)
            each->preview(each->context, worker, batch);
}

bool pg_batch_consumers_consume(const pg_batch_consumers *consumers, uint32_t worker, const pg_batch *batch,
                                pg_error *error) {
    for (const pg_batch_consumer *consumer = consumers->list; consumer != consumers->list + consumers->count;
         consumer++)
        if (!consumer->consume(consumer->context, worker, batch, error))
            return false;
    return true;
}

bool pg_batch_consumers_flush(const pg_batch_consumers *consumers, uint32_t worker, pg_error *error) {
    for (const pg_batch_consumer *consumer = consumers->list; consumer != consumers->list + consumers->count;
         consumer++)
        if (consumer->flush && !consumer->flush(consumer->context, worker, error))
            return false;
    return true;
}
