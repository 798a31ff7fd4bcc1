/* Which CUDA devices there are. In a build without CUDA there are none, and the error says so. */
#pragma once

#include "portglow/base/base.h"

enum { PG_MOST_GPUS = 16 };

typedef struct pg_gpu_info {
    char name[256];
    int32_t major, minor, multiprocessors;
    uint64_t memory;
} pg_gpu_info;

PG_BEGIN_C

/* Returns 0 with the cause and the cure in `error` where CUDA cannot be used. */
int32_t pg_gpu_count(pg_error *error);
/* Starts CUDA on the device, and fails where it cannot run this build's kernels. */
bool pg_gpu_open(int32_t device, pg_gpu_info *info, pg_error *error);

PG_END_C
