#include "support/gpu_copy_ceiling.h"
#include "support/measure.h"

/* With no CUDA there is never a bus to give to the others. */
bus *bus_open(size_t size) {
    measure_fail("this build has no CUDA to copy %zu bytes to", size);
}

uint8_t *bus_buffer(bus *self) {
    (void)self;
    return NULL;
}

void bus_send(bus *self, size_t size) {
    (void)self, (void)size;
}

void bus_close(bus *self) {
    (void)self;
}
