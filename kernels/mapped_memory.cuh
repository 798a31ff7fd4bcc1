/* Host memory that kernels can reach. It is our own and only registered, so it outlives a lost GPU. */
#pragma once

#include <stdlib.h>

#include "cuda_check.cuh"

/* For the present device. It sets `*host` to zeroed memory even where it fails. */
static inline bool pg_mapped_memory_create(size_t size, void **host, void **mapped, pg_error *error) {
    *host = pg_alloc_table(size);
    return PG_CUDA(cudaHostRegister(*host, size, cudaHostRegisterMapped), error) &&
           PG_CUDA(cudaHostGetDevicePointer(mapped, *host, 0), error);
}

/* This is also the way out from a device that has failed, so it forgets any fault so far. */
static inline void pg_mapped_memory_destroy(void *host, const void *mapped) {
    if (mapped)
        cudaHostUnregister(host);
    cudaGetLastError();
    free(host);
}
