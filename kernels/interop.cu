/* All CUDA-OpenGL sharing. */
#include "interop.cuh"

#include <cuda_gl_interop.h>

bool pg_interop_device(int32_t *device, pg_error *error) {
    unsigned int count = 0;
    if (PG_CUDA(cudaGLGetDevices(&count, device, 1, cudaGLDeviceListAll), error) && count > 0)
        return true;
    return pg_fail(error, "OpenGL is not drawing on an NVIDIA GPU");
}

bool pg_interop_register(pg_interop *interop, uint32_t texture, pg_error *error) {
    cudaGraphicsResource_t resource = NULL;
    if (!PG_CUDA(cudaGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D,
                                             cudaGraphicsRegisterFlagsSurfaceLoadStore),
                 error))
        return false;
    interop->resource = resource;
    return true;
}

void pg_interop_unregister(pg_interop *interop) {
    pg_error ignored; /* after a lost device nothing can be released */
    if (interop->surface)
        PG_CUDA(cudaDestroySurfaceObject(interop->surface), &ignored);
    if (interop->resource)
        PG_CUDA(cudaGraphicsUnregisterResource(interop->resource), &ignored);
    *interop = pg_interop{};
}

/* The array may differ from one mapping to the next, though it seldom does. */
static bool follow_array(pg_interop *interop, cudaStream_t stream, pg_error *error) {
    cudaResourceDesc desc = {};
    desc.resType = cudaResourceTypeArray;
    if (!PG_CUDA(cudaGraphicsSubResourceGetMappedArray(&desc.res.array.array, interop->resource, 0, 0),
                 error))
        return false;
    if (desc.res.array.array == interop->array)
        return true;
    if (interop->surface && !(PG_CUDA(cudaStreamSynchronize(stream), error) &&
                              PG_CUDA(cudaDestroySurfaceObject(interop->surface), error)))
        return false;
    interop->surface = 0;
    interop->array = desc.res.array.array;
    return PG_CUDA(cudaCreateSurfaceObject(&interop->surface, &desc), error);
}

bool pg_interop_map(pg_interop *interop, cudaStream_t stream, pg_error *error) {
    pg_cuda_set_mapping(true);
    const bool mapped = PG_CUDA(cudaGraphicsMapResources(1, &interop->resource, stream), error),
               usable = mapped && follow_array(interop, stream, error);
    pg_cuda_set_mapping(false);
    pg_error ignored;
    if (mapped && !usable)
        pg_interop_unmap(interop, stream, &ignored);
    return usable;
}

bool pg_interop_unmap(pg_interop *interop, cudaStream_t stream, pg_error *error) {
    pg_cuda_set_mapping(true);
    const bool unmapped = PG_CUDA(cudaGraphicsUnmapResources(1, &interop->resource, stream), error);
    pg_cuda_set_mapping(false);
    return unmapped;
}
