/* Two pinned buffers that take turns crossing to the GPU, for the ceiling that CUDA is measured against. */
#pragma once

#include "portglow/base/base.h"

typedef struct bus bus;

PG_BEGIN_C

/* Each exits on failure, as does a build without CUDA. */
bus *bus_open(size_t size);
uint8_t *bus_buffer(bus *self); /* the next to fill, once its last copy is over */
void bus_send(bus *self, size_t size);
void bus_close(bus *self);

PG_END_C
