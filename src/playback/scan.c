#include "scan.h"

#include "shifter.h"

typedef struct scanner {
    const pg_scan *scan;
    pg_shifter shifter;
} scanner;

static bool see(void *context, uint32_t worker, const pg_batch *batch, pg_error *error) {
    scanner *self = context;
    uint32_t early = 0;
    while (early < batch->count && batch->times[early] < self->scan->from)
        early++;
    if (early == batch->count)
        return true;
    const pg_batch part = pg_batch_part(batch, early, batch->count - early);
    const pg_batch shifted = pg_shifter_shift(&self->shifter, &part, self->scan->pass_start);
    return self->scan->consumer.consume(self->scan->consumer.context, worker, &shifted, error);
}

static bool read_stretch(const pg_scan *scan, pg_ordered_counter *feed, pg_error *error) {
    pg_checkpoints *store = scan->index ? pg_seek_index_checkpoints(scan->index) : NULL;
    pg_checkpoint *checkpoint = store ? pg_checkpoints_borrow(store, scan->from, UINT64_MAX) : NULL;
    pg_step step =
        !checkpoint || pg_ordered_counter_seek(feed, checkpoint->mark, error) ? PG_STEP_MORE : PG_STEP_FAILED;
    pg_checkpoints_give_back(store, checkpoint);
    while (step == PG_STEP_MORE)
        step = pg_ordered_counter_step(feed, scan->to, 0, error);
    pg_error later;
    const bool flushed =
        !scan->consumer.flush ||
        scan->consumer.flush(scan->consumer.context, 0, step == PG_STEP_FAILED ? &later : error);
    return flushed && step != PG_STEP_FAILED;
}

bool pg_scan_run(const pg_scan *scan, pg_error *error) {
    pg_source *clone = scan->source->ops->clone(scan->source, error);
    if (!clone)
        return false;
    scanner self = {.scan = scan};
    const pg_ordered_counter_desc desc = {
        .source = clone, .limits = {.packets = scan->most_packets}, .consumers = {{{&self, see, NULL}}, 1}};
    pg_ordered_counter *feed = pg_ordered_counter_create(&desc, error);
    const bool done = feed && read_stretch(scan, feed, error);
    pg_ordered_counter_destroy(feed);
    pg_source_close(clone);
    pg_shifter_free(&self.shifter);
    return done;
}
