/* Headers go first, and list the segments whose payloads are worth fetching. Those can then be fetched ahead. */
#include "sieve.h"

#include <stdlib.h>

#include "plain_headers.h"
#include "portglow/packet/quic_keys.h"

enum { BITS = PG_PLAIN_MOST };

static void mark_notable(const pg_sieve *sieve, uint32_t index) {
    sieve->notable[index / BITS] |= UINT64_C(1) << index % BITS;
}

static void mark_opener(const pg_sieve *sieve, uint32_t index) {
    mark_notable(sieve, index);
    sieve->openers[index / BITS] |= UINT64_C(1) << index % BITS;
}

static inline bool may_be_quic(const uint8_t *payload) {
    return pg_quic_version_find(pg_be32_at(payload + 1)) || pg_google_quic_has_version(payload);
}

/* Returns the new end of the segments. Out of line, so that it costs the plain packet no registers. */
static __attribute__((noinline)) pg_sifted *sift_any(const pg_sieve *sieve, pg_sifted *next, const pg_batch *batch,
                                                    uint32_t index, pg_tunnels tunnels) {
    const pg_descriptor descriptor = batch->descriptors[index];
    const uint8_t *const bytes = batch->bytes + descriptor.offset;
    const pg_decoded packet = pg_decode(bytes, descriptor, tunnels);
    const bool is_tcp = packet.transport == PG_TRANSPORT_TCP;
    if (!packet.has_ports || (!is_tcp && packet.transport != PG_TRANSPORT_UDP))
        return next;
    const uint32_t src = packet.port[PG_SIDE_SRC], dst = packet.port[PG_SIDE_DST];
    const uint32_t payload = descriptor.offset + packet.payload, length = packet.payload_length;
    const bool names_addresses = is_tcp ? src == PG_PORT_DNS : pg_may_name_addresses(src, dst);
    if (names_addresses)
        mark_notable(sieve, index);
    if (pg_is_from_server(src, dst) || (names_addresses && !is_tcp))
        return next;
    if (is_tcp && (names_addresses || packet.detail & PG_TCP_SYN || (length && length < PG_SHORTEST_OPENING)))
        mark_opener(sieve, index);
    else if (is_tcp && length)
        *next++ = (pg_sifted){pg_flow_hash_of(bytes, &packet), index, payload};
    else if (length >= PG_SHORTEST_GOOGLE_QUIC && may_be_quic(batch->bytes + payload))
        mark_opener(sieve, index);
    return next;
}

static inline pg_sifted plain_segment(const uint8_t *bytes, uint32_t offset, uint32_t index) {
    const uint8_t *const packet = bytes + offset;
    uint64_t addresses;
    memcpy(&addresses, packet + PG_PLAIN_ADDRESSES, sizeof addresses);
    return (pg_sifted){pg_flow_hash(addresses, pg_be32_at(packet + PG_PLAIN_PORTS)), index,
                       offset + PG_PLAIN_PORTS + (uint32_t)(packet[PG_PLAIN_TCP_OFFSET] >> 4) * 4};
}

/* Returns the end of the segments. */
static pg_sifted *sift_headers(const pg_sieve *sieve, const pg_batch *batch, pg_tunnels tunnels) {
    const uint8_t *const bytes = batch->bytes;
    const pg_descriptor *const descriptors = batch->descriptors;
    pg_sifted *next = sieve->segments;
    for (uint32_t first = 0; first < batch->count; first += BITS) {
        const pg_plain_kinds kinds =
            pg_plain_kinds_of(bytes, descriptors + first, PG_MIN(batch->count - first, BITS), tunnels);
        for (uint64_t left = kinds.segments | kinds.others; left; left &= left - 1) {
            const uint32_t bit = (uint32_t)__builtin_ctzll(left), index = first + bit;
            if (PG_LIKELY(kinds.segments >> bit & 1))
                *next++ = plain_segment(bytes, descriptors[index].offset, index);
            else
                next = sift_any(sieve, next, batch, index, tunnels);
        }
        for (uint64_t left = kinds.datagrams; left; left &= left - 1) {
            const uint32_t index = first + (uint32_t)__builtin_ctzll(left);
            if (!PG_LIKELY(!may_be_quic(bytes + descriptors[index].offset + PG_PLAIN_UDP_END)))
                mark_opener(sieve, index);
        }
    }
    return next;
}

static void sift_segments(pg_sieve *sieve, const uint8_t *bytes, const pg_sifted *end) {
    pg_sifted *kept = sieve->segments;
    for (const pg_sifted *each = kept; each < end; each++) {
        __builtin_prefetch(bytes + each[PG_SIEVE_AHEAD].payload + PG_SHORTEST_OPENING - 1);
        const uint8_t *const payload = bytes + each->payload;
        if (!PG_LIKELY(!pg_tls_starts_hello(payload) && !pg_http_may_start_request(payload))) {
            mark_opener(sieve, each->index);
        } else {
            *kept = *each;
            kept += !pg_tls_starts_data(payload);
        }
    }
    sieve->segment_count = (uint32_t)(kept - sieve->segments);
}

void pg_sieve_sift(pg_sieve *sieve, const pg_batch *batch, pg_tunnels tunnels) {
    if (batch->count + PG_SIEVE_AHEAD > sieve->room) {
        pg_sieve_free(sieve);
        sieve->room = batch->count + batch->count / 8 + PG_SIEVE_AHEAD;
        sieve->notable = pg_alloc(sieve->room / BITS + 1, sizeof *sieve->notable);
        sieve->openers = pg_alloc(sieve->room / BITS + 1, sizeof *sieve->openers);
        sieve->segments = pg_alloc(sieve->room, sizeof *sieve->segments);
    }
    memset(sieve->notable, 0, (batch->count / BITS + 1) * sizeof *sieve->notable);
    memset(sieve->openers, 0, (batch->count / BITS + 1) * sizeof *sieve->openers);
    sift_segments(sieve, batch->bytes, sift_headers(sieve, batch, tunnels));
}

void pg_sieve_free(pg_sieve *sieve) {
    free(sieve->notable);
    free(sieve->openers);
    free(sieve->segments);
}
