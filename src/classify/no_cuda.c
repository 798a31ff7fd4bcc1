/* Stands in for kernels/counter.cu in a build without CUDA. */
#include "portglow/classify/backend.h"

pg_backend_ops *pg_backend_create_cuda(int32_t device, pg_tunnels tunnels, pg_error *error) {
    (void)tunnels;
    pg_gpu_open(device, &(pg_gpu_info){0}, error);
    return NULL;
}
