/* Stands in for kernels/counter.cu in a build without CUDA. */
#include "portglow/backend.h"

pg_counter *pg_counter_create_cuda(int32_t device, pg_tunnels tunnels, pg_error *error) {
    (void)tunnels;
    pg_gpu_open(device, &(pg_gpu_info){0}, error);
    return NULL;
}
