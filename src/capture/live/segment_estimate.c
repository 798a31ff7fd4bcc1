/* Most merged frames hold a whole number of full segments, and a path's segments keep their size. */
#include "segment_estimate.h"

enum { SMALLEST_SEGMENT = 1200 /* what QUIC requires of a path, and about what IPv6 does */ };

static uint32_t path_of(const pg_merged_frame *frame) {
    const uint8_t *ip = frame->headers + frame->ip[frame->ip[1] != UINT32_MAX];
    const bool ipv4 = ip[0] >> 4 == 4;
    uint32_t hash = frame->udp;
    for (uint32_t at = ipv4 ? 12 : 8; at < (ipv4 ? 20 : 40); at++)
        hash = (hash ^ ip[at]) * 16777619;
    return hash;
}

/* The largest size up to `most` that divides the payload, or 0. */
static uint32_t largest_divisor(uint32_t payload, uint32_t most) {
    const uint32_t least = PG_MAX(SMALLEST_SEGMENT, most / 4 * 3);
    for (uint32_t count = (payload + most - 1) / most; payload / count >= least; count++)
        if (payload % count == 0)
            return payload / count;
    return 0;
}

uint32_t pg_segment_estimate(pg_segment_estimates *estimates, const pg_merged_frame *frame) {
    const uint32_t path = path_of(frame), payload = frame->payload_length, most = frame->segment_size;
    struct pg_path_estimate *known = &estimates->list[(path ^ path >> 16) % PG_ESTIMATED_PATHS];
    if (known->path != path || known->size > most)
        *known = (struct pg_path_estimate){.path = path};
    if (known->size && payload % known->size == 0)
        return known->size;
    /* A size may divide one frame by chance, so it takes two to be believed. */
    const bool confirmed = known->candidate && known->candidate <= most && payload % known->candidate == 0;
    const uint32_t divisor = confirmed             ? known->candidate
                             : payload % most == 0 ? most
                                                   : largest_divisor(payload, most);
    if (confirmed || divisor == most)
        known->size = divisor;
    known->candidate = divisor ? divisor : known->candidate;
    return known->size ? known->size : divisor ? divisor : most;
}
