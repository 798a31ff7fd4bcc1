/* Stands in for kernels/query_device.cu in a build without CUDA. */
#include "portglow/base/gpu.h"
#include "portglow/query/query_device.h"

pg_query_device *pg_query_device_open(int32_t gpu, pg_tunnels tunnels, const pg_rules *rules,
                                      pg_error *error) {
    (void)tunnels, (void)rules;
    pg_gpu_open(gpu, &(pg_gpu_info){0}, error);
    return NULL;
}
