#include <stdlib.h>

#include "kernels/cuda_check.cuh"
#include "support/gpu_copy_ceiling.h"
#include "support/measure.h"

struct bus {
    uint32_t turn;
    uint8_t *pinned[2], *on_device[2];
    cudaStream_t streams[2];
};

static void must(cudaError_t status) {
    if (status != cudaSuccess)
        measure_fail("CUDA: %s", cudaGetErrorString(status));
}

bus *bus_open(size_t size) {
    bus *self = (bus *)pg_alloc(1, sizeof *self);
    for (int side = 0; side < 2; side++) {
        must(cudaMallocHost(&self->pinned[side], size));
        must(cudaMalloc(&self->on_device[side], size));
        must(cudaStreamCreateWithFlags(&self->streams[side], cudaStreamNonBlocking));
    }
    return self;
}

uint8_t *bus_buffer(bus *self) {
    must(cudaStreamSynchronize(self->streams[self->turn]));
    return self->pinned[self->turn];
}

void bus_send(bus *self, size_t size) {
    const uint32_t side = self->turn;
    must(cudaMemcpyAsync(self->on_device[side], self->pinned[side], size, cudaMemcpyHostToDevice,
                         self->streams[side]));
    self->turn = !side;
}

void bus_close(bus *self) {
    for (int side = 0; side < 2; side++) {
        must(cudaFree(self->on_device[side]));
        must(cudaFreeHost(self->pinned[side]));
        must(cudaStreamDestroy(self->streams[side]));
    }
    free(self);
}
