/* The host's side of searching on a GPU, which is the same with or without the kernels. */
#include "device.h"

#include <stdatomic.h>

int32_t pg_search_gpu(const pg_backend_config *backend, uint32_t place) {
    return backend->gpu_count ? backend->gpus[place] : 0;
}

bool pg_search_may_fall_back(const pg_backend_config *backend, const pg_error *error) {
    static atomic_bool said;
    if (backend->may_fall_back && !atomic_exchange(&said, true))
        pg_say("%s; searching on the CPU", error->text);
    return backend->may_fall_back;
}

bool pg_device_finish_scan(pg_device *device, const pg_device_prefilter *prefilter,
                           const pg_string_pool *payloads, pg_hit_consumer consumer, uint32_t *done,
                           pg_error *error) {
    *done = 0;
    for (uint32_t run = payloads->count;;) {
        pg_device_hits hits;
        if (!pg_device_wait(device, &hits, error))
            return false;
        if (hits.overflowed) {
            run = (run + 1) / 2;
        } else {
            consumer.consume(consumer.context, hits.list, hits.count);
            *done += run;
            run = PG_MIN(run, payloads->count - *done);
        }
        if (*done == payloads->count)
            return true;
        if (!pg_device_scan(device, prefilter, payloads, *done, *done + run, error))
            return false;
    }
}
