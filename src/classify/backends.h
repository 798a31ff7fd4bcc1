/* The two back ends, of which classifier.c chooses one. */
#pragma once

#include "portglow/classify/classifier.h"
#include "portglow/classify/device.h"

pg_classifier *pg_cpu_backend_create(const pg_backend_config *backend, uint32_t worker,
                                     pg_delta_consumer consumer);
/* Takes over the device. */
pg_classifier *pg_gpu_backend_create(pg_classify_device *device, const pg_backend_config *backend,
                                     uint32_t worker, pg_delta_consumer consumer);

static inline int32_t pg_backend_gpu(const pg_backend_config *backend, uint32_t worker) {
    return backend->gpu_count ? backend->gpus[worker % backend->gpu_count] : 0;
}

/* Where a back end's conversations go. It has no `consume` where none are wanted. */
pg_conversation_consumer pg_backend_conversation_consumer(const pg_backend_config *backend,
                                                          pg_delta_consumer consumer);

/* Says, once in a process, that the CPU is taking over. */
void pg_classifier_note_fall_back(const pg_error *cause);
