/* Cuts a frame that GRO, LRO, TSO or GSO has merged into the packets that it stands for on the wire. */
#pragma once

#include "portglow/packet/batch.h"
#include "portglow/packet/decoded.h"

enum { PG_LONGEST_MERGED_HEADERS = 512 };

/* What is known of a frame from outside it. */
typedef struct pg_merging {
    uint32_t segment_size; /* bytes of payload in each packet but the last; or 0, to fill `mtu` */
    uint32_t mtu;
    uint32_t transport; /* offset of the TCP or UDP header, which may lie in a tunnel; or 0 for unknown */
    bool udp;
    pg_tunnels tunnels; /* to look in, where `transport` is unknown */
} pg_merging;

/* Offsets are within `headers`. */
typedef struct pg_merged_frame {
    uint8_t *payload;
    uint32_t payload_length, payload_captured, segment_size, done;
    uint32_t ip[2];      /* the outer header, and the inner one or PG_ABSENT */
    uint32_t tunnel_udp; /* or PG_ABSENT */
    uint32_t transport, header_length, sequence;
    uint8_t flags;
    bool udp;
    pg_descriptor descriptor;
    uint8_t headers[PG_LONGEST_MERGED_HEADERS];
} pg_merged_frame;

/* The offset of an IP header that carries TCP or UDP, lies soon after `from`, and has the rest of the frame
 * as its length; or PG_ABSENT. That finds the packet in a tunnel whose port nobody has named. */
uint32_t pg_find_tunnelled_ip(const uint8_t *bytes, pg_descriptor descriptor, uint32_t from);

/* False where its headers are not understood. A frame that is a single packet has no more payload than
 * `segment_size`. */
bool pg_merged_frame_open(pg_merged_frame *frame, uint8_t *bytes, pg_descriptor descriptor,
                          pg_merging merging);

static inline bool pg_merged_frame_has_several(const pg_merged_frame *frame) {
    return frame->segment_size < frame->payload_length;
}

/* The next packet, valid until the next call; or NULL. Its headers are written over the bytes before its
 * payload, which spoils the frame. Transport checksums stay as offloading left them. */
const uint8_t *pg_merged_frame_next(pg_merged_frame *frame, pg_descriptor *descriptor);

static inline uint32_t pg_get_be16(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 8 | bytes[1];
}
