#include "packet_copy.h"

#include <stdlib.h>
#include <string.h>

void pg_packet_copy_append(pg_packet_copy *copy, const pg_batch *batch, const uint32_t *files,
                           uint32_t first) {
    if (first == batch->count)
        return;
    const uint32_t count = copy->count + batch->count - first;
    size_t size = copy->used;
    for (uint32_t index = first; index < batch->count; index++)
        size += batch->descriptors[index].captured;
    copy->bytes = pg_realloc(copy->bytes, size, 1);
    copy->descriptors = pg_realloc(copy->descriptors, count, sizeof *copy->descriptors);
    copy->stamps = pg_realloc(copy->stamps, count, sizeof *copy->stamps);
    copy->clocks = pg_realloc(copy->clocks, count, sizeof *copy->clocks);
    copy->files = pg_realloc(copy->files, count, sizeof *copy->files);
    for (uint32_t index = first; index < batch->count; index++, copy->count++) {
        pg_descriptor descriptor = batch->descriptors[index];
        memcpy(copy->bytes + copy->used, batch->bytes + descriptor.offset, descriptor.captured);
        descriptor.offset = copy->used;
        copy->used += descriptor.captured;
        copy->descriptors[copy->count] = descriptor;
        copy->stamps[copy->count] = batch->stamps[index];
        copy->clocks[copy->count] = pg_batch_clock(batch, index);
        copy->files[copy->count] = files ? files[index] : batch->file;
    }
}

pg_batch pg_packet_copy_batch(const pg_packet_copy *copy) {
    return (pg_batch){.bytes = copy->bytes,
                      .descriptors = copy->descriptors,
                      .stamps = copy->stamps,
                      .clocks = copy->clocks,
                      .count = copy->count};
}

pg_packet_copy pg_packet_copy_clone(const pg_packet_copy *copy) {
    pg_packet_copy clone = {0};
    const pg_batch batch = pg_packet_copy_batch(copy);
    pg_packet_copy_append(&clone, &batch, copy->files, 0);
    return clone;
}

void pg_packet_copy_clear(pg_packet_copy *copy) {
    if (!copy->bytes)
        return;
    free(copy->bytes);
    free(copy->descriptors);
    free(copy->stamps);
    free(copy->clocks);
    free(copy->files);
    *copy = (pg_packet_copy){0};
}
