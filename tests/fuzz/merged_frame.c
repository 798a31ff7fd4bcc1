/* The input is a link type (two bytes), flags, the number of 256-byte pieces that were clipped off, a segment
 * size (two bytes) and the transport header's offset, then the frame. */

#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "src/capture/live/duplicates.h"
#include "src/capture/live/merged_frame.h"

enum { PREFIX = 7, UDP = 1, BY_MTU = 2 };

/* The packets must carry the frame's payload, in order and once. */
static void check_packets(pg_merged_frame *frame, const uint8_t *payload) {
    uint32_t length = 0, captured = 0;
    pg_descriptor descriptor;
    for (const uint8_t *packet; (packet = pg_merged_frame_next(frame, &descriptor));) {
        const uint32_t headers = frame->header_length;
        assert(descriptor.length > headers && descriptor.length - headers <= frame->segment_size);
        assert(memcmp(packet + headers, payload + captured, descriptor.captured - headers) == 0);
        length += descriptor.length - headers;
        captured += descriptor.captured - headers;
    }
    assert(length == frame->payload_length && captured == frame->payload_captured);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static pg_duplicates *duplicates;
    if (size <= PREFIX)
        return 0;
    if (!duplicates)
        duplicates = pg_duplicates_create(PG_TUNNELS_INNER);
    const uint32_t captured = (uint32_t)size - PREFIX, number = (uint32_t)data[4] << 8 | data[5];
    const pg_descriptor descriptor = {.captured = captured,
                                      .length = captured + data[3] * 256u,
                                      .link = (uint16_t)(data[0] << 8 | data[1])};
    const pg_merging merging = {data[2] & BY_MTU ? 0 : number, number, data[6], data[2] & UDP,
                                PG_TUNNELS_INNER};
    uint8_t *bytes = pg_copy(data + PREFIX, captured);
    pg_duplicates_seen(duplicates, 1, 1, bytes, descriptor, 0);
    pg_merged_frame frame;
    if (pg_merged_frame_open(&frame, bytes, descriptor, merging)) {
        assert(frame.segment_size > 0);
        check_packets(&frame, data + size - frame.payload_captured);
    }
    free(bytes);
    return 0;
}
