/* Finds CUDA devices, and says why where there are none. */
#include <stdio.h>
#include <string.h>

#include "cuda_check.cuh"
#include "portglow/base/gpu.h"

enum { OLDEST_CAPABILITY = 75 };

bool pg_cuda_check(cudaError_t status, const char *call, pg_error *error) {
    if (status == cudaSuccess)
        return true;
    cudaGetLastError(); /* or the next launch's check would report it again */
    return pg_fail(error, "CUDA failed in %.*s: %s", (int)strcspn(call, "("), call,
                   cudaGetErrorString(status));
}

static uint32_t mapping_threads;
static thread_local bool is_mapping;

void pg_cuda_set_mapping(bool mapping) {
    is_mapping = mapping;
    __atomic_fetch_add(&mapping_threads, mapping ? 1 : UINT32_MAX, __ATOMIC_RELAXED);
}

void pg_cuda_await_mapping(void) {
    while (__atomic_load_n(&mapping_threads, __ATOMIC_RELAXED) && !is_mapping)
        pg_sleep(PG_MILLISECOND / 50);
}

int32_t pg_gpu_count(pg_error *error) {
    int count = 0, driver = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0)
        return count;
    /* A missing driver gives the same status as an old one; only its version tells them apart. */
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        pg_fail(error, "no NVIDIA driver is installed");
    else if (status == cudaErrorInsufficientDriver)
        pg_fail(error, "the NVIDIA driver supports CUDA %d.%d, but this build needs %d: update the driver",
                driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    else
        pg_fail(error, "the NVIDIA driver offers no GPU (%s): see what nvidia-smi says",
                cudaGetErrorString(status));
    return 0;
}

bool pg_gpu_open(int32_t device, pg_gpu_info *info, pg_error *error) {
    const int32_t count = pg_gpu_count(error);
    if (count == 0)
        return false;
    if (device >= count)
        return pg_fail(error, "there is no GPU %d: give --gpu a number from 0 to %d", device, count - 1);
    cudaDeviceProp properties;
    if (!PG_CUDA(cudaGetDeviceProperties(&properties, device), error))
        return false;
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->major = properties.major;
    info->minor = properties.minor;
    info->multiprocessors = properties.multiProcessorCount;
    info->memory = properties.totalGlobalMem;
    if (properties.major * 10 + properties.minor < OLDEST_CAPABILITY)
        return pg_fail(error, "%s has compute capability %d.%d, and portglow needs 7.5 or later", info->name,
                       info->major, info->minor);
    return PG_CUDA(cudaSetDevice(device), error);
}
