/* Without CUDA there is never a pg_heat_cuda, so only the first of these is ever reached with work to do. */
#include "portglow/base/gpu.h"
#include "portglow/render/heat.h"

pg_heat_cuda *pg_heat_cuda_create(int32_t gpu, pg_mirrored *mirror, pg_error *error) {
    (void)gpu, (void)mirror;
    pg_gpu_count(error);
    return NULL;
}

void pg_heat_cuda_destroy(pg_heat_cuda *cuda) {
    (void)cuda;
}

bool pg_heat_cuda_share(pg_heat_cuda *cuda, uint32_t texture, pg_error *error) {
    (void)cuda, (void)texture;
    return pg_gpu_count(error) > 0;
}

bool pg_heat_cuda_run(pg_heat_cuda *cuda, const pg_heat_work *work, pg_texel *texels, pg_error *error) {
    (void)cuda, (void)work, (void)texels;
    return pg_gpu_count(error) > 0;
}

bool pg_heat_cuda_release_mirror(pg_heat_cuda *cuda, pg_error *error) {
    (void)cuda;
    return pg_gpu_count(error) > 0;
}
