/* Packs packets for a GPU: a descriptor each, and only its headers. Descriptors grow
 * down from a point in the buffer and bytes grow up from it, so one copy carries both. */
#pragma once

#include <string.h>

#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

typedef struct pg_staging_buffer {
    uint8_t *bytes; /* descriptors lie just below; their offsets count from here */
    uint32_t descriptor_room, byte_room;
    uint32_t count, used;
    int64_t *times; /* or NULL; the packets' times lie below it, in the order of their descriptors */
} pg_staging_buffer;

PG_BEGIN_C

/* The memory needed for these rooms, and an empty buffer within it. `memory` is aligned to 16 bytes. */
size_t pg_staging_buffer_size(uint32_t descriptor_room, uint32_t byte_room);
pg_staging_buffer pg_staging_buffer_in(void *memory, uint32_t descriptor_room, uint32_t byte_room);

/* Where so many bytes would fit after those in use, or NULL. */
uint8_t *pg_staging_buffer_room(const pg_staging_buffer *buffer, uint32_t size);
/* Packs as many of the batch's first packets as fit, and returns how many. Those whose bytes are in the
 * buffer already stay where they are. */
uint32_t pg_staging_buffer_pack(pg_staging_buffer *buffer, const pg_batch *batch, pg_tunnels tunnels);

PG_END_C

/* The first of `count` descriptors. They are in reverse order, which counting does not mind. */
PG_SHARED pg_descriptor *pg_staging_buffer_descriptors(const pg_staging_buffer *buffer) {
    return (pg_descriptor *)(void *)buffer->bytes - buffer->count;
}

PG_SHARED size_t pg_staging_buffer_filled(const pg_staging_buffer *buffer) {
    return buffer->count * sizeof(pg_descriptor) + buffer->used;
}

/* The packets that were packed from the `first` up to the `end`, with no stamps. */
PG_SHARED pg_batch pg_staging_buffer_batch(const pg_staging_buffer *buffer, uint32_t first, uint32_t end) {
    const pg_descriptor *descriptors = (const pg_descriptor *)(const void *)buffer->bytes - end;
    pg_batch batch;
    memset(&batch, 0, sizeof batch);
    batch.bytes = buffer->bytes;
    batch.descriptors = descriptors;
    batch.times = buffer->times ? buffer->times - end : NULL;
    batch.count = end - first;
    return batch;
}
