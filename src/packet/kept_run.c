#include "portglow/packet/kept_run.h"

#include "portglow/packet/header_block.h"
#include "portglow/packet/plain_headers.h"

enum {
    USUAL_PACKET = 84, /* bytes in all; few are smaller, so little room for descriptors goes unused */
    BYTES_AHEAD = 2048,
    PACKETS_AHEAD = 48,
    READ_AHEAD = 16,
    USUAL_END = 63 /* of a packet's headers, which may be in a line that nobody has read */
};

static inline void copy_bytes(uint8_t *to, const uint8_t *from, uint32_t size) {
    enum { PIECE = 32 };
    if (PG_LIKELY(size >= PIECE && size <= 3 * PIECE)) {
        const uint32_t last = size - PIECE;
        memcpy(to, from, PIECE);
        memcpy(to + last / 2, from + last / 2, PIECE);
        memcpy(to + last, from + last, PIECE);
    } else {
        memcpy(to, from, size);
    }
}

/* A plain packet's are kept to the end of a TCP header with no options, whichever transport it has. */
static inline uint32_t header_bytes(const uint8_t *packet, pg_descriptor descriptor, pg_tunnels tunnels) {
    enum { SMALL_PACKET = 64, AFTER_FLAGS = PG_PLAIN_TCP_END - PG_PLAIN_TCP_FLAGS - 1 };
    if (descriptor.captured <= SMALL_PACKET)
        return descriptor.captured;
    const uint32_t plain = pg_plain_reach(packet, descriptor, tunnels);
    return PG_LIKELY(plain) ? PG_MIN(plain + AFTER_FLAGS, descriptor.captured)
                            : pg_header_bytes_any(packet, descriptor, tunnels);
}

pg_kept_run pg_kept_run_pack(uint8_t *memory, uint32_t room, const pg_batch *batch, int64_t shift,
                             pg_tunnels tunnels) {
    const uint32_t most = PG_MIN(PG_MIN(batch->count, (uint32_t)PG_RUN_PACKETS), room / USUAL_PACKET);
    if (most == 0)
        return (pg_kept_run){0};
    const pg_batch from = *batch; /* a copy, which the compiler may keep in registers */
    pg_descriptor *const descriptors = (pg_descriptor *)(void *)memory;
    int64_t *const times = (int64_t *)(void *)(descriptors + most + 1);
    uint8_t *const bytes = memory + pg_run_bytes_start(most);
    room -= pg_run_bytes_start(most);
    uint32_t count = 0, used = 0;
    for (; count < most; count++) {
        pg_descriptor descriptor = from.descriptors[count];
        const uint8_t *const packet = from.bytes + descriptor.offset;
        const uint32_t size = header_bytes(packet, descriptor, tunnels);
        if (size > room - used)
            break;
        /* The memory is new. */
        __builtin_prefetch(bytes + used + BYTES_AHEAD, 1);
        __builtin_prefetch(descriptors + count + PACKETS_AHEAD, 1);
        __builtin_prefetch(times + count + PACKETS_AHEAD, 1);
        __builtin_prefetch(from.bytes + from.descriptors[PG_MIN(count + READ_AHEAD, most - 1)].offset +
                           USUAL_END);
        copy_bytes(bytes + used, packet, size);
        descriptor.offset = used;
        descriptors[count] = descriptor;
        times[count] = from.times[count] + shift;
        used += size;
    }
    descriptors[count] = (pg_descriptor){.offset = used};
    return (pg_kept_run){descriptors,
                         times,
                         bytes,
                         count,
                         pg_run_size(most, used),
                         from.first_packet,
                         count ? times[count - 1] : 0};
}
