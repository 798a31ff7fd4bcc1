/* Stands in for kernels/classify_device.cu, resident_conversations.cu and launch_pool.cu in a build without
 * CUDA. */
#include "portglow/base/gpu.h"
#include "portglow/classify/device.h"
#include "portglow/classify/launch_pool.h"

pg_classify_device *pg_classify_device_open(const pg_classify_device_desc *desc, pg_error *error) {
    pg_gpu_open(desc->gpu, &(pg_gpu_info){0}, error);
    return NULL;
}

pg_pool_device *pg_pool_device_open(int32_t gpu, pg_error *error) {
    pg_gpu_open(gpu, &(pg_gpu_info){0}, error);
    return NULL;
}

pg_resident_conversations *pg_resident_conversations_create(int32_t gpu, pg_conversation_consumer consumer,
                                                            pg_error *error) {
    (void)consumer;
    pg_gpu_open(gpu, &(pg_gpu_info){0}, error);
    return NULL;
}

void pg_resident_conversations_destroy(pg_resident_conversations *self) {
    (void)self;
}

bool pg_resident_conversations_drain(pg_resident_conversations *self, pg_counter *lost, pg_error *error) {
    (void)self, (void)lost;
    return pg_gpu_count(error) > 0;
}
