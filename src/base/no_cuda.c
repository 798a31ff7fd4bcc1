/* Stands in for kernels/gpu.cu in a build without CUDA. */
#include "portglow/base/gpu.h"

int32_t pg_gpu_count(pg_error *error) {
    pg_fail(error, "this build has no CUDA: install the CUDA Toolkit and run make");
    return 0;
}

bool pg_gpu_open(int32_t device, pg_gpu_info *info, pg_error *error) {
    (void)info;
    return device < pg_gpu_count(error);
}
