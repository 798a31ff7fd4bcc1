/* Packets stored once for all who want them: descriptors, stamps, times, and the bytes that the decoder
 * reads. One thread appends to a block. What it has appended never changes, so any thread that holds a
 * reference may read the packets that it has been told of. */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "portglow/packet/decode.h"

enum { PG_HEADER_BLOCK_PACKETS = 2048 /* the most in a block */ };

/* Live capture cuts a merged frame into packets. The first of them keeps the frame, for saving. */
typedef struct pg_captured_frame {
    bool differs;             /* otherwise the packet is the frame */
    pg_descriptor descriptor; /* of no length in the later packets */
} pg_captured_frame;

struct pg_header_block {
    atomic_uint references;
    bool whole; /* every captured byte is there. Either way, descriptors give the true captured length */
    uint32_t count, capacity; /* packets */
    uint32_t used, room;      /* bytes */
    size_t size;              /* of the allocation */
    int64_t *stamps;
    int64_t *times; /* filled in by whoever keeps the block */
    uint8_t *bytes;
    pg_captured_frame *frames; /* one for each packet, or NULL */
    pg_descriptor descriptors[];
};

/* An empty block with one reference, and room for at least `bytes`. */
pg_header_block *pg_header_block_create(bool whole, uint32_t bytes);
pg_header_block *pg_header_block_retain(pg_header_block *block);
void pg_header_block_release(pg_header_block *block); /* accepts NULL; the last release recycles it */

/* Gives an empty block its `frames`. The second sets the last packet's, whose bytes must fit. */
void pg_header_block_keep_frames(pg_header_block *block);
void pg_header_block_set_frame(pg_header_block *block, const uint8_t *frame, pg_descriptor descriptor);

/* What to save for a packet of any batch: the frame as it was captured, or NULL where an earlier packet had
 * it. */
const pg_descriptor *pg_batch_captured_frame(const pg_batch *batch, uint32_t index);

/* Appends the batch's packets from `first` on while they fit, and returns how many did. */
uint32_t pg_header_block_fill(pg_header_block *block, const pg_batch *batch, uint32_t first,
                              pg_tunnels tunnels);

/* Packets [first, end), without times. */
pg_batch pg_header_block_batch(pg_header_block *block, uint32_t first, uint32_t end);

/* Where a packet's TCP, UDP, SCTP or ICMP header ends. Cut there, it holds no payload, and still decodes to
 * the same addresses, ports and flags. */
uint32_t pg_headers_end(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels);

uint32_t pg_header_bytes_any(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels);

/* How much of a packet a block of headers stores: the headers, and any payload that the decoder reads. A
 * small packet is stored whole, which is quicker than decoding it. */
PG_SHARED uint32_t pg_header_bytes(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    enum { SMALL_PACKET = 64 };
    if (descriptor.captured <= SMALL_PACKET)
        return descriptor.captured;
    pg_walk walk = pg_walk_start(packet, descriptor, tunnels);
    if (PG_LIKELY(descriptor.link == PG_LINK_ETHERNET && pg_decode_usual(&walk)))
        return PG_MAX(walk.packet.payload, walk.packet.reach);
    return pg_header_bytes_any(packet, descriptor, tunnels);
}

PG_SHARED bool pg_header_block_fits(const pg_header_block *block, uint32_t bytes) {
    return block->count < block->capacity && bytes <= block->room - block->used;
}

/* Stores the packet's first `bytes`, which must fit. */
PG_SHARED void pg_header_block_append(pg_header_block *block, const uint8_t *packet, uint32_t bytes,
                                      pg_descriptor descriptor, int64_t stamp) {
    enum { HALF = 32, BYTES_AHEAD = 1024, PACKETS_AHEAD = 16 };
    const uint32_t index = block->count++;
    uint8_t *const to = block->bytes + block->used;
    descriptor.offset = block->used;
    block->used += bytes;
    block->descriptors[index] = descriptor;
    block->stamps[index] = stamp;

    /* A block that was kept before it was recycled has long left the cache. */
    __builtin_prefetch(to + BYTES_AHEAD, 1);
    __builtin_prefetch(&block->descriptors[index + PACKETS_AHEAD], 1);
    __builtin_prefetch(&block->stamps[index + PACKETS_AHEAD], 1);
    __builtin_prefetch(&block->times[index], 1);
    if (PG_LIKELY(bytes >= HALF && bytes <= 2 * HALF)) {
        memcpy(to, packet, HALF);
        memcpy(to + bytes - HALF, packet + bytes - HALF, HALF);
    } else {
        memcpy(to, packet, bytes);
    }
}
