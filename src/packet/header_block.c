#include "portglow/packet/header_block.h"

#include <stdlib.h>

enum {
    BLOCK_SIZE = 192 << 10,
    WHOLE_PACKETS = 704, /* leaves some 250 bytes for each */
    PACKET_OVERHEAD = sizeof(pg_descriptor) + 2 * sizeof(int64_t),
    TAIL = 1024, /* after the last byte, for prefetches and for readers that copy headers at a fixed size */
    MOST_SPARES = 32,
    ICMP_HEADER_REST = 7, /* the decoder reads only the type, and nothing of ARP */
    ARP_SIZE = 28
};

/* Released blocks of the usual size. malloc would keep each for the thread that first asked for it. */
static struct {
    pthread_mutex_t lock;
    pg_header_block *list[MOST_SPARES];
    uint32_t count;
} spares = {.lock = PTHREAD_MUTEX_INITIALIZER};

static pg_header_block *take_spare(void) {
    pthread_mutex_lock(&spares.lock);
    pg_header_block *block = spares.count ? spares.list[--spares.count] : NULL;
    pthread_mutex_unlock(&spares.lock);
    return block;
}

static bool keep_spare(pg_header_block *block) {
    pthread_mutex_lock(&spares.lock);
    const bool kept = spares.count < MOST_SPARES;
    if (kept)
        spares.list[spares.count++] = block;
    pthread_mutex_unlock(&spares.lock);
    return kept;
}

static uint32_t capacity_of(bool whole) {
    return whole ? WHOLE_PACKETS : PG_HEADER_BLOCK_PACKETS;
}

static size_t overhead_of(bool whole) {
    return sizeof(pg_header_block) + (size_t)capacity_of(whole) * PACKET_OVERHEAD + TAIL;
}

pg_header_block *pg_header_block_create(bool whole, uint32_t bytes) {
    const size_t size = PG_MAX((size_t)BLOCK_SIZE, overhead_of(whole) + bytes);
    const uint32_t capacity = capacity_of(whole);
    pg_header_block *block = size == BLOCK_SIZE ? take_spare() : NULL;
    block = block ? block : pg_realloc(NULL, size, 1);
    *block = (pg_header_block){.references = 1,
                               .whole = whole,
                               .capacity = capacity,
                               .room = (uint32_t)(size - overhead_of(whole)),
                               .size = size};
    block->stamps = (int64_t *)(block->descriptors + capacity);
    block->times = block->stamps + capacity;
    block->bytes = (uint8_t *)(block->times + capacity);
    return block;
}

pg_header_block *pg_header_block_retain(pg_header_block *block) {
    atomic_fetch_add(&block->references, 1);
    return block;
}

void pg_header_block_release(pg_header_block *block) {
    if (!block || atomic_fetch_sub(&block->references, 1) > 1)
        return;
    free(block->frames);
    if (block->size != BLOCK_SIZE || !keep_spare(block))
        free(block);
}

void pg_header_block_keep_frames(pg_header_block *block) {
    block->frames = pg_alloc(block->capacity, sizeof *block->frames);
}

void pg_header_block_set_frame(pg_header_block *block, const uint8_t *frame, pg_descriptor descriptor) {
    descriptor.offset = block->used;
    memcpy(block->bytes + block->used, frame, descriptor.captured);
    block->used += descriptor.captured;
    block->frames[block->count - 1] = (pg_captured_frame){true, descriptor};
}

const pg_descriptor *pg_batch_captured_frame(const pg_batch *batch, uint32_t index) {
    const pg_descriptor *packet = &batch->descriptors[index];
    if (!batch->block || !batch->block->frames)
        return packet;
    const pg_captured_frame *frame = &batch->block->frames[packet - batch->block->descriptors];
    return !frame->differs ? packet : frame->descriptor.length ? &frame->descriptor : NULL;
}

uint32_t pg_header_block_fill(pg_header_block *block, const pg_batch *batch, uint32_t first,
                              pg_tunnels tunnels) {
    const pg_batch from = *batch; /* a copy, which the compiler may keep in registers */
    const bool whole = block->whole;
    uint32_t index = first;
    for (; index < from.count; index++) {
        const pg_descriptor descriptor = from.descriptors[index];
        const uint8_t *packet = from.bytes + descriptor.offset;
        const uint32_t bytes = whole ? descriptor.captured : pg_header_bytes(packet, descriptor, tunnels);
        if (!pg_header_block_fits(block, bytes))
            break;
        pg_header_block_append(block, packet, bytes, descriptor, from.stamps[index]);
    }
    return index - first;
}

pg_batch pg_header_block_batch(pg_header_block *block, uint32_t first, uint32_t end) {
    return (pg_batch){.bytes = block->bytes,
                      .descriptors = block->descriptors + first,
                      .stamps = block->stamps + first,
                      .count = end - first,
                      .block = block,
                      .headers_only = !block->whole};
}

static uint32_t end_of(const pg_decoded *packet, uint32_t captured) {
    if (packet->payload_length)
        return packet->payload;
    const bool icmp = packet->transport == PG_TRANSPORT_ICMP || packet->transport == PG_TRANSPORT_ICMPV6;
    const uint32_t unread = packet->network == PG_NETWORK_ARP     ? ARP_SIZE
                            : icmp && packet->detail != PG_ABSENT ? ICMP_HEADER_REST
                                                                  : 0;
    return PG_MIN(PG_MAX(packet->payload, packet->reach + unread), captured);
}

uint32_t pg_headers_end(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    /* The usual packet's path is kept apart, so that only the one field is worked out. */
    pg_walk walk = pg_walk_start(packet, descriptor, tunnels);
    if (PG_LIKELY(descriptor.link == PG_LINK_ETHERNET && pg_decode_usual(&walk)))
        return walk.packet.payload;
    const pg_decoded decoded = pg_decode_any(packet, descriptor, tunnels);
    return end_of(&decoded, descriptor.captured);
}

uint32_t pg_header_bytes_any(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    const pg_decoded decoded = pg_decode_any(packet, descriptor, tunnels);
    return PG_MAX(end_of(&decoded, descriptor.captured), decoded.reach);
}
