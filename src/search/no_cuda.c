/* Without CUDA no pg_device can be created, so the calls that take one are never reached. */
#include "device.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

static bool refuse(pg_error *error) {
    return pg_gpu_count(error) > 0;
}

pg_device_prefilter *pg_device_prefilter_create(int32_t gpu, const pg_prefilter *prefilter, pg_error *error) {
    refuse(error);
    return NULL;
}

void pg_device_prefilter_destroy(pg_device_prefilter *prefilter) {
}

pg_device *pg_device_create(int32_t gpu, uint32_t most_hits, pg_error *error) {
    refuse(error);
    return NULL;
}

void pg_device_destroy(pg_device *device) {
}

bool pg_device_pin(pg_device *device, const pg_string_pool *payloads, size_t most_bytes,
                   uint32_t most_payloads, pg_error *error) {
    return refuse(error);
}

bool pg_device_load(pg_device *device, const pg_string_pool *payloads, pg_error *error) {
    return refuse(error);
}

bool pg_device_scan(pg_device *device, const pg_device_prefilter *prefilter, const pg_string_pool *payloads,
                    uint32_t first, uint32_t end, pg_error *error) {
    return refuse(error);
}

bool pg_device_wait(pg_device *device, pg_device_hits *hits, pg_error *error) {
    return refuse(error);
}

bool pg_device_load_index(pg_device *device, const pg_fm *shards, uint32_t count, pg_error *error) {
    return refuse(error);
}

bool pg_device_query(pg_device *device, const pg_queries *queries, uint32_t most_rows, uint64_t *rows,
                     pg_device_hits *hits, pg_error *error) {
    return refuse(error);
}

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
