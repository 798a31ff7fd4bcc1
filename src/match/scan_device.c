#include "device.h"

bool pg_device_finish_scan(pg_device *device, const pg_device_plan *plan, const pg_pool *payloads,
                           pg_hit_sink sink, uint32_t *done, pg_error *error) {
    *done = 0;
    for (uint32_t run = payloads->count;;) {
        pg_device_hits hits;
        if (!pg_device_wait(device, &hits, error))
            return false;
        if (hits.overflowed) {
            run = (run + 1) / 2;
        } else {
            sink.take(sink.context, hits.list, hits.count);
            *done += run;
            run = PG_MIN(run, payloads->count - *done);
        }
        if (*done == payloads->count)
            return true;
        if (!pg_device_scan(device, plan, payloads, *done, *done + run, error))
            return false;
    }
}
