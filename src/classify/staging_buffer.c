#include "portglow/classify/staging_buffer.h"

#include <assert.h>
#include <string.h>

#include "portglow/packet/header_block.h"
#include "portglow/packet/plain_headers.h"

enum {
    SMALL_PACKET = 64, /* carried whole: that is quicker than finding where its headers end */
    WIDEST_GAP = 36,   /* a file's record header between small packets is carried with them */
    USUAL_HEAD = 64,   /* copied as a fixed size; the buffer has this much to spare */
    PREFETCH_AHEAD = 16,
    LINE = 64
};

size_t pg_staging_buffer_size(uint32_t descriptor_room, uint32_t byte_room) {
    return descriptor_room * sizeof(pg_descriptor) + byte_room + USUAL_HEAD;
}

pg_staging_buffer pg_staging_buffer_in(void *memory, uint32_t descriptor_room, uint32_t byte_room) {
    return (pg_staging_buffer){
        (uint8_t *)memory + descriptor_room * sizeof(pg_descriptor), descriptor_room, byte_room, 0, 0, NULL};
}

uint8_t *pg_staging_buffer_room(const pg_staging_buffer *buffer, uint32_t size) {
    const uint32_t start = (buffer->used + LINE - 1) / LINE * LINE;
    return (uint64_t)start + size <= buffer->byte_room ? buffer->bytes + start : NULL;
}

/* `shift` is from the buffer's bytes to the batch's. */
static void pack_in_place(pg_staging_buffer *buffer, const pg_descriptor *descriptors, uint32_t count,
                          uint32_t shift) {
    typedef uint32_t words __attribute__((vector_size(sizeof(pg_descriptor))));
    static_assert(offsetof(pg_descriptor, offset) == 0, "the offset is the first word");
    pg_descriptor *const packed = pg_staging_buffer_descriptors(buffer) - count;
#pragma GCC unroll 4
    for (size_t index = 0; index < count; index++) {
        words descriptor;
        memcpy(&descriptor, &descriptors[count - 1 - index], sizeof descriptor);
        descriptor += (words){shift};
        memcpy(&packed[index], &descriptor, sizeof descriptor);
    }
    buffer->count += count;
    if (count)
        buffer->used = PG_MAX(buffer->used, packed->offset + packed->captured);
}

/* Small packets that lie in a row, in one copy: that writes whole cache lines without first fetching them. */
static uint32_t pack_run(pg_staging_buffer *buffer, const uint8_t *source, const pg_descriptor *descriptors,
                         uint32_t most) {
    const uint32_t start = descriptors->offset, room = buffer->byte_room - buffer->used,
                   shift = buffer->used - start;
    pg_descriptor *packed = pg_staging_buffer_descriptors(buffer);
    uint32_t end = start, count = 0;
    for (; count < most; count++) {
        pg_descriptor descriptor = descriptors[count];
        if (descriptor.captured > SMALL_PACKET || descriptor.offset - end > WIDEST_GAP ||
            descriptor.offset + descriptor.captured - start > room)
            break;
        end = descriptor.offset + descriptor.captured;
        descriptor.offset += shift;
        *--packed = descriptor;
    }
    memcpy(buffer->bytes + buffer->used, source + start, end - start);
    buffer->count += count;
    buffer->used += end - start;
    return count;
}

/* For a packet that is not small. */
static uint32_t pack_head(pg_staging_buffer *buffer, const uint8_t *source, pg_descriptor descriptor,
                          pg_tunnels tunnels) {
    enum { TAIL = PG_PLAIN_REACH - USUAL_HEAD };
    static_assert(USUAL_HEAD <= SMALL_PACKET, "the packet has that much");
    const uint8_t *packet = source + descriptor.offset;
    const uint32_t plain = pg_plain_reach(packet, descriptor, tunnels);
    const uint32_t reach = PG_LIKELY(plain) ? plain : pg_header_bytes_any(packet, descriptor, tunnels);
    if (reach > buffer->byte_room - buffer->used)
        return 0;
    uint8_t *const head = buffer->bytes + buffer->used;
    if (PG_LIKELY(plain)) {
        memcpy(head, packet, USUAL_HEAD);
        memcpy(head + reach - TAIL, packet + reach - TAIL, TAIL);
    } else {
        memcpy(head, packet, reach);
    }
    descriptor.offset = buffer->used;
    buffer->count++;
    buffer->used += reach;
    *pg_staging_buffer_descriptors(buffer) = descriptor;
    return 1;
}

/* In reverse. The GPU has read these lines since they were last written, so each is fetched well ahead. */
static void pack_times(int64_t *restrict packed, const int64_t *restrict times, size_t count) {
    enum { STEP = 8, AHEAD = 16 * STEP };
    size_t index = 0;
    for (; index + AHEAD < count; index += STEP) {
        __builtin_prefetch(packed + index + AHEAD, 1);
#pragma GCC unroll 8
        for (size_t lane = 0; lane < STEP; lane++)
            packed[index + lane] = times[count - 1 - index - lane];
    }
    for (; index < count; index++)
        packed[index] = times[count - 1 - index];
}

uint32_t pg_staging_buffer_pack(pg_staging_buffer *buffer, const pg_batch *batch, pg_tunnels tunnels) {
    const uint32_t most = PG_MIN(batch->count, buffer->descriptor_room - buffer->count);
    const pg_descriptor *const descriptors = batch->descriptors;
    pg_staging_buffer filling = *buffer; /* a copy, which the compiler may keep in registers */
    uint32_t done = 0;
    const uintptr_t shift = (uintptr_t)batch->bytes - (uintptr_t)buffer->bytes;
    if (shift < buffer->byte_room)
        pack_in_place(&filling, descriptors, done = most, (uint32_t)shift);
    for (uint32_t packed = 1; packed > 0 && done < most; done += packed) {
        __builtin_prefetch(batch->bytes + descriptors[PG_MIN(done + PREFETCH_AHEAD, most - 1)].offset +
                           USUAL_HEAD - 1);
        __builtin_prefetch(
            filling.bytes + PG_MIN(filling.used + PREFETCH_AHEAD * USUAL_HEAD, filling.byte_room), 1);
        packed = descriptors[done].captured <= SMALL_PACKET
                     ? pack_run(&filling, batch->bytes, descriptors + done, most - done)
                     : pack_head(&filling, batch->bytes, descriptors[done], tunnels);
    }
    if (filling.times)
        pack_times(filling.times - filling.count, batch->times, done);
    *buffer = filling;
    return done;
}
