/* Without CUDA there is never a pg_heat_cuda, so only the first of these is ever reached with work to do. */
#include "portglow/base/gpu.h"
#include "portglow/render/heat_cuda.h"

pg_heat_cuda *pg_heat_cuda_create(int32_t gpu, pg_heat_staging *staging, pg_error *error) {
    (void)gpu, (void)staging;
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

bool pg_heat_cuda_pin(pg_heat_cuda *cuda, const pg_model_copy *model, pg_error *error) {
    (void)cuda, (void)model;
    return pg_gpu_count(error) > 0;
}

bool pg_heat_cuda_wait(pg_heat_cuda *cuda, pg_error *error) {
    (void)cuda;
    return pg_gpu_count(error) > 0;
}

bool pg_heat_cuda_begin(pg_heat_cuda *cuda, pg_measure table, uint32_t page_count, pg_error *error) {
    (void)cuda, (void)table, (void)page_count;
    return pg_gpu_count(error) > 0;
}

bool pg_heat_cuda_send_normals(pg_heat_cuda *cuda, const float *normals, uint32_t first_key,
                               pg_error *error) {
    (void)cuda, (void)normals, (void)first_key;
    return pg_gpu_count(error) > 0;
}

bool pg_heat_cuda_send_columns(pg_heat_cuda *cuda, const uint16_t column_of[PG_PORTS + 1], pg_error *error) {
    (void)cuda, (void)column_of;
    return pg_gpu_count(error) > 0;
}

bool pg_heat_cuda_judge(pg_heat_cuda *cuda, const pg_unusual_job *job, pg_error *error) {
    (void)cuda, (void)job;
    return pg_gpu_count(error) > 0;
}

bool pg_heat_cuda_make_rows(pg_heat_cuda *cuda, const pg_waterfall_job *job, pg_error *error) {
    (void)cuda, (void)job;
    return pg_gpu_count(error) > 0;
}

bool pg_heat_cuda_run(pg_heat_cuda *cuda, const pg_heat_request *request, pg_texel *texels, pg_error *error) {
    (void)cuda, (void)request, (void)texels;
    return pg_gpu_count(error) > 0;
}
