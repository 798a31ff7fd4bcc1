/* Every CUDA call goes through PG_CUDA, which turns its status into a pg_error. */
#pragma once

#include <cuda_runtime.h>

#include "portglow/base/base.h"

bool pg_cuda_check(cudaError_t status, const char *call, pg_error *error);

/* True on success, so that calls chain with &&. After a launch, check cudaGetLastError(). */
#define PG_CUDA(call, error) pg_cuda_check((call), #call, (error))
