/* Every CUDA call goes through PG_CUDA, which turns its status into a pg_error. */
#pragma once

#include <cuda_runtime.h>

#include "portglow/base/base.h"

bool pg_cuda_check(cudaError_t status, const char *call, pg_error *error);

/* Mapping a texture locks the whole driver. A thread that queues for that lock is handed it while it may
 * still lack a core, and the frame's next call then waits milliseconds. So others wait here, holding nothing.
 */
void pg_cuda_set_mapping(bool mapping);
void pg_cuda_await_mapping(void); /* by any other thread */

/* True on success, so that calls chain with &&. After a launch, check cudaGetLastError(). */
#define PG_CUDA(call, error) pg_cuda_check((pg_cuda_await_mapping(), (call)), #call, (error))
