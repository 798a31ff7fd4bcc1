/* Stands in for kernels/classify_device.cu in a build without CUDA. */
#include "portglow/base/gpu.h"
#include "portglow/classify/device.h"

pg_classify_device *pg_classify_device_open(int32_t gpu, pg_tunnels tunnels, const pg_rules *rules,
                                            pg_error *error) {
    (void)tunnels, (void)rules;
    pg_gpu_open(gpu, &(pg_gpu_info){0}, error);
    return NULL;
}
