/* An OpenGL texture that kernels may write. Only on the thread that owns the GL context. */
#pragma once

#include "cuda_check.cuh"

typedef struct pg_interop {
    cudaGraphicsResource_t resource; /* NULL until registered */
    cudaArray_t array;               /* that `surface` was made for */
    cudaSurfaceObject_t surface;     /* may be written between map and unmap */
} pg_interop;

bool pg_interop_device(int32_t *device, pg_error *error); /* the CUDA device that GL draws on */
bool pg_interop_register(pg_interop *interop, uint32_t texture, pg_error *error);
void pg_interop_unregister(pg_interop *interop); /* accepts one that was never registered */
bool pg_interop_map(pg_interop *interop, cudaStream_t stream, pg_error *error);
bool pg_interop_unmap(pg_interop *interop, cudaStream_t stream, pg_error *error);
