/* Headers go first, and list the payloads that are worth fetching. Those can then be fetched ahead. */
#include "sieve.h"

#include <stdlib.h>

#include "flow.h"
#include "parsers.h"
#include "portglow/packet/quic_keys.h"

enum { BITS = 64, PREFETCH_AHEAD = 16 };

typedef struct pg_sifted_datagram {
    uint32_t index, payload;
} datagram;

/* Where the next of each is written. */
typedef struct list_ends {
    pg_sifted *segment;
    datagram *datagram;
} list_ends;

static void mark_notable(const pg_sieve *sieve, uint32_t index) {
    sieve->notable[index / BITS] |= UINT64_C(1) << index % BITS;
}

/* Out of line, so that it costs the plain packet no registers. */
static __attribute__((noinline)) list_ends sift_any(const pg_sieve *sieve, list_ends next, const pg_batch *batch,
                                                    uint32_t index, pg_tunnels tunnels) {
    const pg_descriptor descriptor = batch->descriptors[index];
    const uint8_t *const bytes = batch->bytes + descriptor.offset;
    const pg_decoded packet = pg_decode(bytes, descriptor, tunnels);
    const bool is_tcp = packet.transport == PG_TRANSPORT_TCP;
    if (!packet.has_ports || (!is_tcp && packet.transport != PG_TRANSPORT_UDP))
        return next;
    const uint32_t src = packet.port[PG_SIDE_SRC], dst = packet.port[PG_SIDE_DST];
    const uint32_t payload = descriptor.offset + packet.payload, length = packet.payload_length;
    if (pg_may_name_addresses(src, dst) ||
        (is_tcp && (packet.detail & PG_TCP_SYN || (length && length < PG_SHORTEST_OPENING))))
        mark_notable(sieve, index);
    else if (pg_is_from_server(src, dst))
        return next;
    else if (is_tcp && length)
        *next.segment++ = (pg_sifted){pg_flow_hash_of(bytes, &packet), index, payload};
    else if (length >= PG_SHORTEST_GOOGLE_QUIC)
        *next.datagram++ = (datagram){index, payload};
    return next;
}

/* For TCP or UDP in untagged IPv4 with no options. Returns false for a packet that it leaves to the decoder,
 * as it does any that its headers make notable. The tests hold it to the decoder's results. */
static inline bool sift_plain(list_ends *next, const uint8_t *bytes, const pg_descriptor *descriptor,
                              uint32_t index, uint32_t plain_udp) {
    enum { TYPE = 12, IP = 14, LENGTH = IP + 2, FRAGMENT = IP + 6, PROTOCOL = IP + 9, ADDRESSES = IP + 12 };
    enum { PORTS = IP + 20, OFFSET = PORTS + 12, FLAGS = PORTS + 13, UDP_END = PORTS + 8, TCP_END = PORTS + 20 };
    enum { IPV4_NO_OPTIONS = 0x080045, FRAGMENT_OFFSET = 0x1fff };
    const pg_walk walk = {.bytes = bytes};
    const uint32_t captured = descriptor->captured;
    if (!PG_LIKELY(descriptor->link == PG_LINK_ETHERNET && captured >= TCP_END &&
                   pg_be32_at(bytes + TYPE) >> 8 == IPV4_NO_OPTIONS &&
                   !(pg_walk_be16(&walk, FRAGMENT) & FRAGMENT_OFFSET)))
        return false;
    const uint32_t ports = pg_be32_at(bytes + PORTS), src = ports >> 16, dst = ports & UINT16_MAX;
    const uint32_t is_tcp = bytes[PROTOCOL] == PG_IP_TCP, is_udp = bytes[PROTOCOL] == plain_udp;
    const uint32_t end = IP + pg_walk_be16(&walk, LENGTH);
    if (!PG_LIKELY(is_tcp + is_udp && end >= UDP_END && !pg_may_name_addresses(src, dst)))
        return false;

    const uint32_t payload = PORTS + (uint32_t)(bytes[OFFSET] >> 4) * 4;
    const uint32_t length = (PG_MIN(end, captured) - payload) & -is_tcp;
    if (!PG_LIKELY(!(bytes[FLAGS] & is_tcp * PG_TCP_SYN) && length - 1 >= PG_SHORTEST_OPENING - 1))
        return false;
    const uint32_t from_client = !pg_is_from_server(src, dst);
    uint64_t addresses;
    memcpy(&addresses, bytes + ADDRESSES, sizeof addresses);
    *next->segment = (pg_sifted){pg_flow_hash(addresses, ports), index, descriptor->offset + payload};
    next->segment += from_client & ((int32_t)length > 0);
    *next->datagram = (datagram){index, descriptor->offset + UDP_END};
    next->datagram += from_client & is_udp & (captured >= UDP_END + PG_SHORTEST_GOOGLE_QUIC);
    return true;
}

static list_ends sift_headers(const pg_sieve *sieve, const pg_batch *batch, pg_tunnels tunnels) {
    const uint32_t plain_udp = tunnels ? PG_ABSENT : PG_IP_UDP; /* which may otherwise hold a tunnel */
    const uint8_t *const bytes = batch->bytes;
    const pg_descriptor *descriptor = batch->descriptors;
    list_ends next = {sieve->segments, sieve->datagrams};
    for (uint32_t index = 0, count = batch->count; index < count; index++, descriptor++)
        if (!sift_plain(&next, bytes + descriptor->offset, descriptor, index, plain_udp))
            next = sift_any(sieve, next, batch, index, tunnels);
    return next;
}

static void sift_segments(pg_sieve *sieve, const uint8_t *bytes, const pg_sifted *end) {
    pg_sifted *kept = sieve->segments;
    for (const pg_sifted *each = kept; each < end; each++) {
        __builtin_prefetch(bytes + each[PREFETCH_AHEAD].payload + PG_SHORTEST_OPENING - 1);
        const uint8_t *const payload = bytes + each->payload;
        if (!PG_LIKELY(!pg_tls_starts_hello(payload) && !pg_http_may_start_request(payload))) {
            mark_notable(sieve, each->index);
        } else {
            *kept = *each;
            kept += !pg_tls_starts_data(payload);
        }
    }
    sieve->segment_count = (uint32_t)(kept - sieve->segments);
}

static void sift_datagrams(const pg_sieve *sieve, const uint8_t *bytes, const datagram *end) {
    for (const datagram *each = sieve->datagrams; each < end; each++) {
        __builtin_prefetch(bytes + each[PREFETCH_AHEAD].payload + PG_SHORTEST_GOOGLE_QUIC - 1);
        const uint8_t *const payload = bytes + each->payload;
        if (pg_quic_version_find(pg_be32_at(payload + 1)) || pg_google_quic_has_version(payload))
            mark_notable(sieve, each->index);
    }
}

void pg_sieve_sift(pg_sieve *sieve, const pg_batch *batch, pg_tunnels tunnels) {
    if (batch->count + PREFETCH_AHEAD > sieve->room) {
        pg_sieve_free(sieve);
        sieve->room = batch->count + batch->count / 8 + PREFETCH_AHEAD;
        sieve->notable = pg_alloc(sieve->room / BITS + 1, sizeof *sieve->notable);
        sieve->segments = pg_alloc(sieve->room, sizeof *sieve->segments);
        sieve->datagrams = pg_alloc(sieve->room, sizeof *sieve->datagrams);
    }
    memset(sieve->notable, 0, (batch->count / BITS + 1) * sizeof *sieve->notable);
    const list_ends ends = sift_headers(sieve, batch, tunnels);
    sift_segments(sieve, batch->bytes, ends.segment);
    sift_datagrams(sieve, batch->bytes, ends.datagram);
}

void pg_sieve_free(pg_sieve *sieve) {
    free(sieve->notable);
    free(sieve->segments);
    free(sieve->datagrams);
}

uint32_t pg_sieve_next_notable(const pg_sieve *sieve, uint32_t index, uint32_t end) {
    for (; index < end; index += BITS - index % BITS) {
        const uint64_t bits = sieve->notable[index / BITS] >> index % BITS;
        if (bits)
            return PG_MIN(index + (uint32_t)__builtin_ctzll(bits), end);
    }
    return end;
}
